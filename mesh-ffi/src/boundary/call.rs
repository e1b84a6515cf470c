//! Calls that only give something back.

use super::{Form, Handle, Items, Out, Record, Result, machine};
use crate::MeshStatus;

pub(crate) fn status(call: impl FnOnce() -> Result) -> MeshStatus {
    call().err().unwrap_or(MeshStatus::Ok)
}

/// Fills a record with a constant.
pub(crate) unsafe fn fill<T: Record>(place: *mut T, value: T) -> MeshStatus {
    status(|| unsafe { Form::new(place) }?.put(value))
}

/// A getter of one plain value.
pub(crate) unsafe fn ask<H: Handle, T>(
    handle: *const H,
    place: *mut T,
    get: impl FnOnce(&H::Machine) -> Result<T>,
) -> MeshStatus {
    status(|| unsafe { Out::new(place)?.put(get(machine(handle)?)?) })
}

/// A getter of one record.
pub(crate) unsafe fn describe<H: Handle, T: Record>(
    handle: *const H,
    place: *mut T,
    get: impl FnOnce(&H::Machine) -> Result<T>,
) -> MeshStatus {
    status(|| unsafe { Form::new(place)?.put(get(machine(handle)?)?) })
}

/// A getter of a list: as many items as fit, and how many there are.
pub(crate) unsafe fn list<'a, H: Handle<Machine: 'a>, T, I: Iterator<Item = T>>(
    handle: *const H,
    (first, capacity): (*mut T, usize),
    count: *mut usize,
    get: impl FnOnce(&'a H::Machine) -> Result<I>,
) -> MeshStatus {
    status(|| unsafe {
        let (mut items, count) = (Items::new(first, capacity)?, Out::new(count)?);
        get(machine(handle)?)?.for_each(|item| items.push(item));
        count.put(items.count())?;
        if items.count() <= capacity { Ok(()) } else { Err(MeshStatus::BufferTooSmall) }
    })
}
