//! What the programs that are weighed, and never run, have in common.

use core::hint::black_box;
use core::panic::PanicInfo;

/// A value about which the optimiser knows nothing.
pub fn any<T>() -> T {
    // SAFETY: this program is never run.
    unsafe { black_box(core::ptr::dangling::<T>()).read() }
}

/// Keeps each expression in the program.
macro_rules! keep {
    ($($call:expr;)*) => { $(core::hint::black_box(&$call);)* };
}

pub(crate) use keep;

#[panic_handler]
fn panic(_: &PanicInfo<'_>) -> ! {
    cortex_m::asm::udf()
}
