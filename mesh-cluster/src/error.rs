//! Why a server could not join its world.

use std::{fmt, io};

use mesh_std::world::ClusterFailure;

/// Why a server could not join its world.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An endpoint is not one.
    BadUrl {
        /// As it was given.
        url: String,
        /// What is wrong with it.
        why: &'static str,
    },
    /// This cannot be a world's name.
    BadName(String),
    /// No node of etcd answered within 5 s. This is what the last said.
    Unreachable(String),
    /// etcd refused our user, our password or the world's keys, in these words.
    Denied(String),
    /// The server is bound everywhere, and has no route to etcd by which to tell its own address.
    NoAddress,
    /// The world in etcd is not one that this server can serve.
    World(ClusterFailure),
    /// Within 30 s, the server did not get a lease or did not hear from every other. This is etcd's last error, if any.
    TimedOut(Option<String>),
    /// The server has no [`cluster`](mesh_std::world::ServerSettings::cluster) settings, or has joined already.
    NotNew,
    /// The socket failed, or a thread could not be started.
    Io(io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::BadUrl { url, why } => write!(f, "{url:?} is no endpoint of etcd: {why}"),
            Error::BadName(name) => {
                write!(f, "{name:?} is no name for a world, which has 1 to 64 bytes and no `/`")
            }
            Error::Unreachable(cause) => write!(f, "cannot reach etcd at {cause}"),
            Error::Denied(cause) => write!(f, "not let in to etcd at {cause}"),
            Error::NoAddress => {
                f.write_str("cannot tell where other servers would reach this one: give its address")
            }
            Error::World(failure) => failure.fmt(f),
            Error::TimedOut(Some(cause)) => write!(f, "no lease from etcd at {cause}"),
            Error::TimedOut(None) => {
                f.write_str("another server of the world does not answer: check the address that each gives")
            }
            Error::NotNew => f.write_str("the server has no cluster settings, or has joined already"),
            Error::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Io(error)
    }
}
