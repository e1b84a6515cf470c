//! The members and the host, as Godot has been told of them.
//!
//! A peer keeps its id for life, and the founder's is 1. Godot cannot tell a host's own nodes from those of its role,
//! so a host that loses the role is out of the game, and all of them pass to the next.
//!
//! The session elects a host first. The scene follows once that host's claim has arrived, behind its spawns, so that
//! the old host's nodes leave the tree and come back within one frame. Godot is told last that the old host has gone,
//! since it then frees whatever it still counts as that one's.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::mem;

use mesh_std::{Channel, Error, PeerId, Session};

use super::inbox::{Inbox, Readiness};
use super::notice::Notice;
use super::outbox::Outbox;
use super::wire::Packet;

pub const FOUNDER: i32 = 1;

struct Member {
    peer: PeerId,
    inbox: Inbox,
    outbox: Outbox,
    /// Whether Godot knows of it.
    connected: bool,
    /// It goes once its last packets have been read.
    leaving: bool,
}

pub struct Roster {
    me: i32,
    /// The other members.
    members: BTreeMap<i32, Member>,
    /// The host that the scene follows.
    host: Option<i32>,
    /// The session's host.
    elected: Option<i32>,
    /// The ids whose nodes belong to the host. It always has the founder's, which is every node's default.
    former: Vec<i32>,
    /// Peers that the host has put out, though the session may yet list them.
    expelled: HashSet<PeerId>,
    /// Whether the old host's last packets have had their frame.
    drained: bool,
    /// The old host, during the frame in which Godot reads the new one's spawns.
    replaced: Option<i32>,
    /// What Godot reads next, with each sender.
    readable: VecDeque<(i32, Packet)>,
}

impl Roster {
    pub fn new(me: i32) -> Roster {
        let host = (me == FOUNDER).then_some(me);
        Roster {
            me,
            members: BTreeMap::new(),
            host,
            elected: host,
            former: vec![FOUNDER],
            expelled: HashSet::new(),
            drained: false,
            replaced: None,
            readable: VecDeque::new(),
        }
    }

    pub fn me(&self) -> i32 {
        self.me
    }

    pub fn host(&self) -> Option<i32> {
        self.host
    }

    pub fn is_host(&self) -> bool {
        self.host == Some(self.me)
    }

    pub fn id_of(&self, peer: PeerId) -> Option<i32> {
        self.members.iter().find(|(_, member)| member.peer == peer).map(|(&id, _)| id)
    }

    pub fn peer_of(&self, id: i32) -> Option<PeerId> {
        self.members.get(&id).map(|member| member.peer)
    }

    pub fn is_connected(&self, id: i32) -> bool {
        self.members.get(&id).is_some_and(|member| member.connected)
    }

    /// Seats a member under the id in its profile, unless that id is spent.
    pub fn add(&mut self, session: &mut Session<'_>, peer: PeerId, profile: &[u8]) {
        let id = profile.try_into().map_or(0, i32::from_le_bytes);
        let retired = self.host.is_some() && self.former.contains(&id);
        if id < 1
            || id == self.me
            || retired
            || self.members.contains_key(&id)
            || self.expelled.contains(&peer)
        {
            // Only the host's kick has any effect.
            _ = session.kick(peer);
            return;
        }
        let (inbox, outbox) = Default::default();
        self.members.insert(id, Member { peer, inbox, outbox, connected: false, leaving: false });
    }

    pub fn remove(&mut self, peer: PeerId) {
        self.members
            .values_mut()
            .filter(|member| member.peer == peer)
            .for_each(|member| member.leaving = true);
    }

    /// As host: puts a member out at once. Returns whether Godot knew of it.
    pub fn expel(&mut self, session: &mut Session<'_>, id: i32) -> Result<bool, Error> {
        let peer = self.peer_of(id).ok_or(Error::UnknownPeer)?;
        session.kick(peer)?;
        self.expelled.insert(peer);
        self.readable.retain(|(sender, _)| *sender != id);
        Ok(self.members.remove(&id).is_some_and(|member| member.connected))
    }

    /// Has Godot start afresh with a member, because reliable packets were lost.
    pub fn reconnect(&mut self, id: i32, notices: &mut VecDeque<Notice>) {
        let Some(member) = self.members.get_mut(&id) else { return };
        (member.inbox, member.outbox) = Default::default();
        if mem::take(&mut member.connected) {
            notices.push_back(Notice::Disconnected(id));
        }
    }

    /// Notes the session's new host. Returns whether this peer has lost the role.
    pub fn elect(&mut self, id: Option<i32>) -> bool {
        let previous = mem::replace(&mut self.elected, id).filter(|&previous| Some(previous) != id);
        self.retire(previous);
        previous == Some(self.me)
    }

    fn retire(&mut self, ids: impl IntoIterator<Item = i32>) {
        for id in ids {
            if id != self.me && !self.former.contains(&id) {
                self.former.push(id);
            }
        }
    }

    pub fn receive(&mut self, from: PeerId, carrier: Channel, message: &[u8]) {
        if let Some((&id, member)) = self.members.iter_mut().find(|(_, member)| member.peer == from) {
            member.inbox.receive(carrier, message, self.host == Some(id));
        }
    }

    /// Works out what Godot is told in this frame.
    pub fn advance(&mut self, session: &mut Session<'_>, notices: &mut VecDeque<Notice>) {
        self.finish_change(notices);
        let joining = self.host.is_none();
        self.begin_change(session, notices);
        let Some(host) = self.host else { return };
        if self.is_host() {
            self.finish_change(notices);
        }
        if self.replaced.is_some() {
            return;
        }

        // The host comes first, as a server does.
        let mut ids = Vec::from_iter(self.members.keys().copied());
        ids.sort_by_key(|&id| id != host);
        for id in ids {
            let member = self.members.get_mut(&id).expect("the id was just listed");
            member.outbox.flush(session, member.peer);
            if member.leaving && id != host && (member.inbox.is_empty() || member.inbox.has_claim()) {
                notices.extend(member.connected.then_some(Notice::Disconnected(id)));
                self.members.remove(&id);
            } else if !mem::replace(&mut member.connected, true) {
                if host == self.me {
                    _ = member.outbox.send(session, member.peer, &Packet::claim(host, &self.former));
                }
                notices.push_back(Notice::Connected(id));
            }
        }
        if joining && self.is_host() {
            notices.push_back(Notice::HostChanged(host));
        }
    }

    fn begin_change(&mut self, session: &mut Session<'_>, notices: &mut VecDeque<Notice>) {
        let Some(heir) = self.elected.filter(|&heir| Some(heir) != self.host) else { return };
        if heir != self.me && !self.members.get(&heir).is_some_and(|member| member.inbox.has_claim()) {
            return;
        }
        let old = self.host.and_then(|host| self.members.get(&host));
        if old.is_some_and(|old| !old.inbox.is_empty()) && !mem::replace(&mut self.drained, true) {
            return;
        }

        if let Some(claim) = self.members.get_mut(&heir).and_then(|member| member.inbox.take_claim()) {
            self.retire(claim.former);
            self.readable.extend(claim.packets.into_iter().map(|packet| (heir, packet)));
        }
        (self.replaced, self.drained) = (self.host.replace(heir), false);
        self.retire(self.replaced);
        for (id, member) in &mut self.members {
            if *id != heir && self.former.contains(id) {
                (member.leaving, member.inbox) = (true, Inbox::default());
                _ = session.kick(member.peer);
            }
        }
        self.members.retain(|id, _| Some(*id) != self.replaced);
        notices.push_back(Notice::Follow { host: heir, former: self.former.clone() });
    }

    fn finish_change(&mut self, notices: &mut VecDeque<Notice>) {
        if let Some((old, host)) = self.replaced.take().zip(self.host) {
            notices.extend([Notice::HostChanged(host), Notice::Disconnected(old)]);
        }
    }

    /// As a new host: tells everyone that the scene's spawns have all been sent.
    pub fn announce(&mut self, session: &mut Session<'_>) {
        let claim = Packet::claim(self.me, &self.former);
        for member in self.members.values_mut() {
            _ = member.outbox.send(session, member.peer, &claim);
        }
    }

    /// Makes readable the packets that need not wait. `lacks_node` says whether one names a node that is missing.
    pub fn release(&mut self, lacks_node: impl Fn(&[u8]) -> bool) {
        let Some(host) = self.host.filter(|_| self.replaced.is_none()) else { return };
        let heirs = Vec::from_iter(self.members.keys().copied().chain([self.me]).filter(|&id| id != host));
        let mut members = Vec::from_iter(self.members.iter_mut().filter(|(_, member)| member.connected));
        members.sort_by_key(|(id, _)| **id != host);
        for (&id, member) in members {
            let readiness = |packet: &Packet| {
                if heirs.contains(&packet.host) && !self.former.contains(&packet.host) {
                    Readiness::AwaitsHost
                } else if id != host && self.me != host && lacks_node(&packet.bytes) {
                    Readiness::AwaitsNode
                } else {
                    Readiness::Ready
                }
            };
            while let Some(packet) = member.inbox.pop(readiness) {
                self.readable.push_back((id, packet));
            }
        }
    }

    pub fn readable(&self) -> &VecDeque<(i32, Packet)> {
        &self.readable
    }

    pub fn read(&mut self) -> Option<Packet> {
        self.readable.pop_front().map(|(_, packet)| packet)
    }

    /// `target` is as in Godot: one peer, 0 for all, or a negative id for all but one. A peer that has gone is
    /// passed by, since Godot hears of that a little later.
    pub fn send(&mut self, session: &mut Session<'_>, target: i32, packet: &Packet) -> Result<(), Error> {
        let mut result = Ok(());
        for (&id, member) in &mut self.members {
            if member.connected && !member.leaving && (id == target || target <= 0 && -id != target) {
                result = result.and(member.outbox.send(session, member.peer, packet));
            }
        }
        result
    }
}
