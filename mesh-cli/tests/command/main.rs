//! The binary from end to end. All traffic is unicast on loopback; `.ci/network` covers broadcast.

mod process;
mod refusals;
mod sessions;
