//! Each library behind the same few calls, and the settings under which it competes.

#[cfg(feature = "peers")]
pub mod c_enet;
#[cfg(feature = "peers")]
mod enet;
#[cfg(feature = "gns")]
mod gns;
mod mesh;
#[cfg(feature = "peers")]
mod netcode;
#[cfg(feature = "peers")]
mod quinn;
#[cfg(feature = "peers")]
mod renet;

use mesh_proto::{Channel, Security};

use crate::pair::Contestant;

pub fn named(name: &str) -> Option<Contestant> {
    use crate::session::sealed;
    Some(match name {
        "mesh" => |ports, seed| mesh::pair(ports, seed, sealed(), Channel::Reliable(0)),
        "mesh-urgent" => |ports, seed| mesh::pair(ports, seed, sealed(), Channel::Urgent(0)),
        "mesh-trusted" => {
            |ports, seed| mesh::pair(ports, seed, Security::TrustTransport, Channel::Reliable(0))
        }
        _ => return peer(name),
    })
}

#[cfg(feature = "peers")]
fn peer(name: &str) -> Option<Contestant> {
    use self::c_enet::Tuning;
    use self::renet::{defaults, paced, resending_after};
    Some(match name {
        "quinn" => quinn::pair,
        "enet" => |ports, seed| enet::pair(ports, seed, None),
        "enet-paced" => |ports, seed| enet::pair(ports, seed, Some(125_000)),
        // ENet's window is 4,096 bytes for each 64 kB a second that it is told of. Three of those fill this link.
        "enet-tuned" => |ports, seed| enet::pair(ports, seed, Some(3 << 16)),
        "c-enet" => |ports, _| c_enet::pair(ports, Tuning::default()),
        "c-enet-paced" => {
            |ports, _| c_enet::pair(ports, Tuning { bytes_per_second: 125_000, timeout_millis: 0 })
        }
        "c-enet-tuned" => {
            |ports, _| c_enet::pair(ports, Tuning { bytes_per_second: 3 << 16, timeout_millis: 0 })
        }
        "c-enet-patient" => {
            |ports, _| c_enet::pair(ports, Tuning { bytes_per_second: 0, timeout_millis: 60_000 })
        }
        #[cfg(feature = "gns")]
        "gns" => |ports, _| gns::pair(ports, None),
        // The link's rate, less what IP and UDP headers take of full datagrams.
        #[cfg(feature = "gns")]
        "gns-paced" => |ports, _| gns::pair(ports, Some(122_000)),
        "renet" => |ports, _| renet::pair(ports, defaults()),
        "renet-70" => |ports, _| renet::pair(ports, resending_after(70)),
        "renet-0" => |ports, _| renet::pair(ports, resending_after(0)),
        "renet-paced" => |ports, _| renet::pair(ports, paced()),
        "netcode" => |ports, _| netcode::pair(ports, defaults()),
        "netcode-70" => |ports, _| netcode::pair(ports, resending_after(70)),
        "netcode-0" => |ports, _| netcode::pair(ports, resending_after(0)),
        _ => return None,
    })
}

#[cfg(not(feature = "peers"))]
fn peer(_: &str) -> Option<Contestant> {
    None
}
