//! Wiring a server to etcd: a thread for the client, and two bounded queues.

use std::sync::Arc;
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use mesh_std::Peer;
use mesh_std::world::store::{Reply, Request, Ticket};
use mesh_std::world::{ClusterState, WorldServer};
use tokio::sync::mpsc;

use crate::etcd::Etcd;
use crate::{Error, Monitor, Settings};

/// A server has about six requests out at once. One that finds a queue full is lost, as on the network.
const QUEUE: usize = 64;
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const SERVE_WITHIN: Duration = Duration::from_secs(30);

/// Tries each node in turn, since etcd may have been started a moment ago.
async fn probe(etcd: &Etcd) -> Result<(), Error> {
    let deadline = Instant::now() + ANSWER_WITHIN;
    loop {
        match etcd.attempt(Request::Read { from: String::new(), to: "~".into(), limit: 1 }).await {
            Ok(_) => return Ok(()),
            Err(failure) if failure.is_denial => return Err(Error::Denied(failure.cause)),
            Err(failure) if Instant::now() >= deadline => return Err(Error::Unreachable(failure.cause)),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Carries requests until the server has been dropped.
async fn carry(
    etcd: Arc<Etcd>,
    mut requests: mpsc::Receiver<(Ticket, Request)>,
    replies: mpsc::Sender<(Ticket, Reply)>,
    (waker, monitor): (Waker, Monitor),
) {
    while let Some((ticket, request)) = requests.recv().await {
        let (etcd, replies, waker, monitor) = (etcd.clone(), replies.clone(), waker.clone(), monitor.clone());
        tokio::spawn(async move {
            let reply = etcd.attempt(request).await.map_err(|failure| monitor.on_failure(failure.cause));
            let _ = replies.try_send((ticket, reply.unwrap_or(Reply::Unknown)));
            waker.wake();
        });
    }
}

/// Has a new server join the others of a world, or found it, and blocks until it serves. That takes a moment, or up to 5 s if
/// another server has just died. Its events stay queued.
///
/// From then on each of the peer's updates also deals with etcd, without waiting for it. Keep them under a second apart, or move
/// the peer [into the background](Peer::into_background).
///
/// # Errors
/// Any [`Error`]. The peer is then of no further use.
pub fn join(peer: &mut Peer<WorldServer<'static>>, settings: &Settings) -> Result<Monitor, Error> {
    let (prefix, endpoints, monitor) = (settings.prefix()?, settings.parse_endpoints()?, Monitor::new());
    let address = settings.own_address(peer.local_addr(), &endpoints);
    let ((requests, asked), (answered, mut replies), (probed, outcome)) =
        (mpsc::channel(QUEUE), mpsc::channel(QUEUE), std::sync::mpsc::channel());
    let (runtime, handles) = (
        tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        (peer.waker(), monitor.clone()),
    );
    thread::Builder::new().name("mesh etcd".into()).spawn(move || {
        runtime.block_on(async {
            let etcd = Arc::new(Etcd::new(prefix, endpoints));
            let _ = probed.send(probe(&etcd).await);
            carry(etcd, asked, answered, handles).await;
        })
    })?;
    outcome.recv().map_err(std::io::Error::other)??;

    let (address, unix_time) = (address?, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    peer.update()?;
    peer.join_cluster(address, settings.public_address.unwrap_or(address), unix_time)
        .map_err(|_| Error::NotNew)?;
    let watcher = monitor.clone();
    peer.after_each_update(move |server, took| {
        while let Ok((ticket, reply)) = replies.try_recv() {
            server.on_store(ticket, reply);
        }
        while let Some(request) = server.poll_store() {
            let _ = requests.try_send(request);
        }
        watcher.on_tick(server, took);
    });
    let deadline = Instant::now() + SERVE_WITHIN;
    loop {
        match peer.cluster_state() {
            Some(ClusterState::Failed(failure)) => return Err(Error::World(failure)),
            Some(ClusterState::Starting) if Instant::now() >= deadline => {
                return Err(Error::TimedOut(monitor.read().last_failure));
            }
            Some(ClusterState::Starting) => peer.wait(Duration::from_millis(10))?,
            _ => return Ok(monitor),
        }
    }
}
