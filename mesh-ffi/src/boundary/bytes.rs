//! Bytes and text that the engine lends.

use core::slice;

use super::argument::check_array;
use super::{Arg, MeshStatus, Result, borrow};
use crate::MeshBytes;

plain_struct!(MeshBytes { data, len });

impl<T> Arg<T> {
    /// `bytes` must be this argument, or what it points to.
    fn lent(&self, bytes: &MeshBytes) -> Result<&[u8]> {
        check_array(bytes.data, bytes.len)?;
        if bytes.len == 0 {
            return Ok(&[]);
        }
        // SAFETY: the start and the length are checked. By `Arg`'s invariant the bytes are initialised, and
        // stay unchanged for as long as `self` is borrowed.
        Ok(unsafe { slice::from_raw_parts(bytes.data, bytes.len) })
    }
}

impl Arg<MeshBytes> {
    pub fn get(&self) -> Result<&[u8]> {
        self.lent(self.raw())
    }

    pub fn text(&self) -> Result<&str> {
        str::from_utf8(self.get()?).map_err(|_| MeshStatus::Encoding)
    }
}

impl Arg<*const MeshBytes> {
    /// `None` for null.
    pub fn optional(&self) -> Result<Option<&[u8]>> {
        (!self.raw().is_null()).then(|| self.lent(borrow(self)?)).transpose()
    }
}
