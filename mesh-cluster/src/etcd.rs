//! The core's requests, in etcd's words. Each is tried once, on one node; after a failure the next node is used.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use etcd_client::{Client, Compare, CompareOp, GetOptions, LeaseGrantOptions, PutOptions, Txn, TxnOp};
use mesh_std::world::store::{Change, Condition, Entry, Reply, Request, Revision};
use tokio::sync::OnceCell;
use tonic::Code;

use crate::settings::Endpoint;

/// A renewal is given up soon, since a lease has time for only a few.
const RENEW_WITHIN: Duration = Duration::from_millis(500);
const OTHERS_WITHIN: Duration = Duration::from_millis(1500);
const LONGEST_REPLY: usize = 256 << 20;

pub(crate) struct Failure {
    /// The node, and what went wrong there.
    pub cause: String,
    /// Whether trying again is of no use.
    pub is_denial: bool,
}

pub(crate) struct Etcd {
    prefix: String,
    nodes: Vec<(Endpoint, OnceCell<Client>)>,
    current: AtomicUsize,
}

fn describe(error: &etcd_client::Error) -> (String, bool) {
    let deepest = |error: &(dyn std::error::Error + 'static)| {
        std::iter::successors(Some(error), |it| it.source()).last().map(ToString::to_string)
    };
    match error {
        etcd_client::Error::GRpcStatus(status) => {
            let is_denial = matches!(
                status.code(),
                Code::InvalidArgument | Code::PermissionDenied | Code::Unauthenticated
            );
            (
                std::error::Error::source(status)
                    .and_then(deepest)
                    .unwrap_or_else(|| status.message().into()),
                is_denial,
            )
        }
        etcd_client::Error::TransportError(error) => (deepest(error).unwrap_or_default(), false),
        error => (error.to_string(), false),
    }
}

impl Etcd {
    pub fn new(prefix: String, endpoints: Vec<Endpoint>) -> Etcd {
        Etcd {
            prefix,
            nodes: endpoints.into_iter().map(|it| (it, OnceCell::new())).collect(),
            current: AtomicUsize::new(0),
        }
    }

    pub async fn attempt(&self, request: Request) -> Result<Reply, Failure> {
        let at = self.current.load(Ordering::Relaxed);
        let (endpoint, client) = &self.nodes[at];
        let patience = if matches!(request, Request::Renew(_)) { RENEW_WITHIN } else { OTHERS_WITHIN };
        let work = async {
            let client = client
                .get_or_try_init(|| Client::connect([&endpoint.url], Some(endpoint.options.clone())))
                .await?;
            self.carry_out(client, request).await
        };
        let (cause, is_denial) = match tokio::time::timeout(patience, work).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(error)) => describe(&error),
            Err(_) => ("no answer".into(), false),
        };
        // Several requests may fail on one node, and must not skip the next.
        let _ = self.current.compare_exchange(
            at,
            (at + 1) % self.nodes.len(),
            Ordering::Relaxed,
            Ordering::Relaxed,
        );
        Err(Failure { cause: format!("{}: {}", endpoint.url, cause.escape_debug()), is_denial })
    }

    fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn transaction(&self, conditions: Vec<Condition>, changes: Vec<Change>) -> Txn {
        // A comparison of the value of a key that does not exist always fails.
        let comparisons = conditions.into_iter().map(|condition| match condition {
            Condition::Revision(key, Revision(revision)) => {
                Compare::mod_revision(self.key(&key), CompareOp::Equal, revision)
            }
            Condition::Below(key, bytes) => Compare::value(self.key(&key), CompareOp::Less, bytes),
        });
        let operations = changes.into_iter().map(|change| match change {
            Change::Put(key, value, lease) => {
                TxnOp::put(self.key(&key), value, lease.map(|it| PutOptions::new().with_lease(it.0)))
            }
            Change::Delete(key) => TxnOp::delete(self.key(&key), None),
        });
        Txn::new().when(comparisons.collect::<Vec<_>>()).and_then(operations.collect::<Vec<_>>())
    }

    async fn carry_out(&self, client: &Client, request: Request) -> Result<Reply, etcd_client::Error> {
        let (mut keys, mut leases) =
            (client.kv_client().max_decoding_message_size(LONGEST_REPLY), client.lease_client());
        Ok(match request {
            Request::Grant(lease, length) => {
                leases
                    .grant(length.as_secs() as i64, Some(LeaseGrantOptions::new().with_id(lease.0)))
                    .await?;
                Reply::Done
            }
            // This renews once before it returns. Dropping what it returns ends the stream.
            Request::Renew(lease) => match leases.keep_alive(lease.0).await {
                Err(etcd_client::Error::LeaseKeepAliveError(why)) if why == "lease not found" => {
                    Reply::Refused
                }
                outcome => outcome.map(|_| Reply::Done)?,
            },
            Request::Revoke(lease) => match leases.revoke(lease.0).await {
                Err(etcd_client::Error::GRpcStatus(status)) if status.code() == Code::NotFound => {
                    Reply::Refused
                }
                outcome => outcome.map(|_| Reply::Done)?,
            },
            Request::Write { conditions, changes } => {
                match keys.txn(self.transaction(conditions, changes)).await?.succeeded() {
                    true => Reply::Done,
                    false => Reply::Refused,
                }
            }
            Request::Read { from, to, limit } => {
                let options = GetOptions::new().with_range(self.key(&to)).with_limit(limit.into());
                let found = keys.get(self.key(&from), Some(options)).await?;
                let entries = found.kvs().iter().map(|it| Entry {
                    key: String::from_utf8_lossy(it.key().get(self.prefix.len()..).unwrap_or_default())
                        .into_owned(),
                    value: it.value().into(),
                    revision: Revision(it.mod_revision()),
                });
                Reply::Found(entries.collect(), Revision(found.header().map_or(0, |it| it.revision())))
            }
        })
    }
}
