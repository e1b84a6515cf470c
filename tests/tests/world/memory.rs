//! A world lives in the memory that it asks for, and allocates nothing.

use std::mem::MaybeUninit;

use mesh_proto::world::*;
use mesh_proto::{Address, Channel, Command, Error, Input, Instant, Limits, Machine, Motion, Seed, Spawn};

use crate::scene::{at, client_settings, settings};

fn seed(byte: u8) -> Seed {
    Seed::from_bytes([byte; 32])
}

/// `build` takes this many bytes at any alignment, and not one less.
fn check_exact(needed: usize, build: impl Fn(&mut [MaybeUninit<u8>]) -> Result<(), Error>) {
    let mut memory = vec![MaybeUninit::uninit(); needed + 8];
    for offset in 0..8 {
        assert_eq!(build(&mut memory[offset..][..needed]), Ok(()));
        assert_eq!(build(&mut memory[offset..][..needed - 1]), Err(Error::MemoryTooSmall { needed }));
    }
}

/// The bytes of the tables that an owning constructor makes, and the most that padding can add to them.
fn owned(build: impl FnOnce()) -> std::ops::RangeInclusive<usize> {
    let counted = allocation_counter::measure(build);
    counted.bytes_total as usize..=(counted.bytes_total + 8 * (counted.count_total + 1)) as usize
}

#[test]
fn memory_is_what_new_in_needs_and_no_more_than_the_tables() {
    for (limits, clients, groups) in
        [(Limits::WORLD, 65, 9), (Limits::TINY, 1, 0), (Limits::SMALL, 7, 1), (Limits::WORLD_GAME, 3, 2)]
    {
        let (mut server, mut client) = (settings(), client_settings(1));
        (server.limits, server.clients, server.groups, client.limits) = (limits, clients, groups, limits);

        let needed = WorldServer::memory(&server);
        check_exact(needed, |memory| WorldServer::new_in(memory, &server, seed(1), Instant::ZERO).map(drop));
        assert!(owned(|| drop(WorldServer::new(&server, seed(1), Instant::ZERO))).contains(&needed));

        let needed = WorldClient::memory(&limits);
        check_exact(needed, |memory| WorldClient::new_in(memory, &client, seed(1), Instant::ZERO).map(drop));
        assert!(owned(|| drop(WorldClient::new(&client, seed(1), Instant::ZERO))).contains(&needed));
    }
}

#[test]
fn a_whole_life_of_a_world_allocates_nothing() {
    let (mut settings, own) = (settings(), [0, 1, 2].map(client_settings));
    settings.mixed_phase = true;
    let (first, each) = (WorldServer::memory(&settings), WorldClient::memory(&Limits::WORLD));
    let mut memory = vec![MaybeUninit::uninit(); first + 3 * each];
    let addresses = [0, 1, 2, 3].map(|node| Address::opaque(&[node]).unwrap());
    let (mut messages, mut appearances, mut departures, mut relayed) = (0, 0, 0, 0);

    let counted = allocation_counter::measure(|| {
        let (memory, rest) = memory.split_at_mut(first);
        let (mut parts, mut buffer) = (rest.chunks_mut(each), [0; 2048]);
        let mut server = WorldServer::new_in(memory, &settings, seed(9), Instant::ZERO).unwrap();
        let mut clients = own.each_ref().map(|it| {
            WorldClient::new_in(parts.next().unwrap(), it, seed(it.id.0 as u8), Instant::ZERO).unwrap()
        });
        server.create_group(1).unwrap();
        for millis in (0..20_000).step_by(10) {
            let now = Instant::from_millis(millis);
            // Two clients never reach each other, and the third is cut off for long enough to be dropped.
            let carried =
                |from, to| from + to != 1 && !((3000..17_000).contains(&millis) && (from == 2 || to == 2));
            let [a, b, c] = &mut clients;
            let machines: [&mut dyn Machine; 4] = [a, b, c, &mut server];
            for from in 0..4 {
                while let Command::Transmit { to, len } = machines[from].poll_command(now, &mut buffer) {
                    let to = usize::from(to.as_opaque().unwrap()[0]);
                    if carried(from, to) {
                        machines[to]
                            .handle(now, Input::Datagram { from: addresses[from], bytes: &buffer[..len] });
                    }
                }
            }
            while let Some(event) = server.poll_event(&mut buffer).unwrap() {
                departures += u32::from(matches!(event, ServerEvent::ClientLeft { .. }));
                if let ServerEvent::JoinRequested { client, .. } = event {
                    server.accept(client, b"").and_then(|()| server.add_to_group(1, client)).unwrap();
                    server.spawn(Some(client), Spawn::new(at(0.0))).unwrap();
                }
            }
            server.broadcast(Audience::All, Channel::Unreliable, b"tick", |_| {}).unwrap();
            for client in &mut clients {
                while let Some(event) = client.poll_event(&mut buffer).unwrap() {
                    messages += u32::from(matches!(event, ClientEvent::Message { from: Some(_), .. }));
                    appearances += u32::from(matches!(event, ClientEvent::Appeared { .. }));
                }
                let _ = (client.join(addresses[3], b""), client.send_value(Channel::Reliable(0), &millis));
                let _ = client.send_to_group(1, Channel::Reliable(1), b"hi", |_| {});
                let _ = client.move_character(Motion::at([now.as_secs_f64().sin(), 0.0, 0.0]));
            }
        }
        relayed = server.stats().relayed;
    });

    assert_eq!((appearances, departures), (14, 1));
    assert!(messages > 1000 && relayed > 1000, "{messages} messages, {relayed} relayed");
    assert_eq!(counted.count_total, 0);
}
