//! Sessions on a pretend platform with one-byte addresses, 250-byte datagrams and virtual time.

use std::mem::MaybeUninit;
use std::ptr::null_mut;

use mesh_ffi::*;

pub const RELIABLE: MaybeUninit<MeshChannel> = MaybeUninit::new(MeshChannel::Reliable);
pub const ALL: MaybeUninit<MeshTo> = MaybeUninit::new(MeshTo::All);

#[track_caller]
pub fn ok(status: MeshStatus) {
    assert_eq!(status, MeshStatus::Ok);
}

/// What a call puts in its last argument.
#[track_caller]
pub fn got<T: Default>(call: impl FnOnce(*mut T) -> MeshStatus) -> T {
    let mut value = T::default();
    ok(call(&mut value));
    value
}

/// An enum argument that holds any number.
pub fn raw<T>(number: u32) -> MaybeUninit<T> {
    assert_eq!(size_of::<T>(), 4);
    unsafe { std::mem::transmute_copy(&number) }
}

pub fn address(index: usize) -> MeshAddress {
    got(|out| unsafe { mesh_address_opaque([index as u8][..].into(), out) })
}

pub fn tiny() -> MeshLimits {
    got(|out| unsafe { mesh_limits_tiny(out) })
}

pub fn settings(limits: &MeshLimits) -> MeshSettings {
    let security = MeshSecurity::TrustTransport;
    MeshSettings { application: "tests/1".into(), security, limits, ..Default::default() }
}

pub fn seed(byte: u8) -> MeshSeed {
    MeshSeed { bytes: [byte; 32], ..Default::default() }
}

/// Aligned memory that C-style pointers may be held into.
pub struct Memory {
    pub start: *mut u8,
    pub len: usize,
    _owner: Vec<u64>,
}

impl Memory {
    pub fn new(len: usize) -> Memory {
        let mut owner = vec![u64::from_ne_bytes([0xa5; 8]); len.div_ceil(8) + 1];
        Memory { start: owner.as_mut_ptr().cast(), len, _owner: owner }
    }

    pub fn for_session() -> Memory {
        Memory::new(got(|out| unsafe { mesh_session_memory(&tiny(), out) }))
    }

    pub fn bytes(&self) -> Vec<u8> {
        unsafe { std::slice::from_raw_parts(self.start, self.len) }.to_vec()
    }
}

pub struct Platform<const N: usize> {
    pub sessions: [*mut MeshSession; N],
    pub memory: [Memory; N],
    pub is_on: [bool; N],
    pub now: MeshInstant,
}

impl<const N: usize> Platform<N> {
    /// The first founds a session, and the others ask to join it.
    pub fn start(memory: [Memory; N]) -> Self {
        let sessions = std::array::from_fn(|at| unsafe {
            let (Memory { start, len, .. }, mut it) = (&memory[at], null_mut());
            ok(mesh_session_new_in(start.cast(), *len, &settings(&tiny()), &seed(1 + at as u8), 0, &mut it));
            ok(if at == 0 { mesh_session_found(it) } else { mesh_session_join(it, &address(0), "".into()) });
            it
        });
        Platform { sessions, memory, is_on: [true; N], now: 0 }
    }

    pub fn joined() -> Self {
        let mut platform = Self::start(std::array::from_fn(|_| Memory::for_session()));
        let mut joined = 0;
        platform.run(1000, |_, event| joined += usize::from(event.kind == MeshEventKind::Joined));
        assert_eq!(joined, N);
        platform
    }

    pub fn carry(&mut self) {
        self.now += 10_000;
        let mut packet = [0; 250];
        for from in (0..N).filter(|&from| self.is_on[from]) {
            loop {
                let command = got(|out| unsafe {
                    mesh_session_poll_command(self.sessions[from], self.now, packet.as_mut_ptr(), 250, out)
                });
                if command.kind == MeshCommandKind::Sleep {
                    break;
                }
                let to = usize::from(command.to.bytes[0]);
                assert_eq!(command.to, address(to));
                let (kind, bytes) = (MeshInputKind::Datagram, packet[..command.len].into());
                let input = MeshInput { kind, address: address(from), bytes, ..Default::default() };
                if self.is_on[to] {
                    ok(unsafe { mesh_session_handle(self.sessions[to], self.now, &input) });
                }
            }
        }
    }

    pub fn run(&mut self, millis: u64, mut on_event: impl FnMut(usize, &MeshEvent)) {
        let (mut buffer, mut event) = ([0; 96], MeshEvent::default());
        for _ in 0..millis / 10 {
            self.carry();
            for (at, &session) in self.sessions.iter().enumerate() {
                while unsafe { mesh_session_poll_event(session, buffer.as_mut_ptr(), 96, &mut event) }
                    == MeshStatus::Ok
                {
                    on_event(at, &event);
                }
            }
        }
    }
}
