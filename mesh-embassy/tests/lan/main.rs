//! Real embassy-net stacks against each other over an in-memory Ethernet, and mock radios, in virtual time.

mod absent_peers;
mod addresses;
mod any_machine;
mod playing;
mod radios;
mod servers;
mod start_up;
mod support;
mod waiting;
