//! Locking that ignores poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A game that panics between two calls leaves the machine consistent, so a poisoned lock is still usable.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
