//! Which actions are tried in each state, and what must hold in all of them.

use std::sync::Mutex;
use std::vec::Vec;
use std::{println, vec};

use stateright::{Checker, HasDiscoveries, Model, Property};

use super::bounds::{ANY, Bounds, Sight};
use super::node::Node;
use super::states::{Known, States};
use super::world::{Action, Play, Sights, World};
use crate::consensus::Role;

pub const ONE_SEQUENCE: &str = "all apply one sequence";
pub const NOTHING_LOST: &str = "a later host holds all that is committed";
pub const ONE_HOST: &str = "a term has one host";

pub struct Search {
    bounds: Bounds,
    states: Mutex<States>,
}

impl Search {
    pub fn new(bounds: Bounds) -> Search {
        Search { bounds, states: Mutex::default() }
    }

    fn applies_one_sequence(&self, world: &World) -> bool {
        let states = self.states.lock().unwrap();
        let members = world.living(&states).filter(|it| it.node.consensus.is_member());
        let applied = |it: &Known| it.node.consensus.applied();
        let agree = |a: &Known| members.clone().all(|b| applied(a) != applied(b) || a.ledger == b.ledger);
        !world.has_diverged && members.clone().all(agree)
    }

    fn loses_nothing(&self, world: &World) -> bool {
        let states = self.states.lock().unwrap();
        world.living(&states).filter(|it| it.node.consensus.is_host()).all(|host| {
            let it = &host.node.consensus;
            let mut kept = world.history.iter().skip(it.log.base.index.0 as usize - 1).enumerate();
            kept.all(|(at, (entry, term))| *term > it.election.term || host.entries.get(at) == Some(entry))
        })
    }

    /// What `a` may do to `b`. Others than hosts and candidates send only if losses are free, or to a joiner.
    fn between(&self, a: &Node, b: &Node, offer: &mut dyn FnMut(Action)) {
        let (it, bounds, is_joiner) = (&a.consensus, &self.bounds, !b.consensus.is_seated());
        let leads = |node: &Node| {
            matches!(node.consensus.election.role, Role::Host(_) | Role::Candidate | Role::HandingOver(_))
        };
        let is_fine = bounds.budget.losses == ANY;
        let may_seat = is_joiner && it.is_seated() && a.slot_of(b.number).is_some();
        let talks = may_seat || (leads(a) && (!is_joiner || a.hears >> b.number & 1 != 0));
        let (hears, is_answer) = (a.hears >> b.number & 1 != 0, leads(b) && it.is_seated());
        let (a, b) = (a.number, b.number);
        let offers = [
            (talks && !is_fine, Action::Exchange(a, b)),
            (talks || (is_fine && (is_answer || !it.is_seated())), Action::Send(a, b)),
            (talks || is_answer, Action::Trickle(a, b)),
            (talks || is_answer, Action::Delay(a, b)),
            (hears && (talks || is_answer), Action::Suspect(a, b)),
            (talks, Action::Reconnect(a, b)),
            (it.is_host() && bounds.claimants.contains(&b), Action::HandOver(a, b)),
            (it.is_host() && (is_joiner || bounds.victims.contains(&b)), Action::Admit(a, b)),
        ];
        offers.into_iter().filter(|(is_possible, _)| *is_possible).for_each(|(_, action)| offer(action));
    }
}

impl Model for Search {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(&mut self.states.lock().unwrap(), &self.bounds)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        let (states, bounds, mut budget) = (self.states.lock().unwrap(), &self.bounds, world.budget);
        let offer = &mut |action| {
            if budget.purse(action).is_none_or(|left| *left > 0) {
                actions.push(action);
            }
        };
        let nodes = world.living(&states).map(|known| &known.node);
        let seated: u8 = nodes.clone().map(|it| u8::from(it.consensus.is_seated()) << it.number).sum();
        for node in nodes.clone() {
            let (a, it) = (node.number, &node.consensus);
            if it.is_host() && it.election.term.number > bounds.last_active_term {
                continue;
            }
            nodes.clone().filter(|b| b.number != a).for_each(|b| self.between(node, b, offer));
            if !it.is_seated() {
                continue;
            }
            for b in (0..world.count).filter(|&b| b != a && node.slot_of(b).is_some()) {
                if it.is_host() && bounds.victims.contains(&b) {
                    offer(Action::Remove(a, b));
                }
                if it.ledger.roster.voters().len() == 2 && world.peers[usize::from(b)].is_none() {
                    offer(Action::Notice(a, b));
                }
            }
            if it.is_established() {
                offer(Action::Write(a));
            } else if !it.is_host() && bounds.claimants.contains(&a) && world.budget.claims > 0 {
                let sets = (0..=seated).filter(|voters| voters & !seated == 0 && voters >> a & 1 == 0);
                sets.for_each(|voters| offer(Action::Claim(a, voters)));
            }
            if bounds.victims.contains(&a) {
                [Action::Reboot(a), Action::Goodbye(a)].into_iter().for_each(&mut *offer);
            }
        }
        if let Some((_, _, Some(_))) = world.delayed {
            offer(Action::Release);
        }
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let (states, bounds) = (&mut *self.states.lock().unwrap(), &self.bounds);
        let mut play = Play { world: World { sights: Sights(0), ..world.clone() }, states, bounds };
        play.world.budget.purse(action).into_iter().for_each(|left| *left -= 1);
        play.act(action).map(|()| play.world)
    }

    /// Members also stand by themselves, which no budget stops.
    fn within_boundary(&self, world: &World) -> bool {
        let Bounds { budget, opening, .. } = self.bounds;
        let opened = opening.iter().filter(|it| matches!(it, Action::Claim(..) | Action::HandOver(..)));
        let last = 1 + u32::from(budget.claims + budget.handovers + budget.reboots + budget.goodbyes);
        let last = last + opened.count() as u32;
        world.living(&self.states.lock().unwrap()).all(|it| it.node.consensus.election.term.number <= last)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        macro_rules! sights {
            ($sight:expr; $($name:ident)*) => {
                match $sight {
                    $(Sight::$name => Property::sometimes(stringify!($name), |_, world: &World| {
                        world.sights.0 >> Sight::$name as u16 & 1 != 0
                    }),)*
                }
            };
        }
        let always = [
            Property::always(ONE_SEQUENCE, Search::applies_one_sequence),
            Property::always(NOTHING_LOST, Search::loses_nothing),
            Property::always(ONE_HOST, |_, world: &World| world.hosts.is_sorted_by(|a, b| a.0 < b.0)),
        ];
        let sometimes = self.bounds.sights.iter().map(|sight| {
            sights!(sight; SuccessorCommitted SeatHadNoVote RestDecided DecidedAlone NotExcused
                FullLogCommitted TermUsedAgain Rejoined CaughtUp)
        });
        always.into_iter().chain(sometimes).collect()
    }
}

/// Searches all states within the bounds, or until it finds a fault, and returns that with its path.
pub fn first_fault(bounds: Bounds) -> Option<(&'static str, Vec<Action>)> {
    let checker = Search::new(bounds).checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();
    let of_peers = checker.model().states.lock().unwrap().known.len();
    println!("{} states, {of_peers} of single peers", checker.unique_state_count());
    let mut found = checker.discoveries();
    let fault = [ONE_SEQUENCE, NOTHING_LOST, ONE_HOST]
        .into_iter()
        .find_map(|name| Some((name, found.remove(name)?.into_actions())));
    let seen: Vec<_> = found.keys().collect();
    assert!(fault.is_some() || seen.len() == bounds.sights.len(), "of {:?}, only {seen:?}", bounds.sights);
    fault
}
