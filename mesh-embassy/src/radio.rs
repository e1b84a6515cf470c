//! The runner for a radio with no IP.
//!
//! A radio's addresses reach the machine as opaque ones. [`PeerTable`] lists exactly the peers that
//! the radio has accepted and has not been told to forget.

use core::convert::Infallible;
use core::fmt::Debug;
use core::future::ready;

use embassy_futures::select::{Either, select};
use embassy_futures::yield_now;
use mesh_proto::{Address, Input, Machine, Session};

use crate::runner::{Transport, drive};
use crate::shared::Shared;

/// After this many frames in a row, the machine's own datagrams and the other tasks get a turn.
const FRAMES_IN_A_ROW: usize = 8;
/// The most peers that the runner keeps in a radio's table, however large that is.
const PEER_ROWS: usize = 20;

/// A radio that carries frames between neighbours with no IP, as ESP-NOW does. Give one to
/// [`over_radio`](crate::over_radio).
///
/// Frames may be lost, repeated or reordered, and need no encryption of the radio's own.
// A runner never leaves its executor, so these futures need not be `Send`.
#[allow(async_fn_in_trait)]
pub trait Radio {
    /// A device's address, the same to all who hear it: an array of up to 16 bytes.
    type Address: Copy + PartialEq + AsRef<[u8]> + for<'a> TryFrom<&'a [u8]>;
    /// Why a frame was not sent. The runner logs it and goes on.
    type Error: Debug;

    /// The address of every device in range.
    const BROADCAST: Self::Address;
    /// The longest frame that the radio can send.
    const FRAME_BYTES: usize;
    /// How many peers the radio can hold, if it must be [told of one](Self::add_peer) before sending
    /// there. With zero, it is never told.
    const PEERS: usize = 0;

    /// Sends one frame. The runner waits for the outcome and receives nothing meanwhile, so this
    /// must end even if nobody answers. It is cancelled only if [`RadioRunner::run`] is.
    async fn send(&mut self, to: Self::Address, frame: &[u8]) -> Result<(), Self::Error>;

    /// Waits for an undamaged frame, copies as much as fits into `buffer`, and returns its sender and
    /// its whole length. The runner drops a frame that did not fit.
    ///
    /// **This must be cancel-safe, and ready at its first poll if a frame is waiting.** The runner drops
    /// it whenever there is something else to do, and frames that arrive then must be kept. A driver
    /// that listens only while it is awaited needs a task of its own, with a channel to here.
    async fn receive(&mut self, buffer: &mut [u8]) -> (Self::Address, usize);

    /// Called before a frame for a peer that the radio does not hold, and never for
    /// [`BROADCAST`](Self::BROADCAST). After an error that frame is dropped, and the next one asks again.
    fn add_peer(&mut self, _peer: Self::Address) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Makes room for a new peer, once the radio holds [`PEERS`](Self::PEERS) or 20, whichever is
    /// fewer. `_peer` is the one that has gone longest without being sent a frame.
    fn remove_peer(&mut self, _peer: Self::Address) {}
}

/// Drives a machine over a [`Radio`]. Nothing is sent or received unless [`run`](Self::run) is being polled.
pub struct RadioRunner<'d, R: Radio, M = Session<'static>> {
    packet: &'d mut [u8],
    air: Air<'d, R, M>,
}

format_by_name!("RadioRunner", impl[R: Radio, M] RadioRunner<'_, R, M>);

impl<'d, R: Radio, M: Machine> RadioRunner<'d, R, M> {
    pub(crate) fn new(shared: &'d Shared<M>, radio: R, received: &'d mut [u8], packet: &'d mut [u8]) -> Self {
        RadioRunner { packet, air: Air { shared, radio, received, peers: PeerTable([None; PEER_ROWS]) } }
    }

    /// Runs for ever, whatever errors the radio reports. Give it a task of its own.
    pub async fn run(&mut self) -> ! {
        match drive(self.air.shared, self.packet, &mut self.air).await {}
    }
}

/// Carries datagrams between the radio and the machine.
struct Air<'d, R: Radio, M> {
    shared: &'d Shared<M>,
    radio: R,
    received: &'d mut [u8],
    peers: PeerTable<R>,
}

impl<R: Radio, M: Machine> Air<'_, R, M> {
    async fn try_send(&mut self, to: R::Address, frame: &[u8]) -> Result<(), R::Error> {
        if R::PEERS > 0 && to != R::BROADCAST {
            self.peers.admit(&mut self.radio, to)?;
        }
        self.radio.send(to, frame).await
    }
}

impl<R: Radio, M: Machine> Transport for Air<'_, R, M> {
    type Broken = Infallible;

    async fn receive(&mut self) {
        for _ in 0..FRAMES_IN_A_ROW {
            if let Either::Second(()) = select(self.arrival(), ready(())).await {
                return;
            }
        }
        // Interrupts fill a radio's queue, so on a busy channel it may never be found empty.
        yield_now().await;
    }

    async fn arrival(&mut self) {
        let (from, len) = self.radio.receive(self.received).await;
        if let (Some(from), Some(bytes)) = (Address::opaque(from.as_ref()), self.received.get(..len)) {
            self.shared.handle(Input::Datagram { from, bytes });
        }
    }

    async fn send(&mut self, to: Address, bytes: &[u8], _: Option<u8>) -> Result<(), Infallible> {
        let Some(peer) = to.as_opaque().and_then(|peer| peer.try_into().ok()) else { return Ok(()) };
        if let Err(error) = self.try_send(peer, bytes).await {
            #[cfg(feature = "defmt")]
            let error = defmt::Debug2Format(&error);
            debug!("a frame for {:?} was not sent: {:?}", to, error);
        }
        Ok(())
    }
}

/// The peers that the radio holds, the most recently used first and empty rows last.
///
/// Sending fills it, and not `Event::PathWanted`: a machine also answers peers that it has not dialled.
struct PeerTable<R: Radio>([Option<R::Address>; PEER_ROWS]);

impl<R: Radio> PeerTable<R> {
    /// Makes sure that the radio holds `peer`.
    fn admit(&mut self, radio: &mut R, peer: R::Address) -> Result<(), R::Error> {
        let rows = &mut self.0[..R::PEERS.min(PEER_ROWS)];
        let at = rows.iter().position(|row| row.is_none_or(|held| held == peer)).unwrap_or(rows.len() - 1);
        if rows[at] != Some(peer) {
            if let Some(oldest) = rows[at].take() {
                radio.remove_peer(oldest);
            }
            radio.add_peer(peer)?;
            rows[at] = Some(peer);
        }
        rows[..=at].rotate_right(1);
        Ok(())
    }
}
