//! Moves datagrams and time between a machine and a socket. It never blocks and decides nothing.

#[cfg(feature = "rendezvous")]
mod offers;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::time::Duration;

use mesh_proto::{Command, Input, Instant};

#[cfg(feature = "rendezvous")]
use self::offers::Offers;
use crate::delays::Delays;
use crate::events::EventSource;
use crate::socket::Socket;
use crate::transport::Transport;

/// Datagrams between polls: few enough that their replies and relayed copies fit the machine's queues.
const BATCH: usize = 16;
/// Datagrams in one update, so that a flood cannot hold up the game.
const MAX_PER_UPDATE: usize = 4096;
/// A gap longer than this between calls is a stall, and not a slow frame.
const STALL: Duration = Duration::from_millis(100);

pub(crate) type Hook<M> = Box<dyn FnMut(&mut M, Duration) + Send + Sync>;

pub(crate) struct Driver<M: EventSource, T = Socket> {
    pub machine: M,
    pub transport: T,
    pub send_error: Option<io::Error>,
    pub delays: Option<Delays>,
    pub after_update: Option<Hook<M>>,
    #[cfg(feature = "rendezvous")]
    pub offers: Offers<M>,
    /// The buffer that events borrow. It holds the longest event under any limits.
    payload: Box<[u8]>,
    packet: Box<[u8]>,
    origin: std::time::Instant,
    /// The time that the machine was last woken or polled with.
    machine_time: Instant,
    /// When the machine is next to be polled.
    deadline: Instant,
}

/// Whether an error is about one datagram, most often an earlier one that we sent, and not the socket.
fn is_transient(error: &io::Error) -> bool {
    use ErrorKind::*;
    /// How Windows reports that a datagram's time to live ran out.
    const WSAENETRESET: i32 = 10052;
    matches!(
        error.kind(),
        ConnectionReset
            | ConnectionRefused
            | HostUnreachable
            | NetworkUnreachable
            | NetworkDown
            | Interrupted
    ) || (cfg!(windows) && error.raw_os_error() == Some(WSAENETRESET))
}

impl<M: EventSource, T: Transport> Driver<M, T> {
    /// Takes a machine whose time is [`Instant::ZERO`].
    pub fn new(machine: M, transport: T) -> Self {
        Driver {
            packet: vec![0; machine.datagram_bytes()].into(),
            machine,
            transport,
            send_error: None,
            delays: None,
            after_update: None,
            #[cfg(feature = "rendezvous")]
            offers: Offers::new(),
            payload: vec![0; u16::MAX.into()].into(),
            origin: std::time::Instant::now(),
            machine_time: Instant::ZERO,
            deadline: Instant::ZERO,
        }
    }

    fn now(&self) -> Instant {
        Instant::ZERO + self.origin.elapsed()
    }

    /// How long nothing needs doing, if no datagram comes and the game makes no call.
    pub fn idle_for(&self) -> Duration {
        self.delays.as_ref().map_or(self.deadline, |it| it.next_due().min(self.deadline)) - self.now()
    }

    /// Brings the machine's time up to date.
    pub fn wake(&mut self) {
        self.machine_time = self.now();
        self.machine.handle(self.machine_time, Input::Wake);
    }

    /// The machine, for a call by the game. The calls of one frame share an instant.
    pub fn lend(&mut self) -> &mut M {
        if self.now() - self.machine_time > STALL {
            self.wake();
        }
        &mut self.machine
    }

    pub fn next_event(&mut self) -> Option<(M::Event<'_>, &mut M)> {
        self.lend();
        let event = self.machine.poll_event(&mut self.payload).expect("the buffer holds any event")?;
        Some((event, &mut self.machine))
    }

    /// Hands the machine what has arrived, and sends what it has to say.
    pub fn update(&mut self) -> io::Result<()> {
        let began = self.after_update.is_some().then(std::time::Instant::now);
        let outcome = self.exchange();
        self.after_update
            .iter_mut()
            .zip(began)
            .for_each(|(hook, began)| hook(&mut self.machine, began.elapsed()));
        outcome
    }

    fn exchange(&mut self) -> io::Result<()> {
        #[cfg(feature = "rendezvous")]
        self.offers.refresh(&mut self.machine);
        // After a stall, timers must not run before the machine has heard all that it missed.
        let batch = if self.now() - self.deadline > STALL { MAX_PER_UPDATE } else { BATCH };
        for _ in 0..MAX_PER_UPDATE / batch {
            let drained = self.receive(batch);
            self.transmit();
            if drained? {
                return Ok(());
            }
        }
        // Readiness is edge-triggered, so datagrams that are still queued would not end a sleep. Forbid one.
        self.deadline = self.machine_time;
        Ok(())
    }

    /// Returns whether the socket has no more datagrams.
    fn receive(&mut self, at_most: usize) -> io::Result<bool> {
        for _ in 0..at_most {
            let now = self.now();
            match self.transport.receive() {
                Ok((bytes, from)) => match &mut self.delays {
                    Some(delays) => delays.hold_received(now, bytes, from),
                    None => self.machine.handle(now, Input::Datagram { from: from.into(), bytes }),
                },
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
                Err(error) if is_transient(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    fn transmit(&mut self) {
        self.machine_time = self.now();
        if let Some(delays) = &mut self.delays {
            delays.release_received(self.machine_time, &mut self.machine);
        }
        self.deadline = loop {
            let (to, len) = match self.machine.poll_command(self.machine_time, &mut self.packet) {
                Command::Transmit { to, len } => (to, len),
                Command::Sleep { until } => break until,
            };
            // A datagram that cannot go is lost, which machines allow for. Holding it back would make
            // every peer wait for the one that is unreachable.
            let to =
                to.as_socket().ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, "not an IP address"));
            let (bytes, hop_limit) = (&self.packet[..len], self.machine.hop_limit());
            let sent = to.and_then(|to| {
                let Some(delays) = &mut self.delays else { return self.transport.send(bytes, to, hop_limit) };
                delays.hold_sent(self.machine_time, bytes, to, hop_limit);
                Ok(())
            });
            self.send_error = sent.err().or(self.send_error.take());
        };
        let released = self.delays.as_mut().map(|it| it.release_sent(self.machine_time, &mut self.transport));
        self.send_error = released.and_then(Result::err).or(self.send_error.take());
    }
}
