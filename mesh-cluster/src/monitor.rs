//! How a server is doing, for a thread that does not have it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mesh_std::world::{ClusterState, ClusterStats, WorldServer};

const READ_EVERY: Duration = Duration::from_millis(250);
const WINDOW: Duration = Duration::from_secs(10);

/// How a server was doing, at most a quarter of a second ago.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// Whether it has a lease, and serves.
    pub is_serving: bool,
    /// Its share of the world.
    pub stats: ClusterStats,
    /// How often it has taken in datagrams, run its timers and sent; and how long that has taken in all.
    pub ticks: u64,
    /// See `ticks`.
    pub tick_time: Duration,
    /// The longest of those in the last 10 to 20 s.
    pub longest_tick: Duration,
    /// How many requests to etcd have failed or timed out.
    pub etcd_failures: u64,
    /// The node and the cause of the last.
    pub last_failure: Option<String>,
}

#[derive(Debug)]
struct Shared {
    reading: Reading,
    read_at: Instant,
    /// When the present window began, and its longest tick.
    window: (Instant, Duration),
}

/// A handle on a server's figures, for a log or a metrics endpoint. It never holds the server up.
#[derive(Clone, Debug)]
pub struct Monitor(Arc<Mutex<Shared>>);

impl Monitor {
    pub(crate) fn new() -> Monitor {
        let now = Instant::now();
        Monitor(Arc::new(Mutex::new(Shared {
            reading: Reading::default(),
            read_at: now,
            window: (now, Duration::ZERO),
        })))
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest figures.
    pub fn read(&self) -> Reading {
        self.lock().reading.clone()
    }

    pub(crate) fn on_failure(&self, cause: String) {
        let reading = &mut self.lock().reading;
        (reading.etcd_failures, reading.last_failure) = (reading.etcd_failures + 1, Some(cause));
    }

    pub(crate) fn on_tick(&self, server: &WorldServer<'_>, took: Duration) {
        let (now, Shared { reading, read_at, window }) = (Instant::now(), &mut *self.lock());
        (reading.ticks, reading.tick_time) = (reading.ticks + 1, reading.tick_time + took);
        if now >= window.0 + WINDOW {
            (reading.longest_tick, *window) = (window.1, (now, Duration::ZERO));
        }
        (reading.longest_tick, window.1) = (reading.longest_tick.max(took), window.1.max(took));
        reading.is_serving =
            matches!(server.cluster_state(), Some(ClusterState::Serving | ClusterState::Draining));
        if now >= *read_at + READ_EVERY {
            (reading.stats, *read_at) = (server.cluster_stats().unwrap_or_default(), now);
        }
    }
}
