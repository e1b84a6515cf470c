//! Real embassy-net stacks against each other, over an in-memory Ethernet in virtual time.

mod absent_peers;
mod addresses;
mod any_machine;
mod playing;
mod servers;
mod start_up;
mod support;
mod waiting;
