//! A line of text for C, made with no allocator.

use core::ffi::c_char;
use core::fmt::{self, Write};

/// As much of a message as fits before a final zero.
pub struct Line {
    bytes: [u8; 256],
    len: usize,
}

impl Line {
    pub fn new(text: fmt::Arguments<'_>) -> Line {
        let mut line = Line { bytes: [0; 256], len: 0 };
        _ = line.write_fmt(text);
        line
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.bytes.as_ptr().cast()
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for (place, byte) in self.bytes[..255].iter_mut().skip(self.len).zip(text.bytes()) {
            *place = byte;
            self.len += 1;
        }
        Ok(())
    }
}
