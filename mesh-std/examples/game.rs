//! Everyone runs in a circle and sees the others run, whoever is host.
//!
//! Start one with `cargo run --example game`, and more with `cargo run --example game 127.0.0.1:7777`.

use std::{env, error::Error, net::SocketAddr, thread, time::Duration};

use mesh_std::{Channel, Event, Motion, Peer, Security, Settings, Spawn};

fn main() -> Result<(), Box<dyn Error>> {
    let friend: Option<SocketAddr> = env::args().nth(1).map(|address| address.parse()).transpose()?;
    let port = if friend.is_some() { 0 } else { 7777 };
    let mut peer = Peer::bind(("0.0.0.0", port), &Settings::new("circles/1", Security::Open))?;
    match friend {
        Some(address) => peer.join(address, b"")?,
        None => peer.found()?,
    }

    let mut runner = None;
    for frame in 0.. {
        peer.update()?;
        while let Some((event, session)) = peer.next_event() {
            match event {
                Event::JoinFailed { reason, .. } => return Err(reason.into()),
                Event::HostChanged { host, .. } => println!("{host} is host"),
                Event::MemberJoined { member, .. } => _ = session.send(member, Channel::Reliable(0), b"hi"),
                Event::Message { from, bytes, .. } => println!("{from} says {}", bytes.escape_ascii()),
                _ => {}
            }
        }
        if let Some(slot) = peer.slot() {
            let angle = peer.time().as_secs_f64() + slot.index() as f64;
            let motion = Motion::at_2d([5.0 * angle.cos(), 5.0 * angle.sin()]);
            match runner.filter(|&runner| peer.entity(runner).is_some()) {
                Some(runner) => peer.move_entity(runner, motion)?, // Sent only when viewers guess wrong.
                None => runner = Some(peer.spawn(Spawn::new(motion))?),
            }
        }
        for entity in peer.entities().filter(|_| frame % 60 == 0) {
            println!("{} is at {:.1?}", entity.owner, entity.pose.map(|pose| pose.position));
        }
        thread::sleep(Duration::from_millis(16));
    }
    Ok(peer.close()?)
}
