//! SIGINT, SIGTERM and SIGHUP: the first asks for a clean exit, and a later one exits at once.

use std::sync::OnceLock;
use std::task::Waker;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Signals this close together are one request: `timeout` sends to the process and then its group.
const DEBOUNCE: Duration = Duration::from_secs(1);

static REQUESTED_AT: OnceLock<Instant> = OnceLock::new();

/// Catches the signals from now on, and wakes `waker` at each.
pub fn catch(waker: Waker) -> Result<()> {
    let handler = move || {
        if REQUESTED_AT.get_or_init(Instant::now).elapsed() > DEBOUNCE {
            std::process::exit(1);
        }
        waker.wake_by_ref();
    };
    ctrlc::set_handler(handler).context("cannot catch signals")
}

pub fn is_requested() -> bool {
    REQUESTED_AT.get().is_some()
}
