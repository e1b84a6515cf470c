//! [`Sim`]: sessions and rendezvous servers on the simulated network, with a game and the checker.

mod agreement;
mod converge;
mod event_loop;
mod faults;
mod game;
mod home_routers;
mod radio;
#[cfg(feature = "record")]
mod recordings;
mod rendezvous;
mod setup;
mod state;

pub use game::Game;
pub use home_routers::Router;
pub(crate) use state::Screener;
pub use state::Sim;
