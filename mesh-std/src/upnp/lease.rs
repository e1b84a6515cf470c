//! What to ask a router for, and when to ask again.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::MappingState;
use super::router::{Failure, Router};

/// After a failure the pause doubles from the first of these to the second.
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(120);

pub(super) struct Lease<R> {
    router: R,
    /// The outside port to ask for: our own number at first, and then whichever was granted.
    port: u16,
    held: bool,
    seconds: u32,
    permanent: bool,
    retry: Duration,
}

/// Carriers use 100.64.0.0/10 (RFC 6598), and 192.0.0.0/29 where they carry IPv4 over IPv6 (RFC 7335).
fn is_behind_another_router(ip: IpAddr) -> bool {
    let IpAddr::V4(ip) = ip else { return false };
    ip.is_private() || ip.is_link_local() || matches!(ip.octets(), [100, 64..128, ..] | [192, 0, 0, 0..8])
}

impl<R: Router> Lease<R> {
    pub fn new(router: R, port: u16, seconds: u32) -> Self {
        Lease { router, port, held: false, seconds, permanent: false, retry: FIRST_RETRY }
    }

    fn request(&mut self) -> Result<SocketAddr, Failure> {
        let ip = self.router.outside_ip()?;
        if ip.is_unspecified() {
            return Err(Failure::Refused);
        }
        if is_behind_another_router(ip) {
            self.release();
            return Err(Failure::NotPublic(ip));
        }
        let mut port = Some(self.port);
        self.port = loop {
            match self.router.forward(port, if self.permanent { 0 } else { self.seconds }) {
                Err(Failure::PortTaken) if port.is_some() => (port, self.held) = (None, false),
                Err(Failure::OnlyPermanent) if !self.permanent => self.permanent = true,
                result => break result?,
            }
        };
        self.held = true;
        Ok((ip, self.port).into())
    }

    /// Makes or renews the mapping. Returns how it stands, and how long to leave it.
    pub fn renew(&mut self) -> (MappingState, Duration) {
        match self.request() {
            Ok(address) => {
                self.retry = FIRST_RETRY;
                (MappingState::Mapped(address), Duration::from_secs(self.seconds.into()) / 2)
            }
            Err(failure) => {
                let pause = self.retry;
                self.retry = (2 * pause).min(LAST_RETRY);
                let state = match failure {
                    Failure::NoAnswer => MappingState::NoRouter,
                    Failure::NotPublic(ip) => MappingState::NotPublic(ip),
                    _ => MappingState::Refused,
                };
                (state, pause)
            }
        }
    }

    pub fn release(&mut self) {
        if std::mem::take(&mut self.held) {
            self.router.remove(self.port);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Default)]
    struct Fake {
        ip: Option<[u8; 4]>,
        only_permanent: bool,
        taken: Option<u16>,
        /// Seconds, by port.
        table: BTreeMap<u16, u32>,
    }

    impl Router for Fake {
        fn outside_ip(&mut self) -> Result<IpAddr, Failure> {
            self.ip.map(IpAddr::from).ok_or(Failure::NoAnswer)
        }

        fn forward(&mut self, port: Option<u16>, seconds: u32) -> Result<u16, Failure> {
            let port = port.unwrap_or(40_000 + self.table.len() as u16);
            if self.taken == Some(port) {
                return Err(Failure::PortTaken);
            } else if self.only_permanent && seconds > 0 {
                return Err(Failure::OnlyPermanent);
            }
            self.table.insert(port, seconds);
            Ok(port)
        }

        fn remove(&mut self, port: u16) {
            self.table.remove(&port).expect("the mapping is not ours");
        }
    }

    const OUTSIDE: [u8; 4] = [203, 0, 113, 1];

    #[test]
    fn an_awkward_router_gives_one_mapping_that_is_kept_and_then_removed() {
        let router = Fake { ip: Some(OUTSIDE), only_permanent: true, taken: Some(7777), ..Fake::default() };
        let mut lease = Lease::new(router, 7777, 600);
        for _ in 0..3 {
            assert_eq!(
                lease.renew(),
                (MappingState::Mapped((OUTSIDE, 40_000).into()), Duration::from_secs(300))
            );
            assert_eq!(lease.router.table, [(40_000, 0)].into());
        }
        lease.release();
        assert!(lease.router.table.is_empty());
    }

    #[test]
    fn a_router_behind_another_is_not_asked_and_its_mapping_is_given_back() {
        for ip in [[10, 1, 2, 3], [192, 168, 0, 2], [100, 64, 0, 1], [100, 127, 255, 254], [192, 0, 0, 2]] {
            let mut lease = Lease::new(Fake { ip: Some([100, 128, 0, 1]), ..Fake::default() }, 7777, 600);
            assert!(matches!(lease.renew().0, MappingState::Mapped(_)));

            lease.router.ip = Some(ip);

            assert_eq!((lease.renew().0, lease.router.table.len()), (MappingState::NotPublic(ip.into()), 0));
        }
    }

    #[test]
    fn a_router_that_is_off_is_asked_ever_more_rarely_until_it_is_back() {
        let mut lease = Lease::new(Fake::default(), 7777, 600);
        for pause in [2, 4, 8, 16, 32, 64, 120, 120] {
            assert_eq!(lease.renew(), (MappingState::NoRouter, Duration::from_secs(pause)));
        }
        lease.router.ip = Some([0; 4]);
        assert_eq!(lease.renew().0, MappingState::Refused);
        lease.release();

        lease.router.ip = Some(OUTSIDE);
        assert_eq!(lease.renew().0, MappingState::Mapped((OUTSIDE, 7777).into()));
        assert_eq!(lease.router.table, [(7777, 600)].into());
    }
}
