//! The operating system's errors, as a status and a text.

use core::ffi::c_char;
use std::cell::RefCell;
use std::ffi::CString;
use std::io;
use std::string::ToString;

use crate::MeshStatus;

std::thread_local!(static LAST: RefCell<CString> = RefCell::default());

/// The core's own status if the error is the core's. Any other is kept for [`mesh_udp_system_error`].
pub(super) fn status_of(error: io::Error) -> MeshStatus {
    error.downcast::<mesh_proto::Error>().map_or_else(
        |error| {
            _ = LAST.try_with(|last| last.replace(CString::new(error.to_string()).unwrap_or_default()));
            MeshStatus::System
        },
        MeshStatus::from,
    )
}

/// Why this thread last got `MESH_STATUS_SYSTEM`. The text is never null, ends in a zero, and lasts until the next time.
#[unsafe(no_mangle)]
pub extern "C" fn mesh_udp_system_error() -> *const c_char {
    LAST.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
