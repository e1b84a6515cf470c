//! A machine at the start of the engine's memory, with its tables behind it.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::slice;

use zeroize::Zeroize;

use super::pointer::check_array;
use super::{Result, check, status};
use crate::{MESH_ALIGNMENT, MeshStatus};

#[repr(C)]
struct Resident<M> {
    /// Derived from the kind and the address. A copy of a machine would repeat its nonces, and
    /// would point into the original's tables.
    tag: usize,
    len: usize,
    machine: M,
}

/// The opaque type by which C knows a kind of machine.
pub(crate) trait Handle: Sized {
    type Machine;

    /// Odd, so that zeroed memory never has a valid tag.
    const KIND: usize;

    /// The memory for a machine whose tables take so many bytes.
    fn memory(tables: usize) -> usize {
        (size_of::<Resident<Self::Machine>>() + tables).next_multiple_of(MESH_ALIGNMENT)
    }

    unsafe fn build(
        memory: *mut c_void,
        len: usize,
        tables: usize,
        build: impl FnOnce(&'static mut [MaybeUninit<u8>]) -> Result<Self::Machine>,
    ) -> Result<*mut Self> {
        const { assert!(align_of::<Resident<Self::Machine>>() <= MESH_ALIGNMENT) };
        check(memory)?;
        check_array(memory.cast::<u8>(), len)?;
        if !memory.addr().is_multiple_of(MESH_ALIGNMENT) {
            return Err(MeshStatus::Misaligned);
        }
        let (resident, needed) = (memory.cast::<Resident<Self::Machine>>(), Self::memory(tables));
        if len < needed {
            return Err(MeshStatus::MemoryTooSmall);
        }
        unsafe {
            let machine = build(slice::from_raw_parts_mut(resident.add(1).cast(), tables))?;
            resident.write(Resident { tag: Self::KIND ^ memory.addr(), len: needed, machine });
        }
        Ok(memory.cast())
    }

    /// Wipes all of the memory, because keys lie in tables whose items are never dropped.
    unsafe fn destroy(handle: *mut Self) -> Result {
        unsafe {
            let resident = resident(handle)?;
            let len = (*resident).len;
            resident.drop_in_place();
            slice::from_raw_parts_mut(resident.cast::<MaybeUninit<u8>>(), len).zeroize();
        }
        Ok(())
    }
}

unsafe fn resident<H: Handle>(handle: *const H) -> Result<*mut Resident<H::Machine>> {
    let resident = handle.cast::<Resident<H::Machine>>().cast_mut();
    check(resident)?;
    let is_live = unsafe { (*resident).tag } == H::KIND ^ handle.addr();
    if is_live { Ok(resident) } else { Err(MeshStatus::BadHandle) }
}

pub(crate) unsafe fn machine<'a, H: Handle>(handle: *const H) -> Result<&'a H::Machine> {
    unsafe { Ok(&(*resident(handle)?).machine) }
}

/// A call that may change the machine.
pub(crate) unsafe fn act<H: Handle>(
    handle: *mut H,
    call: impl FnOnce(&mut H::Machine) -> Result,
) -> MeshStatus {
    status(|| call(unsafe { &mut (*resident(handle)?).machine }))
}

/// A call that takes nothing from C, and that the core never refuses.
pub(crate) unsafe fn tell<H: Handle>(handle: *mut H, call: impl FnOnce(&mut H::Machine)) -> MeshStatus {
    status(|| unsafe { resident(handle).map(|resident| call(&mut (*resident).machine)) })
}
