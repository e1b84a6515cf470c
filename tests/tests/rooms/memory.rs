//! The rendezvous, and sessions that use one, live in the memory that they are given.

use std::mem::MaybeUninit;

use mesh_proto::*;
use mesh_tests::settings;

#[test]
fn the_stated_memory_is_exact_at_any_alignment() {
    for (rooms, relay_peers) in [(1, 0), (3, 1), (1001, 77)] {
        let mut settings = RendezvousSettings::DEFAULT;
        (settings.rooms, settings.relay_peers) = (rooms, relay_peers);
        let needed = Rendezvous::memory(&settings);
        let mut memory = vec![MaybeUninit::uninit(); needed + 8];
        for start in 0..8 {
            let mut build = |len| {
                let memory = &mut memory[start..][..len];
                Rendezvous::new_in(memory, &settings, Seed::from_bytes([1; 32]), Instant::ZERO).map(drop)
            };
            assert_eq!(build(needed), Ok(()));
            assert_eq!(build(needed - 1), Err(Error::MemoryTooSmall { needed }));
        }
        // The same tables on the heap take as much, but for what aligns them.
        let owned = allocation_counter::measure(|| {
            Rendezvous::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO).unwrap();
        });
        assert!((0..=8 * owned.count_total).contains(&(needed as u64 - owned.bytes_total)), "{owned:?}");
    }
}

#[test]
fn settings_out_of_range_are_refused() {
    for (rooms, relay_peers) in [(0, 0), (10_000_001, 0), (1, 10_000_001)] {
        let mut settings = RendezvousSettings::DEFAULT;
        (settings.rooms, settings.relay_peers) = (rooms, relay_peers);
        let built = Rendezvous::new(&settings, Seed::from_bytes([1; 32]), Instant::ZERO);
        assert_eq!(built.map(drop), Err(Error::OutOfRange));
    }
}

#[test]
fn opening_joining_relaying_and_closing_allocate_nothing() {
    let (mut settings, mut serving) = (settings(), RendezvousSettings::DEFAULT);
    (settings.rules.join_over_relay, serving.rooms, serving.relay_peers) = (true, 2, 4);
    let sizes = [Session::memory(&settings.limits), Rendezvous::memory(&serving)];
    let [mut first, mut second, mut third] = [0, 0, 1].map(|at| vec![MaybeUninit::uninit(); sizes[at]]);
    let addresses = [0, 1, 2, 3].map(|at| Address::opaque(&[at]).unwrap());

    let counted = allocation_counter::measure(|| {
        let seed = |byte| Seed::from_bytes([byte; 32]);
        let mut host = Session::new_in(&mut first, &settings, seed(1), Instant::ZERO).unwrap();
        let mut guest = Session::new_in(&mut second, &settings, seed(2), Instant::ZERO).unwrap();
        let mut server = Rendezvous::new_in(&mut third, &serving, seed(3), Instant::ZERO).unwrap();
        host.found().unwrap();
        host.open_room(addresses[2], "Blue Otter").unwrap();
        guest.offer_addresses(&addresses[3..]).unwrap();
        guest.join_room(addresses[2], "blue otter", b"").unwrap();
        let mut packet = [0; 1200];
        for millis in (0..8000).step_by(5) {
            if millis == 7000 {
                assert!(guest.peer_stats(host.id()).unwrap().relayed && guest.members().count() == 2);
                host.close_room().unwrap();
            }
            let now = Instant::from_millis(millis);
            let machines: [&mut dyn Machine; 3] = [&mut host, &mut guest, &mut server];
            for me in 0..3 {
                while let Command::Transmit { to, len } = machines[me].poll_command(now, &mut packet) {
                    let to = usize::from(to.as_opaque().unwrap()[0]);
                    if me == 2 || to == 2 {
                        machines[to]
                            .handle(now, Input::Datagram { from: addresses[me], bytes: &packet[..len] });
                    }
                }
            }
        }
        assert_eq!(server.rooms(), 0);
    });
    assert_eq!(counted.count_total, 0);
}
