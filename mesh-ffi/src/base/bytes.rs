//! Borrowed bytes and text.

use core::ptr;

/// Borrowed bytes, or UTF-8 text with no final zero. `data` may be null if `len` is 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshBytes {
    /// The first byte.
    pub data: *const u8,
    /// How many there are.
    pub len: usize,
}

impl Default for MeshBytes {
    fn default() -> Self {
        MeshBytes { data: ptr::null(), len: 0 }
    }
}

impl From<&[u8]> for MeshBytes {
    fn from(bytes: &[u8]) -> Self {
        // C may not pass null to `memcpy` even for no bytes, nor print from Rust's dangling pointer.
        let data = if bytes.is_empty() { c"".as_ptr().cast() } else { bytes.as_ptr() };
        MeshBytes { data, len: bytes.len() }
    }
}

impl From<&str> for MeshBytes {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}
