//! The requests that a router takes, and igd-next's way of making them.

use std::net::{IpAddr, SocketAddr, SocketAddrV4, UdpSocket};
use std::time::Duration;

use igd_next::PortMappingProtocol::UDP;
use igd_next::{AddAnyPortError, AddPortError, Gateway, GetExternalIpError, RequestError, SearchOptions};

const SEARCH_FOR: Duration = Duration::from_secs(3);
/// What the router's own pages show beside the mapping.
const DESCRIPTION: &str = "mesh";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    NoAnswer,
    PortTaken,
    OnlyPermanent,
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
    found: Option<(Gateway, SocketAddr)>,
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Failure {
        match error {
            RequestError::AttoHttpError(_) | RequestError::IoError(_) => Failure::NoAnswer,
            _ => Failure::Refused,
        }
    }
}

impl Igd {
    pub fn new(bound: SocketAddrV4) -> Igd {
        Igd { bound, found: None }
    }

    fn search(&self) -> Option<(Gateway, SocketAddr)> {
        let mut options = SearchOptions::default();
        (options.bind_addr, options.timeout) = ((*self.bound.ip(), 0).into(), Some(SEARCH_FOR));
        // Connecting sends nothing, and has the system choose the address that faces the router.
        let probe = UdpSocket::bind(options.bind_addr).ok()?;
        let gateway = igd_next::search_gateway(options).ok()?;
        let ip = probe.connect(gateway.addr).and_then(|()| probe.local_addr()).ok()?.ip();
        Some((gateway, (ip, self.bound.port()).into()))
    }
}

impl Router for Igd {
    /// A router that has restarted listens on another port, so one that fails is searched for afresh.
    fn outside_ip(&mut self) -> Result<IpAddr, Failure> {
        if let Some(Ok(ip)) = self.found.as_ref().map(|(gateway, _)| gateway.get_external_ip()) {
            return Ok(ip);
        }
        self.found = self.search();
        self.found.as_ref().ok_or(Failure::NoAnswer)?.0.get_external_ip().map_err(|error| match error {
            GetExternalIpError::RequestError(error) => error.into(),
            GetExternalIpError::ActionNotAuthorized => Failure::Refused,
        })
    }

    fn forward(&mut self, port: Option<u16>, seconds: u32) -> Result<u16, Failure> {
        let (gateway, local) = self.found.as_ref().ok_or(Failure::NoAnswer)?;
        let Some(port) = port else {
            return gateway.add_any_port(UDP, *local, seconds, DESCRIPTION).map_err(|error| match error {
                AddAnyPortError::OnlyPermanentLeasesSupported => Failure::OnlyPermanent,
                AddAnyPortError::RequestError(error) => error.into(),
                _ => Failure::Refused,
            });
        };
        gateway.add_port(UDP, port, *local, seconds, DESCRIPTION).map(|()| port).map_err(
            |error| match error {
                // Some routers answer "not authorized" for a port that their rules or another device hold.
                AddPortError::PortInUse | AddPortError::ActionNotAuthorized => Failure::PortTaken,
                AddPortError::OnlyPermanentLeasesSupported => Failure::OnlyPermanent,
                AddPortError::RequestError(error) => error.into(),
                _ => Failure::Refused,
            },
        )
    }

    fn remove(&mut self, port: u16) {
        if let Some((gateway, _)) = &self.found {
            // A failure cannot be reported from a drop, and the lease runs out anyway.
            let _ = gateway.remove_port(UDP, port);
        }
    }
}
