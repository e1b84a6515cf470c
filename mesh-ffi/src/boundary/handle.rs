//! A machine at the start of the engine's memory, with its tables behind it.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::slice;

use zeroize::Zeroize;

use super::argument::{check, check_array};
use super::{Arg, MeshStatus, Result, status};
use crate::MESH_ALIGNMENT;

/// Flipped in a tag while the machine is in a call that runs the engine's callbacks.
const BUSY: usize = 0x0b05_1e00;

#[repr(C)]
pub(super) struct Instance<M> {
    /// Derived from the kind and the address, so that a moved or copied machine is refused. It would repeat
    /// its nonces, and point into the original's tables.
    pub(super) tag: usize,
    pub(super) len: usize,
    pub(super) machine: M,
}

/// The memory for a machine of this kind whose tables take so many bytes.
pub(crate) const fn memory_for<H: Handle>(tables: usize) -> usize {
    (size_of::<Instance<H::Machine>>() + tables).next_multiple_of(MESH_ALIGNMENT)
}

/// The opaque type by which C knows a kind of machine.
pub(crate) trait Handle: Sized {
    type Machine: 'static;

    /// Odd, so that zeroed memory never has a valid tag.
    const KIND: usize;

    /// Builds a machine in `memory`. `build` may keep the tables only in the machine that it returns.
    fn build(
        memory: Arg<(*mut c_void, usize)>,
        tables: usize,
        build: impl FnOnce(&'static mut [MaybeUninit<u8>]) -> Result<Self::Machine>,
    ) -> Result<*mut Self> {
        const { assert!(align_of::<Instance<Self::Machine>>() <= MESH_ALIGNMENT) };
        let (memory, given) = memory.into_raw();
        check(memory)?;
        check_array(memory.cast::<u8>(), given)?;
        if !memory.addr().is_multiple_of(MESH_ALIGNMENT) {
            return Err(MeshStatus::Misaligned);
        }
        let (instance, len) = (memory.cast::<Instance<Self::Machine>>(), memory_for::<Self>(tables));
        if given < len {
            return Err(MeshStatus::MemoryTooSmall);
        }
        // SAFETY: the memory is aligned, and holds the instance and then the tables, which may be
        // uninitialised. The header makes it ours until the machine is dropped, and the tables' only
        // reference lives in that machine.
        unsafe {
            let machine = build(slice::from_raw_parts_mut(instance.add(1).cast(), tables))?;
            instance.write(Instance { tag: Self::KIND ^ memory.addr(), len, machine });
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

/// Whether a handle, which must come from an `Arg`, is tagged as this `kind`.
pub(super) fn has_tag<H>(handle: *const H, kind: usize) -> Result<bool> {
    check(handle.cast::<usize>())?;
    // SAFETY: the pointer is checked, and by `Arg`'s invariant the tag, which comes first, is readable.
    match unsafe { handle.cast::<usize>().read() } ^ kind ^ handle.addr() {
        BUSY => Err(MeshStatus::Busy),
        difference => Ok(difference == 0),
    }
}

/// The live instance behind a handle, which must come from an `Arg`. A machine that is only lent has none.
pub(super) fn instance<H: Handle>(handle: *const H) -> Result<*mut Instance<H::Machine>> {
    #[cfg(feature = "udp")]
    if super::loan::find(handle)?.is_some() {
        return Err(MeshStatus::Lent);
    }
    has_tag(handle, H::KIND)?.then(|| handle.cast_mut().cast()).ok_or(MeshStatus::BadHandle)
}

/// The machine, for a call that only reads it.
pub(crate) fn machine<H: Handle>(handle: &Arg<*const H>) -> Result<&H::Machine> {
    #[cfg(feature = "udp")]
    if let Some(lent) = super::loan::find(*handle.raw())? {
        // SAFETY: the lender vouches for the machine until the call returns.
        return Ok(unsafe { &*lent.lender().machine()? });
    }
    let instance = instance(*handle.raw())?;
    // SAFETY: the tag shows a live machine, and by `Arg`'s invariant nothing changes it during the call.
    Ok(unsafe { &(*instance).machine })
}

/// A call that may change the machine.
pub(crate) fn mutate<H: Handle>(
    handle: Arg<*mut H>,
    call: impl FnOnce(&mut H::Machine) -> Result,
) -> MeshStatus {
    // SAFETY: `machine_mut` vouches for the machine until the call returns.
    status(|| call(unsafe { &mut *machine_mut(&handle)? }))
}

/// A live machine that, by `Arg`'s invariant or its lender's, only we use during the call.
fn machine_mut<H: Handle>(handle: &Arg<*mut H>) -> Result<*mut H::Machine> {
    #[cfg(feature = "udp")]
    if let Some(lent) = super::loan::find(*handle.raw())? {
        return lent.lender().machine_mut();
    }
    // SAFETY: the tag shows a live instance.
    instance(*handle.raw()).map(|instance| unsafe { &raw mut (*instance).machine })
}

/// A call that runs the engine's callbacks. Whatever those ask of the same handle is refused.
pub(crate) fn mutate_with_callbacks<H: Handle>(
    handle: Arg<*mut H>,
    call: impl FnOnce(&mut H::Machine) -> Result,
) -> MeshStatus {
    status(|| {
        let (machine, tag) = (machine_mut(&handle)?, handle.raw().cast::<usize>());
        // SAFETY: `machine_mut` vouches for the machine and has found the tag, which lies outside it.
        unsafe {
            *tag ^= BUSY;
            let result = call(&mut *machine);
            *tag ^= BUSY;
            result
        }
    })
}

/// A call that only whoever drives the machine may make, so not on one that is lent.
pub(crate) fn drive<H: Handle>(
    handle: Arg<*mut H>,
    call: impl FnOnce(&mut H::Machine) -> Result,
) -> MeshStatus {
    match instance(*handle.raw()) {
        Ok(_) => mutate(handle, call),
        Err(refusal) => refusal,
    }
}

/// A call that takes an event, which a lender may keep to itself.
pub(crate) fn take_event<H: Handle>(
    handle: Arg<*mut H>,
    call: impl FnOnce(&mut H::Machine) -> Result,
) -> MeshStatus {
    #[cfg(feature = "udp")]
    if super::loan::find(*handle.raw()).is_ok_and(|lent| lent.is_some_and(|it| !it.lender().lends_events())) {
        return MeshStatus::Lent;
    }
    mutate(handle, call)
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
