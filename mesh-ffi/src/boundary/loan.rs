//! Handles on the heap, for the libraries that have `std`: a driver's or a simulation's own, and those through which it
//! lends its machines to the game.

use std::boxed::Box;
use std::cell::UnsafeCell;
use std::ptr::NonNull;

use super::handle::{Instance, LENT, has_tag, instance};
use super::{Arg, Handle, Result};

/// Owns a machine that the game reaches through a [`Loan`].
///
/// # Safety
/// A pointer that it gives stays good for that kind of access until the engine's call returns, given that the engine makes
/// one call at a time on the lender and its loans together.
pub(crate) unsafe trait Lender<M> {
    fn machine(&self) -> Result<*const M>;
    fn machine_mut(&self) -> Result<*mut M>;
    /// False if the lender reads the events itself.
    fn lends_events(&self) -> bool;
}

#[repr(C)]
pub(super) struct Lent<M> {
    /// In a cell, since it is changed through the handle while callbacks run.
    tag: UnsafeCell<usize>,
    lender: Box<dyn Lender<M>>,
}

impl<M> Lent<M> {
    pub fn lender(&self) -> &dyn Lender<M> {
        &*self.lender
    }
}

/// What is behind a handle, if its machine is lent. The handle must come from an `Arg`, and the result must not outlast
/// the call.
pub(super) fn find<'a, H: Handle>(handle: *const H) -> Result<Option<&'a Lent<H::Machine>>> {
    // SAFETY: the tag shows that `Loan::new` made this, and that it has not been dropped.
    Ok(has_tag(handle, H::KIND ^ LENT)?.then(|| unsafe { &*handle.cast() }))
}

/// Keeps a handle to a lender's machine alive.
pub(crate) struct Loan<H: Handle>(NonNull<Lent<H::Machine>>);

impl<H: Handle> Loan<H> {
    pub fn new(lender: impl Lender<H::Machine> + 'static) -> Self {
        let lent = Box::leak(Box::new(Lent { tag: UnsafeCell::new(0), lender: Box::new(lender) }));
        *lent.tag.get_mut() = H::KIND ^ LENT ^ (&raw const *lent).addr();
        Loan(lent.into())
    }

    pub fn handle(&self) -> *mut H {
        self.0.as_ptr().cast()
    }

    /// Refuses while the machine is in a call that runs callbacks, since the lender must leave it alone then.
    pub fn check_idle(&self) -> Result {
        has_tag(self.handle(), H::KIND ^ LENT).map(drop)
    }
}

impl<H: Handle> Drop for Loan<H> {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box, and the header ends the handle's life with its lender's.
        unsafe {
            self.0.cast::<usize>().write_volatile(0);
            drop(Box::from_raw(self.0.as_ptr()));
        }
    }
}

/// Puts a lender on the heap. Handles of this kind must come from nowhere else.
pub(crate) fn allocate<H: Handle>(machine: H::Machine) -> *mut H {
    let len = size_of::<Instance<H::Machine>>();
    let instance = Box::leak(Box::new(Instance { tag: 0, len, machine }));
    instance.tag = H::KIND ^ (&raw const *instance).addr();
    (&raw mut *instance).cast()
}

/// Takes back what [`allocate`] was given, unless `check` refuses.
pub(crate) fn free<H: Handle>(
    handle: Arg<*mut H>,
    check: impl FnOnce(&H::Machine) -> Result,
) -> Result<H::Machine> {
    let instance = instance(*handle.raw())?;
    // SAFETY: the tag shows a live instance, which for this kind `allocate` has leaked. Only we use it.
    unsafe {
        check(&(*instance).machine)?;
        instance.cast::<usize>().write_volatile(0);
        Ok(Box::from_raw(instance).machine)
    }
}
