//! The operating system's side: a non-blocking UDP socket that hides the address family.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use mio::net::UdpSocket;
use socket2::{Domain, Protocol, SockRef, Type};

use crate::broadcast::{Subnet, Subnets};
use crate::sleep::Sleeper;
use crate::transport::Transport;

/// The size of socket buffers, which hold what arrives while the machine is not being driven.
#[derive(Clone, Copy)]
pub struct BufferSize {
    buffer_bytes: usize,
}

impl BufferSize {
    /// What a full session sends during a long frame.
    pub const PLAYER: BufferSize = BufferSize { buffer_bytes: 1 << 21 };
    /// A datagram from each of ten thousand clients, with what the system spends on holding it.
    #[cfg(any(feature = "world", feature = "rendezvous"))]
    pub const SERVER: BufferSize = BufferSize { buffer_bytes: 1 << 24 };

    /// Linux grants what it can. Other systems refuse too large a size, and are then asked for half.
    fn request(self, set: impl Fn(usize) -> io::Result<()>) {
        (0..7).find(|halvings| set(self.buffer_bytes >> halvings).is_ok());
    }
}

pub(crate) struct Socket {
    udp: UdpSocket,
    local: SocketAddr,
    /// Set once broadcast is allowed.
    subnets: Option<Subnets>,
    listeners: Vec<Listener>,
}

/// On Unix a socket that is bound to one address hears no broadcasts, so these hear them for it.
struct Listener {
    udp: UdpSocket,
    subnet: Subnet,
}

fn open(address: SocketAddr, shared: bool, buffers: BufferSize, sleeper: &Sleeper) -> io::Result<UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
    socket.set_nonblocking(true)?;
    socket.set_reuse_address(shared)?;
    // These options are requests: a system that refuses one still gives a working socket.
    buffers.request(|bytes| socket.set_recv_buffer_size(bytes));
    buffers.request(|bytes| socket.set_send_buffer_size(bytes));
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    socket.bind(&address.into())?;
    let mut udp = UdpSocket::from_std(socket.into());
    sleeper.watch(&mut udp)?;
    Ok(udp)
}

impl Socket {
    /// Binds the first of `addresses` that can be bound.
    pub fn bind(addresses: impl ToSocketAddrs, buffers: BufferSize, sleeper: &Sleeper) -> io::Result<Socket> {
        let mut udp = Err(io::Error::new(ErrorKind::InvalidInput, "no address to bind"));
        for address in addresses.to_socket_addrs()? {
            udp = udp.or_else(|_| open(address, false, buffers, sleeper));
        }
        let udp = udp?;
        Ok(Socket { local: udp.local_addr()?, udp, subnets: None, listeners: Vec::new() })
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    pub fn allow_broadcast(&mut self, sleeper: &Sleeper) -> io::Result<()> {
        let bound = match self.local.ip().to_canonical() {
            IpAddr::V4(ip) => ip,
            IpAddr::V6(ip) if ip.is_unspecified() => Ipv4Addr::UNSPECIFIED,
            IpAddr::V6(_) => return Err(io::Error::new(ErrorKind::Unsupported, "IPv6 has no broadcast")),
        };
        let (mut subnets, mut listeners) = (Subnets::new(bound), Vec::new());
        if cfg!(unix) && !bound.is_unspecified() {
            for &subnet in subnets.current() {
                let listen = |ip| open((ip, self.local.port()).into(), true, BufferSize::PLAYER, sleeper);
                listeners.push(Listener { udp: listen(subnet.broadcast)?, subnet });
                // Boards send to 255.255.255.255, which not every system lets a socket bind.
                listeners.extend(listen(Ipv4Addr::BROADCAST).map(|udp| Listener { udp, subnet }));
            }
        }
        SockRef::from(&self.udp).set_broadcast(true)?;
        (self.subnets, self.listeners) = (Some(subnets), listeners);
        Ok(())
    }
}

/// An IPv6 socket reaches IPv4 peers by their mapped addresses.
fn in_family_of(local: SocketAddr, to: SocketAddr) -> SocketAddr {
    match to {
        SocketAddr::V4(v4) if local.is_ipv6() => (v4.ip().to_ipv6_mapped(), v4.port()).into(),
        _ => to,
    }
}

impl Transport for Socket {
    fn send(&mut self, bytes: &[u8], to: SocketAddr) -> io::Result<()> {
        let send = |to| self.udp.send_to(bytes, in_family_of(self.local, to)).map(drop);
        let subnets = match &mut self.subnets {
            Some(subnets) if to.ip() == Ipv4Addr::BROADCAST => subnets.current(),
            _ => &[],
        };
        // One interface that is down must not fail the others.
        let each = subnets.iter().map(|subnet| send((subnet.broadcast, to.port()).into()));
        each.reduce(Result::or).unwrap_or_else(|| send(to))
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        match self.udp.recv_from(buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            result => return result,
        }
        for Listener { udp, subnet } in &self.listeners {
            match udp.recv_from(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // Binding one address keeps other networks out, and so must a listener. The driver skips
                // this error and reads on.
                Ok((_, SocketAddr::V4(from))) if !subnet.contains(*from.ip()) => {
                    return Err(ErrorKind::Interrupted.into());
                }
                result => return result,
            }
        }
        Err(ErrorKind::WouldBlock.into())
    }
}
