//! Identities, bans and invitations. A library without the feature has the same symbols.

#![cfg_attr(not(feature = "identity"), allow(unused_imports, unused_variables, dead_code))]

macro_rules! with_identities {
    ($call:expr) => {{
        #[cfg(feature = "identity")]
        let status = $call;
        #[cfg(not(feature = "identity"))]
        let status = crate::MeshStatus::Unsupported;
        status
    }};
}

mod keys;
mod links;
mod standings;

pub use keys::*;
pub use links::*;
pub use standings::*;
