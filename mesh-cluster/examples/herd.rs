//! A game's own server, of which any number share one world: a herd that wanders from each to the next.
//!
//! `cargo run -p mesh-cluster --features etcd --example herd -- 127.0.0.1:7777`, with etcd on this machine.

use std::collections::BTreeSet;
use std::time::Duration;

use mesh_std::world::{ClusterSettings, ServerEvent, ServerSettings};
use mesh_std::{Motion, Peer, Security, Spawn};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut settings = ServerSettings::new("herd", Security::Open);
    settings.cluster = Some(ClusterSettings::DEFAULT);
    let mut peer = Peer::bind(std::env::args().nth(1).ok_or("give an address to bind")?, &settings)?;
    let etcd = std::env::var("MESH_ETCD").unwrap_or("127.0.0.1".into());
    mesh_cluster::join(&mut peer, &mesh_cluster::Settings::new("herd", etcd.split(',')))?;

    let mut herd = BTreeSet::new();
    loop {
        peer.wait(Duration::from_millis(50))?;
        while let Some((event, server)) = peer.next_event() {
            match event {
                ServerEvent::WorldFounded => {
                    for radius in (1..=20_u8).map(|ring| ring * 12) {
                        let deer =
                            server.spawn(None, Spawn::new(Motion::at_2d([radius, 0])).data(b"deer"))?;
                        // Whichever server has it next needs this too.
                        server.set_entity_memo(deer, &[radius])?;
                        herd.insert(deer);
                    }
                }
                ServerEvent::EntityArrived { entity, .. } => _ = herd.insert(entity),
                ServerEvent::EntityDeparted { entity } => _ = herd.remove(&entity),
                ServerEvent::JoinRequested { client, .. } if server.accept(client, b"").is_ok() => {
                    server.spawn(Some(client), Spawn::new(Motion::at([0.0; 3])))?;
                    continue;
                }
                _ => continue,
            }
            println!("this server has {} deer", herd.len());
        }
        // All servers have the same time.
        let walked = 5.0 * peer.time().as_secs_f64();
        for &deer in &herd {
            let Some(&[radius]) = peer.entity_memo(deer) else { continue };
            let (sine, cosine) = (walked / f64::from(radius)).sin_cos();
            peer.move_entity(deer, Motion::at_2d([cosine, sine].map(|part| part * f64::from(radius))))?;
        }
    }
}
