//! A task that waits for its session and a timer at once. Run it, and then again with `127.0.0.1:7777`.

use std::{env, error::Error, net::SocketAddr, time::Duration};

use mesh_std::{Channel, Event, Peer, Security, Settings, To};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let friend: Option<SocketAddr> = env::args().nth(1).map(|address| address.parse()).transpose()?;
    let port = if friend.is_some() { 0 } else { 7777 };
    let mut peer = Peer::bind(("0.0.0.0", port), &Settings::new("chat/1", Security::Open))?;
    match friend {
        Some(address) => peer.join(address, b"")?,
        None => peer.found()?,
    }

    let mut seconds = tokio::time::interval(Duration::from_secs(1));
    loop {
        tokio::select! {
            result = peer.wait_async() => result?,
            _ = seconds.tick() => { _ = peer.send(To::All, Channel::Reliable(0), b"tick") }
        }
        while let Some((event, _)) = peer.next_event() {
            match event {
                Event::JoinFailed { reason, .. } => return Err(reason.into()),
                Event::Message { from, bytes, .. } => println!("{from} says {}", bytes.escape_ascii()),
                _ => {}
            }
        }
    }
}
