//! Which lines of a replay are printed.

use std::net::SocketAddr;
use std::time::Duration;

use mesh_std::{Address, PeerId};

use super::traffic::Datagram;
use crate::options::seconds;

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing lines")]
pub struct Filter {
    /// Print nothing before this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0")]
    pub from: Duration,
    /// Stop at this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub until: Option<Duration>,
    /// Only what concerns these peers: each is an id, or an IP address and port
    #[arg(long, value_name = "PEER", value_delimiter = ',', value_parser = peer)]
    peer: Vec<String>,
    /// Only these kinds of event, call, datagram or frame, such as host_changed, send, hello or append
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    kind: Vec<String>,
}

/// A peer as lines spell it.
fn peer(text: &str) -> Result<String, &'static str> {
    let id = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
    let id = id.map(|id| PeerId::from_bytes(id.to_be_bytes()).to_string());
    let address = text.parse::<SocketAddr>().ok().map(|address| Address::from(address).to_string());
    id.or(address).ok_or("expected an id of 16 hexadecimal digits, or an IP address and port")
}

impl Filter {
    fn has_kind(&self, kind: &str) -> bool {
        let letters = |name: &str| name.to_ascii_lowercase().replace(['_', '-'], "");
        self.kind.is_empty() || self.kind.iter().any(|wanted| letters(wanted) == letters(kind))
    }

    fn has_peer_in(&self, text: &str) -> bool {
        let is_named = |peer: &String| text.split([' ', ',', '(', ')', '=']).any(|word| word == peer);
        self.peer.is_empty() || self.peer.iter().any(is_named)
    }

    /// Takes an event or a call, by its names and by the library's `text` for it.
    pub fn passes(&self, kinds: &[&str], text: &str) -> bool {
        kinds.iter().any(|kind| self.has_kind(kind)) && self.has_peer_in(text)
    }

    pub fn passes_datagram(&self, datagram: &Datagram) -> bool {
        let text = format!("{} {}", datagram.address, datagram.text.as_deref().unwrap_or_default());
        let (has_peer, has_kind) = (self.has_peer_in(&text), self.has_kind(&datagram.kind));
        (has_peer && has_kind)
            || datagram.packets.iter().any(|packet| {
                (has_peer || self.has_peer_in(&packet.peer.to_string()))
                    && (has_kind || packet.frames.iter().any(|frame| self.has_kind(&frame.kind)))
            })
    }
}
