//! What each member of the built-in game does, and which check hears of it.

use std::collections::BTreeMap;

use mesh_proto::{
    Channel, Event, HostPreference, Motion, Outcome, PeerId, Session, Spawn, To, Viewing, WriteId,
};
use rustc_hash::FxHashMap;

use super::action::{Action, Verdict};
use super::messages::{MessageChecker, message, number};
use super::order::OrderChecker;
use super::player::{Player, Write, own_key, seating, version};
use super::writes::{Version, WriteChecker};
use crate::random::rng_for;
use crate::{Game, Guarantee, Node, Sim, Violation};

const QUANTUM: f64 = 0.01;
/// The action that stops every member from sending, writing and moving.
pub(crate) const FALL_QUIET: u32 = 255;

/// The game that [`Scenario::run`](crate::Scenario::run) plays: every member sends on every kind of
/// channel, writes, readies, and spawns, moves, gives and claims entities.
///
/// Its [actions](Game::act) below 255 make the rarer calls, and 255 has everyone fall quiet. If the table has
/// more rows than the default, the founder fills most of them. If the limits have [those of a game](crate::Scenario::game),
/// it uses those too.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    seed: u64,
    resting: bool,
    clearing: bool,
    players: FxHashMap<PeerId, Player>,
    messages: MessageChecker,
    writes: WriteChecker,
    order: OrderChecker,
    broken: Option<Violation>,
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

    fn note(&mut self, guarantee: Guarantee, node: Node, verdict: Result<(), String>) {
        if let Err(detail) = verdict {
            self.broken.get_or_insert(Violation::of(guarantee, &[node], detail));
        }
    }

    fn note_action(&mut self, node: Node, verdict: Verdict) {
        verdict.unwrap_or_else(|(guarantee, detail)| self.note(guarantee, node, Err(detail)));
    }

    /// Writes the node's own key, and sends a message that is to wait for that.
    fn send_in_order(
        &mut self,
        player: &mut Player,
        node: Node,
        session: &mut Session<'_>,
        others: &[PeerId],
    ) -> Option<()> {
        let (version, me) = (Version::new(player.boot, player.serial), session.id());
        let write = session.set(&own_key(node.0), &version.0.to_le_bytes()).ok()?;
        player.track(session, Some(write), Write::Own(version));
        let len = [4, 40, 1500][player.random.usize(..3)];
        session.send_after(write, To::All, Channel::Reliable(0), &message(player.serial, len)).ok()?;
        others.iter().for_each(|&receiver| self.messages.on_sent(me, receiver, 0, player.serial));
        self.order.on_sent((me, player.serial), (write, seating(session)?.0), (node.0, version));
        Some(())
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
                self.messages.on_sent(session.id(), receiver, lane, player.serial);
            }
        }
    }

    /// Sends a reliable message to a role or a group, whose members are `receivers`.
    fn send_to(&mut self, player: &mut Player, session: &mut Session<'_>, to: To, receivers: Vec<PeerId>) {
        player.serial += 1;
        if session.send(to, Channel::Reliable(0), &message(player.serial, 8)).is_ok() {
            for receiver in receivers.into_iter().filter(|&it| it != session.id()) {
                self.messages.on_sent(session.id(), receiver, 0, player.serial);
            }
        }
    }

    fn make_rare_call(&mut self, player: &mut Player, node: Node, session: &mut Session<'_>, action: u8) {
        use HostPreference::{Never, Normal, Prefer};
        let (me, choice) = (session.id(), action / 8);
        let (group, mut write) = (u32::from(choice % 2), None);
        match action % 8 {
            0 => write = session.set_profile(&[choice; 5]).ok().flatten(),
            1 => {
                write = session
                    .set_host_preference([Prefer, Normal, Never][usize::from(choice % 3)])
                    .ok()
                    .flatten()
            }
            2 if choice < 16 => write = session.remove_from_group(group, me).ok(),
            2 => write = session.set_ready(number(session.get("counter")) / 16, false).ok(),
            3 => {
                for (&entity, place) in &mut player.placed {
                    place[1] += 100.0;
                    let _ = session.teleport(entity, Motion::at(*place));
                }
            }
            4 => session.set_viewing(if choice < 16 { Viewing::INTERPOLATE } else { Viewing::DEFAULT }),
            5 => self.send_to(player, session, To::Host, session.host().into_iter().collect()),
            6 => self.send_to(
                player,
                session,
                To::Group(group),
                session.group(group).into_iter().flatten().collect(),
            ),
            _ => {
                for _ in 0..choice {
                    player.serial += 1;
                    player.write(node, session, &[]);
                }
            }
        }
        player.track(session, write, Write::Other);
    }

    fn on_resolved(
        &mut self,
        node: Node,
        session: &mut Session<'_>,
        id: WriteId,
        outcome: Outcome,
    ) -> Result<(), String> {
        let Some(player) = self.players.get_mut(&session.id()) else { return Ok(()) };
        let (write, made_in) = player.writes.remove(&id).ok_or_else(|| format!("{id:?} resolved twice"))?;
        // A game that reads late may hear of a write only after it has been seated again.
        let Some((made_in, now_in)) = made_in.zip(seating(session)).filter(|(then, now)| then.1 == now.1)
        else {
            return Ok(());
        };
        match (write, outcome) {
            (Write::Own(own), Outcome::Confirmed)
                if !own.may_become(version(session.get(&own_key(node.0)))) =>
            {
                Err(format!("{own:x?} was confirmed and is not in the table"))
            }
            (Write::Own(_), Outcome::Confirmed) if made_in == now_in => {
                let verdict = self.order.on_confirmed(session.id(), id);
                self.note(Guarantee::Events, node, verdict);
                Ok(())
            }
            (Write::Raise(from), Outcome::Confirmed) if made_in == now_in => {
                self.writes.on_raised(now_in.0, from)
            }
            (Write::Fill(row), _) => {
                player.fill(session, row + 1);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// At rest: what must hold of one member that has a majority.
    fn check_member(&self, session: &Session<'_>) -> Result<(), (Guarantee, String)> {
        if let Some(write) = self.players[&session.id()].writes.keys().next() {
            return Err((Guarantee::G4, format!("{write:?} never resolved")));
        }
        self.players[&session.id()].action.iter().try_for_each(|action| action.check(session))?;
        let (me, branch) = (session.id(), seating(session).map_or(0, |it| it.0));
        let held = |node| version(session.get(&own_key(node)));
        self.writes.check_branch(branch, held).map_err(|detail| (Guarantee::G4, detail))?;
        let mut gone = self.messages.ever_seated_by(me).filter(|&other| session.member(other).is_none());
        gone.try_for_each(|other| self.messages.check_receiver(other, me))
            .map_err(|detail| (Guarantee::G5, format!("{detail}: the sender has left")))
    }

    /// At rest: what must hold between two members of one branch.
    fn check_pair(&self, mine: &Session<'_>, theirs: &Session<'_>) -> Result<(), (Guarantee, String)> {
        let (from, to) = (mine.id(), theirs.id());
        let told = self.messages.check_sender(from, to).and_then(|()| self.messages.check_receiver(from, to));
        told.map_err(|detail| (Guarantee::G5, detail))?;
        if let [Some(own), Some(other)] = [from, to].map(|id| &self.players[&id].action) {
            own.check_pair(mine, (other, theirs))?;
        }
        for (&entity, truth) in &self.players[&from].placed {
            let shown = theirs.pose(entity).map(|pose| pose.position);
            if shown.is_none_or(|shown| shown.iter().zip(truth).any(|(a, b)| (a - b).abs() > QUANTUM)) {
                return Err((
                    Guarantee::G7,
                    format!("{entity} rests at {truth:?} and is shown at {shown:?}"),
                ));
            }
        }
        Ok(())
    }
}

impl Game for Workload {
    fn on_start(&mut self, node: Node, session: &mut Session<'static>) {
        let boot = self.players.len();
        let player = Player {
            random: rng_for(self.seed, 3 << 32 | boot as u64),
            boot,
            serial: 0,
            writes: BTreeMap::new(),
            placed: BTreeMap::new(),
            others: Vec::new(),
            action: (session.limits().commands > 0)
                .then(|| Action::new(rng_for(self.seed, 6 << 32 | boot as u64))),
        };
        self.players.insert(session.id(), player);
        let _ = session.set_profile(own_key(node.0).as_bytes());
    }

    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        let me = session.id();
        if let Some(player) = self.players.get_mut(&me) {
            let verdict = player
                .with_action(session, |action, session, writes| action.on_event(session, event, writes));
            self.note_action(node, verdict);
        }
        match *event {
            Event::Message { from, channel, bytes } => {
                let verdict = self.messages.on_received(from, me, channel, bytes);
                self.note(Guarantee::G5, node, verdict);
                if let Some((branch, _)) = seating(session).filter(|_| session.member(from).is_some()) {
                    let held = |node| version(session.get(&own_key(node)));
                    let verdict = self.order.on_received((from, number(Some(bytes))), branch, held);
                    self.note(Guarantee::Events, node, verdict);
                }
            }
            Event::WriteResolved { write, outcome } => {
                let verdict = self.on_resolved(node, session, write, outcome);
                self.note(Guarantee::G4, node, verdict);
            }
            Event::ValueChanged { key, value } => {
                let writer = key.strip_prefix('n').and_then(|number| number.parse().ok());
                if let Some((writer, (branch, _))) = writer.zip(seating(session)) {
                    let verdict = self.writes.on_value(me, branch, writer, version(value));
                    self.note(Guarantee::G4, node, verdict);
                }
            }
            Event::LinkReset { member } => self.messages.on_told(me, Some(member)),
            Event::MemberJoined { member, .. } => self.messages.on_met(me, member),
            Event::MemberLeft { member, .. } => self.messages.on_parted(me, Some(member)),
            Event::Left { .. } | Event::StateReplaced => {
                self.messages.on_parted(me, None);
                self.writes.on_state_replaced(me);
            }
            Event::Joined { .. } => {
                let _ = session.spawn(Spawn::new(Motion::at([0.0; 3])));
                self.players.entry(me).and_modify(|player| player.fill(session, 0));
            }
            _ => {}
        }
    }

    fn act(&mut self, node: Node, session: &mut Session<'static>, action: u32) {
        if action == FALL_QUIET {
            self.resting = true;
        } else if let Some(action) = u8::try_from(action).ok().filter(|_| session.slot().is_some())
            && let Some(mut player) = self.players.remove(&session.id())
        {
            self.make_rare_call(&mut player, node, session, action);
            self.players.insert(session.id(), player);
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
                2 => player.write(node, session, &others),
                3 if player.action.is_some() && player.serial % 4 == 0 => {
                    _ = self.send_in_order(&mut player, node, session, &others)
                }
                _ => {}
            }
        }
        let verdict = player.with_action(session, |it, session, writes| {
            it.on_tick(session, self.resting, others.len(), writes)
        });
        self.note_action(node, verdict);
        let rider = player.action.as_ref().and_then(Action::rider);
        let owned: Vec<_> = session
            .entities()
            .filter(|it| it.owner == me && Some(it.id) != rider)
            .filter_map(|it| Some((it.id, it.pose?)))
            .collect();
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
            let write = own.and_then(|entity| session.despawn(entity).ok());
            player.track(session, write, Write::Other);
        }
        if others != player.others {
            self.messages.on_roster(me, &others);
            player.others = others;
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
        let blame = |nodes: &[Node], (guarantee, detail)| Violation::of(guarantee, nodes, detail);
        let branch = |session| seating(session).map(|it| it.0);
        // Those that have linked to every member may count a majority where their host cannot.
        let is_stuck = |id| {
            sim.running().any(|(_, it)| {
                it.id() == id && it.inside().is_some_and(|it| it.is_mixed) && !it.has_majority()
            })
        };
        for (a, mine) in sim.running().filter(|(_, it)| it.has_majority() && !it.host().is_some_and(is_stuck))
        {
            sim.game().check_member(mine).map_err(|broken| blame(&[a], broken))?;
            for (b, theirs) in sim.running() {
                if mine.member(theirs.id()).is_some() && branch(theirs) == branch(mine) {
                    sim.game().check_pair(mine, theirs).map_err(|broken| blame(&[a, b], broken))?;
                }
            }
        }
        Ok(())
    }
}
