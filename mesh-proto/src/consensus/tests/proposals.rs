//! Which proposals are sent, and when.

use super::*;

/// Holds proposals that take this many bytes each.
fn queue(count: usize, len: usize) -> ProposalQueue<'static> {
    let mut queue = ProposalQueue::new(&mut Arena::Heap, 2000);
    for number in 0..count {
        assert_eq!(queue.push(&&[7u8; 100][..len - 1]).unwrap().to_bits(), number as u64);
    }
    queue
}

fn write(
    queue: &mut ProposalQueue<'_>,
    millis: u64,
    term: u32,
    room: usize,
    budget: bool,
) -> (Vec<u64>, Wrote) {
    let wrote =
        wrote(budget, |packet| queue.write(at(millis), (epoch(term), Index(1)), room, PATIENCE, packet));
    let numbers =
        wrote.body.iter().flat_map(|body| Proposals::parse(body).unwrap().1).map(|(number, _)| number);
    (numbers.collect(), wrote)
}

fn sent(queue: &mut ProposalQueue<'_>, millis: u64, term: u32) -> Vec<u64> {
    write(queue, millis, term, 2000, true).0
}

#[test]
fn proposals_go_again_when_none_is_applied_for_a_while_and_to_a_new_host_at_once() {
    let queue = &mut queue(3, 70);
    assert_eq!([0, 50, 99, 100].map(|millis| sent(queue, millis, 1)), [&[1, 2][..], &[3], &[], &[1, 2]]);

    queue.resolve(Outcome::Confirmed);
    assert_eq!([150, 249, 250].map(|millis| sent(queue, millis, 1)), [&[3][..], &[], &[2, 3]]);
    assert_eq!(sent(queue, 251, 2), [2, 3]);
    assert_eq!(write(queue, 252, 2, 2000, true).1.deadline, at(351));
}

#[test]
fn only_the_first_packet_goes_without_budget() {
    let queue = &mut queue(3, 70);
    let [first, held, last] = [false, false, true].map(|budget| write(queue, 0, 1, 2000, budget));

    assert_eq!([first.0, held.0, last.0], [&[1, 2][..], &[], &[3]]);
    assert_eq!((first.1.more, last.1.more), (true, false));
}

#[test]
fn no_more_are_under_way_than_the_log_and_the_window_hold_but_always_one() {
    let under_way = |room| write(&mut queue(40, 4), 0, 1, room, true).0.len();

    assert_eq!([0, 59, 60, 2000].map(under_way), [1, 2, 3, WINDOW]);
}

#[test]
fn ids_count_on_and_outcomes_are_read_in_order() {
    let mut queue = queue(4, 4);
    assert_eq!((queue.unread().is_none(), queue.unresolved()), (true, 4));
    let outcomes = [Outcome::Full, Outcome::Lost, Outcome::Confirmed];
    outcomes.into_iter().for_each(|outcome| queue.resolve(outcome));
    assert_eq!((queue.unresolved(), queue.pending(0).is_some(), queue.pending(1)), (1, true, None));

    for expected in (0..).zip(outcomes) {
        assert_eq!(queue.unread().map(|(id, outcome, _)| (id.to_bits(), outcome)), Some(expected));
        queue.mark_read();
    }
    assert!(queue.unread().is_none());
    assert_eq!(queue.push(&0u8).unwrap().to_bits(), 4);
}
