//! Calls that only give something back.

use core::ffi::c_char;
use core::fmt::{Display, Write};

use super::{Arg, Handle, MeshStatus, Out, OutArray, OutRecord, Record, Result, machine, status};

/// Fills a record with a constant.
pub(crate) fn fill<T: Record>(place: Arg<*mut T>, value: T) -> MeshStatus {
    status(|| OutRecord::new(place)?.put(value))
}

/// A getter of one plain value.
pub(crate) fn get_value<H: Handle, T>(
    handle: &Arg<*const H>,
    place: Arg<*mut T>,
    get: impl FnOnce(&H::Machine) -> Result<T>,
) -> MeshStatus {
    status(|| Out::new(place)?.put(get(machine(handle)?)?))
}

/// A getter of one record.
pub(crate) fn get_record<H: Handle, T: Record>(
    handle: &Arg<*const H>,
    place: Arg<*mut T>,
    get: impl FnOnce(&H::Machine) -> Result<T>,
) -> MeshStatus {
    status(|| OutRecord::new(place)?.put(get(machine(handle)?)?))
}

/// A getter of a list: as many items as fit, and how many there are.
pub(crate) fn get_list<'a, H: Handle<Machine: 'a>, T, I: Iterator<Item = T>>(
    handle: &'a Arg<*const H>,
    items: Arg<(*mut T, usize)>,
    count: Arg<*mut usize>,
    get: impl FnOnce(&'a H::Machine) -> Result<I>,
) -> MeshStatus {
    status(|| {
        let (mut items, count) = (OutArray::new(items)?, Out::new(count)?);
        get(machine(handle)?)?.for_each(|item| items.push(item));
        count.put(items.count())?;
        if items.has_overflowed() { Err(MeshStatus::BufferTooSmall) } else { Ok(()) }
    })
}

/// Writes `text` and a final zero, and its length without that zero. What does not fit leaves no final zero.
pub(crate) fn put_text(text: impl Display, place: Arg<(*mut c_char, usize)>, len: Arg<*mut usize>) -> Result {
    let (mut place, len) = (OutArray::new(place.into_bytes())?, Out::optional(len)?);
    _ = write!(place, "{text}\0");
    len.put(place.count() - 1)?;
    if place.has_overflowed() { Err(MeshStatus::BufferTooSmall) } else { Ok(()) }
}
