//! Calls that only give something back.

use super::pointer::check_array;
use super::{Form, Handle, Out, Record, Result, machine};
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
        check_array(first, capacity)?;
        let (count, mut len) = (Out::new(count)?, 0);
        for item in get(machine(handle)?)? {
            if len < capacity {
                first.add(len).write(item);
            }
            len += 1;
        }
        count.put(len)?;
        if len <= capacity { Ok(()) } else { Err(MeshStatus::BufferTooSmall) }
    })
}
