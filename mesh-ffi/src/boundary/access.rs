//! Reaching the machine behind a handle, whether the engine has built it or it is lent.

use super::handle::{BUSY, instance};
use super::{Arg, Handle, MeshStatus, Result, status};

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
