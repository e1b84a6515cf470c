//! The ABI as C sees it, called from Rust. `tests/native` has the tests that need a C compiler.

#![allow(unsafe_code)]

mod allocations;
mod growth;
mod refusals;
mod support;
