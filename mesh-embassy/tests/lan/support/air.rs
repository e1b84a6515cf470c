//! Radios in range of each other, which are as strict as ESP-NOW about their peers.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use embassy_time::Timer;
use mesh_embassy::Radio;

pub type Mac = [u8; 6];

pub fn mac(number: u8) -> Mac {
    [2, 0, 0, 0, 0, number]
}

#[derive(Default)]
pub struct Station {
    /// Who is in the radio's table, in the order in which they were added.
    pub peers: Vec<Mac>,
    pub peers_added: usize,
    /// So many of the next calls fail.
    pub failing_sends: usize,
    pub failing_adds: usize,
    /// So many frames from a stranger are waiting, ahead of any other.
    pub noise: usize,
    arrived: VecDeque<(Mac, Vec<u8>)>,
    listener: Option<Waker>,
}

#[derive(Clone, Default)]
pub struct Air(Rc<RefCell<Vec<Station>>>);

impl Air {
    /// Radios are numbered from zero, in the order in which they are made.
    pub fn radio<const PEERS: usize>(&self) -> MockRadio<PEERS> {
        self.radio_carrying()
    }

    pub fn radio_carrying<const PEERS: usize, const BYTES: usize>(&self) -> MockRadio<PEERS, BYTES> {
        let mut stations = self.0.borrow_mut();
        stations.push(Station::default());
        MockRadio { air: self.clone(), number: stations.len() as u8 - 1 }
    }

    pub fn station(&self, number: u8) -> RefMut<'_, Station> {
        RefMut::map(self.0.borrow_mut(), |stations| &mut stations[usize::from(number)])
    }

    /// Returns how many radios took the frame.
    pub fn deliver(&self, from: Mac, to: Mac, frame: &[u8]) -> usize {
        let mut takers = 0;
        for (number, station) in (0..).zip(self.0.borrow_mut().iter_mut()) {
            if mac(number) != from && [mac(number), [0xff; 6]].contains(&to) {
                station.arrived.push_back((from, frame.to_vec()));
                station.listener.take().into_iter().for_each(Waker::wake);
                takers += 1;
            }
        }
        takers
    }
}

pub struct MockRadio<const PEERS: usize, const BYTES: usize = 250> {
    air: Air,
    number: u8,
}

fn count_down(count: &mut usize) -> bool {
    count.checked_sub(1).map(|fewer| *count = fewer).is_some()
}

impl<const PEERS: usize, const BYTES: usize> Radio for MockRadio<PEERS, BYTES> {
    type Address = Mac;
    type Error = &'static str;

    const BROADCAST: Mac = [0xff; 6];
    const FRAME_BYTES: usize = BYTES;
    const PEERS: usize = PEERS;

    async fn send(&mut self, to: Mac, frame: &[u8]) -> Result<(), &'static str> {
        let is_unicast = to != Self::BROADCAST;
        assert!(frame.len() <= Self::FRAME_BYTES);
        assert!(PEERS == 0 || !is_unicast || self.air.station(self.number).peers.contains(&to));
        if count_down(&mut self.air.station(self.number).failing_sends) {
            return Err("out of memory");
        }
        // The frame arrives only once its airtime is over, so a send that is cancelled loses it.
        Timer::after_micros(8 * frame.len() as u64).await;
        match self.air.deliver(mac(self.number), to, frame) {
            0 if is_unicast => Err("not acknowledged"),
            _ => Ok(()),
        }
    }

    async fn receive(&mut self, buffer: &mut [u8]) -> (Mac, usize) {
        poll_fn(|context| {
            let mut station = self.air.station(self.number);
            if count_down(&mut station.noise) {
                return Poll::Ready((mac(200), 1));
            }
            station.listener = Some(context.waker().clone());
            let Some((from, frame)) = station.arrived.pop_front() else { return Poll::Pending };
            buffer.iter_mut().zip(&frame).for_each(|(to, from)| *to = *from);
            Poll::Ready((from, frame.len()))
        })
        .await
    }

    fn add_peer(&mut self, peer: Mac) -> Result<(), &'static str> {
        let mut station = self.air.station(self.number);
        assert!(station.peers.len() < PEERS && !station.peers.contains(&peer) && peer != Self::BROADCAST);
        if count_down(&mut station.failing_adds) {
            return Err("out of memory");
        }
        station.peers.push(peer);
        station.peers_added += 1;
        Ok(())
    }

    fn remove_peer(&mut self, peer: Mac) {
        let peers = &mut self.air.station(self.number).peers;
        peers.remove(peers.iter().position(|&held| held == peer).expect("the peer was added"));
    }
}
