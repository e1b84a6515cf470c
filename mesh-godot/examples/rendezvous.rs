//! The rendezvous for the tests, which spares them building the `mesh` command.

use std::io;
use std::time::Duration;

use mesh_std::{Peer, RendezvousSettings};

fn main() -> io::Result<()> {
    let mut server = Peer::bind("127.0.0.1:7778", &RendezvousSettings::DEFAULT)?;
    loop {
        server.wait(Duration::from_secs(1))?;
    }
}
