//! Bringing rows into the processor's cache before they are needed.
//!
//! With thousands of clients, a row has left the cache by its next use, and waiting for memory takes longer than the
//! work on it. So a server first asks for all that it is about to need, and those waits overlap.

const CACHE_LINE: usize = 64;

/// Starts to fetch a value, on the processors that servers have. It changes nothing but time.
#[inline(always)]
pub(crate) fn warm<T: ?Sized>(value: &T) {
    let (start, len) = (core::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
    for offset in (0..len).step_by(CACHE_LINE) {
        prefetch(start.wrapping_add(offset));
    }
    // Unless it is that well aligned, it may end in one more line.
    if len > align_of_val(value) {
        prefetch(start.wrapping_add(len - 1));
    }
}

#[inline(always)]
#[allow(unsafe_code, unused_variables)]
fn prefetch(place: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: SSE is present, and a prefetch neither reads nor faults.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(place.cast());
    }
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: every AArch64 has this instruction, and it neither reads nor faults.
    unsafe {
        core::arch::asm!("prfm pldl1keep, [{}]", in(reg) place, options(nostack, readonly, preserves_flags));
    }
}
