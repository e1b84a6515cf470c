//! The binary from end to end. All traffic stays on loopback; `.ci/network` covers real subnets.

mod limits;
mod process;
mod reckon;
mod refusals;
mod replay;
mod rooms;
mod sessions;
mod strangers;
mod worlds;
