//! The schedule of links, against a plain list of deadlines.

use std::vec;
use std::vec::Vec;

use proptest::prelude::*;

use super::Topology;
use super::schedule::Schedule;
use crate::base::tests::seeded;
use crate::base::{Arena, Instant};
use crate::link::LinkId;

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn the_first_link_is_one_with_the_earliest_deadline(
        links in 1..96usize,
        steps in prop::collection::vec((any::<prop::sample::Index>(), 0..50u64, any::<bool>()), 0..300),
    ) {
        let (mut schedule, mut due) = (Schedule::new(&mut Arena::Heap, links, Topology::Mesh), vec![Instant::NEVER; links]);
        for (link, millis, only_sooner) in steps {
            let (link, at) = (LinkId(link.index(links) as u16), Instant::from_millis(millis));
            if only_sooner { schedule.wake(link, at) } else { schedule.set(link, at) }
            due[link.index()] = if only_sooner { due[link.index()].min(at) } else { at };
            let (at, first) = schedule.first();
            assert_eq!((Some(&at), at), (due.iter().min(), due[first.index()]));
        }

        // Serving each in turn brings out every deadline, in order.
        let mut serve = || {
            let (at, link) = schedule.first();
            schedule.set(link, Instant::NEVER);
            at
        };
        let served: Vec<Instant> = (0..links).map(|_| serve()).collect();
        due.sort();
        assert_eq!(served, due);
    }

    #[cfg(feature = "world")]
    #[test]
    fn a_hub_lines_up_those_that_are_hurried_and_those_that_are_due_and_no_others(
        deadlines in prop::collection::vec(0..50u64, 1..96),
        hurried in prop::collection::vec(any::<prop::sample::Index>(), 0..200),
    ) {
        let (links, now) = (deadlines.len(), Instant::from_millis(20));
        let mut schedule = Schedule::new(&mut Arena::Heap, links, Topology::Hub);
        LinkId::all(links).for_each(|link| schedule.set(link, Instant::from_millis(deadlines[link.index()])));
        let mut is_owed: Vec<bool> = deadlines.iter().map(|&millis| millis <= 20).collect();
        for link in hurried.iter().map(|it| it.index(links)) {
            schedule.hurry(LinkId(link as u16), now);
            is_owed[link] = true;
        }

        let mut was_served = vec![false; links];
        for _ in 0..2 * links {
            schedule.line_up(now);
            let Some(&link) = schedule.line().last() else { break };
            assert_eq!(schedule.first(), (Instant::ZERO, link));
            schedule.set(link, Instant::NEVER);
            was_served[link.index()] = true;
        }
        assert_eq!(was_served, is_owed);
        assert!(schedule.first().0 > now);
    }

    #[test]
    fn links_that_stay_busy_are_all_served_once_time_moves_on(links in 1..96usize) {
        let mut schedule = Schedule::new(&mut Arena::Heap, links, Topology::Mesh);
        LinkId::all(links).for_each(|link| schedule.wake(link, Instant::ZERO));
        let mut serve = || {
            let (_, link) = schedule.first();
            schedule.set(link, Instant::from_micros(1));
            link
        };
        let mut served: Vec<LinkId> = (0..links).map(|_| serve()).collect();
        served.sort();
        assert!(served.into_iter().eq(LinkId::all(links)));
    }
}

#[cfg(feature = "world")]
#[test]
fn a_link_that_is_hurried_before_every_poll_keeps_no_other_of_a_hub_waiting() {
    let (mut schedule, now) = (Schedule::new(&mut Arena::Heap, 4, Topology::Hub), Instant::from_millis(1));
    schedule.hurry(LinkId(1), now);
    schedule.wake(LinkId(2), now);
    schedule.wake(LinkId(3), now);

    let served = [(); 6].map(|()| {
        schedule.hurry(LinkId(0), now);
        schedule.line_up(now);
        let (_, link) = schedule.first();
        schedule.set(link, Instant::NEVER);
        link
    });

    assert!(LinkId::all(4).all(|link| served.contains(&link)), "{served:?}");
}
