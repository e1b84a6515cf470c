//! What cannot work is refused at once, with what is needed.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::{fmt, io};

use mesh_embassy::proto::{Address, Limits, Session};
use mesh_embassy::{Config, Error, Resources, SeedError, seed_from_rng};
use rand_core::{TryCryptoRng, TryRng, utils};

use crate::support::*;

#[test]
fn a_buffer_smaller_than_a_datagram_is_an_error_and_not_a_hang() {
    let mut lan = Lan::wired();
    let (host, session) = (lan.host(ipv4(1)), lan.session(&settings()));
    let outcome = mesh_embassy::new(host.stack, session, Config::new(PORT, 1), leak(Resources::<383>::new()));
    assert_eq!(
        outcome.unwrap_err(),
        Error::SocketBufferTooSmall { needed: Limits::SMALL.datagram_bytes.into() }
    );
}

#[test]
fn port_zero_is_an_error() {
    let mut lan = Lan::wired();
    let (host, session) = (lan.host(ipv4(1)), lan.session(&settings()));
    let outcome = mesh_embassy::new(host.stack, session, Config::new(0, 1), leak(Resources::<512>::new()));
    assert_eq!(outcome.unwrap_err(), Error::NoPort);
}

#[test]
fn joining_an_unusable_address_is_an_error_and_leaves_the_session_idle() {
    let board = Lan::wired().board(ipv4(1));
    let socket = |text: &str| Address::from(text.parse::<SocketAddr>().unwrap());
    for (address, error) in [
        (Address::opaque(b"radio").unwrap(), Error::NotAnIpAddress),
        (socket("0.0.0.0:7777"), Error::NotAnIpAddress),
        (socket("10.0.0.2:0"), Error::NoPort),
        (socket("10.0.1.2:7777"), Error::NoGateway),
        (socket("[fd00::2]:7777"), Error::NoLocalAddress),
    ] {
        assert_eq!(board.mesh.join(address, b""), Err(error), "{address}");
        assert!(board.mesh.with(|session| session.is_idle()));
    }
}

#[test]
fn a_gateway_makes_a_distant_address_usable() {
    let mut config = ipv4(1);
    let embassy_net::ConfigV4::Static(own) = &mut config.ipv4 else { unreachable!() };
    own.gateway = Some([10, 0, 0, 254].into());
    let distant = SocketAddr::from(([10, 0, 1, 2], PORT));
    assert_eq!(Lan::wired().board(config).mesh.usable(distant), Ok(distant.into()));
}

#[test]
fn gathering_needs_an_address() {
    let board = Lan::wired().board(embassy_net::Config::default());
    assert_eq!(board.mesh.gather("kitchen"), Err(Error::NoLocalAddress));
}

/// A generator whose byte at each position is given by a function.
struct Generator<F>(F);

impl<E: std::error::Error, F: FnMut(u8) -> Result<u8, E>> TryRng for Generator<F> {
    type Error = E;

    fn try_next_u32(&mut self) -> Result<u32, E> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, E> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), E> {
        bytes.iter_mut().zip(0..).try_for_each(|(byte, at)| (self.0)(at).map(|value| *byte = value))
    }
}

impl<E: std::error::Error, F: FnMut(u8) -> Result<u8, E>> TryCryptoRng for Generator<F> {}

#[test]
fn the_last_byte_from_the_generator_decides_the_id() {
    let id_with = |last: u8| {
        let seed =
            seed_from_rng(&mut Generator(|at| io::Result::Ok(if at == 31 { last } else { at }))).unwrap();
        let memory = vec![std::mem::MaybeUninit::uninit(); Session::memory(&settings().limits)].leak();
        Session::new_in(memory, &settings(), seed, mesh_embassy::now()).unwrap().id()
    };
    assert_eq!(id_with(1), id_with(1));
    assert_ne!(id_with(1), id_with(2));
}

#[test]
fn a_generator_that_is_stuck_or_fails_gives_no_seed() {
    let same_word = |at| Ok::<_, Infallible>(at % 4);
    assert_eq!(seed_from_rng(&mut Generator(same_word)).unwrap_err(), SeedError::Stuck);
    let broken = |_| Err(fmt::Error);
    assert_eq!(seed_from_rng(&mut Generator(broken)).unwrap_err(), SeedError::Generator(fmt::Error));
}
