//! Worlds on several servers in the simulator, one story to a test.

mod elastic;
mod realm;
mod seamless;
mod seeds;
mod stored;
mod survival;
