//! Members that are nothing but consensus. Member `n` is on link `n` of every other.

use std::sync::LazyLock;
use std::vec;
use std::vec::Vec;

use crate::base::tests::written;
use crate::base::{
    Arena, DeviceId, Instant, Limits, PeerId, PublicIdentity, Random, Seed, SessionTime, Slot, SlotSet, Span,
};
use crate::consensus::{Consensus, Intent, Observer, Outlook, Relation, SnapshotChunk, VoterState};
use crate::ledger::{
    Admission, BranchId, Condition, HostPreference, LeaveReason, Op, Rank, Rules, SessionConfig, Touched,
};
use crate::link::{Delivery, LinkId, Rtt};
use crate::liveness::{Timeouts, Timing};
use crate::route::PacketContext;
use crate::trace::Step;
use crate::wire::{Kind, Level};

pub const LIMITS: Limits = Limits { log_bytes: 1024, ..Limits::SMALL };
pub const IDENTIFIED: Limits = Limits { identities: 6, ..LIMITS };

pub fn id(number: usize) -> PeerId {
    PeerId::from_bytes([number as u8; 8])
}

pub fn identity(number: usize) -> PublicIdentity {
    PublicIdentity::from_bytes([100 + number as u8; 32])
}

pub fn admission(number: usize) -> Admission<'static> {
    let (slot, id, preference) = (Slot(number as u8), id(number), HostPreference::Normal);
    Admission { slot, id, attempt: 1, address: None, device: None, preference, profile: &[], welcome: &[] }
}

/// That of a willing member that knows of no reason for anyone's silence.
pub fn outlook(now: Instant) -> Outlook<'static> {
    static TIMING: LazyLock<Timeouts> = LazyLock::new(|| Timing::DEFAULT.timeouts().unwrap());
    let (given_up, away) = (SlotSet::EMPTY, (SlotSet::EMPTY, Instant::NEVER));
    Outlook {
        now,
        time: SessionTime::ZERO,
        timing: &TIMING,
        willing: true,
        banned: SlotSet::EMPTY,
        merging: false,
        given_up,
        away,
    }
}

/// Has a member hear, in packet `number`, a voter state that differs by `change` from the last on that link.
pub fn hear(
    consensus: &mut Consensus<'_>,
    (from, number): (u16, u64),
    change: impl FnOnce(VoterState) -> Option<VoterState>,
) -> Option<u16> {
    let state = change(consensus.peer(LinkId(from)).state.unwrap());
    let away = consensus.on_voter_state(LinkId(from), number, state);
    consensus.classify(LinkId(from), true, Level::OURS);
    away
}

#[derive(Clone, Default)]
pub struct Steps(pub Vec<Step>);

impl Observer for Steps {
    fn on_change(&mut self, _: &Consensus<'_>, _: Touched) {}
    fn on_resolved(&mut self, _: &Consensus<'_>, _: Op<'_>, _: crate::ledger::Outcome) {}
    fn on_step(&mut self, step: Step) {
        self.0.push(step);
    }
}

pub struct Node {
    pub consensus: Consensus<'static>,
    pub steps: Steps,
    pub unseated: Option<LeaveReason>,
    random: Random,
}

pub struct Cluster {
    pub nodes: Vec<Node>,
    /// Which side of a partition each node is on.
    pub sides: Vec<u8>,
    /// Nodes that are responsive, but to which nothing is delivered.
    pub deaf: Vec<usize>,
    /// Nodes that are away, and so will not be host.
    pub unwilling: Vec<usize>,
    /// The level that each node tells the others.
    pub levels: Vec<Level>,
    pub now: Instant,
    packets: u64,
}

impl Cluster {
    /// A session of `count` members, of which the first is host.
    pub fn of(count: usize, rules: Rules) -> Cluster {
        Cluster::at_levels(vec![Level::OURS; count], rules)
    }

    pub fn at_levels(levels: Vec<Level>, rules: Rules) -> Cluster {
        Cluster::within(&LIMITS, levels, rules)
    }

    /// A session in which member `n` has identity `n`.
    pub fn with_identities(count: usize) -> Cluster {
        Cluster::within(&IDENTIFIED, vec![Level::OURS; count], Rules::DEFAULT)
    }

    fn within(limits: &Limits, levels: Vec<Level>, rules: Rules) -> Cluster {
        let count = levels.len();
        let welcome = |number| identity(number).to_bytes()[..limits.identity_len()].to_vec();
        let node = |number: usize| Node {
            consensus: Consensus::new(&mut Arena::Heap, limits, id(number)),
            steps: Steps::default(),
            unseated: None,
            random: Random::new(Seed::from_bytes([number as u8; 32])),
        };
        let (nodes, now) = ((0..count).map(node).collect(), Instant::from_millis(1_000_000));
        let (sides, deaf, unwilling) = (vec![0; count], vec![], vec![]);
        let mut cluster = Cluster { nodes, sides, deaf, unwilling, levels, now, packets: 0 };
        for (number, other) in (0..count).flat_map(|number| (0..count).map(move |other| (number, other))) {
            cluster.nodes[number]
                .consensus
                .bind(LinkId(other as u16), (other != number).then_some(id(other)));
        }
        let rank = Rank { branch: BranchId([1; 4]), ..Rank::default() };
        cluster.nodes[0].consensus.found(
            SessionConfig { rank, rules, limits: limits.shared(), ..Default::default() },
            Admission { welcome: &welcome(0), ..admission(0) },
        );
        for number in 1..count {
            cluster.run(50);
            let device = Some(DeviceId::new(&[number as u8]));
            let device = limits.has_identities().then(|| identity(number).device()).or(device);
            let joiner = Admission { device, welcome: &welcome(number), ..admission(number) };
            assert!(cluster.nodes[0].consensus.admitter(true).1(&joiner));
            cluster.run(50);
        }
        cluster.run(50);
        assert!(cluster.nodes.iter().all(|node| node.consensus.present().len() == count));
        cluster
    }

    /// One member of a session of `count`, on its own from here on.
    pub fn member(number: usize, count: usize) -> Consensus<'static> {
        Cluster::of(count, Rules::DEFAULT).nodes.swap_remove(number).consensus
    }

    pub fn at(&mut self, number: usize) -> &mut Consensus<'static> {
        &mut self.nodes[number].consensus
    }

    pub fn set(&mut self, number: usize, key: &str, value: &[u8]) {
        self.nodes[number]
            .consensus
            .propose(&Op::Set { key, value: Some(value), condition: Condition::Always })
            .unwrap();
    }

    /// Has the host write, and lets that be applied.
    pub fn confirm(&mut self, op: Op<'_>) {
        self.at(0).propose(&op).unwrap();
        self.run(50);
    }

    /// What each node holds under a key.
    pub fn values(&self, key: &str) -> Vec<Option<&[u8]>> {
        self.nodes.iter().map(|node| node.consensus.ledger().values.get(key.as_bytes())).collect()
    }

    pub fn hosts(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&number| self.nodes[number].consensus.is_host()).collect()
    }

    /// Every 10 ms, each node sends each other one packet.
    pub fn run(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            self.now = self.now + Span::millis(10);
            for from in 0..self.nodes.len() {
                self.update(from);
                (0..self.nodes.len()).filter(|&to| to != from).for_each(|to| self.send(from, to));
            }
        }
    }

    fn update(&mut self, number: usize) {
        let (now, time, willing) = (self.now, SessionTime::ZERO, !self.unwilling.contains(&number));
        let others = (0..self.nodes.len()).filter(|&other| other != number);
        let Node { consensus, steps, unseated, random } = &mut self.nodes[number];
        if consensus.take_snapshot((!consensus.is_member()).then_some(1), steps).is_some() {
            consensus.join_from_snapshot();
        }
        *unseated = unseated.or(consensus.apply_committed(steps).err());
        let mut present = SlotSet::only(consensus.slot());
        for other in others {
            let (link, responsive) = (LinkId(other as u16), self.sides[other] == self.sides[number]);
            consensus.classify(link, responsive, self.levels[other]);
            if responsive && consensus.peer(link).relation == Relation::Member {
                present.set(Slot(other as u8), true);
            }
        }
        if consensus.is_seated() {
            consensus.count([present, present, SlotSet::EMPTY]);
            consensus.elect(&Outlook { willing, ..outlook(now) }, random, steps).unwrap();
        }
        if consensus.is_host() {
            consensus.append_own(time);
            consensus.commit(steps).unwrap();
        }
        consensus.update_snapshots(now, (!consensus.is_member()).then_some(id(0)), |_| true);
        consensus.announce((Intent::Stay, (!willing).into()), None, now);
    }

    fn send(&mut self, from: usize, to: usize) {
        let (now, rtt) = (self.now, &Rtt::new(Span::millis(20)));
        let level = self.levels[from].min(self.levels[to]);
        let cx = |peer: usize| PacketContext {
            now,
            link: LinkId(peer as u16),
            peer: id(peer),
            address: None,
            responsive: true,
            level,
            rtt,
        };
        if self.sides[from] != self.sides[to] || self.deaf.contains(&to) {
            return;
        }
        self.packets += 1;
        let (number, sender) = (self.packets, &mut self.nodes[from].consensus);
        let frames = written(1100, number, |packet| {
            packet.budget = true;
            sender.write_voter_state(&cx(to), |delivery| delivery != Delivery::Acked, packet);
            sender.write_log(&cx(to), SessionTime::ZERO, packet);
        });
        let (cx, receiver) = (&cx(from), &mut self.nodes[to].consensus);
        for (kind, body) in frames {
            match kind {
                Kind::VOTER_STATE => {
                    _ = receiver.on_voter_state(cx.link, number, receiver.parse_voter_state(&body).unwrap())
                }
                Kind::PROGRESS => receiver.on_progress(cx, number, &body).unwrap(),
                Kind::APPEND => receiver.on_append(cx, false, &body).unwrap(),
                Kind::PROPOSE => receiver.on_proposals(cx.link, SessionTime::ZERO, &body).unwrap(),
                Kind::FETCH => receiver.on_fetch(cx, &body).unwrap(),
                _ => {
                    let (chunk, blocks) = SnapshotChunk::parse(kind, &body).unwrap();
                    receiver.on_chunk(cx, !receiver.is_member(), &chunk, blocks).unwrap();
                }
            }
        }
    }
}
