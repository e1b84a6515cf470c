//! The table of leases against a map, and the server against strangers.

use std::collections::BTreeMap;
use std::vec::Vec;

use proptest::prelude::*;

use super::leases::{Asker, Leases};
use super::subscribers::{Holding, Subscribers};
use super::{Rendezvous, RendezvousSettings};
use crate::base::tests::seeded;
use crate::base::{Address, Arena, Command, Input, Instant, Machine, PeerId, Seed, Span};
use crate::discovery::{Ask, Purpose, RoomState, Tell, proof};
use crate::ledger::RoomId;
use crate::wire::VERSION;

const LEASE: Span = Span::millis(20_000);
const ROOMS: usize = 2;

fn address(peer: u8) -> Address {
    Address::opaque(&[peer]).unwrap()
}

struct AdmissionContext {
    server: Rendezvous<'static>,
    now: Instant,
}

impl AdmissionContext {
    fn new() -> AdmissionContext {
        let settings = RendezvousSettings { rooms: ROOMS as u32, ..RendezvousSettings::DEFAULT };
        let now = Instant::ZERO;
        AdmissionContext { server: Rendezvous::new(&settings, Seed::from_bytes([1; 32]), now).unwrap(), now }
    }

    /// Returns the question's length, and all that the server sends for it.
    fn ask(
        &mut self,
        peer: u8,
        room: u8,
        cookie: [u8; 8],
        purpose: Purpose,
    ) -> (usize, Vec<(Address, Vec<u8>)>) {
        let (id, pass, room) = (PeerId::from_bytes([peer; 8]), [peer; 8], RoomId([room; 8]));
        let (mut packet, mut sent) = ([0; 1200], Vec::new());
        let ask =
            Ask { version: VERSION, pass, cookie, room, id, purpose, card: &[], extra: Default::default() };
        let asked = ask.write(&mut packet).unwrap();
        self.server.handle(self.now, Input::Datagram { from: address(peer), bytes: &packet[..asked] });
        while let Command::Transmit { to, len } = self.server.poll_command(self.now, &mut packet) {
            sent.push((to, packet[..len].to_vec()));
        }
        (asked, sent)
    }

    /// Asks without a cookie, which must cost the server nothing (G9), and returns the one that it gives.
    fn cookie(&mut self, peer: u8, room: u8) -> [u8; 8] {
        let claim = Purpose::Hold { proof: [0; 8], displaces: true, token: Some([0xee; 16]) };
        let (asked, sent) = self.ask(peer, room, [0; 8], claim);
        let [(to, reply)] = &sent[..] else { panic!("{sent:?}") };
        let tell = Tell::parse(reply).unwrap();
        assert!(*to == address(peer) && reply.len() <= asked && tell.state == RoomState::Retry);
        tell.cookie
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn leases_behave_as_a_bounded_map_whose_entries_lapse(
        rows in 0..6usize,
        salt: u64,
        steps in prop::collection::vec((0..9000u64, 0..8u8, any::<Option<u32>>()), 0..80),
    ) {
        let settings = RendezvousSettings { rooms: 1, rooms_per_address: 3, ..RendezvousSettings::DEFAULT };
        let all = &mut Subscribers::new(&mut Arena::Heap, &settings, salt);
        let payers = [all.of(address(0)), all.of(address(1))];
        let mut leases = Leases::new(&mut Arena::Heap, rows, salt, Holding::Room);
        let (mut model, mut now) = (BTreeMap::<u8, (u32, Instant)>::new(), Instant::ZERO);
        for (wait, key, value) in steps {
            now = now + Span::millis(wait);
            model.retain(|_, (_, until)| now < *until);
            prop_assert_eq!(leases.get(now, [key; 8]).copied(), model.get(&key).map(|entry| entry.0));
            let next = model.values().map(|entry| entry.1).min();
            prop_assert_eq!(leases.expire(now, all), next.unwrap_or(Instant::NEVER));

            if let Some(value) = value {
                let payer = |value: u32| payers[value as usize % 2];
                let held = model.iter().filter(|&(&other, entry)| other != key && payer(entry.0) == payer(value));
                let fits = (model.contains_key(&key) || model.len() < rows) && held.count() < 3;
                prop_assert_eq!(leases.put(&mut Asker { now, who: payer(value), all }, [key; 8], value), fits);
                model.extend(fits.then_some((key, (value, now + LEASE))));
            } else {
                leases.remove([key; 8], all);
                model.remove(&key);
            }
            prop_assert_eq!(leases.len, model.len());
        }
    }

    #[test]
    fn a_live_room_passes_only_to_those_with_its_token(
        steps in prop::collection::vec((0..6000u64, 1..4u8, 0..3u8, 0..2u8, 0..4u8), 0..60),
    ) {
        let mut context = AdmissionContext::new();
        // Each room's token, holder and end.
        let mut model = BTreeMap::<u8, (u8, u8, Instant)>::new();
        for (wait, peer, room, token, deed) in steps {
            context.now = context.now + Span::millis(wait);
            model.retain(|_, (.., until)| context.now < *until);
            let cookie = context.cookie(peer, room);
            let proof = proof(&[token; 16], &cookie);
            let purpose = match deed {
                0 => Purpose::Knock,
                1 => Purpose::Release { proof },
                _ => Purpose::Hold { proof, displaces: deed == 3, token: Some([token; 16]) },
            };

            let (_, sent) = context.ask(peer, room, cookie, purpose);

            let before = model.get(&room).map(|&(token, holder, _)| (token, holder));
            let expected = match (deed, before) {
                (0, None) => Some(RoomState::Unknown),
                (0, Some(_)) => Some(RoomState::Open),
                (1, _) => None,
                (_, None) if model.len() == ROOMS => Some(RoomState::Full),
                (_, Some((its, _))) if its != token => Some(RoomState::Taken),
                (2, Some((_, holder))) if holder != peer => Some(RoomState::Open),
                _ => Some(RoomState::Held),
            };
            if expected == Some(RoomState::Held) {
                model.insert(room, (token, peer, context.now + LEASE));
            } else if deed == 1 && before == Some((token, peer)) {
                model.remove(&room);
            }
            let answer = sent.first().map(|(_, reply)| Tell::parse(reply).unwrap());
            prop_assert_eq!(answer.map(|tell| tell.state), expected);
            let introduces = matches!(expected, Some(RoomState::Open | RoomState::Held));
            let holder = before.map(|(_, holder)| holder).filter(|&holder| introduces && holder != peer);
            prop_assert_eq!(answer.and_then(|tell| tell.visitor).map(|it| it.address), holder.map(address));
            prop_assert_eq!(context.server.rooms(), model.len());
        }
    }
}
