//! As much of etcd as the servers use.

use std::collections::BTreeMap;
use std::time::Duration;

use mesh_proto::world::store::{Change, Condition, Entry, LeaseId, Reply, Request, Revision};

/// etcd's limits on one transaction, unless it is told otherwise.
const MOST_OPERATIONS: usize = 128;
const MOST_BYTES: usize = 1536 * 1024;

#[derive(Clone, Debug)]
struct Value {
    bytes: Vec<u8>,
    revision: Revision,
    lease: Option<LeaseId>,
}

/// Keys and leases in memory, which carries out each request at once.
#[derive(Clone, Debug, Default)]
pub struct Store {
    keys: BTreeMap<String, Value>,
    revision: i64,
    /// Each lease's length, and when it was last renewed.
    leases: BTreeMap<LeaseId, (Duration, Duration)>,
}

impl Store {
    /// Every key that starts with `prefix`, in order, with its value.
    pub fn keys<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        let keys = self.keys.range(prefix.to_owned()..).take_while(move |(key, _)| key.starts_with(prefix));
        keys.map(|(key, value)| (key.as_str(), value.bytes.as_slice()))
    }

    pub(super) fn has(&self, lease: LeaseId) -> bool {
        self.leases.contains_key(&lease)
    }

    pub(super) fn revoke(&mut self, lease: LeaseId) {
        self.leases.remove(&lease);
        self.keys.retain(|_, value| value.lease != Some(lease));
        self.revision += 1;
    }

    /// A new leader gives every lease its whole time again.
    pub(super) fn extend_leases(&mut self, now: Duration) {
        self.leases.values_mut().for_each(|(_, renewed)| *renewed = now);
    }

    fn holds(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Revision(key, revision) => {
                self.keys.get(key).map_or(Revision(0), |it| it.revision) == *revision
            }
            Condition::Below(key, bytes) => self.keys.get(key).is_some_and(|it| it.bytes < *bytes),
        }
    }

    fn write(&mut self, conditions: &[Condition], changes: Vec<Change>) -> Reply {
        let parts = |change: &Change| match change {
            Change::Put(key, value, _) => (key.clone(), key.len() + value.len()),
            Change::Delete(key) => (key.clone(), key.len()),
        };
        let sizes: BTreeMap<_, _> = changes.iter().map(parts).collect();
        assert!(sizes.len() == changes.len(), "etcd refuses a transaction that changes one key twice");
        assert!(
            conditions.len().max(changes.len()) <= MOST_OPERATIONS
                && sizes.values().sum::<usize>() <= MOST_BYTES
        );
        if !conditions.iter().all(|it| self.holds(it)) {
            return Reply::Refused;
        } else if changes.iter().any(|it| matches!(*it, Change::Put(.., Some(lease)) if !self.has(lease))) {
            return Reply::Unknown;
        }
        self.revision += 1;
        for change in changes {
            match change {
                Change::Put(key, bytes, lease) => {
                    self.keys.insert(key, Value { bytes, revision: Revision(self.revision), lease })
                }
                Change::Delete(key) => self.keys.remove(&key),
            };
        }
        Reply::Done
    }

    /// Carries out a request at a time that is no earlier than the last.
    ///
    /// # Panics
    /// If it is a write that etcd would not take.
    #[doc(hidden)]
    pub fn apply(&mut self, now: Duration, request: Request) -> Reply {
        // etcd looks for lapsed leases twice a second.
        let is_over = |&(lease, &(length, renewed)): &(&LeaseId, &(Duration, Duration))| {
            now >= renewed + length + Duration::from_millis(lease.0 as u64 % 500)
        };
        let lapsed: Vec<_> = self.leases.iter().filter(is_over).map(|(&lease, _)| lease).collect();
        lapsed.into_iter().for_each(|lease| self.revoke(lease));
        match request {
            Request::Grant(lease, length) => _ = self.leases.insert(lease, (length, now)),
            Request::Renew(lease) => match self.leases.get_mut(&lease) {
                Some((length, renewed)) if now < *renewed + *length => *renewed = now,
                _ => return Reply::Refused,
            },
            Request::Revoke(lease) => self.revoke(lease),
            Request::Write { conditions, changes } => return self.write(&conditions, changes),
            Request::Read { from, to, limit } => {
                let found = self.keys.range(from..).take_while(|(key, _)| **key < to).take(limit as usize);
                let entries = found.map(|(key, it)| Entry {
                    key: key.clone(),
                    value: it.bytes.clone(),
                    revision: it.revision,
                });
                return Reply::Found(entries.collect(), Revision(self.revision));
            }
        }
        Reply::Done
    }
}
