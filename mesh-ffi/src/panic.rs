//! Hands a panic to the engine. The callback is found by the linker, so nothing has to remember it.

#![cfg(all(feature = "panic-handler", panic = "abort"))]

use core::ffi::c_char;
use core::fmt::{self, Write};
use core::panic::PanicInfo;

unsafe extern "C" {
    fn mesh_on_panic(message: *const c_char);
}

/// As much of a message as fits before a final zero.
struct Message {
    bytes: [u8; 256],
    len: usize,
}

impl Write for Message {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for (place, byte) in self.bytes[..255].iter_mut().skip(self.len).zip(text.bytes()) {
            *place = byte;
            self.len += 1;
        }
        Ok(())
    }
}

#[panic_handler]
fn on_panic(info: &PanicInfo<'_>) -> ! {
    let mut message = Message { bytes: [0; 256], len: 0 };
    _ = write!(message, "{}", info.message());
    if let Some(place) = info.location() {
        _ = write!(message, " ({}:{})", place.file(), place.line());
    }
    // SAFETY: the text ends in a zero, and the engine defines the function as the header declares it.
    unsafe { mesh_on_panic(message.bytes.as_ptr().cast()) };
    loop {
        core::hint::spin_loop();
    }
}
