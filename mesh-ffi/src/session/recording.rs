//! A session that hands its recording to the engine.

use core::ffi::c_void;

use crate::{MeshInstant, MeshSeed, MeshSession, MeshSettings, MeshStatus};

/// What a recorded session needs beyond `mesh_session_memory`.
pub const MESH_RECORDING_BYTES: usize = 32;

/// Takes the next bytes of a recording, at most 64. With a `len` of 0, it makes what it has taken outlast a crash. It returns false
/// if it cannot, which ends the recording but not the session. It runs inside a call on the session, and must not call the library.
pub type MeshSink = Option<unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, len: usize) -> bool>;

/// As `mesh_session_new_in`, in `MESH_RECORDING_BYTES` more memory, and `sink` is given a recording for `mesh replay`. The library keeps
/// `context` for it until the session is dropped. `MESH_STATUS_UNSUPPORTED` if the library was built without `MESH_RECORD`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_new_recorded_in(
    memory: *mut c_void,
    len: usize,
    settings: *const MeshSettings,
    seed: *const MeshSeed,
    now: MeshInstant,
    sink: MeshSink,
    context: *mut c_void,
    session: *mut *mut MeshSession,
) -> MeshStatus {
    arguments!(memory[len], settings, seed, session);
    #[cfg(feature = "record")]
    {
        use mesh_proto::{Instant, Session};

        use crate::boundary::{Handle, Out, status};

        status(|| {
            let (out, settings, seed) =
                (Out::new(session)?, MeshSettings::at(settings)?, MeshSeed::at(seed)?);
            let callback = callback::Callback { sink: sink.ok_or(MeshStatus::NullPointer)?, context };
            out.put(MeshSession::build(
                memory,
                MESH_RECORDING_BYTES + Session::memory(&settings.limits),
                |all| {
                    let (place, tables) = all.split_first_chunk_mut().ok_or(MeshStatus::MemoryTooSmall)?;
                    let sink = callback.put(place).ok_or(MeshStatus::Misaligned)?;
                    Ok(Session::new_recorded_in(tables, &settings, seed, Instant::from_micros(now), sink)?)
                },
            )?)
        })
    }
    #[cfg(not(feature = "record"))]
    {
        _ = (memory, settings, seed, now, sink, context, session);
        MeshStatus::Unsupported
    }
}

/// cbindgen:ignore
#[cfg(feature = "record")]
mod callback {
    use core::ffi::c_void;
    use core::mem::MaybeUninit;

    use super::MESH_RECORDING_BYTES;

    pub struct Callback {
        pub sink: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> bool,
        pub context: *mut c_void,
    }

    // SAFETY: we never look behind the context, and the header lets any thread call a session, and so its sink.
    unsafe impl Send for Callback {}
    // SAFETY: a shared reference can do nothing with it.
    unsafe impl Sync for Callback {}

    impl Callback {
        pub fn put(self, place: &mut [MaybeUninit<u8>; MESH_RECORDING_BYTES]) -> Option<&mut Callback> {
            // SAFETY: any bytes are a valid `MaybeUninit`, and the other way round.
            let (_, aligned, _) = unsafe { place.align_to_mut::<MaybeUninit<Callback>>() };
            Some(aligned.first_mut()?.write(self))
        }
    }

    impl mesh_proto::record::Sink for Callback {
        fn write(&mut self, bytes: &[u8]) -> bool {
            // SAFETY: the engine gave this function for this context, and the bytes last for the call.
            bytes.is_empty() || unsafe { (self.sink)(self.context, bytes.as_ptr(), bytes.len()) }
        }

        fn flush(&mut self) -> bool {
            // SAFETY: as above.
            unsafe { (self.sink)(self.context, [].as_ptr(), 0) }
        }
    }
}
