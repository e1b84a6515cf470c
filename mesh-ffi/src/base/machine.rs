//! The calls through which an engine drives any machine.

use mesh_proto::{Command, Error, Input, Instant, Machine};

use crate::boundary::{Arg, OutBuffer, OutRecord, Record, Result, read_with_pointers};
use crate::{MeshAddress, MeshBytes, MeshInstant, MeshStatus};

/// What has happened outside the machine.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshInputKind {
    /// Only time has passed.
    Wake = 0,
    /// `bytes` have arrived from `address`, as one whole datagram.
    Datagram = 1,
    /// The platform has given up on the path to `address`. Do not pass on ICMP errors: anyone can
    /// forge them.
    Unreachable = 2,
}

c_enum!(MeshInputKind { Wake, Datagram, Unreachable });

/// Something that happened outside the machine.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshInput {
    /// `sizeof(MeshInput)`.
    pub size: u32,
    /// What happened.
    pub kind: MeshInputKind,
    /// Where.
    pub address: MeshAddress,
    /// The datagram.
    pub bytes: MeshBytes,
}

record!(MeshInput { kind, address, bytes });

/// What the engine is to do next. This list is complete.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshCommandKind {
    /// There is nothing to send. Poll again at `until`, after an input, or after a call by the game.
    Sleep = 0,
    /// Send the first `len` bytes of the packet buffer to `to`, then poll again. A datagram that
    /// cannot be sent may be dropped.
    Transmit = 1,
}

/// What the engine is to do next.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshCommand {
    /// `sizeof(MeshCommand)`.
    pub size: u32,
    /// What to do.
    pub kind: MeshCommandKind,
    /// The datagram's destination.
    pub to: MeshAddress,
    /// The next deadline, always in the future; `UINT64_MAX` if there is none.
    pub until: MeshInstant,
    /// The datagram's length.
    pub len: usize,
}

record!(MeshCommand);

pub(crate) fn handle(machine: &mut impl Machine, now: MeshInstant, input: Arg<*const MeshInput>) -> Result {
    let given = read_with_pointers(input)?;
    let (MeshInput { kind, address, .. }, bytes) = (given.raw(), field!(given.bytes));
    let input = match kind {
        MeshInputKind::Wake => Input::Wake,
        MeshInputKind::Datagram => Input::Datagram { from: address.get()?, bytes: bytes.get()? },
        MeshInputKind::Unreachable => Input::Unreachable { address: address.get()? },
    };
    machine.handle(Instant::from_micros(now), input);
    Ok(())
}

/// Gives the engine the event that `poll` finds. Only as much of the buffer is zeroed and lent as the event
/// needs, which the core tells by refusing a shorter one: to zero all of it would cost more than most calls.
pub(crate) fn poll_event<E: Record>(
    buffer: Arg<(*mut u8, usize)>,
    event: Arg<*mut E>,
    mut poll: impl FnMut(&mut [u8]) -> core::result::Result<Option<E>, Error>,
) -> Result {
    let (out, mut buffer, mut len) = (OutRecord::new(event)?, OutBuffer::new(buffer)?, 0);
    loop {
        match poll(buffer.zeroed(len).ok_or(MeshStatus::BufferTooSmall)?) {
            Err(Error::BufferTooSmall { needed }) if needed > len => len = needed,
            event => return out.put(event?.ok_or(MeshStatus::None)?),
        }
    }
}

/// As [`poll_event`], but it refuses a buffer below `longest` even if there is no event that needs it.
pub(crate) fn next_event<E: Record>(
    buffer: Arg<(*mut u8, usize)>,
    longest: usize,
    event: Arg<*mut E>,
    poll: impl FnMut(&mut [u8]) -> core::result::Result<Option<E>, Error>,
) -> Result {
    if buffer.raw().1 < longest { Err(MeshStatus::BufferTooSmall) } else { poll_event(buffer, event, poll) }
}

pub(crate) fn poll_command(
    machine: &mut impl Machine,
    now: MeshInstant,
    packet: Arg<(*mut u8, usize)>,
    command: Arg<*mut MeshCommand>,
) -> Result {
    let (mut packet, out) = (OutBuffer::new(packet)?, OutRecord::new(command)?);
    let packet = packet.zeroed(machine.datagram_bytes()).ok_or(MeshStatus::BufferTooSmall)?;
    let blank = MeshCommand::default();
    out.put(match machine.poll_command(Instant::from_micros(now), packet) {
        Command::Transmit { to, len } => {
            MeshCommand { kind: MeshCommandKind::Transmit, to: to.into(), len, ..blank }
        }
        Command::Sleep { until } => {
            MeshCommand { kind: MeshCommandKind::Sleep, until: until.as_micros(), ..blank }
        }
    })
}
