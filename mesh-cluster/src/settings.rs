//! Which world to serve, and how to reach its etcd.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};

use etcd_client::{Certificate, ConnectOptions, Identity, TlsOptions};
use http::Uri;

use crate::Error;

const PORT: u16 = 2379;

/// What [`join`](crate::join) needs. Start from [`Settings::new`] and change fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The world's name: up to 64 bytes, with no `/`. Its keys in etcd start with `mesh/NAME/`.
    pub world: String,
    /// The URL of each node of etcd. One without a scheme is `https` if a certificate is given, and one without a port has 2379.
    pub endpoints: Vec<String>,
    /// A user of etcd's, and its password.
    pub user: Option<(String, String)>,
    /// The PEM certificate of the authority that signed etcd's, if that is not one of the system's.
    pub authority: Option<Vec<u8>>,
    /// Our own PEM certificate and its key, for an etcd that asks for one.
    pub certificate: Option<(Vec<u8>, Vec<u8>)>,
    /// Where other servers reach this one. By default that is where it is bound, or if it is bound everywhere, its address on the way to etcd.
    pub address: Option<SocketAddr>,
    /// Where clients do, if that is somewhere else.
    pub public_address: Option<SocketAddr>,
}

/// One node of etcd.
pub(crate) struct Endpoint {
    pub url: String,
    pub options: ConnectOptions,
    host: String,
}

impl Settings {
    /// No TLS and no password.
    pub fn new(world: impl Into<String>, endpoints: impl IntoIterator<Item = impl Into<String>>) -> Settings {
        let (world, endpoints) = (world.into(), endpoints.into_iter().map(Into::into).collect());
        Settings {
            world,
            endpoints,
            user: None,
            authority: None,
            certificate: None,
            address: None,
            public_address: None,
        }
    }

    pub(crate) fn prefix(&self) -> Result<String, Error> {
        let is_sound = (1..=64).contains(&self.world.len()) && !self.world.contains('/');
        is_sound.then(|| format!("mesh/{}/", self.world)).ok_or_else(|| Error::BadName(self.world.clone()))
    }

    fn tls(&self) -> TlsOptions {
        let tls = match &self.authority {
            Some(pem) => TlsOptions::new().ca_certificate(Certificate::from_pem(pem)),
            None => TlsOptions::new().with_native_roots(),
        };
        self.certificate
            .iter()
            .fold(tls, |tls, (certificate, key)| tls.identity(Identity::from_pem(certificate, key)))
    }

    fn endpoint(&self, text: &str) -> Result<Endpoint, Error> {
        let bad = |why| Error::BadUrl { url: text.into(), why };
        let (uri, has_certificate) = (
            text.trim().parse::<Uri>().map_err(|_| bad("it is no URL"))?,
            self.authority.is_some() || self.certificate.is_some(),
        );
        let is_secure = match uri.scheme_str().map(str::to_ascii_lowercase).as_deref() {
            None => has_certificate,
            Some("https") => true,
            Some("http") if has_certificate => {
                return Err(bad("a certificate is given, so it must start with https://"));
            }
            Some("http") => false,
            Some(_) => return Err(bad("it must start with http:// or https://")),
        };
        let (authority, host) = uri
            .authority()
            .zip(uri.host().filter(|it| !it.is_empty()))
            .ok_or_else(|| bad("it names no host"))?;
        if authority.as_str().contains('@') {
            return Err(Error::BadUrl {
                url: host.into(),
                why: "a user and password are given apart from the URL",
            });
        } else if uri.port().is_none() && authority.as_str() != host {
            return Err(bad("its port is not a number up to 65535"));
        }
        let host = format!("{host}:{}", uri.port_u16().unwrap_or(PORT));
        // A node that has lost its leader then says so at once, and the next is tried.
        let options = ConnectOptions::new().with_require_leader(true).with_auto_token_refresh(true);
        let options =
            self.user.iter().fold(options, |options, (name, password)| options.with_user(name, password));
        Ok(match is_secure {
            true => Endpoint { url: format!("https://{host}"), options: options.with_tls(self.tls()), host },
            false => Endpoint { url: format!("http://{host}"), options, host },
        })
    }

    pub(crate) fn parse_endpoints(&self) -> Result<Vec<Endpoint>, Error> {
        let given = self.endpoints.iter().filter(|text| !text.trim().is_empty());
        let endpoints = given.map(|text| self.endpoint(text)).collect::<Result<Vec<_>, _>>()?;
        if endpoints.is_empty() {
            Err(Error::BadUrl { url: String::new(), why: "it is empty" })
        } else {
            Ok(endpoints)
        }
    }

    /// Where other servers are to reach one that is bound to `local`.
    pub(crate) fn own_address(&self, local: SocketAddr, endpoints: &[Endpoint]) -> Result<SocketAddr, Error> {
        let routed = || {
            let nodes = endpoints.iter().flat_map(|it| it.host.to_socket_addrs().into_iter().flatten());
            let source = nodes
                .filter(|node| local.is_ipv6() || node.is_ipv4())
                .find_map(|node| mesh_std::source_address(node).ok());
            source.map(|ip| SocketAddr::new(ip, local.port()))
        };
        self.address
            .or(Some(local).filter(|it| !it.ip().is_unspecified()))
            .or_else(routed)
            .ok_or(Error::NoAddress)
    }
}

/// It leaves out the password and the key.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("world", &self.world)
            .field("endpoints", &self.endpoints)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Result<String, String> {
        Settings::new("w", [text])
            .parse_endpoints()
            .map(|it| it[0].url.clone())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn an_endpoint_is_understood_however_it_is_typed() {
        for text in ["http://etcd:2379", " HTTP://etcd:2379/ ", "etcd:2379", "etcd", "http://etcd"] {
            assert_eq!(url(text).as_deref(), Ok("http://etcd:2379"), "{text}");
        }
        assert_eq!(url("https://[::1]:99").as_deref(), Ok("https://[::1]:99"));
    }

    #[test]
    fn a_wrong_one_is_refused_by_its_cause_and_a_password_in_it_is_not_repeated() {
        let causes = [
            ("ftp://etcd", "http://"),
            ("", "empty"),
            ("http://a b", "no URL"),
            ("etcd:99999", "port"),
            ("http://me:secret@etcd", "apart"),
        ];
        for (text, cause) in causes {
            let error = url(text).unwrap_err();
            assert!(error.contains(cause) && !error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn no_world_has_keys_among_anothers() {
        assert!(
            Settings::new("a/checkpoint", ["etcd"]).prefix().is_err()
                && Settings::new("", ["etcd"]).prefix().is_err()
        );
    }
}
