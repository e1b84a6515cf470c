//! Typed tables cut from the caller's memory, and pointers to optional code.

use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use super::Error;

/// Every table starts on this boundary, so sizes add up without regard to order.
const ALIGN: usize = 8;

/// A slice whose length is fixed when the machine is built.
pub(crate) enum Table<'m, T> {
    Borrowed(&'m mut [T]),
    #[cfg(feature = "alloc")]
    Owned(alloc::boxed::Box<[T]>),
}

impl<T> Table<'_, T> {
    /// The bytes that [`Arena::table`] takes for `len` items.
    pub const fn memory(len: usize) -> usize {
        bytes_for(len, size_of::<T>())
    }
}

#[cfg_attr(target_os = "none", inline(never))]
const fn bytes_for(len: usize, each: usize) -> usize {
    // A size that wrapped would let a table overrun its bytes.
    len.saturating_mul(each).saturating_add(ALIGN - 1) / ALIGN * ALIGN
}

/// Takes room for `len` items of `each` bytes from the start of `rest`.
#[inline(never)]
fn cut<'m>(rest: &mut &'m mut [MaybeUninit<u8>], len: usize, each: usize) -> &'m mut [MaybeUninit<u8>] {
    let (bytes, tail) = mem::take(rest).split_at_mut(bytes_for(len, each));
    *rest = tail;
    bytes
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Table::Borrowed(&mut [])
    }
}

impl<T> Deref for Table<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Table::Borrowed(items) => items,
            #[cfg(feature = "alloc")]
            Table::Owned(items) => items,
        }
    }
}

impl<T> DerefMut for Table<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Table::Borrowed(items) => items,
            #[cfg(feature = "alloc")]
            Table::Owned(items) => items,
        }
    }
}

#[cfg(feature = "testing")]
impl<T: Clone> Clone for Table<'_, T> {
    fn clone(&self) -> Self {
        Table::Owned(self.iter().cloned().collect())
    }
}

/// One item that a machine may do without, at the cost of a pointer. It may hold tables of its own.
pub(crate) enum Boxed<'m, T> {
    Borrowed(Placed<'m, T>),
    #[cfg(feature = "alloc")]
    Owned(alloc::boxed::Box<T>),
}

/// Owns its item as a `Box` does. A `&mut T` would keep a machine's lifetime from being shortened.
pub(crate) struct Placed<'m, T>(NonNull<T>, PhantomData<(&'m mut (), T)>);

#[allow(unsafe_code)]
// SAFETY: nothing else points to the item, so it goes wherever this does.
unsafe impl<T: Send> Send for Placed<'_, T> {}
#[allow(unsafe_code)]
// SAFETY: a shared reference to this only gives a shared reference to the item.
unsafe impl<T: Sync> Sync for Placed<'_, T> {}

impl<T> Deref for Boxed<'_, T> {
    type Target = T;

    #[allow(unsafe_code)]
    fn deref(&self) -> &T {
        match self {
            // SAFETY: `Arena::boxed` wrote the item into memory that is ours alone for as long as this exists.
            Boxed::Borrowed(placed) => unsafe { placed.0.as_ref() },
            #[cfg(feature = "alloc")]
            Boxed::Owned(item) => item,
        }
    }
}

impl<T> DerefMut for Boxed<'_, T> {
    #[allow(unsafe_code)]
    fn deref_mut(&mut self) -> &mut T {
        match self {
            // SAFETY: as for `deref`, and `self` is borrowed exclusively.
            Boxed::Borrowed(placed) => unsafe { placed.0.as_mut() },
            #[cfg(feature = "alloc")]
            Boxed::Owned(item) => item,
        }
    }
}

#[cfg(feature = "testing")]
impl<T: Clone> Clone for Boxed<'_, T> {
    fn clone(&self) -> Self {
        Boxed::Owned(alloc::boxed::Box::new(T::clone(self)))
    }
}

/// Code that a call installs when it first needs it, so that a program which never makes that call does not link it.
pub(crate) struct Installed<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T: Sync> Installed<T> {
    pub const fn new() -> Self {
        Installed(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// It takes a shared reference, so that a call which only reads can do this too.
    pub fn set(&self, code: &'static T) {
        self.0.store(ptr::from_ref(code).cast_mut(), Ordering::Release);
    }

    #[allow(unsafe_code)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or was made from a shared reference that lasts for ever.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }
}

#[cfg(feature = "testing")]
impl<T> Clone for Installed<T> {
    fn clone(&self) -> Self {
        Installed(AtomicPtr::new(self.0.load(Ordering::Acquire)), PhantomData)
    }
}

/// Where tables come from.
pub(crate) enum Arena<'m> {
    Borrowed(&'m mut [MaybeUninit<u8>]),
    #[cfg(feature = "alloc")]
    Heap,
}

impl<'m> Arena<'m> {
    /// Added once to a machine's size, so that the caller's memory may start anywhere.
    pub const SLACK: usize = ALIGN;

    /// Whether a server can have this many bytes: what the address space allows, and at most 256 GiB.
    #[cfg(any(feature = "world", feature = "rendezvous"))]
    pub fn can_hold(bytes: u64) -> bool {
        bytes <= (isize::MAX as u64).min(1 << 38)
    }

    /// `needed` is [`Self::SLACK`] plus the sum of [`Table::memory`] over all that will be cut.
    pub fn new(memory: &'m mut [MaybeUninit<u8>], needed: usize) -> Result<Self, Error> {
        let skip = memory.as_ptr().addr().wrapping_neg() % ALIGN;
        match memory.get_mut(..needed).and_then(|all| all.get_mut(skip..)) {
            Some(aligned) => Ok(Arena::Borrowed(aligned)),
            None => Err(Error::MemoryTooSmall { needed }),
        }
    }

    /// Moves an item into as many bytes as a table of one takes. One in borrowed memory is never dropped.
    #[allow(unsafe_code)]
    pub fn boxed<T>(&mut self, item: T) -> Boxed<'m, T> {
        const { assert!(align_of::<T>() <= ALIGN) };
        match self {
            Arena::Borrowed(rest) => {
                let place = NonNull::from(cut(rest, 1, size_of::<T>())).cast::<T>();
                // SAFETY: the bytes are exclusively ours for 'm, hold one item, and are aligned as a table is.
                unsafe { place.write(item) };
                Boxed::Borrowed(Placed(place, PhantomData))
            }
            #[cfg(feature = "alloc")]
            Arena::Heap => Boxed::Owned(alloc::boxed::Box::new(item)),
        }
    }

    /// Cuts a table of default items. Items in borrowed memory are never dropped.
    #[allow(unsafe_code)]
    pub fn table<T: Default>(&mut self, len: usize) -> Table<'m, T> {
        const { assert!(align_of::<T>() <= ALIGN) };
        match self {
            Arena::Borrowed(rest) => {
                let first = cut(rest, len, size_of::<T>()).as_mut_ptr().cast::<T>();
                // SAFETY: what was cut is exclusively ours for 'm and holds `len` items. It is aligned,
                // because the arena starts on `ALIGN` and is cut in multiples of it. Each item is
                // written before the slice is formed.
                Table::Borrowed(unsafe {
                    for index in 0..len {
                        first.add(index).write(T::default());
                    }
                    core::slice::from_raw_parts_mut(first, len)
                })
            }
            #[cfg(feature = "alloc")]
            Arena::Heap => Table::Owned((0..len).map(|_| T::default()).collect()),
        }
    }
}
