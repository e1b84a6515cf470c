//! What recording to a file costs a member's frame. Members on loopback each move an entity and send a message to all
//! at 60 Hz, and every other one is recorded.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use mesh_std::{Channel, EntityId, Motion, Peer, Security, Settings, Spawn, To};

const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES: u32 = 600;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn play_frame(peer: &mut Peer, entity: EntityId) -> Result<Duration> {
    let start = Instant::now();
    peer.update()?;
    while peer.next_event().is_some() {}
    let angle = 3.0 * peer.time().as_secs_f64();
    peer.move_entity(entity, Motion::at_2d([5.0 * angle.cos(), 5.0 * angle.sin()]))?;
    peer.send(To::All, Channel::Unreliable, &[0; 32])?;
    peer.update()?;
    Ok(start.elapsed())
}

fn row(members: usize) -> Result<()> {
    let mut settings = Settings::new("recording", Security::Open);
    settings.limits.members = members as u8;
    let path = |member: usize| env::temp_dir().join(format!("mesh-bench-{}-{member}", process::id()));
    let bind = |member: usize| match member % 2 {
        0 => Peer::bind("127.0.0.1:0", &settings),
        _ => Peer::bind_recorded("127.0.0.1:0", &settings, path(member)),
    };
    let mut peers = (0..members).map(bind).collect::<std::io::Result<Vec<_>>>()?;
    let contact = peers[0].local_addr();
    peers[0].found()?;
    for joiner in 1..members {
        peers[joiner].join(contact, b"")?;
        while peers[..=joiner].iter().any(|peer| peer.members().count() <= joiner) {
            peers.iter_mut().try_for_each(Peer::update)?;
        }
    }
    let spawn = |peer: &mut Peer| peer.spawn(Spawn::new(Motion::at([0.0; 3])));
    let entities = peers.iter_mut().map(spawn).collect::<std::result::Result<Vec<_>, _>>()?;

    let (start, before, mut times) = (Instant::now(), fs::metadata(path(1))?.len(), [Vec::new(), Vec::new()]);
    for frame in 1..=FRAMES {
        // Whoever goes first after the sleep finds the caches cold, so each does in turn.
        for member in (0..members).map(|turn| (turn + frame as usize) % members) {
            times[member % 2].push(play_frame(&mut peers[member], entities[member])?);
        }
        thread::sleep((FRAME * frame).saturating_sub(start.elapsed()));
    }
    let kilobytes = (fs::metadata(path(1))?.len() - before) as f64 / 1000.0 / (FRAME * FRAMES).as_secs_f64();
    (1..members).step_by(2).try_for_each(|member| fs::remove_file(path(member)))?;
    let [plain, recorded] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    });
    let share = (recorded - plain) / FRAME.as_micros() as f64 * 100.0;
    println!("| {members} | {plain:.0} µs | {recorded:.0} µs | {share:.2}% | {kilobytes:.0} kB |");
    Ok(())
}

fn main() -> Result<()> {
    println!("| members | median frame | recorded | added, of 16.7 ms | written a second |");
    [8, 16, 32].into_iter().try_for_each(row)
}
