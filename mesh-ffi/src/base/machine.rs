//! The two calls through which an engine drives any machine.

use mesh_proto::{Command, Input, Instant, Machine};

use crate::boundary::{Form, Result, buffer, read};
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

choice!(MeshInputKind { Wake, Datagram, Unreachable });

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

pub(crate) unsafe fn handle(machine: &mut impl Machine, now: MeshInstant, input: *const MeshInput) -> Result {
    let MeshInput { kind, address, bytes, .. } = unsafe { read(input) }?;
    let input = match kind {
        MeshInputKind::Wake => Input::Wake,
        MeshInputKind::Datagram => Input::Datagram { from: address.get()?, bytes: unsafe { bytes.get() }? },
        MeshInputKind::Unreachable => Input::Unreachable { address: address.get()? },
    };
    machine.handle(Instant::from_micros(now), input);
    Ok(())
}

pub(crate) unsafe fn poll_command(
    machine: &mut impl Machine,
    now: MeshInstant,
    packet: *mut u8,
    capacity: usize,
    command: *mut MeshCommand,
) -> Result {
    let (packet, form) = unsafe { (buffer(packet, capacity)?, Form::new(command)?) };
    if packet.len() < machine.datagram_bytes() {
        return Err(MeshStatus::BufferTooSmall);
    }
    let blank = MeshCommand::default();
    form.put(match machine.poll_command(Instant::from_micros(now), packet) {
        Command::Transmit { to, len } => {
            MeshCommand { kind: MeshCommandKind::Transmit, to: to.into(), len, ..blank }
        }
        Command::Sleep { until } => {
            MeshCommand { kind: MeshCommandKind::Sleep, until: until.as_micros(), ..blank }
        }
    })
}
