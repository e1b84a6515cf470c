//! Hands the core's log lines to the engine. The hook is the library's only global state, so it is a feature.

use core::ffi::c_char;

use crate::MeshStatus;

/// Takes one line, which ends in a zero and has no line break. It runs inside a call on some machine, on that call's
/// thread, and must not call the library.
pub type MeshLogHook = Option<extern "C" fn(line: *const c_char)>;

/// Has `hook` told of each step of a join, an election, a merge or a change of path, on every machine; null stops that.
/// The words may change with any release. `MESH_STATUS_UNSUPPORTED` if the library was built without `MESH_LOG`, or is part
/// of a Rust program that has a logger of its own.
#[unsafe(no_mangle)]
pub extern "C" fn mesh_set_log_hook(hook: MeshLogHook) -> MeshStatus {
    #[cfg(feature = "log")]
    if logger::install(hook) {
        return MeshStatus::Ok;
    }
    _ = hook;
    MeshStatus::Unsupported
}

#[cfg(feature = "log")]
mod logger {
    use core::sync::atomic::{AtomicPtr, Ordering};
    use core::{mem, ptr};

    use log::{LevelFilter, Log, Metadata, Record};

    use super::MeshLogHook;
    use crate::line::Line;

    struct Logger(AtomicPtr<()>);

    static LOGGER: Logger = Logger(AtomicPtr::new(ptr::null_mut()));

    pub fn install(hook: MeshLogHook) -> bool {
        let is_ours = log::set_logger(&LOGGER).is_ok() || ptr::addr_eq(log::logger(), &LOGGER);
        if is_ours {
            LOGGER.0.store(hook.map_or(ptr::null_mut(), |hook| hook as *mut ()), Ordering::Release);
            log::set_max_level(if hook.is_some() { LevelFilter::Debug } else { LevelFilter::Off });
        }
        is_ours
    }

    impl Log for Logger {
        fn enabled(&self, _: &Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &Record<'_>) {
            let hook = self.0.load(Ordering::Acquire);
            // SAFETY: `install` stores only a hook, or null, which is `None`.
            let hook = unsafe { mem::transmute::<*mut (), MeshLogHook>(hook) };
            if let Some(hook) = hook {
                hook(Line::new(*record.args()).as_ptr());
            }
        }

        fn flush(&self) {}
    }
}
