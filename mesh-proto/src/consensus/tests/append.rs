//! What a sender sends and when, and what a receiver makes of it.

use super::*;

/// A sender and its receiver. Two entries fit a packet.
struct Pair {
    host: Log<'static>,
    member: Log<'static>,
    sender: LogSender,
    receiver: LogReceiver,
    packets: u64,
}

fn append(log: &mut Log<'_>, term: u32, count: u8) {
    (0..count).for_each(|_| _ = log.append(epoch(term).term, &&[7u8; 70][..], usize::MAX).unwrap());
}

impl Pair {
    fn with(entries: u8) -> Pair {
        let [mut host, member] = [(); 2].map(|()| Log::new(&mut Arena::Heap, 1000));
        append(&mut host, 1, entries);
        let mut pair =
            Pair { host, member, sender: LogSender::default(), receiver: LogReceiver::default(), packets: 0 };
        pair.follow(Index::MAX);
        pair
    }

    fn follow(&mut self, until: Index) {
        self.receiver.follow(Some(Source { peer: HOST, epoch: epoch(1), until }), &self.member);
        self.report(0);
    }

    fn report(&mut self, millis: u64) {
        let body = wrote(true, |packet| self.receiver.write(HOST, &self.member, packet)).body.unwrap();
        self.packets += 1;
        self.sender.on_progress(at(millis), self.packets, PATIENCE, decode(&body).unwrap());
    }

    fn write(&mut self, millis: u64, budget: bool) -> Wrote {
        wrote(budget, |packet| self.sender.write(at(millis), &self.host, epoch(1), PATIENCE, packet))
    }

    fn take(&mut self, wrote: &Wrote) -> Appended {
        self.receiver.on_append(HOST, &mut self.member, wrote.body.as_ref().unwrap()).unwrap()
    }

    fn carry(&mut self, millis: u64) -> Appended {
        let wrote = self.write(millis, true);
        self.take(&wrote)
    }
}

#[test]
fn entries_go_once_and_again_only_after_no_progress_for_a_while() {
    let mut pair = Pair::with(3);
    let (first, second, third) = (pair.write(10, true), pair.write(20, true), pair.write(109, true));
    assert_eq!((first.more, second.more, second.deadline), (true, false, at(110)));
    assert!(second.body.is_some() && third.body.is_none());
    assert_eq!(pair.write(110, true).body, first.body);
    assert_eq!(pair.write(110, true).body, second.body);

    pair.take(&first);
    pair.report(150);
    pair.take(&first);
    pair.report(200);
    let waiting = pair.write(249, true);
    assert_eq!((waiting.body, waiting.deadline), (None, at(250)));
    assert_eq!(pair.write(250, true).body, second.body);

    pair.take(&second);
    pair.report(260);
    assert_eq!(pair.write(1000, true).deadline, Instant::NEVER);
}

#[test]
fn only_the_first_packet_and_a_confirmation_go_without_budget() {
    let mut pair = Pair::with(6);
    assert!(pair.write(0, false).body.is_some());
    assert!(pair.write(0, false).body.is_none());

    pair.host.committed = Index(1);
    assert!(pair.write(0, false).body.is_some());
    assert!(pair.write(0, false).body.is_none());
}

#[test]
fn a_confirmation_is_repeated_until_the_learner_has_it() {
    let mut pair = Pair::with(1);
    pair.carry(0);
    pair.report(0);
    pair.host.committed = Index(1);
    assert!(pair.write(50, true).body.is_some());
    assert!(pair.write(149, true).body.is_none());

    pair.carry(150);
    pair.report(150);
    assert_eq!(pair.member.committed, Index(1));
    assert_eq!(pair.write(1000, true).deadline, Instant::NEVER);
}

#[test]
fn a_learner_that_starts_over_is_sent_everything_at_once() {
    let mut pair = Pair::with(2);
    pair.carry(0);
    pair.report(0);
    assert_eq!((matched(&pair.sender, 1), matched(&pair.sender, 2)), (Some(Index(2)), None));

    pair.receiver.follow(None, &pair.member);
    assert_eq!(pair.receiver.source(), None);
    pair.follow(Index::MAX);
    assert_eq!((pair.receiver.source(), matched(&pair.sender, 1)), (Some(HOST), Some(Index(0))));
    assert!(pair.write(1, true).body.is_some());
}

#[test]
fn a_learner_takes_nothing_after_a_gap_beyond_its_bound_or_from_another() {
    let mut pair = Pair::with(4);
    pair.follow(Index(3));
    pair.host.committed = Index(4);
    let (first, second) = (pair.write(0, true), pair.write(0, true));

    assert_eq!(pair.take(&second), Appended::Early);
    pair.receiver.on_append(PeerId::default(), &mut pair.member, first.body.as_ref().unwrap());
    assert_eq!((pair.member.end(), pair.member.committed), (Index(0), Index(0)));
    pair.take(&first);
    pair.take(&second);
    assert_eq!((pair.member.end(), pair.member.committed), (Index(3), Index(3)));
}

#[test]
fn entries_that_match_leave_the_rest_of_the_learners_log_alone() {
    let mut pair = Pair::with(2);
    append(&mut pair.member, 1, 4);
    pair.carry(0);

    assert_eq!(pair.member.end(), Index(4));
}

#[test]
fn a_learner_behind_the_kept_tail_needs_a_snapshot_and_goes_on_from_it() {
    let mut pair = Pair::with(12);
    (pair.host.committed, pair.host.applied) = (Index(12), Index(12));
    append(&mut pair.host, 1, 2);
    let trimmed = pair.write(0, true);
    assert_eq!(pair.take(&trimmed), Appended::NeedsSnapshot);
    assert!(pair.write(0, true).body.is_none());

    pair.member.restart(pair.host.position_at(Index(12)));
    pair.receiver.on_snapshot(&pair.member);
    assert_eq!(pair.take(&trimmed), Appended::Taken);
    pair.report(0);
    pair.carry(100);
    assert_eq!(pair.member.position(), pair.host.position());
}

#[test]
fn only_applied_entries_make_way_and_unapplied_ones_keep_to_their_budget() {
    let mut log = Log::new(&mut Arena::Heap, 1000);
    let add = |log: &mut Log<'_>, budget| log.append(epoch(1).term, &&[7u8; 97][..], budget);
    assert_eq!([200, 200, 299].map(|budget| add(&mut log, budget)), [Some(Index(1)), Some(Index(2)), None]);
    assert_eq!(core::iter::from_fn(|| add(&mut log, usize::MAX)).take(20).count(), 8);

    (log.committed, log.applied) = (Index(8), Index(8));
    assert_eq!(add(&mut log, 300), Some(Index(11)));
    let kept: Vec<u64> = (0..20).filter(|&index| log.body(Index(index)).is_some()).collect();
    assert_eq!(kept, (3..=11).collect::<Vec<_>>());
    assert_eq!((log.term_at(Index(1)), log.term_at(Index(2))), (None, Some(epoch(1).term)));

    log.truncate(Index(5));
    assert_eq!(log.end(), Index(8));
}

#[test]
fn an_entry_that_does_not_fit_beside_other_frames_waits_for_the_next_packet() {
    let mut pair = Pair::with(1);
    let crowded = wrote(true, |packet| {
        packet.frame(Kind::ACK, 150).unwrap();
        pair.sender.write(at(0), &pair.host, epoch(1), PATIENCE, packet);
    });
    assert_eq!((crowded.body, crowded.more), (Some(std::vec![0; 150]), true));

    pair.carry(0);
    assert_eq!(pair.member.end(), Index(1));
}
