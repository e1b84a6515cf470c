//! The library's panic handler beside a bug, since the library itself has none to show.

#![no_std]

#[path = "../../src/line.rs"]
mod line;
#[path = "../../src/panic.rs"]
mod panic;

#[unsafe(no_mangle)]
extern "C" fn look_up(index: usize) -> u8 {
    assert!(index < 100, "{:-<1000}", "a long message");
    [1, 2, 3][index]
}
