//! How patient a peer is with silence.

use core::time::Duration;

use mesh_proto::Timing;

use crate::boundary::{Arg, Result, fill, read_optional};
use crate::{MeshDuration, MeshStatus, micros};

/// How patient a peer is with silence. Start from a preset. All members should use the same values.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshTiming {
    /// `sizeof(MeshTiming)`.
    pub size: u32,
    /// An empty datagram goes to a peer after this long with nothing sent to it.
    pub keep_alive: MeshDuration,
    /// A peer is probed after this long with nothing heard from it.
    pub probe_after: MeshDuration,
    /// The time between probes.
    pub probe_every: MeshDuration,
    /// A peer that is silent for this long is unresponsive: it loses the host role and its turns.
    pub suspect_after: MeshDuration,
    /// A member that is unresponsive for this long loses its seat.
    pub drop_after: MeshDuration,
    /// How long a member that was dropped is still looked for.
    pub search_for: MeshDuration,
}

macro_rules! timing {
    ($($field:ident),*) => {
        record!(MeshTiming { $($field),* });

        impl From<Timing> for MeshTiming {
            fn from(timing: Timing) -> Self {
                MeshTiming { size: size_of::<Self>() as u32, $($field: micros(timing.$field)),* }
            }
        }

        impl MeshTiming {
            /// `default` for null.
            pub(crate) fn at(place: Arg<*const MeshTiming>, default: Timing) -> Result<Timing> {
                let mut timing = default;
                if let Some(given) = read_optional(place)? {
                    $(timing.$field = Duration::from_micros(given.$field);)*
                }
                Ok(timing)
            }
        }
    };
}

timing!(keep_alive, probe_after, probe_every, suspect_after, drop_after, search_for);

/// Timing for wired networks and the internet: a silent host is replaced in about 0.6 s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_timing_default(timing: *mut MeshTiming) -> MeshStatus {
    arguments!(timing);
    fill(timing, Timing::DEFAULT.into())
}

/// Timing for Wi-Fi, whose scans and retries cause gaps of a few hundred milliseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_timing_wifi(timing: *mut MeshTiming) -> MeshStatus {
    arguments!(timing);
    fill(timing, Timing::WIFI.into())
}

/// Timing for battery power: an idle link carries one datagram each way every two seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_timing_low_power(timing: *mut MeshTiming) -> MeshStatus {
    arguments!(timing);
    fill(timing, Timing::LOW_POWER.into())
}
