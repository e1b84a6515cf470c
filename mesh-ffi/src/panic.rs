//! Hands a panic to the engine. The callback is found by the linker, so nothing has to remember it.

#![cfg(all(feature = "panic-handler", panic = "abort", not(feature = "udp")))]

use core::ffi::c_char;
use core::fmt::Write;
use core::panic::PanicInfo;

use crate::line::Line;

unsafe extern "C" {
    fn mesh_on_panic(message: *const c_char);
}

#[panic_handler]
fn on_panic(info: &PanicInfo<'_>) -> ! {
    let mut message = Line::new(format_args!("{}", info.message()));
    if let Some(place) = info.location() {
        _ = write!(message, " ({}:{})", place.file(), place.line());
    }
    // SAFETY: the text ends in a zero, and the engine defines the function as the header declares it.
    unsafe { mesh_on_panic(message.as_ptr()) };
    loop {
        core::hint::spin_loop();
    }
}
