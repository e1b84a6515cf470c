//! The operating system's side: a non-blocking UDP socket that hides the address family.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
#[cfg(feature = "tokio")]
use std::task::{Context, Poll};

use mio::net::UdpSocket;
use mio::{Interest, Registry};
use quinn_udp::{Transmit, UdpSocketState};
use socket2::{Domain, Protocol, SockRef, Type};

use crate::broadcast::{MEMBERS, Subnet, Subnets, local_network};
use crate::called_at::CalledAt;
use crate::inbox::Inbox;
use crate::sleep::{DATAGRAM, Sleeper};
#[cfg(feature = "tokio")]
use crate::tasks::Readiness;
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

/// A socket, and what lets it receive in batches and choose its source address, if the system has the options for those.
type Bound = (UdpSocket, Option<UdpSocketState>);

pub(crate) struct Socket {
    /// `None` after a failure to bind again.
    udp: Option<Bound>,
    local: SocketAddr,
    buffers: BufferSize,
    /// Has the sleeper woken by new arrivals, so a socket must be drained before each sleep.
    watcher: Registry,
    inbox: Inbox,
    called_at: CalledAt,
    /// Set once broadcast is allowed.
    subnets: Option<Subnets>,
    listeners: Vec<Listener>,
    /// Made when a task first waits.
    #[cfg(feature = "tokio")]
    readiness: Option<Readiness>,
}

/// On Unix a socket that is bound to one address hears no broadcasts, so these hear them for it.
struct Listener {
    udp: UdpSocket,
    subnet: Subnet,
}

fn open(address: SocketAddr, shared: bool, buffers: BufferSize, watcher: &Registry) -> io::Result<UdpSocket> {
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
    watcher.register(&mut udp, DATAGRAM, Interest::READABLE)?;
    Ok(udp)
}

/// Binds the first of `addresses` that can be bound.
fn open_first(addresses: &[SocketAddr], buffers: BufferSize, watcher: &Registry) -> io::Result<Bound> {
    let none = Err(io::Error::new(ErrorKind::InvalidInput, "no address to bind"));
    let udp = addresses
        .iter()
        .fold(none, |udp, &address| udp.or_else(|_| open(address, false, buffers, watcher)))?;
    // Wine refuses one of those options, and a plain socket still carries a session.
    let state = UdpSocketState::new((&udp).into()).ok();
    Ok((udp, state))
}

fn unbound() -> io::Error {
    io::Error::new(ErrorKind::NotConnected, "the socket could not be bound again")
}

impl Socket {
    /// Binds the first of `addresses` that can be bound.
    pub fn bind(addresses: impl ToSocketAddrs, buffers: BufferSize, sleeper: &Sleeper) -> io::Result<Socket> {
        let watcher = sleeper.watcher()?;
        let udp = open_first(&Vec::from_iter(addresses.to_socket_addrs()?), buffers, &watcher)?;
        Ok(Socket {
            local: udp.0.local_addr()?,
            udp: Some(udp),
            buffers,
            watcher,
            inbox: Inbox::new(),
            called_at: CalledAt::default(),
            subnets: None,
            listeners: Vec::new(),
            #[cfg(feature = "tokio")]
            readiness: None,
        })
    }

    /// Closes the socket first, since the new one may be meant to have its port.
    pub fn rebind(&mut self, addresses: impl ToSocketAddrs) -> io::Result<()> {
        let addresses = Vec::from_iter(addresses.to_socket_addrs()?);
        (self.udp, self.called_at) = Default::default();
        self.set_listeners(Vec::new());
        let (udp, _) = self.udp.insert(open_first(&addresses, self.buffers, &self.watcher)?);
        self.local = udp.local_addr()?;
        if self.subnets.is_some() { self.allow_broadcast() } else { Ok(()) }
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    pub fn allow_broadcast(&mut self) -> io::Result<()> {
        let bound = match self.local.ip().to_canonical() {
            IpAddr::V4(ip) => ip,
            IpAddr::V6(ip) if ip.is_unspecified() => Ipv4Addr::UNSPECIFIED,
            IpAddr::V6(_) => return Err(io::Error::new(ErrorKind::Unsupported, "IPv6 has no broadcast")),
        };
        let (mut subnets, mut listeners) = (Subnets::new(bound), Vec::new());
        if cfg!(unix) && !bound.is_unspecified() {
            for &subnet in subnets.current() {
                let listen =
                    |ip| open((ip, self.local.port()).into(), true, BufferSize::PLAYER, &self.watcher);
                listeners.push(Listener { udp: listen(subnet.broadcast)?, subnet });
                // Boards send to 255.255.255.255, which not every system lets a socket bind.
                listeners.extend(listen(Ipv4Addr::BROADCAST).map(|udp| Listener { udp, subnet }));
            }
        }
        SockRef::from(&self.udp.as_ref().ok_or_else(unbound)?.0).set_broadcast(true)?;
        self.subnets = Some(subnets);
        self.set_listeners(listeners);
        Ok(())
    }

    fn set_listeners(&mut self, listeners: Vec<Listener>) {
        self.listeners = listeners;
        #[cfg(feature = "tokio")]
        self.readiness.take();
    }

    /// As [`Readiness::poll_arrival`]. After an error, the next call starts afresh on the runtime of the moment.
    #[cfg(feature = "tokio")]
    pub fn poll_arrival(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let sockets = self.udp.iter().map(|(udp, _)| udp).chain(self.listeners.iter().map(|it| &it.udp));
        let readiness = self.readiness.take().map_or_else(|| Readiness::of(sockets), Ok)?;
        let arrival = readiness.poll_arrival(cx)?;
        self.readiness = Some(readiness);
        arrival.map(Ok)
    }

    /// Makes sure that [`MEMBERS`] leads somewhere.
    pub fn allow_shared_medium(&mut self) -> io::Result<()> {
        self.allow_broadcast()?;
        match self.subnets.as_mut().is_some_and(Subnets::can_reach_others) {
            true => Ok(()),
            false => {
                Err(io::Error::new(ErrorKind::AddrNotAvailable, "no IPv4 subnet with a broadcast address"))
            }
        }
    }

    /// Broadcasts from each address that members know this socket by, and so to no subnet that has none of them.
    /// `None` if no address has been noted, as on a socket that is bound to only one.
    fn send_to_members(&mut self, bytes: &[u8]) -> Option<io::Result<()>> {
        let (Some((udp, Some(state))), local) = (&self.udp, self.local) else { return None };
        let each = self.called_at.broadcasts().map(|(ours, broadcast)| {
            let destination = in_family_of(local, (broadcast, local.port()).into());
            state.try_send(udp.into(), &datagram(bytes, ours, destination))
        });
        each.reduce(Result::or)
    }
}

fn datagram(contents: &[u8], source: IpAddr, destination: SocketAddr) -> Transmit<'_> {
    Transmit { destination, ecn: None, contents, segment_size: None, src_ip: Some(source) }
}

/// An IPv6 socket reaches IPv4 peers by their mapped addresses.
fn in_family_of(local: SocketAddr, to: SocketAddr) -> SocketAddr {
    match to {
        SocketAddr::V4(v4) if local.is_ipv6() => (v4.ip().to_ipv6_mapped(), v4.port()).into(),
        _ => to,
    }
}

impl Transport for Socket {
    fn send(&mut self, bytes: &[u8], to: SocketAddr, hop_limit: Option<u8>) -> io::Result<()> {
        if to == MEMBERS && self.subnets.is_some() {
            let everyone = local_network(self.local.port());
            return self.send_to_members(bytes).unwrap_or_else(|| self.send(bytes, everyone, None));
        }
        let (udp, state) = self.udp.as_ref().ok_or_else(unbound)?;
        let send = |to| {
            let destination = in_family_of(self.local, to);
            match self.called_at.get(destination).zip(state.as_ref()) {
                // The machine may no longer have that address.
                Some((ip, state))
                    if state.try_send(udp.into(), &datagram(bytes, ip, destination)).is_ok() =>
                {
                    Ok(())
                }
                _ => udp.send_to(bytes, destination).map(drop),
            }
        };
        // A system that will not set it sends the datagram all the way.
        if let Some((hops, usual)) = hop_limit.and_then(|hops| Some((hops, udp.ttl().ok()?))) {
            let _ = udp.set_ttl(hops.into());
            return send(to).and(udp.set_ttl(usual));
        }
        let subnets = match &mut self.subnets {
            Some(subnets) if to.ip() == Ipv4Addr::BROADCAST => subnets.current(),
            _ => &[],
        };
        // One interface that is down must not fail the others.
        let each = subnets.iter().map(|subnet| send((subnet.broadcast, to.port()).into()));
        each.reduce(Result::or).unwrap_or_else(|| send(to))
    }

    fn receive(&mut self) -> io::Result<(&[u8], SocketAddr)> {
        let (udp, state) = self.udp.as_ref().ok_or_else(unbound)?;
        match self.inbox.fill(udp, state.as_ref()) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
            Ok(()) => {
                let (bytes, meta) = self.inbox.take();
                meta.dst_ip
                    .filter(|_| self.local.ip().is_unspecified())
                    .into_iter()
                    .for_each(|ip| self.called_at.note(meta.addr, ip));
                return Ok((bytes, meta.addr));
            }
        }
        let buffer = self.inbox.spare();
        for Listener { udp, subnet } in &self.listeners {
            match udp.recv_from(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // Binding one address keeps other networks out, and so must a listener. The driver skips
                // this error and reads on.
                Ok((_, SocketAddr::V4(from))) if !subnet.contains(*from.ip()) => {
                    return Err(ErrorKind::Interrupted.into());
                }
                result => return result.map(|(len, from)| (&buffer[..len], from)),
            }
        }
        Err(ErrorKind::WouldBlock.into())
    }
}
