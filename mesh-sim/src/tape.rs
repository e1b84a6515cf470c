//! A recording in memory.

use std::sync::{Arc, Mutex, PoisonError};

use mesh_proto::record::Sink;

/// Its clones share their bytes.
#[derive(Clone, Default)]
pub(crate) struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Sink for Tape {
    fn write(&mut self, bytes: &[u8]) -> bool {
        self.0.lock().map(|mut tape| tape.extend(bytes)).is_ok()
    }
}
