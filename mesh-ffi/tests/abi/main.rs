//! The ABI as C sees it, called from Rust. `tests/native` has the tests that need a C compiler.

// Every call of the library is unsafe, and passes pointers to the test's own values or ones that it must refuse.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod allocations;
mod buffers;
mod growth;
mod recording;
mod refusals;
mod support;
