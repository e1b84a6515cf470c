//! Checks on whatever comes from C, and the few shapes that calls take. This module holds the crate's
//! `unsafe` blocks, except for those around the engine's callbacks.
//!
//! An exported function starts with `arguments!`, which wraps each pointer that the engine passed in an
//! [`Arg`]. An `Arg` stands for the engine's promise to keep the rules at the top of `mesh.h`, and every
//! block here rests on that promise. The rest of the function is safe code.

#[macro_use]
mod argument;
#[macro_use]
mod field;
#[macro_use]
mod record;

mod access;
mod bytes;
mod call;
mod handle;
#[cfg(feature = "udp")]
mod loan;
mod output;
mod status;

pub(crate) use access::{drive, machine, mutate, mutate_infallibly, mutate_with_callbacks, take_event};
pub(crate) use argument::Arg;
pub(crate) use call::{fill, get_list, get_record, get_value, put_text};
pub(crate) use field::{Field, borrow, borrow_each, copy_each, enum_value};
pub(crate) use handle::{Handle, memory_for};
#[cfg(feature = "udp")]
pub(crate) use loan::{Lender, Loan, allocate, free};
pub(crate) use output::{Out, OutArray, OutBuffer};
pub(crate) use record::{OutRecord, Readable, Record, read, read_optional, read_with_pointers};
pub use status::MeshStatus;
pub(crate) use status::{Result, status};
