//! Checks on whatever comes from C, and the few shapes that calls take.
//!
//! Every `unsafe fn` here asks the same of its caller: a pointer that is not null points to as much
//! memory as its type, its `size` or its length says, and nothing else uses that memory meanwhile.

#[macro_use]
mod field;
#[macro_use]
mod record;

mod call;
mod handle;
mod pointer;

pub(crate) use call::{ask, describe, fill, list, status};
pub(crate) use field::{Field, chosen};
pub(crate) use handle::{Handle, act, machine, tell};
pub(crate) use pointer::{Items, Out, buffer, check, check_array};
pub(crate) use record::{Form, Readable, Record, read, read_optional};

pub(crate) type Result<T = ()> = core::result::Result<T, crate::MeshStatus>;
