//! Play across the internet: room codes, routers and the rendezvous.

mod failures;
mod figures;
mod floods;
mod life;
mod memory;
mod pairs;
mod paths;
mod public;
mod seeds;
mod server;
mod tokens;
