//! SIGINT and SIGTERM: the first asks for a clean exit, and the second insists.

use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use anyhow::{Context, Result};

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Catches the signals from now on, and wakes `waker` at the first.
pub fn catch(waker: Waker) -> Result<()> {
    let handler = move || {
        if REQUESTED.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
        waker.wake_by_ref();
    };
    ctrlc::set_handler(handler).context("cannot catch signals")
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
