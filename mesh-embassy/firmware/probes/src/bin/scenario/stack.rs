//! Measures calls by painting the stack below them, and seeing how much paint they rub off.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const PAINT: u32 = 0xc0de_feed;
/// Well beyond the ceiling, so that a frame which is mostly untouched cannot step over the end.
const PAINTED_WORDS: usize = 3072;

static DEEPEST: AtomicUsize = AtomicUsize::new(0);

/// The most bytes of stack that a measured call has used. Its result belongs to its caller.
pub fn deepest() -> usize {
    DEEPEST.load(Relaxed)
}

#[inline(never)]
pub fn measure<R>(call: impl FnOnce() -> R) -> R {
    let top: *mut u32;
    // SAFETY: this only reads the stack pointer.
    unsafe { core::arch::asm!("mov {}, sp", out(reg) top, options(nomem, nostack, preserves_flags)) };
    let bottom = top.wrapping_sub(PAINTED_WORDS);

    // These loops call nothing, since a call would put its frame in the paint.
    let mut word = bottom;
    while word < top {
        // SAFETY: with no interrupts enabled, nothing lives below the stack pointer.
        unsafe { word.write_volatile(PAINT) };
        word = word.wrapping_add(1);
    }
    let result = in_own_frame(call);
    word = bottom;
    // SAFETY: these are the words that were painted.
    while word < top && unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }

    DEEPEST.fetch_max(top.addr() - word.addr(), Relaxed);
    result
}

#[inline(never)]
fn in_own_frame<R>(call: impl FnOnce() -> R) -> R {
    call()
}
