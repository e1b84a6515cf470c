//! The binary from end to end. All traffic is unicast on loopback; `.ci/network` covers broadcast.

mod process;
mod reckon;
mod refusals;
mod rooms;
mod sessions;
mod worlds;
