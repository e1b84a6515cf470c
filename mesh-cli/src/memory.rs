//! Refusing a count that would run out of memory, which would otherwise abort the process.

use std::hint;

use anyhow::{Result, ensure};

/// What a process needs beside its machine: threads, buffers and its allocator's arenas.
const SPARE_BYTES: usize = 200 << 20;

/// Tries the `bytes` that a machine is about to take for these `flags`. It touches none of them.
pub fn require(bytes: usize, flags: &str) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    // A small machine is not worth refusing for the sake of the spare bytes.
    let fits = trial.try_reserve_exact(bytes.saturating_add(bytes.min(SPARE_BYTES))).is_ok();
    hint::black_box(trial);
    ensure!(fits, "the memory that this process may use is too little for {flags}, at {} MB", bytes >> 20);
    Ok(())
}
