use std::collections::VecDeque;
use std::net::SocketAddr;

use mesh_proto::{Address, Error, Machine};

use super::*;

/// Sends every datagram back, and notes how many it has had to hold at once.
#[derive(Default)]
struct Echo {
    owed: VecDeque<(Address, usize)>,
    most_owed: usize,
    time: Instant,
}

impl Machine for Echo {
    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.time = now;
        if let Input::Datagram { from, bytes } = input {
            self.owed.push_back((from, bytes.len()));
            self.most_owed = self.most_owed.max(self.owed.len());
        }
    }

    fn poll_command(&mut self, _: Instant, _: &mut [u8]) -> Command {
        match self.owed.pop_front() {
            Some((to, len)) => Command::Transmit { to, len },
            None => Command::Sleep { until: Instant::NEVER },
        }
    }

    fn datagram_bytes(&self) -> usize {
        1200
    }
}

impl crate::events::Sealed for Echo {}

impl EventSource for Echo {
    type Event<'a> = ();

    fn poll_event(&mut self, _: &mut [u8]) -> Result<Option<()>, Error> {
        Ok(None)
    }

    fn may_have_event(&mut self) -> bool {
        false
    }
}

/// A socket that plays a script of datagram lengths and errors.
#[derive(Default)]
struct Script {
    arrivals: VecDeque<Result<usize, ErrorKind>>,
    refusals: Vec<ErrorKind>,
    sent: Vec<usize>,
}

impl Transport for Script {
    fn send(&mut self, bytes: &[u8], _: SocketAddr, _: Option<u8>) -> io::Result<()> {
        if let Some(refusal) = self.refusals.pop() {
            return Err(refusal.into());
        }
        self.sent.push(bytes.len());
        Ok(())
    }

    fn receive(&mut self) -> io::Result<(&[u8], SocketAddr)> {
        let len = self.arrivals.pop_front().unwrap_or(Err(ErrorKind::WouldBlock))?;
        Ok((&[0; 65_535][..len], ([127, 0, 0, 1], 7777).into()))
    }
}

fn driver(arrivals: impl IntoIterator<Item = Result<usize, ErrorKind>>) -> Driver<Echo, Script> {
    let mut driver = Driver::new(Echo::default(), Script::default());
    driver.update().unwrap();
    driver.transport.arrivals.extend(arrivals);
    driver
}

fn stall(driver: &mut Driver<Echo, Script>) {
    driver.deadline = driver.now();
    driver.origin -= Duration::from_secs(1);
}

#[test]
fn draining_goes_on_past_a_connection_reset() {
    let mut driver =
        driver([Ok(1), Err(ErrorKind::ConnectionReset), Ok(2), Err(ErrorKind::Interrupted), Ok(3)]);
    driver.update().unwrap();
    assert_eq!(driver.transport.sent, [1, 2, 3]);
}

#[test]
fn draining_goes_on_in_the_update_after_would_block() {
    let mut driver = driver([Ok(1), Err(ErrorKind::WouldBlock), Ok(2)]);
    driver.update().unwrap();
    assert_eq!(driver.transport.sent, [1]);
    driver.update().unwrap();
    assert_eq!(driver.transport.sent, [1, 2]);
}

#[test]
fn a_failed_socket_is_reported_after_what_was_owed_is_sent() {
    let mut driver = driver([Ok(1), Err(ErrorKind::NotConnected)]);
    assert_eq!(driver.update().unwrap_err().kind(), ErrorKind::NotConnected);
    assert_eq!(driver.transport.sent, [1]);
}

#[test]
fn a_datagram_that_cannot_be_sent_holds_up_no_other() {
    let mut driver = driver([Ok(1), Ok(2)]);
    driver.transport.refusals.push(ErrorKind::WouldBlock);
    driver.update().unwrap();
    assert_eq!(driver.transport.sent, [2]);
    assert_eq!(driver.send_error.unwrap().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_burst_is_answered_batch_by_batch() {
    let mut driver = driver([Ok(1); 100]);
    driver.update().unwrap();
    assert_eq!((driver.transport.sent.len(), driver.machine.most_owed), (100, BATCH));
}

#[test]
fn after_a_stall_everything_is_heard_before_anything_is_said() {
    let mut driver = driver([Ok(1); 100]);
    stall(&mut driver);
    driver.update().unwrap();
    assert_eq!(driver.machine.most_owed, 100);
}

#[test]
fn a_flood_ends_the_update_and_forbids_sleep() {
    for arrival in [Ok(1), Err(ErrorKind::ConnectionReset)] {
        let mut driver = driver(vec![arrival; MAX_PER_UPDATE + 1]);
        driver.update().unwrap();
        assert_eq!((driver.transport.arrivals.len(), driver.idle_for()), (1, Duration::ZERO));
    }
}

#[test]
fn after_a_pause_the_game_gets_the_machine_at_the_present_time() {
    let mut driver = driver([]);
    stall(&mut driver);
    assert!(driver.lend().time >= Instant::from_millis(1000));
}
