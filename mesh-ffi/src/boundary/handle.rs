//! A machine at the start of the engine's memory, with its tables behind it.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::slice;

use zeroize::Zeroize;

use super::argument::{check, check_array};
use super::{Arg, MeshStatus, Result, status};
use crate::MESH_ALIGNMENT;

#[repr(C)]
struct Instance<M> {
    /// Derived from the kind and the address, so that a moved or copied machine is refused. It would repeat
    /// its nonces, and point into the original's tables.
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
        (size_of::<Instance<Self::Machine>>() + tables).next_multiple_of(MESH_ALIGNMENT)
    }

    /// Builds a machine in `memory`. `build` may keep the tables only in the machine that it returns.
    fn build(
        memory: Arg<(*mut c_void, usize)>,
        tables: usize,
        build: impl FnOnce(&'static mut [MaybeUninit<u8>]) -> Result<Self::Machine>,
    ) -> Result<*mut Self> {
        const { assert!(align_of::<Instance<Self::Machine>>() <= MESH_ALIGNMENT) };
        let (memory, len) = memory.into_raw();
        check(memory)?;
        check_array(memory.cast::<u8>(), len)?;
        if !memory.addr().is_multiple_of(MESH_ALIGNMENT) {
            return Err(MeshStatus::Misaligned);
        }
        let (instance, needed) = (memory.cast::<Instance<Self::Machine>>(), Self::memory(tables));
        if len < needed {
            return Err(MeshStatus::MemoryTooSmall);
        }
        // SAFETY: the memory is aligned, and holds the instance and then the tables, which may be
        // uninitialised. The header makes it ours until the machine is dropped, and the tables' only
        // reference lives in that machine.
        unsafe {
            let machine = build(slice::from_raw_parts_mut(instance.add(1).cast(), tables))?;
            instance.write(Instance { tag: Self::KIND ^ memory.addr(), len: needed, machine });
        }
        Ok(memory.cast())
    }

    /// Wipes all of the memory, because keys lie in tables whose items are never dropped.
    fn destroy(handle: Arg<*mut Self>) -> Result {
        let instance = instance(*handle.raw())?;
        // SAFETY: the tag shows that `build` made an instance of `len` bytes here, and by `Arg`'s invariant
        // only we use it. The wipe clears the tag, so the machine is never used or dropped again.
        unsafe {
            let len = (*instance).len;
            instance.drop_in_place();
            slice::from_raw_parts_mut(instance.cast::<MaybeUninit<u8>>(), len).zeroize();
        }
        Ok(())
    }
}

/// The live instance behind a handle, which must come from an `Arg`.
fn instance<H: Handle>(handle: *const H) -> Result<*mut Instance<H::Machine>> {
    let instance = handle.cast::<Instance<H::Machine>>().cast_mut();
    check(instance)?;
    // SAFETY: the pointer is checked, and by `Arg`'s invariant the tag, which comes first, is readable.
    let tag = unsafe { instance.cast::<usize>().read() };
    if tag == H::KIND ^ handle.addr() { Ok(instance) } else { Err(MeshStatus::BadHandle) }
}

/// The machine, for a call that only reads it.
pub(crate) fn machine<H: Handle>(handle: &Arg<*const H>) -> Result<&H::Machine> {
    let instance = instance(*handle.raw())?;
    // SAFETY: the tag shows a live machine, and by `Arg`'s invariant nothing changes it during the call.
    Ok(unsafe { &(*instance).machine })
}

/// A call that may change the machine.
pub(crate) fn mutate<H: Handle>(
    handle: Arg<*mut H>,
    call: impl FnOnce(&mut H::Machine) -> Result,
) -> MeshStatus {
    status(|| {
        let instance = instance(*handle.raw())?;
        // SAFETY: the tag shows a live machine, and by `Arg`'s invariant only we use it during the call.
        call(unsafe { &mut (*instance).machine })
    })
}

/// A call that takes nothing from C, and that the core never refuses.
pub(crate) fn mutate_infallibly<H: Handle>(
    handle: Arg<*mut H>,
    call: impl FnOnce(&mut H::Machine),
) -> MeshStatus {
    mutate(handle, |machine| {
        call(machine);
        Ok(())
    })
}
