//! Consensus and its parts, driven with no link and no session.

mod append;
pub mod cluster;
mod commit;
mod copies;
mod credit;
mod early;
mod election;
mod forks;
mod frames;
mod handover;
mod leader;
mod model;
mod node;
mod proposals;
mod quorum;
mod seat;
mod serving;
mod snapshot;
mod writes;

use std::vec::Vec;

use proptest::prelude::*;

use super::append::*;
use super::log::*;
use super::proposals::*;
use crate::base::tests::{Path, any_weather, seeded, ticks, written};
use crate::base::{Arena, Instant, PeerId, Slot, Span};
use crate::ledger::{BranchId, Index, Outcome, Term};
use crate::wire::{Kind, Packet, decode};

const PATIENCE: Span = Span::millis(100);
const HOST: PeerId = PeerId::from_bytes([1; 8]);

fn epoch(number: u32) -> Epoch {
    Epoch { branch: BranchId::default(), term: Term { number, slot: Slot(0) } }
}

fn matched(sender: &LogSender, term: u32) -> Option<Index> {
    sender.progress(epoch(term)).map(|progress| progress.matched)
}

/// What one call to a writer did.
#[derive(Debug)]
struct Wrote {
    body: Option<Vec<u8>>,
    /// Whether it asked for another packet at once, and when else it asked to be called.
    more: bool,
    deadline: Instant,
}

/// Calls a writer with a packet of 200 bytes.
fn wrote(budget: bool, write: impl FnOnce(&mut Packet<'_>)) -> Wrote {
    let (mut more, mut deadline) = (false, Instant::NEVER);
    let mut frames = written(200, 0, |packet| {
        packet.budget = budget;
        write(packet);
        (more, deadline) = (packet.overflowed, packet.deadline);
    });
    Wrote { body: frames.pop().map(|(_, body)| body), more, deadline }
}

fn at(millis: u64) -> Instant {
    Instant::from_millis(1_000_000 + millis)
}

fn any_bodies(most: usize) -> impl Strategy<Value = Vec<Vec<u8>>> {
    prop::collection::vec(prop::collection::vec(any::<u8>(), 0..60), 1..most)
}

fn any_room() -> impl Strategy<Value = usize> {
    197..1148usize
}

fn entry(log: &Log<'_>, index: Index) -> Vec<u8> {
    decode::<&[u8]>(log.body(index).unwrap()).unwrap().to_vec()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_learner_drops_its_stray_tail_and_applies_just_what_the_host_confirms(
        (shared, stray, fresh) in (any_bodies(5), any_bodies(5), any_bodies(80)),
        capacity in 1024..3000usize,
        room in any_room(),
        weather in any_weather(),
    ) {
        let [mut host, mut member] = [(); 2].map(|()| Log::new(&mut Arena::Heap, capacity));
        for body in &shared {
            host.append(epoch(1).term, &&body[..], capacity).unwrap();
            member.append(epoch(1).term, &&body[..], capacity).unwrap();
        }
        stray.iter().for_each(|body| _ = member.append(epoch(2).term, &&body[..], capacity).unwrap());
        let (mut sender, mut receiver, mut path) = (LogSender::default(), LogReceiver::default(), Path::new(weather));
        receiver.follow(Some(Source { peer: HOST, epoch: epoch(3), until: Index::MAX }), &member);
        let (mut unwritten, mut applied) = (fresh.iter().peekable(), Vec::new());

        for (number, now) in (0..).zip(ticks(0..30_000)) {
            for (number, (kind, body)) in path.arrivals(now) {
                let body: Vec<u8> = body;
                if kind == Kind::APPEND {
                    assert_ne!(receiver.on_append(HOST, &mut member, &body).unwrap(), Appended::NeedsSnapshot);
                } else {
                    sender.on_progress(now, number, PATIENCE, decode(&body).unwrap());
                }
            }
            unwritten.next_if(|body| host.append(epoch(3).term, &&body[..], capacity / 2).is_some());
            host.committed = host.committed.max(matched(&sender, 3).unwrap_or_default());
            host.applied = host.committed;
            assert!(member.committed <= host.committed);
            while member.applied < member.committed {
                member.applied = member.applied.next();
                applied.push(entry(&member, member.applied));
            }
            if applied.len() == shared.len() + fresh.len() {
                break;
            }
            // The link would report a lost Progress.
            if number % 100 == 0 {
                receiver.delivery = crate::link::Delivery::Pending;
            }
            let appends = written(room, number, |packet| sender.write(now, &host, epoch(3), PATIENCE, packet));
            let progress = written(room, number, |packet| receiver.write(HOST, &member, packet));
            appends.into_iter().chain(progress).for_each(|frame| path.send(now, (number, frame)));
        }
        assert_eq!(applied, [shared, fresh].concat());
        assert_eq!(member.position(), host.position());
    }

    #[test]
    fn proposals_keep_their_numbers_through_repeats_and_resolve_in_order(
        proposals in any_bodies(120),
        capacity in 200..4000usize,
        room in any_room(),
        weather in any_weather(),
    ) {
        let (mut queue, mut path) = (ProposalQueue::new(&mut Arena::Heap, capacity), Path::new(weather));
        let (mut unsent, mut accepted, mut read) = (proposals.iter().peekable(), 0, 0);
        for (millis, now) in ticks(0..30_000).enumerate() {
            while unsent.next_if(|body| queue.push(&&body[..]).is_ok()).is_some() {}
            for body in path.arrivals(now) {
                let body: Vec<u8> = body;
                for (number, op) in Proposals::parse(&body).unwrap().1 {
                    assert_eq!(decode::<&[u8]>(op).unwrap(), proposals[number as usize - 1]);
                    assert!(number <= queue.applied + WINDOW as u64);
                    accepted += u64::from(number == accepted + 1);
                }
            }
            if millis % 20 == 0 {
                (queue.applied..accepted).for_each(|_| queue.resolve(Outcome::Conflict));
            }
            if let Some((id, outcome, op)) = queue.unread() {
                assert_eq!((id.to_bits(), outcome), (read as u64, Outcome::Conflict));
                assert_eq!(decode::<&[u8]>(op).unwrap(), proposals[read]);
                queue.mark_read();
                read += 1;
            }
            if read == proposals.len() {
                break;
            }
            let seating = (epoch(1), Index(1));
            let frames = written(room, 0, |packet| queue.write(now, seating, capacity, PATIENCE, packet));
            frames.into_iter().for_each(|(_, body)| path.send(now, body));
        }
        assert_eq!(read, proposals.len());
    }
}
