//! The C ABI of `mesh`, for engines that own their memory, their clock and their sockets.
//!
//! `include/mesh.h` is generated from this crate and starts with the rules that hold for every call;
//! they are the safety contract of each function here. `CMakeLists.txt` builds the static and the
//! shared library. Names follow [`mesh_proto`]: `Session::set_ready` is [`mesh_session_set_ready`].
//!
//! # Growing the ABI
//!
//! - Add fields only at the end of a struct that has a `size`. The first must start at the struct's
//!   former size, the additions must leave no padding, and zero must mean what was done before.
//! - Add enum values only with new numbers. Every enum has a value for zero.
//! - Change no signature.

#![no_std]
#![allow(unsafe_code, clippy::missing_safety_doc)]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::unreachable))]

#[macro_use]
mod boundary;

mod base;
mod panic;
mod session;
mod world;

pub use base::*;
pub use session::*;
pub use world::*;
