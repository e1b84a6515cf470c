//! Play across the internet: room codes, routers and the rendezvous.

mod failures;
mod figures;
mod life;
mod memory;
mod pairs;
mod paths;
mod seeds;
mod server;
