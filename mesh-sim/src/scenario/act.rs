//! Doing one step of a scenario to a simulation.

use std::time::Duration;

use mesh_proto::Settings;
use mesh_proto::testing::{Inside, Part};

use super::model::{Action, Scenario, SecurityMode, Who};
use crate::start::Start;
use crate::{Game, Node, Sim};

/// The node that has a role now. A node that is frozen is in no state of the protocol, though it may be host.
fn find<G: Game>(sim: &Sim<G>, who: Who, awaited: Option<Node>) -> Option<Node> {
    let mut awake = sim.running().filter(|&(node, _)| sim.is_awake(node));
    let inside = |node: Node, is: fn(&Inside) -> bool| sim.checker.records[node.0].inside().is_some_and(is);
    let found = match who {
        Who::Node(number) => return Some(Node(usize::from(number) % sim.nodes().count())),
        Who::TokenHolder => return sim.checker.turns.last().map(|&(node, _)| node),
        Who::Awaited => return awaited,
        Who::Host => sim.running().find(|(_, session)| session.is_host()),
        Who::Claimant => awake.find(|&(node, _)| inside(node, |it| it.part == Part::Claiming)),
        Who::Promiser => awake.find(|&(node, _)| inside(node, |it| it.part == Part::Promised)),
        Who::RosterHolder => awake.find(|&(node, _)| {
            inside(node, |it| it.seating | it.unseating != 0 && it.part != Part::Hosting && !it.out)
        }),
        Who::Fetcher => awake.find(|(_, session)| session.is_fetching()),
        Who::Joiner => awake.find(|&(node, session)| {
            !session.is_idle() && (session.slot().is_none() || inside(node, |it| it.merging))
        }),
    };
    found.map(|(node, _)| node)
}

/// Ends a node's stall and its absence.
pub(super) fn come_back<G: Game>(sim: &mut Sim<G>, node: Node) -> Option<()> {
    sim.stall(node, Duration::ZERO);
    let (now, (_, session)) = (sim.now(), sim.with_game(node)?);
    session.back();
    let member = session.id();
    sim.checker.absences.on_back(member, now);
    Some(())
}

impl Scenario {
    /// Does one action. `None` means that it could not be done, which is no error.
    pub(super) fn act<G: Game>(
        &self,
        sim: &mut Sim<G>,
        settings: &Settings,
        action: Action,
        awaited: &mut Option<Node>,
    ) -> Option<()> {
        let count = sim.nodes().count();
        let [first, second] = action.targets().map(|who| Some((who?, find(sim, who?, *awaited)?)));
        let host = find(sim, Who::Host, None);
        let node = |who: Who| [first, second].into_iter().flatten().find(|it| it.0 == who).map(|it| it.1);
        // A frozen process makes no calls.
        let awake: Vec<Node> = sim.nodes().filter(|&node| sim.is_awake(node)).collect();
        let caller = |who: Who| node(who).filter(|node| awake.contains(node));
        match first.filter(|(who, _)| !matches!(who, Who::Node(_))) {
            _ if matches!(action, Action::Act(..)) => {}
            Some((_, node)) => {
                sim.timeline.trail.on_step(sim.driver.now(), format_args!("{action} ({node})"))
            }
            None => sim.timeline.trail.on_step(sim.driver.now(), action),
        }
        match action {
            Action::Weather(weather) => sim.set_weather(weather),
            Action::Cut(a, b) => sim.cut(node(a)?, node(b)?),
            Action::CutOneWay(from, to) => sim.cut_one_way(node(from)?, node(to)?),
            Action::Isolate(who) => sim.partition(&[node(who)?]),
            Action::Partition(side) => {
                let nodes = side.nodes().map(|number| Node(number.into()));
                sim.partition(&nodes.filter(|node| node.0 < count).collect::<Vec<_>>());
            }
            Action::Network(Some(who), access) => sim.set_access(node(who)?, access),
            Action::Network(None, access) => sim.nodes().for_each(|node| sim.set_access(node, access)),
            Action::Replay(who) => sim.replay_delays(node(who)?, self.trace.as_ref()),
            Action::Deafen(who) => sim.set_hears_broadcasts(node(who)?, false),
            Action::Heal => sim.heal(),
            Action::Crash(who) => sim.crash(node(who)?),
            Action::Reboot(who) => {
                sim.reboot(node(who)?);
                self.enter(sim, node(who)?);
            }
            Action::Stall(who, duration) => sim.stall(node(who)?, duration),
            Action::StallReader(who, duration) => sim.stall_reader(node(who)?, duration),
            Action::Away(who, duration) => {
                let announced = duration + Duration::from_secs(1);
                sim.session_mut(caller(who)?).away(announced).ok()?;
                let (member, until) = (sim.id(node(who)?), sim.now() + announced);
                sim.checker.absences.on_away(member, until);
                sim.run_for(Duration::from_millis(150));
                sim.stall(node(who)?, duration);
            }
            // Without a seal, it is the platform that keeps outsiders out.
            Action::Harass if self.security == SecurityMode::TrustTransport => {}
            Action::ChangeAddress(who) if self.start == Start::Room => Self::move_router(sim, node(who)?),
            Action::ChangeAddress(who) => sim.change_address(node(who)?),
            Action::Harass => sim.harass(50),
            Action::Join => {
                let idle = awake.iter().copied().find(|&node| sim.session(node).is_idle());
                let joiner =
                    idle.or_else(|| (count < self.node_limit().into()).then(|| self.add(sim, settings)))?;
                self.enter(sim, joiner);
            }
            Action::Leave(who) => sim.session_mut(caller(who)?).leave(),
            Action::Kick(who) | Action::HandOver(who) => {
                let member = sim.running().find(|&(it, _)| Some(it) == node(who))?.1.id();
                let host = sim.session_mut(host.filter(|host| awake.contains(host))?);
                if matches!(action, Action::Kick(_)) { host.kick(member) } else { host.hand_over(member) }
                    .ok()?;
            }
            Action::Ban(who) => {
                let member = sim.running().find(|&(it, _)| Some(it) == node(who))?.1.id();
                let host = host.filter(|host| awake.contains(host))?;
                let write = sim.session_mut(host).ban(member, b"banned").ok()?;
                sim.checker.keeps_bans = true;
                sim.devices[host.0].scenario_writes.push(write);
            }
            Action::Act(who, number) => {
                let name = sim.game().name_action(number).unwrap_or_else(|| number.to_string());
                sim.timeline.trail.on_step(sim.driver.now(), format_args!("{} acts: {name}", caller(who)?));
                let (game, session) = sim.with_game(caller(who)?)?;
                game.act(node(who)?, session, number);
            }
            Action::Await(who, limit) => {
                sim.run_until(limit, |sim| find(sim, who, *awaited).is_some());
                *awaited = find(sim, who, *awaited);
            }
            Action::Cross(who) => sim.cross(node(who)?),
            Action::LoseSent(who) => sim.lose_sent(node(who)?),
            Action::Back(who) => come_back(sim, node(who)?)?,
            Action::Close | Action::Open => {
                let host = host.filter(|host| awake.contains(host))?;
                let write = sim.session_mut(host).set_closed(action == Action::Close).ok()?;
                sim.devices[host.0].scenario_writes.push(write);
            }
        }
        Some(())
    }
}
