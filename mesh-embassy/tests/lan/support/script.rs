//! A machine that sends what it is told and notes what it is given.

use std::collections::VecDeque;

use mesh_embassy::Mesh;
use mesh_embassy::proto::{Address, Command, Input, Instant, Machine};

#[derive(Default)]
pub struct Script<const BYTES: usize = 512> {
    pub now: Instant,
    pub to_send: VecDeque<(Instant, Address)>,
    heard: Vec<(Instant, Address)>,
    pub hop_limit: Option<u8>,
}

impl<const BYTES: usize> Machine for Script<BYTES> {
    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = now;
        if let Input::Datagram { from, .. } = input {
            self.heard.push((now, from));
        }
    }

    fn poll_command(&mut self, now: Instant, _: &mut [u8]) -> Command {
        match self.to_send.front().copied() {
            Some((at, to)) if at <= now => {
                self.to_send.pop_front();
                Command::Transmit { to, len: self.datagram_bytes() }
            }
            next => Command::Sleep { until: next.map_or(Instant::NEVER, |(at, _)| at) },
        }
    }

    fn datagram_bytes(&self) -> usize {
        BYTES
    }

    fn hop_limit(&self) -> Option<u8> {
        self.hop_limit
    }
}

pub type Scripted<const BYTES: usize = 512> = Mesh<'static, Script<BYTES>>;

/// Returns the time at which the datagram is due.
pub fn send_in<const BYTES: usize>(mesh: Scripted<BYTES>, millis: u64, to: impl Into<Address>) -> Instant {
    mesh.with(|script| {
        let at = script.now + std::time::Duration::from_millis(millis);
        script.to_send.push_back((at, to.into()));
        at
    })
}

pub fn heard<const BYTES: usize>(mesh: Scripted<BYTES>) -> Vec<(Instant, Address)> {
    mesh.with(|script| std::mem::take(&mut script.heard))
}
