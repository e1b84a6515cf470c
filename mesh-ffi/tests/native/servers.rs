//! A world's server and a rendezvous in Rust, for the C++ tests to talk to.
//! `servers.h` declares these calls. Every address is `[2001:db8::1]` and a port.

#![allow(unsafe_code)]

use std::net::{Ipv6Addr, SocketAddr};

use mesh_proto::world::{ServerEvent, ServerSettings, WorldServer};
use mesh_proto::*;

const WORLD_PORT: u16 = 200;

struct Servers {
    world: WorldServer<'static>,
    rendezvous: Rendezvous<'static>,
    well: EntityId,
}

impl Servers {
    fn at(&mut self, port: u16) -> &mut dyn Machine {
        if port == WORLD_PORT { &mut self.world } else { &mut self.rendezvous }
    }

    /// The server's game: it admits those who ask nicely, and does as they say.
    fn play(&mut self) -> Result<(), Error> {
        let (world, mut buffer) = (&mut self.world, [0; 2048]);
        while let Some(event) = world.poll_event(&mut buffer)? {
            match event {
                ServerEvent::JoinRequested { client, data: b"please" } => {
                    world.accept(client, b"welcome")?;
                    world.spawn(Some(client), Spawn::new(Motion::at([1.0, 2.0, 0.0])).data(b"player"))?;
                }
                ServerEvent::JoinRequested { client, .. } => world.reject(client, b"ask nicely")?,
                ServerEvent::Message { from, bytes: b"group me", .. } => world.add_to_group(5, from)?,
                ServerEvent::Message { from, bytes: b"kick me", .. } => world.kick(from, b"as you wish")?,
                ServerEvent::Message { from, bytes: b"make me the well", .. } => {
                    world.despawn(world.character(from).ok_or(Error::UnknownEntity)?)?;
                    world.give(self.well, Some(from))?;
                }
                ServerEvent::Message { from, channel, bytes } => world.send(from, channel, bytes)?,
                _ => {}
            }
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn servers_new(key: &[u8; 32], is_game: bool) -> Box<Servers> {
    let mut settings = ServerSettings::new("tests/1", Security::Key(Key::from_bytes(*key)));
    (settings.clients, settings.extra_entities, settings.groups) = (4, 4, 4);
    settings.limits = if is_game { Limits::WORLD_GAME } else { Limits::WORLD };
    let mut world = WorldServer::new(&settings, Seed::from_bytes([0xaa; 32]), Instant::ZERO).unwrap();
    let well = world.spawn(None, Spawn::new(Motion::at([3.0, 4.0, 0.0])).data(b"well")).unwrap();
    world.create_group(5).unwrap();

    let mut settings = RendezvousSettings::DEFAULT;
    settings.rooms = 4;
    let rendezvous = Rendezvous::new(&settings, Seed::from_bytes([0xbb; 32]), Instant::ZERO).unwrap();
    Box::new(Servers { world, rendezvous, well })
}

#[unsafe(no_mangle)]
extern "C" fn servers_drop(_: Box<Servers>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn servers_receive(
    servers: &mut Servers,
    now: u64,
    from: u16,
    to: u16,
    bytes: *const u8,
    len: usize,
) {
    let from = SocketAddr::from((Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1), from)).into();
    // SAFETY: the C++ tests pass a datagram that they hold, and its length.
    let bytes = unsafe { std::slice::from_raw_parts(bytes, len) };
    servers.at(to).handle(Instant::from_micros(now), Input::Datagram { from, bytes });
    servers.play().unwrap();
}

#[unsafe(no_mangle)]
extern "C" fn servers_transmit(
    servers: &mut Servers,
    now: u64,
    from: u16,
    to: &mut u16,
    packet: &mut [u8; 1200],
) -> usize {
    let Command::Transmit { to: address, len } =
        servers.at(from).poll_command(Instant::from_micros(now), packet)
    else {
        return 0;
    };
    *to = address.as_socket().unwrap().port();
    len
}
