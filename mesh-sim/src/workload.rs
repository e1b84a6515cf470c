//! A game that uses everything, and checks the guarantees that only a game can see: G4, G5 and G7.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use mesh_proto::{
    Channel, EntityId, Event, Motion, Outcome, PeerId, Session, Spawn, Tenure, To, Tuning, WriteId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::random::rng_for;
use crate::{Game, Guarantee, Node, Sim, Violation};

const QUANTUM: f64 = 0.01;

/// One direction of one reliable channel.
#[derive(Clone, Debug, Default)]
struct Stream {
    /// The serials that were sent and have not arrived.
    outstanding: BTreeSet<u32>,
    last_received: u32,
    /// The last serial that was passed over. Both ends must have been told of that loss.
    skipped: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
enum Write {
    /// Sets the writer's own key to a rising number.
    Own(u32),
    /// Raises the shared counter from this value.
    Raise(u32),
    Other,
}

#[derive(Clone, Debug)]
struct Player {
    random: Rng,
    serial: u32,
    writes: BTreeMap<WriteId, Write>,
    /// The last confirmed value of its own key, and in which branch.
    confirmed: Option<(u32, u32)>,
    /// Where it last put each entity that it moves.
    placed: BTreeMap<EntityId, [f64; 3]>,
    latest: FxHashMap<PeerId, u32>,
}

/// The game that [`Scenario::run`](crate::Scenario::run) plays: every member sends on every kind of
/// channel, writes, readies, and spawns, moves, gives and claims entities.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    seed: u64,
    resting: bool,
    clearing: bool,
    players: FxHashMap<PeerId, Player>,
    streams: FxHashMap<(PeerId, PeerId, u8), Stream>,
    /// Who has been told that their link to whom was reset, or that the other is gone.
    told: FxHashSet<(PeerId, PeerId)>,
    /// The counter values that have been raised, in each branch.
    raised: FxHashSet<(u32, u32)>,
    broken: Option<Violation>,
}

fn number(bytes: Option<&[u8]>) -> u32 {
    bytes.and_then(|bytes| bytes.first_chunk()).map_or(0, |&bytes| u32::from_le_bytes(bytes))
}

/// A message is its serial, and then bytes that follow from it.
fn message(serial: u32, len: usize) -> Vec<u8> {
    let mut bytes: Vec<u8> = (0..len.max(4)).map(|at| (at as u32 ^ serial) as u8).collect();
    bytes[..4].copy_from_slice(&serial.to_le_bytes());
    bytes
}

impl Workload {
    /// A game whose choices follow from `seed`.
    pub fn new(seed: u64) -> Workload {
        Workload { seed, ..Workload::default() }
    }

    /// Plays on after [`Sim::converge`] has brought it to rest; or stops, and removes every entity.
    pub fn set_playing(&mut self, playing: bool) {
        (self.resting, self.clearing) = (!playing, !playing);
    }

    fn fail(&mut self, guarantee: Guarantee, node: Node, detail: String) {
        self.broken.get_or_insert(Violation::of(guarantee, &[node], detail));
    }

    fn send(&mut self, player: &mut Player, session: &mut Session<'_>, others: &[PeerId]) {
        let (random, lane) = (&mut player.random, player.serial as u8 % session.limits().channels);
        let channel = [
            Channel::Reliable(lane),
            Channel::Reliable(lane),
            Channel::Urgent(lane),
            Channel::Latest(0),
            Channel::Unreliable,
        ];
        let channel = channel[random.usize(..channel.len())];
        let len = if random.u8(..8) == 0 {
            random.usize(4..=session.max_message_bytes(channel))
        } else {
            random.usize(4..24)
        };
        let (to, receivers) = match random.usize(..=others.len() * 2) {
            at if at < others.len() => (To::Member(others[at]), &others[at..=at]),
            _ => (To::All, others),
        };
        if session.send(to, channel, &message(player.serial, len)).is_ok()
            && matches!(channel, Channel::Reliable(_) | Channel::Urgent(_))
        {
            for &receiver in receivers {
                self.streams
                    .entry((session.id(), receiver, lane))
                    .or_default()
                    .outstanding
                    .insert(player.serial);
            }
        }
    }

    fn write(player: &mut Player, node: Node, session: &mut Session<'_>, others: &[PeerId]) {
        let (random, serial) = (&mut player.random, player.serial);
        let counter = session.get("counter").map(<[u8]>::to_vec);
        let (entity, other) =
            (session.entities().nth(random.usize(..6)).map(|it| it.id), random.choice(others).copied());
        let (group, count) = (random.u32(..2), number(counter.as_deref()));
        let (write, result) = match (random.u8(..14), entity, other) {
            (0..=2, ..) => (Write::Own(serial), session.set(&format!("n{}", node.0), &serial.to_le_bytes())),
            (3..=4, ..) => (
                Write::Raise(count),
                session.set_if("counter", counter.as_deref(), Some(&(count + 1).to_le_bytes())),
            ),
            (5, ..) => (Write::Other, session.set(&format!("k{}", serial % 3), &message(serial, 12))),
            (6, ..) => (Write::Other, session.remove(&format!("k{}", serial % 3))),
            (7, ..) => (Write::Other, session.set_ready(count / 16, true)),
            (8, ..) if serial % 3 == 0 => (Write::Other, session.delete_group(group)),
            (8, ..) => (Write::Other, session.create_group(group)),
            (9, _, Some(other)) => (Write::Other, session.add_to_group(group, other)),
            (10, Some(entity), _) => (Write::Other, session.claim(entity)),
            (11, Some(entity), Some(other)) => (Write::Other, session.give(entity, other)),
            (12, Some(entity), _) if serial % 2 == 0 => (Write::Other, session.despawn(entity)),
            _ => {
                let tenure = [Tenure::Owner, Tenure::Session, Tenure::Host][random.usize(..3)];
                let spawn = Spawn::new(Motion::at([f64::from(serial), 0.0, 0.0])).tenure(tenure);
                let _ = session.spawn(spawn.tuning(Tuning::DEFAULT.threshold(0.5)).data(&[node.0 as u8]));
                return;
            }
        };
        player.writes.extend(result.ok().map(|id| (id, write)));
    }

    fn on_message(&mut self, node: Node, me: PeerId, from: PeerId, channel: Channel, bytes: &[u8]) {
        let serial = number(Some(bytes));
        if bytes != message(serial, bytes.len()) {
            return self.fail(Guarantee::G5, node, format!("a message from {from} was altered"));
        }
        match channel {
            Channel::Reliable(lane) => {
                let stream = self.streams.entry((from, me, lane)).or_default();
                let (expected, last) = (
                    stream.outstanding.remove(&serial),
                    std::mem::replace(&mut stream.last_received, serial),
                );
                let later = stream.outstanding.split_off(&serial);
                stream.skipped =
                    std::mem::replace(&mut stream.outstanding, later).last().copied().or(stream.skipped);
                if !expected || serial <= last {
                    self.fail(
                        Guarantee::G5,
                        node,
                        format!("message {serial} from {from} came twice or out of order"),
                    );
                }
            }
            Channel::Latest(_) => {
                let last = self.players.get_mut(&me).and_then(|player| player.latest.insert(from, serial));
                if last.is_some_and(|last| last >= serial) {
                    self.fail(
                        Guarantee::G5,
                        node,
                        format!("latest-only message {serial} came after a later one"),
                    );
                }
            }
            _ => {}
        }
    }

    fn on_resolved(&mut self, node: Node, session: &Session<'_>, id: WriteId, outcome: Outcome) {
        let Some(player) = self.players.get_mut(&session.id()) else { return };
        let (write, branch) = (player.writes.remove(&id), session.inside().map(|inside| inside.branch));
        // A game that reads late may hear of a write only after it has changed branch.
        let branch =
            branch.filter(|_| session.inside().is_some_and(|it| it.seatings == 1 && it.parent.is_none()));
        match (write, outcome, branch) {
            (None, ..) => self.fail(Guarantee::G4, node, format!("{id:?} resolved twice")),
            (Some(Write::Own(value)), Outcome::Confirmed, Some(branch)) => {
                player.confirmed = Some((value, branch))
            }
            (Some(Write::Raise(from)), Outcome::Confirmed, Some(branch))
                if !self.raised.insert((branch, from)) =>
            {
                self.fail(Guarantee::G4, node, format!("two members raised the counter from {from}"));
            }
            _ => {}
        }
    }
}

impl Game for Workload {
    fn on_start(&mut self, node: Node, session: &mut Session<'static>) {
        let random = rng_for(self.seed, 3 << 32 | (self.players.len() as u64));
        let player = Player {
            random,
            serial: 0,
            writes: BTreeMap::new(),
            confirmed: None,
            placed: BTreeMap::new(),
            latest: FxHashMap::default(),
        };
        self.players.insert(session.id(), player);
        let _ = session.set_profile(format!("n{}", node.0).as_bytes());
    }

    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        let me = session.id();
        match *event {
            Event::Message { from, channel, bytes } => self.on_message(node, me, from, channel, bytes),
            Event::WriteResolved { write, outcome } => self.on_resolved(node, session, write, outcome),
            Event::LinkReset { member } | Event::MemberLeft { member, .. } => {
                _ = self.told.insert((me, member))
            }
            Event::Left { .. } | Event::StateReplaced => {
                self.told.extend(self.players.keys().map(|&other| (me, other)))
            }
            Event::Joined { .. } => _ = session.spawn(Spawn::new(Motion::at([0.0; 3]))),
            _ => {}
        }
    }

    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        let me = session.id();
        let Some(mut player) = self.players.remove(&me) else { return };
        let others: Vec<PeerId> = session.members().map(|member| member.id).filter(|&id| id != me).collect();
        if session.slot().is_some() && !self.resting {
            player.serial += 1;
            // Large sessions do less each, so that a run's cost stays in bounds.
            match player.random.usize(..4 + others.len()) {
                0 | 1 => self.send(&mut player, session, &others),
                2 => Self::write(&mut player, node, session, &others),
                _ => {}
            }
        }
        let owned: Vec<_> =
            session.entities().filter(|it| it.owner == me).filter_map(|it| Some((it.id, it.pose?))).collect();
        player.placed.retain(|id, _| owned.iter().any(|(owned, _)| owned == id));
        for (entity, pose) in owned {
            let place = player.placed.entry(entity).or_insert(pose.position);
            if !self.resting && player.random.usize(..2 + others.len()) == 0 {
                place[player.random.usize(..3)] += player.random.f64() - 0.5;
            }
            let _ = session.move_entity(entity, Motion::at(*place));
        }
        if self.clearing && player.writes.is_empty() {
            let own = session.entities().find(|it| it.owner == me).map(|it| it.id);
            player
                .writes
                .extend(own.and_then(|entity| session.despawn(entity).ok()).map(|id| (id, Write::Other)));
        }
        self.players.insert(me, player);
    }

    fn on_rest(&mut self) {
        self.resting = true;
    }

    fn check(sim: &Sim<Self>) -> Result<(), Violation> {
        sim.game().broken.clone().map_or(Ok(()), Err)
    }

    fn check_at_rest(sim: &Sim<Self>) -> Result<(), Violation> {
        Self::check(sim)?;
        let game = sim.game();
        let working = |node: &Node| sim.session(*node).has_majority();
        for (a, b) in sim.members().filter(working).flat_map(|a| sim.members().map(move |b| (a, b))) {
            let (mine, theirs) = (sim.session(a), sim.session(b));
            let (player, fail) = (&game.players[&mine.id()], |guarantee, detail| {
                Err(Violation::of(guarantee, &[a, b], detail))
            });
            if let Some(write) = player.writes.keys().next() {
                return fail(Guarantee::G4, format!("{write:?} never resolved"));
            }
            if mine.member(theirs.id()).is_none()
                || theirs.inside().map(|it| it.branch) != mine.inside().map(|it| it.branch)
            {
                continue;
            }
            let same_branch =
                |&(_, branch): &(u32, u32)| theirs.inside().is_some_and(|inside| inside.branch == branch);
            if let Some((value, _)) = player.confirmed.filter(same_branch)
                && number(theirs.get(&format!("n{}", a.0))) < value
            {
                return fail(Guarantee::G4, format!("the confirmed value {value} was lost"));
            }
            let both_told = game.told.contains(&(mine.id(), theirs.id()))
                && game.told.contains(&(theirs.id(), mine.id()));
            for lane in 0..mine.limits().channels {
                let stream = game.streams.get(&(mine.id(), theirs.id(), lane));
                if let Some(serial) = stream
                    .and_then(|it| it.outstanding.first().copied().or(it.skipped))
                    .filter(|_| !both_told)
                {
                    return fail(
                        Guarantee::G5,
                        format!("message {serial} was lost, and an end was not told"),
                    );
                }
            }
            for (&entity, truth) in &player.placed {
                let shown = theirs.pose(entity).map(|pose| pose.position);
                if shown.is_none_or(|shown| shown.iter().zip(truth).any(|(a, b)| (a - b).abs() > QUANTUM)) {
                    return fail(
                        Guarantee::G7,
                        format!("{entity} rests at {truth:?} and is shown at {shown:?}"),
                    );
                }
            }
        }
        Ok(())
    }
}
