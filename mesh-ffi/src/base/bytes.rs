//! Borrowed bytes and text.

use core::{ptr, slice};

use crate::MeshStatus;
use crate::boundary::{Field, Result, check_array};

/// Borrowed bytes, or UTF-8 text with no final zero. `data` may be null if `len` is 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshBytes {
    /// The first byte.
    pub data: *const u8,
    /// How many there are.
    pub len: usize,
}

unsafe impl Field for MeshBytes {}

impl MeshBytes {
    pub(crate) unsafe fn get<'a>(self) -> Result<&'a [u8]> {
        check_array(self.data, self.len)?;
        Ok(if self.len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.data, self.len) } })
    }

    pub(crate) unsafe fn text<'a>(self) -> Result<&'a str> {
        str::from_utf8(unsafe { self.get() }?).map_err(|_| MeshStatus::Encoding)
    }

    pub(crate) unsafe fn optional<'a>(place: *const MeshBytes) -> Result<Option<&'a [u8]>> {
        if place.is_null() {
            return Ok(None);
        }
        check_array(place, 1)?;
        unsafe { place.read().get().map(Some) }
    }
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
