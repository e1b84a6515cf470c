//! Answering a Hello: a cookie for a stranger, a refusal, or the start of a handshake.

use super::link::{Link, Path};
use super::replies::Reply;
use super::{Closing, LinkHandler, Router};
use crate::base::{Address, Instant, Random, Span};
use crate::link::{Cookie, Handshake, HandshakeMessage, Hello, LinkId, Refusal, Refuse, Side};

/// A cookie is good for one to two periods of this many microseconds (17 s).
const COOKIE_PERIOD_BITS: u32 = 24;
/// The least time between two new answers on one link, where each takes three X25519.
const ANSWER_EVERY: Span = Span::millis(80);

/// What only someone who receives at `address` can know.
pub(crate) fn cookie(random: &Random, now: Instant, periods_ago: u64, address: Address) -> [u8; 8] {
    let period = (now.as_micros() >> COOKIE_PERIOD_BITS).wrapping_sub(periods_ago);
    random.private().derive(&[b"cookie", &period.to_le_bytes(), address.wire()])
}

impl Router<'_> {
    pub(super) fn reply(&mut self, path: Path, reply: Reply) {
        let queued = matches!(path, Path::Direct(address) if self.waiting.replies.push(address, reply));
        self.stats.overflowed += u64::from(!queued);
    }

    pub(super) fn next_reply(&mut self, now: Instant) -> Option<(Address, HandshakeMessage)> {
        let (address, reply) = self.waiting.replies.pop()?;
        let message = match reply {
            Reply::Refuse(echo, reason) => HandshakeMessage::Refuse(Refuse { echo, reason }),
            Reply::Cookie(echo) => HandshakeMessage::Cookie(Cookie {
                echo,
                id: self.local.id,
                cookie: cookie(&self.random, now, 0, address),
            }),
        };
        Some((address, message))
    }

    /// Whether a Hello comes from where it seems to: a relay or a member vouches, or a cookie does.
    fn is_verified(&self, now: Instant, path: Path, hello: &Hello) -> bool {
        let Path::Direct(address) = path else { return true };
        // An answer with identities is costly, so a name only serves while we are ourselves trying to reach that peer.
        let is_wanted =
            |link: &Link| link.is_held(now) && !(self.local.has_identity() && link.is_responsive());
        self.find(hello.from).is_some_and(|id| is_wanted(self.link(id)) && self.is_named(id, address))
            || hello
                .cookie
                .is_some_and(|given| (0..2).any(|ago| given == cookie(&self.random, now, ago, address)))
    }

    /// Whether we have been given this address for the peer on a link.
    pub(super) fn is_named(&self, id: LinkId, address: Address) -> bool {
        self.link(id).address == Some(address) || self.offers.has(id, address)
    }

    pub(super) fn on_hello(
        &mut self,
        now: Instant,
        path: Path,
        hello: &Hello,
        datagram: &[u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let echo = hello.params.echo();
        if let Some(refusal_for) = self.local.refusal_for(hello.version, hello.application, hello.suite) {
            self.reply(path, Reply::Refuse(echo, refusal_for));
            return None;
        }
        if hello.to != self.local.id || hello.from == self.local.id {
            return None;
        }
        if !self.is_verified(now, path, hello) {
            self.reply(path, Reply::Cookie(echo));
            return Some(());
        }
        if !handler
            .key(hello.from)
            .is_some_and(|key| HandshakeMessage::is_signed(datagram, &key, &hello.params.random))
        {
            self.reply(path, Reply::Refuse(echo, Refusal::Key));
            return None;
        }
        if self.find(hello.from).is_none() {
            // A link is about to change hands, and the machine must not go on taking it for another's.
            handler.on_dialling();
        }
        let Some(id) = self.assign(now, hello.from, false).or_else(|| {
            let spare = self.ids().find(|&id| handler.can_spare(id) && !self.link(id).is_held(now))?;
            self.end_connection(spare, Closing::InSilence, handler);
            self.assign(now, hello.from, false)
        }) else {
            self.reply(path, Reply::Refuse(echo, Refusal::Busy));
            return Some(());
        };
        let has_identity = self.local.has_identity();
        let we_lead = (handler.leads(), hello.from) > (hello.leads, self.local.id);
        let link = &mut self.links.rows[id.index()];
        if let Some(connection) = link.open_connection() {
            if connection.packets.began_with == hello.params.random[..4] {
                self.stats.replayed += 1;
                return Some(());
            }
            if Some(connection.packets.name) == hello.resumes {
                // The peer has only stopped hearing us. It may have moved.
                if let Path::Direct(address) = path {
                    self.suggest(now, id, address, datagram.len());
                }
                return Some(());
            }
        }
        match &mut link.handshake {
            Some((handshake, reply_by)) if handshake.side == (Side::Answering { theirs: hello.params }) => {
                // A Reply is longer than the Hello, which may be a replay from an address that was only named.
                let again_at = if has_identity { handshake.sent_at.after(ANSWER_EVERY, now) } else { now };
                (handshake.send_at, *reply_by) = (handshake.send_at.min(again_at), path);
            }
            Some((handshake @ Handshake { side: Side::Dialling { .. }, .. }, _)) if we_lead => {
                if let Path::Direct(address) = path
                    && link.address != Some(address)
                {
                    handshake.send_at = now;
                    // With identities, a Hello has yet to prove whose it is.
                    (link.address, link.unconfirmed_address) =
                        if has_identity { (link.address, Some(address)) } else { (Some(address), None) };
                }
            }
            Some((handshake @ Handshake { side: Side::Answering { .. }, .. }, _))
                if has_identity && handshake.started_at.age(now) < ANSWER_EVERY =>
            {
                return Some(());
            }
            _ => {
                self.begin(now, id, Side::Answering { theirs: hello.params }, path);
                #[cfg(feature = "identity")]
                if has_identity {
                    self.prepare_reply(id, (hello, datagram), handler);
                }
            }
        }
        // A repeat that took a relay may come last, though the dialler has had our Accept directly.
        if let (Path::Direct(address), link) = (path, &mut self.links.rows[id.index()])
            && let Some((Handshake { side: Side::Answering { .. }, .. }, _)) = link.handshake
        {
            link.unconfirmed_address = Some(address);
        }
        self.schedule.wake(id, now);
        Some(())
    }
}
