//! Optional parts that a cargo feature rules out, so that the compiler drops all code that would use one.

use core::convert::Infallible;
use core::ops::{Deref, DerefMut};

use super::{Arena, Boxed};

/// `()` where a part may exist, and [`Infallible`] where it cannot.
pub(crate) trait Switch: Copy {
    const ON: Option<Self>;

    fn pass(self);
}

impl Switch for () {
    const ON: Option<()> = Some(());

    #[inline(always)]
    fn pass(self) {}
}

impl Switch for Infallible {
    const ON: Option<Infallible> = None;

    #[inline(always)]
    fn pass(self) {
        match self {}
    }
}

#[cfg(feature = "game")]
pub(crate) type WithGame = ();
#[cfg(not(feature = "game"))]
pub(crate) type WithGame = Infallible;

#[cfg(any(feature = "identity", feature = "rendezvous"))]
pub(crate) type WithStrangers = ();
#[cfg(not(any(feature = "identity", feature = "rendezvous")))]
pub(crate) type WithStrangers = Infallible;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Gated<'m, T, S>(Boxed<'m, T>, S);

impl<'m, T, S: Switch> Gated<'m, T, S> {
    /// `None` if the part cannot exist.
    pub fn new(arena: &mut Arena<'m>, item: T) -> Option<Self> {
        S::ON.map(|switch| Gated(arena.boxed(item), switch))
    }
}

impl<T, S: Switch> Deref for Gated<'_, T, S> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.1.pass();
        &self.0
    }
}

impl<T, S: Switch> DerefMut for Gated<'_, T, S> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.1.pass();
        &mut self.0
    }
}
