//! The checks of G1, G2 and G3 fail when they should. Each test makes up what a faulty core would show.

use std::time::Duration;

use mesh_proto::testing::{Inside, Part};
use mesh_proto::{OnSplit, PeerId, Security, Settings};

use super::admissions::Reach;
use super::elections::{Elections, Exceptions};
use super::observation::{Observation, Verdict};
use crate::{Node, Sim, Start};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn id(slot: u8) -> PeerId {
    PeerId::from_bytes([slot + 1; 8])
}

/// Five members in term 1 at 20 s, each of which counts only itself as present.
struct Session {
    elections: Elections,
    members: [Observation; 5],
    on_split: OnSplit,
    minority_since: Option<Duration>,
}

impl Session {
    fn new() -> Session {
        let mut sim = Sim::new(0, ());
        let founder = sim.start_session(1, &Settings::new("test", Security::Open))[0];
        let inside = Inside { part: Part::Following, ..sim.session(founder).inside().unwrap() };
        let members = std::array::from_fn(|slot| Observation {
            id: id(slot as u8),
            at: secs(20),
            inside: Inside { present: 1 << slot, ..inside },
            seats: (0..5).map(|slot| (id(slot), slot.into())).collect(),
        });
        Session { elections: Elections::default(), members, on_split: OnSplit::Branch, minority_since: None }
    }

    fn change(&mut self, slot: usize, change: impl FnOnce(&mut Inside)) -> Verdict {
        let before = self.members[slot].clone();
        change(&mut self.members[slot].inside);
        let Session { on_split, minority_since, .. } = *self;
        let exceptions =
            Exceptions { on_split, branch_after: secs(10), minority_since, may_have_left: &|_, _| false };
        self.elections.on_change(Some(&before), &self.members[slot], &exceptions)
    }

    fn lose_host(mut self, slots: &[usize]) -> Session {
        slots.iter().for_each(|&slot| self.change(slot, |it| it.part = Part::Lost).unwrap());
        self
    }

    /// Has a member enter the term that member 1 claims.
    fn enter(&mut self, slot: usize, part: Part) -> Verdict {
        self.change(slot, |it| (it.term, it.part) = ((2, 1), part))
    }

    fn fork(&mut self) -> Verdict {
        self.change(0, |it| (it.branch, it.part) = (!it.branch, Part::Hosting))
    }
}

#[test]
fn a_claim_needs_a_majority_that_has_lost_the_host() {
    assert!(Session::new().lose_host(&[1, 2]).enter(1, Part::Claiming).is_err());
    assert_eq!(Session::new().lose_host(&[1, 2, 3]).enter(1, Part::Claiming), Ok(()));
}

#[test]
fn a_win_needs_the_promises_of_a_majority() {
    for (promisers, is_sound) in [(&[2][..], false), (&[2, 3], true)] {
        let mut session = Session::new().lose_host(&[1, 2, 3]);
        session.enter(1, Part::Claiming).unwrap();
        promisers.iter().for_each(|&slot| session.enter(slot, Part::Promised).unwrap());
        assert_eq!(session.enter(1, Part::Hosting).is_ok(), is_sound);
    }
}

#[test]
fn unapplied_removals_make_the_roster_smaller_and_take_their_votes_with_them() {
    for (unseating, is_sound) in [(0b11000, true), (0b10100, false)] {
        let mut session = Session::new().lose_host(&[1, 2]);
        session.members[1].inside.unseating = unseating;
        assert_eq!(session.enter(1, Part::Claiming).is_ok(), is_sound);
    }
}

#[test]
fn a_branch_needs_a_full_wait_and_a_rule_that_allows_it() {
    let fork =
        |on_split, minority_since| Session { on_split, minority_since, ..Session::new() }.fork().is_ok();
    assert!(fork(OnSplit::Branch, Some(secs(10))));
    assert!(!fork(OnSplit::Branch, Some(secs(11))));
    assert!(!fork(OnSplit::Branch, None));
    assert!(!fork(OnSplit::Wait, Some(secs(0))));
}

#[test]
fn a_link_from_an_earlier_join_is_no_round_trip() {
    let members = [0, 1].map(|slot| (id(slot), Some(Node(slot.into()))));
    let join = |reach: &mut Reach, at, slot: u8| {
        reach.on_datagram(Node(slot.into()), at);
        reach.on_joining(at, false, [id(slot)].into_iter());
    };
    let covers = |reach: &Reach, at| reach.covers(&members, false, (at, Duration::ZERO));
    let mut reach = Reach::default();
    join(&mut reach, secs(1), 0);
    reach.on_not_joining(secs(2));

    join(&mut reach, secs(3), 1);
    assert!(!covers(&reach, secs(3)));
    join(&mut reach, secs(4), 0);
    assert!(covers(&reach, secs(4)));
    reach.on_not_joining(secs(5));
    assert!(!covers(&reach, secs(60)));
}

#[test]
fn a_fork_long_after_the_faults_does_not_excuse_a_majority_from_agreeing() {
    let mut settings = Settings::new("test", Security::Open);
    settings.timing.drop_after = secs(1);
    let mut sim = Sim::new(0, ());
    let nodes = sim.start_session(3, &settings);
    sim.run_for(secs(1));

    // The partition stays, as if the host had failed to hear the others again.
    sim.partition(&nodes[..1]);
    sim.run_until(secs(1), |sim| sim.session(nodes[1]).is_host()).unwrap();
    sim.stall(nodes[0], Duration::from_millis(500));
    sim.converge(Start::Join);

    assert_eq!(sim.rare_paths().branches, 1);
    assert!(sim.violations()[0].detail.starts_with("a majority did not agree"), "{:?}", sim.violations());
}
