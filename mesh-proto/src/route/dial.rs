//! A link's handshake: from a call or a held peer to an open connection.

use super::link::{Carriage, Connection, Path};
use super::replies::Reply;
use super::{CallPurpose, Change, LinkHandler, Progress, Router, Topology};
use crate::base::{Address, Instant, PeerId, Span, Stamp};
use crate::link::{
    Accept, Call, Cookie, Echo, Handshake, HandshakeMessage, Hello, LinkId, LinkParams, LocalPeer,
    PacketSpace, Refuse, Side,
};
use crate::liveness::{Health, Liveness};
use crate::wire::Level;

/// A dial tries relays as well once the direct path has had this long.
const RELAY_AFTER: Span = Span::millis(200);

impl Router<'_> {
    /// Takes a handshake datagram; `None` if it is not for us or not genuine.
    pub(super) fn on_handshake(
        &mut self,
        now: Instant,
        path: Path,
        message: &HandshakeMessage,
        datagram: &[u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        match message {
            HandshakeMessage::Call(Call { version, echo, application, suite, .. })
                if handler.is_listening() =>
            {
                let refusal_for = self.local.refusal_for(*version, *application, *suite);
                self.reply(path, refusal_for.map_or(Reply::Cookie(*echo), |why| Reply::Refuse(*echo, why)));
                Some(())
            }
            HandshakeMessage::Hello(hello) if handler.is_listening() => {
                self.on_hello(now, path, hello, datagram, handler)
            }
            HandshakeMessage::Call(_) | HandshakeMessage::Hello(_) => None,
            _ if self.topology() == Topology::Hub => None,
            HandshakeMessage::Cookie(cookie) => self.on_cookie(now, path, cookie, handler),
            HandshakeMessage::Accept(accept) => self.on_accept(now, path, accept, datagram, handler),
            HandshakeMessage::Refuse(refuse) => self.on_refuse(refuse, handler),
        }
    }

    pub(super) fn begin(&mut self, now: Instant, id: LinkId, side: Side, path: Path) {
        let bits = self.links.rows.len().next_power_of_two().trailing_zeros();
        let link = &mut self.links.rows[id.index()];
        link.unconfirmed_address = None;
        let label = loop {
            link.generation = link.generation.wrapping_add(1);
            let label = link.generation << bits | id.0;
            // At most one value is in use, so this ends by the second round.
            if link.connection.as_ref().is_none_or(|connection| connection.packets.label != label) {
                break label;
            }
        };
        let ours = LinkParams {
            random: self.random.bytes(),
            label: label.to_le_bytes(),
            datagram_bytes: self.local.datagram_bytes,
            window: self.channels.window(),
            resets: link.broken || link.connection.is_some(),
            level: Level::OURS,
        };
        link.handshake = Some((
            Handshake { side, ours, started_at: Stamp::of(now), sent_at: Stamp::of(now), send_at: now },
            path,
        ));
    }

    /// The link that a label points to. The label's upper bits tell its connections apart.
    pub(super) fn labelled(&self, label: u16) -> Option<LinkId> {
        let id = LinkId(label & (self.links.rows.len().next_power_of_two() - 1) as u16);
        (id.index() < self.links.rows.len()).then_some(id)
    }

    fn dialling(&self, echo: Echo) -> Option<LinkId> {
        self.ids().find(|&id| {
            let handshake = self.link(id).handshake.as_ref();
            handshake
                .is_some_and(|(it, _)| matches!(it.side, Side::Dialling { .. }) && it.ours.echo() == echo)
        })
    }

    fn on_cookie(
        &mut self,
        now: Instant,
        path: Path,
        answer: &Cookie,
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let side = Side::Dialling { cookie: Some(answer.cookie) };
        let id = match self.dialling(answer.echo) {
            Some(id) => id,
            None => self.on_call_answered(now, answer, handler)?,
        };
        if let Some((handshake, _)) = &mut self.links.rows[id.index()].handshake
            && matches!(handshake.side, Side::Dialling { .. })
            && handshake.side != side
        {
            (handshake.side, handshake.send_at) = (side, now);
            // The cookie is only good on the path that it came by.
            if let Path::Direct(from) = path
                && self.offers.has(id, from)
            {
                self.links.rows[id.index()].unconfirmed_address = Some(from);
            }
        }
        self.schedule.wake(id, now);
        Some(())
    }

    fn on_call_answered(
        &mut self,
        now: Instant,
        answer: &Cookie,
        handler: &mut impl LinkHandler,
    ) -> Option<LinkId> {
        let unanswered = |call: &&mut super::calls::OutgoingCall| {
            let impostor = matches!(call.purpose, CallPurpose::Beacon(sender) if sender != answer.id);
            call.echo == answer.echo && call.progress == Progress::Calling && !impostor
        };
        let address = self.calls.open_mut().find(unanswered)?.address;
        handler.on_dialling();
        if answer.id == self.local.id {
            // A matchmaking list may well include our own address.
            self.calls.open_mut().find(unanswered)?.progress = Progress::Failed;
            return None;
        }
        let id = self.assign(now, answer.id, false)?;
        let call = self.calls.open_mut().find(unanswered)?;
        let link = &mut self.links.rows[id.index()];
        if link.is_responsive() {
            call.progress = Progress::Linked(answer.id);
            return Some(id);
        }
        call.found(now, answer.id);
        if link.handshake.is_none_or(|(it, _)| matches!(it.side, Side::Dialling { .. })) {
            self.begin(now, id, Side::Dialling { cookie: None }, Path::Direct(address));
            self.links.rows[id.index()].unconfirmed_address = Some(address);
        }
        Some(id)
    }

    fn on_refuse(&mut self, refuse: &Refuse, handler: &mut impl LinkHandler) -> Option<()> {
        let link = self.dialling(refuse.echo).map(|id| &mut self.links.rows[id.index()]);
        let mut known = link.is_some();
        let found = link.and_then(|link| {
            debug!("{:?} refuses our handshake: {:?}", link.peer, refuse.reason);
            link.refusal = Some(refuse.reason);
            link.peer.map(Progress::Found)
        });
        for call in
            self.calls.open_mut().filter(|call| call.echo == refuse.echo || Some(call.progress) == found)
        {
            (call.refusal, known) = (Some(refuse.reason), true);
        }
        known.then(|| handler.on_dialling())
    }

    fn on_accept(
        &mut self,
        now: Instant,
        path: Path,
        accept: &Accept,
        datagram: &[u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let id = self.labelled(u16::from_le_bytes(accept.label))?;
        let link = self.link(id);
        let (handshake, _) = link.handshake.as_ref()?;
        let key = handler.key(link.peer?)?;
        let genuine = matches!(handshake.side, Side::Dialling { .. })
            && HandshakeMessage::is_signed(datagram, &key, &handshake.ours.random);
        let packets = self.packets(now, id, &accept.params, handler).filter(|_| genuine)?;
        self.settle_dialled_address(id, path);
        self.open(now, id, packets, &accept.params, path, handler)
    }

    /// The source of an answer proves nothing, but tells which of those that were dialled gave it.
    pub(super) fn settle_dialled_address(&mut self, id: LinkId, path: Path) {
        let (via, answered) = match path {
            Path::Via(relay) => (Some(relay), None),
            Path::Direct(from) => (None, Some(from).filter(|&from| self.is_named(id, from))),
        };
        let link = &mut self.links.rows[id.index()];
        link.address =
            answered.or(link.unconfirmed_address.take().filter(|_| via.is_none())).or(link.address);
        link.unconfirmed_address = None;
    }

    /// Where a dialler is, whose Hello was `answered_by` one path and whose next word has come by `path`.
    pub(super) fn answered_address(&self, id: LinkId, answered_by: Path, path: Path) -> Option<Address> {
        let link = self.link(id);
        match answered_by {
            Path::Direct(address) => Some(address),
            Path::Via(_) => link.unconfirmed_address.filter(|&it| path == Path::Direct(it)).or(link.address),
        }
    }

    pub(super) fn settle_answered_address(&mut self, id: LinkId, address: Option<Address>) {
        let link = &mut self.links.rows[id.index()];
        (link.address, link.unconfirmed_address) = (address, None);
    }

    /// The connection that a link's handshake leads to under the shared key alone, which never serves for identities.
    pub(super) fn packets(
        &self,
        now: Instant,
        id: LinkId,
        theirs: &LinkParams,
        handler: &impl LinkHandler,
    ) -> Option<PacketSpace> {
        let link = self.link(id);
        let ((handshake, _), peer) =
            (link.handshake.as_ref()?, link.peer.filter(|_| !self.local.has_identity())?);
        let cipher = self.local.cipher(&handler.key(peer)?, peer, handshake, theirs);
        Some(PacketSpace::new(cipher, &handshake.ours, theirs, handshake.sent_at.age(now)))
    }

    /// Puts a connection in the place of any earlier one. Its proof came by `path`, which makes it direct
    /// only if that is the link's own address: anyone can pass a datagram on.
    pub(super) fn open(
        &mut self,
        now: Instant,
        id: LinkId,
        packets: PacketSpace,
        theirs: &LinkParams,
        path: Path,
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let link = &mut self.links.rows[id.index()];
        let peer = link.peer?;
        debug!("connected to {:?} at {:?}", peer, link.address);
        let reset = link.broken || link.connection.is_some() || theirs.resets;
        if link.connection.is_some() {
            self.channels.clear_outbound(id);
        }
        self.channels.clear_inbound(id);
        self.channels.start(id, theirs.window);
        (link.handshake, link.broken, link.refusal, link.unreachable) = (None, false, None, false);
        link.connection = Some(Connection {
            packets,
            liveness: Liveness::new(now, link.address.map(Path::Direct) == Some(path)),
            via: if let Path::Via(relay) = path { Some(relay) } else { None },
            candidate: None,
            checked_at: Stamp::default(),
            motion_first: false,
            closes_left: 0,
            carriage: Carriage::Own,
        });
        self.broadcast.iter_mut().for_each(|it| it.on_opened(id));
        self.offers.on_opened(id);
        self.reset_path_size(now, id);
        self.on_responsive(peer);
        self.schedule.wake(id, now);
        handler.on_change(id, peer, Change::Opened { reset });
        Some(())
    }

    pub(super) fn on_responsive(&mut self, peer: PeerId) {
        for call in self.calls.open_mut().filter(|call| call.progress == Progress::Found(peer)) {
            call.progress = Progress::Linked(peer);
        }
    }

    /// Starts and ends a link's handshake as its state requires, and returns when to look again.
    pub(super) fn update_handshake(
        &mut self,
        now: Instant,
        id: LinkId,
        handler: &mut impl LinkHandler,
    ) -> Instant {
        let answers_only = self.topology() == Topology::Hub || self.topology() == Topology::Spoke(Some(id));
        let link = &mut self.links.rows[id.index()];
        let may_dial = link.is_held(now) && !answers_only;
        if link.handshake.is_none() && link.health() != Health::Unresponsive {
            return Instant::NEVER;
        }
        if let Some((handshake, _)) = &link.handshake {
            let dialling = matches!(handshake.side, Side::Dialling { .. });
            let mut expires_at = handshake.started_at.after(Handshake::PATIENCE, now);
            if dialling {
                expires_at = if link.is_responsive() { now } else { expires_at.max(link.held_until) };
            } else if may_dial && !link.is_responsive() {
                // The dialler may have stopped in order to answer a dial that we have given up.
                expires_at = expires_at.min(handshake.sent_at.after(Handshake::SILENCE, now));
            }
            link.unconfirmed_address.take_if(|_| handshake.started_at.age(now) >= Handshake::PATIENCE);
            if now < expires_at {
                return expires_at.min(handshake.send_at);
            }
            link.handshake = None;
            handler.on_dialling();
        }
        // A peer that stays silent may have forgotten the connection, and only a new handshake can tell.
        let dial_at = match &link.connection {
            Some(connection)
                if connection.closes_left > 0 || connection.liveness.health != Health::Unresponsive =>
            {
                Instant::NEVER
            }
            Some(connection) => connection.liveness.since + self.timing.suspect_after / 2,
            None => now,
        };
        if !may_dial {
            return Instant::NEVER;
        }
        if dial_at <= now {
            self.begin(now, id, Side::Dialling { cookie: None }, Path::Via(id));
        }
        dial_at
    }

    /// Whether a link has only just begun to dial a public address that has not answered.
    ///
    /// Such a Hello must open our own router without reaching the peer's. A Linux router that it reached first would
    /// remember it, and then give the peer's own datagrams another port, which ours does not let in.
    pub(super) fn is_first_punch(&self, now: Instant, id: LinkId, path: Path) -> bool {
        let is_fresh = |(it, _): &(Handshake, Path)| {
            it.side == (Side::Dialling { cookie: None }) && it.started_at.age(now) < Span::millis(60)
        };
        matches!(path, Path::Direct(address) if address.is_public_v4())
            && self.link(id).connection.is_none()
            && self.link(id).handshake.as_ref().is_some_and(is_fresh)
    }

    /// Writes a link's Hello or Accept if one is due.
    pub(super) fn write_handshake(
        &mut self,
        now: Instant,
        id: LinkId,
        out: &mut [u8],
        handler: &impl LinkHandler,
    ) -> Option<(Path, usize)> {
        let link = self.link(id);
        let (mut handshake, mut path) = link.handshake.filter(|(handshake, _)| handshake.send_at <= now)?;
        handshake.sent_at = Stamp::of(now);
        let len = match handshake.side {
            Side::Answering { theirs } => {
                handshake.send_at = Instant::NEVER;
                self.write_accept(id, (&handshake.ours, &theirs), out, handler)
            }
            Side::Dialling { .. } => {
                let (address, age) =
                    (link.unconfirmed_address.or(link.address), handshake.started_at.age(now));
                handshake.send_at = now + handshake.retry_after(now).max(self.least_dial_pause(id, age));
                let relays_turn =
                    address.is_none() || (age >= RELAY_AFTER && matches!(path, Path::Direct(_)));
                let relay = if link.may_relay && relays_turn {
                    self.any_relay(id, age >= RELAY_AFTER * 4)
                } else {
                    None
                };
                path = relay.map(Path::Via).or(address.map(Path::Direct)).unwrap_or(Path::Via(id));
                // A Hello that has no way to go is not worth a key.
                (path != Path::Via(id) || !self.local.has_identity())
                    .then(|| self.write_hello(id, out, handler))
                    .flatten()
            }
        };
        self.links.rows[id.index()].handshake = Some((handshake, path));
        Some((path, len?))
    }

    fn write_accept(
        &self,
        id: LinkId,
        (ours, theirs): (&LinkParams, &LinkParams),
        out: &mut [u8],
        handler: &impl LinkHandler,
    ) -> Option<usize> {
        let key = handler.key(self.link(id).peer?)?;
        #[cfg(feature = "identity")]
        if self.local.has_identity() {
            return self.write_reply(id, (ours, theirs), &key, out);
        }
        HandshakeMessage::Accept(LocalPeer::accept(theirs, *ours)).write_signed(&key, &theirs.random, out)
    }

    pub(super) fn write_hello(
        &mut self,
        id: LinkId,
        out: &mut [u8],
        handler: &impl LinkHandler,
    ) -> Option<usize> {
        let (link, peer) = (self.link(id), self.link(id).peer?);
        let (Handshake { side: Side::Dialling { cookie }, ours, .. }, _) = link.handshake? else {
            return None;
        };
        let resumes = link.connection.as_ref().map(|connection| connection.packets.name);
        let hello = Hello { leads: handler.leads(), resumes, cookie, ..self.local.hello(peer, ours) };
        #[cfg(feature = "identity")]
        if self.local.has_identity() {
            return self.write_noise_hello(id, &hello, &handler.key(peer)?, out);
        }
        HandshakeMessage::Hello(hello).write_signed(&handler.key(peer)?, &ours.random, out)
    }
}
