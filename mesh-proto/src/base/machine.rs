//! The two calls through which an adapter drives any machine.

use super::{Address, Error, Instant};

/// Something that happened outside the machine.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Input<'a> {
    /// A datagram arrived.
    Datagram {
        /// Its source.
        from: Address,
        /// Its whole payload.
        bytes: &'a [u8],
    },
    /// Only time has passed.
    Wake,
    /// The platform has given up on a path. Do not pass on ICMP errors: anyone can forge them.
    Unreachable {
        /// The address that cannot be reached.
        address: Address,
    },
}

/// What the adapter is to do next. This list is complete, so that an adapter can match it whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Command {
    /// Send the first `len` bytes of the packet buffer, then poll again.
    Transmit {
        /// The destination.
        to: Address,
        /// The datagram's length.
        len: usize,
    },
    /// There is nothing to send. Poll again at `until`, after an input, or after a call by the game.
    Sleep {
        /// The next deadline, always in the future; [`Instant::NEVER`] if there is none.
        until: Instant,
    },
}

/// A protocol state machine with no I/O and no clock. Calls may come in any order.
pub trait Machine {
    /// Takes an input, and moves the machine's time to `now`.
    fn handle(&mut self, now: Instant, input: Input<'_>);

    /// Moves the machine's time to `now`, and writes the next datagram into `packet`.
    ///
    /// A buffer shorter than [`Self::datagram_bytes`] gets nothing but [`Command::Sleep`].
    fn poll_command(&mut self, now: Instant, packet: &mut [u8]) -> Command;

    /// The length of the largest datagram that the machine sends or takes.
    fn datagram_bytes(&self) -> usize;

    /// The most bytes that a [`Command::Transmit`] names, and so what the network must carry. It is below
    /// [`Self::datagram_bytes`] for a session with a smaller [`medium_bytes`](crate::Limits::medium_bytes), which still
    /// needs the longer buffer to write a packet before cutting it.
    fn transmit_bytes(&self) -> usize {
        self.datagram_bytes()
    }

    /// The IP time to live for the datagram that [`Self::poll_command`] has just written, if it is only meant to open
    /// this device's own router. An adapter may ignore this, but then some pairs of home routers stay closed.
    fn hop_limit(&self) -> Option<u8> {
        None
    }
}

/// Copies two slices into the buffer that the game's events borrow.
pub(crate) fn lend<'b>(
    buffer: &'b mut [u8],
    first: &[u8],
    second: &[u8],
) -> Result<(&'b [u8], &'b [u8]), Error> {
    let needed = first.len() + second.len();
    let (a, b) = buffer.get_mut(..needed).ok_or(Error::BufferTooSmall { needed })?.split_at_mut(first.len());
    a.copy_from_slice(first);
    b.copy_from_slice(second);
    Ok((a, b))
}
