//! A top-down co-op shooter on `mesh`, without its window.
//!
//! Read [`net`] first: it holds every call into the session. The rest knows nothing of networks.

pub mod bot;
pub mod economy;
pub mod health;
pub mod net;
pub mod rules;
pub mod scene;
pub mod waves;
