//! The requests that a router takes, and igd-next's way of making them.

use std::io;
use std::net::{IpAddr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use igd_next::PortMappingProtocol::UDP;
use igd_next::aio::Gateway;
use igd_next::aio::tokio::{Tokio, search_gateway};
use igd_next::{AddAnyPortError, AddPortError, GetExternalIpError, RequestError, SearchOptions};
use tokio::runtime::{Builder, Runtime};

use crate::source_address;

const SEARCH_FOR: Duration = Duration::from_secs(3);
/// What the router's own pages show beside the mapping.
const DESCRIPTION: &str = "mesh";
/// UPnP's error for a port that a rule of the router's own, or another protocol, holds.
const CONFLICT_WITH_OTHER_MECHANISMS: u16 = 729;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    NoAnswer,
    PortTaken,
    OnlyPermanent,
    NotPublic(IpAddr),
    Refused,
}

/// Every call blocks.
pub(super) trait Router {
    fn outside_ip(&mut self) -> Result<IpAddr, Failure>;
    /// Forwards `port`, or any if there is none, for `seconds`, or for good if that is zero.
    fn forward(&mut self, port: Option<u16>, seconds: u32) -> Result<u16, Failure>;
    fn remove(&mut self, port: u16);
}

pub(super) struct Igd {
    bound: SocketAddrV4,
    /// The router, and our address as it sees it.
    found: Option<(Gateway<Tokio>, SocketAddr)>,
    runtime: Runtime,
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Failure {
        match error {
            RequestError::HyperError(_) | RequestError::HyperClientError(_) | RequestError::IoError(_) => {
                Failure::NoAnswer
            }
            RequestError::ErrorCode(CONFLICT_WITH_OTHER_MECHANISMS, _) => Failure::PortTaken,
            _ => Failure::Refused,
        }
    }
}

impl Igd {
    pub fn new(bound: SocketAddrV4) -> io::Result<Igd> {
        Ok(Igd { bound, found: None, runtime: Builder::new_current_thread().enable_all().build()? })
    }

    fn search(&self) -> Option<(Gateway<Tokio>, SocketAddr)> {
        let mut options = SearchOptions::default();
        (options.bind_addr, options.timeout) = ((*self.bound.ip(), 0).into(), Some(SEARCH_FOR));
        let gateway = self.runtime.block_on(search_gateway(options)).ok()?;
        let ip = if self.bound.ip().is_unspecified() {
            source_address(gateway.addr).ok()?
        } else {
            (*self.bound.ip()).into()
        };
        Some((gateway, (ip, self.bound.port()).into()))
    }
}

impl Router for Igd {
    /// A router that has restarted listens on another port, so one that fails is searched for afresh.
    fn outside_ip(&mut self) -> Result<IpAddr, Failure> {
        if let Some(Ok(ip)) =
            self.found.as_ref().map(|(gateway, _)| self.runtime.block_on(gateway.get_external_ip()))
        {
            return Ok(ip);
        }
        self.found = self.search();
        let (gateway, _) = self.found.as_ref().ok_or(Failure::NoAnswer)?;
        self.runtime.block_on(gateway.get_external_ip()).map_err(|error| match error {
            GetExternalIpError::RequestError(error) => error.into(),
            GetExternalIpError::ActionNotAuthorized => Failure::Refused,
        })
    }

    fn forward(&mut self, port: Option<u16>, seconds: u32) -> Result<u16, Failure> {
        let (gateway, local) = self.found.as_ref().ok_or(Failure::NoAnswer)?;
        let Some(port) = port else {
            let added = self.runtime.block_on(gateway.add_any_port(UDP, *local, seconds, DESCRIPTION));
            return added.map_err(|error| match error {
                AddAnyPortError::OnlyPermanentLeasesSupported => Failure::OnlyPermanent,
                AddAnyPortError::RequestError(error) => error.into(),
                _ => Failure::Refused,
            });
        };
        let added = self.runtime.block_on(gateway.add_port(UDP, port, *local, seconds, DESCRIPTION));
        added.map(|()| port).map_err(|error| match error {
            // Some routers answer "not authorized" for a port that their rules or another device hold.
            AddPortError::PortInUse | AddPortError::ActionNotAuthorized => Failure::PortTaken,
            AddPortError::OnlyPermanentLeasesSupported => Failure::OnlyPermanent,
            AddPortError::RequestError(error) => error.into(),
            _ => Failure::Refused,
        })
    }

    fn remove(&mut self, port: u16) {
        if let Some((gateway, _)) = &self.found {
            // A failure cannot be reported from a drop, and the lease runs out anyway.
            let _ = self.runtime.block_on(gateway.remove_port(UDP, port));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conflict_with_the_routers_own_rules_is_a_port_that_is_taken() {
        let failures = [729, 501].map(|code| Failure::from(RequestError::ErrorCode(code, String::new())));
        assert_eq!(failures, [Failure::PortTaken, Failure::Refused]);
    }
}
