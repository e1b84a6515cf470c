//! One channel that all nodes share: who is sending, who waits, and which frames spoil each other.
//!
//! Two nodes hear each other unless their link is cut. A frame arrives if nothing else that its receiver hears was sent
//! at any time during it, and the receiver was silent; the link's weather comes on top. Acknowledgements take the air
//! and spoil other frames, but always arrive. Times are in microseconds.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use mesh_proto::Address;

use super::links::Links;
use super::radio::{AirStats, Radio};
use crate::clock::micros;

/// The datagrams that wait in one radio.
const QUEUE: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub from: Address,
    pub to: Address,
    /// The nodes that it is meant for, which may be none.
    pub receivers: Vec<usize>,
    pub is_broadcast: bool,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
struct Transmission {
    node: usize,
    start: u64,
    end: u64,
}

#[derive(Clone, Debug, Default)]
struct Station {
    queue: VecDeque<Frame>,
    /// How often the first has been sent, and its present transmission.
    tries: u8,
    sending: Option<Transmission>,
    /// Whether it is going to be [stepped](Air::step).
    is_active: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Air {
    pub radio: Radio,
    pub stats: AirStats,
    random: Rng,
    stations: Vec<Station>,
    /// All that may still overlap a frame which has not ended.
    recent: Vec<Transmission>,
    busy_until: u64,
}

impl Air {
    pub fn new(radio: Radio, random: Rng) -> Air {
        Air {
            radio,
            stats: AirStats::default(),
            random,
            stations: Vec::new(),
            recent: Vec::new(),
            busy_until: 0,
        }
    }

    /// Hands a node's radio a frame. Returns when to step the node, unless that is going to happen anyway.
    pub(super) fn push(&mut self, now: u64, node: usize, frame: Frame) -> Option<u64> {
        self.stations.resize_with(self.stations.len().max(node + 1), Station::default);
        let station = &mut self.stations[node];
        if frame.bytes.len() > self.radio.payload_bytes.into() {
            self.stats.oversized += 1;
            return None;
        } else if station.queue.len() >= QUEUE {
            self.stats.overflowed += 1;
            return None;
        }
        station.queue.push_back(frame);
        (!std::mem::replace(&mut station.is_active, true)).then(|| now + self.backoff(0))
    }

    /// A node has lost power. A frame that it has begun still spoils others.
    pub(super) fn switch_off(&mut self, node: usize) {
        if let Some(station) = self.stations.get_mut(node) {
            *station = Station { is_active: station.is_active, ..Station::default() };
        }
    }

    fn backoff(&mut self, tries: u8) -> u64 {
        let slots = |least: u16| u64::from(least.max(1)) << tries.min(5);
        self.radio.carrier_sense.map_or(0, |it| micros(it.slot) * (1 + self.random.u64(..slots(it.slots))))
    }

    fn occupy(&mut self, node: usize, start: u64, time: Duration) -> Transmission {
        let (end, longest) =
            (start + micros(time), micros(self.radio.airtime(self.radio.payload_bytes.into())));
        self.stats.busy += Duration::from_micros(end.saturating_sub(self.busy_until.max(start)));
        self.busy_until = self.busy_until.max(end);
        self.recent.retain(|it| it.end + longest > start);
        self.recent.push(Transmission { node, start, end });
        Transmission { node, start, end }
    }

    /// Starts or ends a node's frame. `deliver` takes one that has reached a receiver, and says whether the weather
    /// spared it. Returns when to step the node again.
    pub(super) fn step(
        &mut self,
        now: u64,
        node: usize,
        links: &mut Links,
        deliver: &mut dyn FnMut(&mut Links, &Frame, usize) -> bool,
    ) -> Option<u64> {
        let station = &mut self.stations[node];
        station.is_active = !station.queue.is_empty();
        let (frame, tries) = (station.queue.front()?, station.tries);
        let Some(ours) = station.sending.take() else {
            let (len, is_broadcast) = (frame.bytes.len(), frame.is_broadcast);
            return Some(match self.silent_at(now, node, links) {
                Some(silent_at) => silent_at + self.backoff(tries),
                None => {
                    self.stats.frames += 1;
                    self.stats.broadcasts += u64::from(is_broadcast);
                    let ours = self.occupy(node, now, self.radio.airtime(len));
                    self.stations[node].sending.insert(ours).end
                }
            });
        };
        let (mut taken_by, mut has_collided) = (None, false);
        for &receiver in &frame.receivers {
            let spoils = |it: &Transmission| {
                let overlaps =
                    it.start < ours.end && ours.start < it.end && (it.node, it.start) != (node, ours.start);
                overlaps && (it.node == receiver || links.is_audible(it.node, receiver))
            };
            if links.is_audible(node, receiver) && self.recent.iter().any(spoils) {
                has_collided = true;
            } else if deliver(links, frame, receiver) {
                taken_by = Some(receiver);
            }
        }
        self.stats.collisions += u64::from(has_collided);
        let ack = if frame.is_broadcast { Duration::ZERO } else { self.radio.ack };
        let is_done = frame.is_broadcast || taken_by.is_some() || tries >= self.radio.retries;
        let tries = if is_done { 0 } else { tries + 1 };
        station.tries = tries;
        is_done.then(|| station.queue.pop_front());
        taken_by.filter(|_| !ack.is_zero()).into_iter().for_each(|by| _ = self.occupy(by, now, ack));
        Some(now + micros(ack) + self.backoff(tries))
    }

    /// When the channel falls silent, if a node has reason to wait.
    fn silent_at(&self, now: u64, node: usize, links: &Links) -> Option<u64> {
        let slot = micros(self.radio.carrier_sense?.slot);
        let is_noticed = |it: &&Transmission| {
            it.node == node || (it.start + slot <= now && links.is_audible(it.node, node))
        };
        self.recent.iter().filter(is_noticed).map(|it| it.end).max().filter(|&end| end > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::address::address_of;

    /// Three nodes, of which those in `sends` start a 100-byte datagram at that time, to node 1 or to all.
    /// Returns who got whose, and the channel's figures.
    fn play(
        radio: Radio,
        cuts: &[(usize, usize)],
        sends: &[(u64, usize, bool)],
    ) -> (Vec<(usize, usize)>, AirStats) {
        let (mut air, mut links) = (Air::new(radio, Rng::with_seed(1)), Links::new(0));
        (0..3).for_each(|_| links.add_node());
        cuts.iter().for_each(|&(from, to)| links.link(from, to).cut = true);
        let (mut due, mut arrived) = (Vec::new(), Vec::new());
        for &(at, node, is_broadcast) in sends {
            let receivers = (0..3).filter(|&it| it != node && (is_broadcast || it == 1)).collect();
            let (from, to) = (address_of(node, 0), address_of(1, 0));
            let frame = Frame { from, to, receivers, is_broadcast, bytes: vec![0; 100] };
            due.extend(air.push(at, node, frame).map(|at| (at, node)));
        }
        while let Some((now, node)) = due.iter().copied().min() {
            due.retain(|&it| it != (now, node));
            let mut deliver = |links: &mut Links, _: &Frame, to| {
                arrived.extend(links.is_audible(node, to).then_some((node, to)));
                links.is_audible(node, to)
            };
            due.extend(air.step(now, node, &mut links, &mut deliver).map(|at| (at, node)));
        }
        (arrived, air.stats)
    }

    #[test]
    fn a_unicast_takes_its_preamble_header_and_acknowledgement_and_a_broadcast_has_none() {
        let busy = |is_broadcast| play(Radio::ESP_NOW, &[], &[(0, 0, is_broadcast)]).1.busy.as_micros();
        assert_eq!([busy(false), busy(true)], [192 + 143 * 8 + 304, 192 + 143 * 8]);
    }

    #[test]
    fn without_carrier_sense_frames_that_overlap_spoil_each_other_and_a_sender_hears_nothing() {
        let (arrived, stats) = play(Radio::RAW, &[], &[(0, 0, true), (3700, 2, true)]);
        assert_eq!((arrived, stats.collisions, stats.busy.as_micros()), (vec![], 2, 3700 + 3744));
        assert_eq!(play(Radio::RAW, &[], &[(0, 0, false), (3744, 2, false)]).0, [(0, 1), (2, 1)]);
    }

    #[test]
    fn carrier_sense_avoids_a_collision_unless_the_senders_cannot_hear_each_other() {
        let sends = [(0, 0, false), (700, 2, false)];
        let (open, hidden) =
            (play(Radio::ESP_NOW, &[], &sends), play(Radio::ESP_NOW, &[(0, 2), (2, 0)], &sends));

        assert_eq!((open.0.len(), open.1.frames, open.1.collisions), (2, 2, 0));
        assert!(hidden.0.len() == 2 && hidden.1.collisions >= 2, "retries get them through: {hidden:?}");
    }

    #[test]
    fn a_unicast_that_nobody_hears_is_retried_so_often_and_one_that_is_too_long_never_leaves() {
        assert_eq!(play(Radio::IEEE_802_15_4, &[(0, 1)], &[(0, 0, false)]).1.frames, 4);
        let stats = play(Radio { payload_bytes: 99, ..Radio::RAW }, &[], &[(0, 0, false)]).1;
        assert_eq!((stats.frames, stats.oversized), (0, 1));
    }
}
