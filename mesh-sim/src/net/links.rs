//! What happens to a datagram on its way.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::clock::micros;
use crate::random::rng_for;

/// Conditions on a link, in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Weather {
    /// The least time that a datagram takes.
    pub delay: Duration,
    /// Up to this much is added at random, which also reorders datagrams.
    pub jitter: Duration,
    /// The share of datagrams that is lost, from 0 to 1.
    pub loss: f64,
    /// The mean number of datagrams lost in a row; 1 or less for independent losses.
    pub burst: f64,
    /// The share that arrives twice.
    pub duplication: f64,
    /// The share that is held back, by up to 300 ms.
    pub reordering: f64,
    /// The narrowest part of the path, if it is narrow enough to matter.
    pub bottleneck: Option<Bottleneck>,
}

/// A slow hop with a drop-tail queue: see [`Weather::bottleneck()`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bottleneck {
    /// Its rate, counting IP and UDP headers.
    pub bits_per_second: u64,
    /// What its queue holds.
    pub queue_bytes: usize,
}

impl Bottleneck {
    /// When a datagram has got through a queue that is otherwise empty at `busy_until`; `None` if that is full.
    pub(super) fn pass(self, busy_until: &mut u64, now: u64, len: usize) -> Option<u64> {
        const IP_AND_UDP: usize = 28;
        let time_for = |bytes: usize| bytes as u64 * 8_000_000 / self.bits_per_second.max(1);
        (busy_until.saturating_sub(now) <= time_for(self.queue_bytes)).then(|| {
            *busy_until = now.max(*busy_until) + time_for(len + IP_AND_UDP);
            *busy_until
        })
    }
}

impl Weather {
    /// A perfect link that takes this long.
    pub fn delay(delay: Duration) -> Weather {
        Weather { delay, ..Weather::default() }
    }

    /// With up to this much jitter.
    pub fn jitter(self, jitter: Duration) -> Weather {
        Weather { jitter, ..self }
    }

    /// With this share of datagrams lost.
    pub fn loss(self, loss: f64) -> Weather {
        Weather { loss, ..self }
    }

    /// With losses in bursts of this mean length.
    pub fn burst(self, burst: f64) -> Weather {
        Weather { burst, ..self }
    }

    /// With this share of datagrams duplicated.
    pub fn duplication(self, duplication: f64) -> Weather {
        Weather { duplication, ..self }
    }

    /// With this share of datagrams held back.
    pub fn reordering(self, reordering: f64) -> Weather {
        Weather { reordering, ..self }
    }

    /// Through a bottleneck with a drop-tail queue.
    pub fn bottleneck(self, bits_per_second: u64, queue_bytes: usize) -> Weather {
        Weather { bottleneck: Some(Bottleneck { bits_per_second, queue_bytes }), ..self }
    }
}

/// What has been sent, whether or not it arrived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Datagrams.
    pub datagrams: u64,
    /// Their payload bytes.
    pub bytes: u64,
}

impl std::ops::Sub for Traffic {
    type Output = Traffic;
    fn sub(self, earlier: Traffic) -> Traffic {
        Traffic { datagrams: self.datagrams - earlier.datagrams, bytes: self.bytes - earlier.bytes }
    }
}

impl std::iter::Sum for Traffic {
    fn sum<I: Iterator<Item = Traffic>>(parts: I) -> Traffic {
        parts.fold(Traffic::default(), |a, b| Traffic {
            datagrams: a.datagrams + b.datagrams,
            bytes: a.bytes + b.bytes,
        })
    }
}

/// One direction between two nodes. Each has its own random stream, so that changing what happens
/// on one does not reshuffle the losses on all the others.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    random: Rng,
    pub cut: bool,
    pub weather: Option<Weather>,
    in_burst: bool,
    /// When the bottleneck's queue will be empty, in microseconds.
    busy_until: u64,
    pub traffic: Traffic,
    /// Whether any of that was not a broadcast.
    pub was_addressed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Links {
    seed: u64,
    pub weather: Weather,
    /// Which side of the partition each node is on; those not listed are on side zero.
    pub sides: BTreeMap<usize, usize>,
    links: Vec<Vec<Link>>,
}

impl Links {
    pub fn new(seed: u64) -> Links {
        Links {
            seed,
            weather: Weather::delay(Duration::from_millis(1)),
            sides: BTreeMap::new(),
            links: Vec::new(),
        }
    }

    pub fn add_node(&mut self) {
        let (seed, count) = (self.seed, self.links.len() + 1);
        self.links.push(Vec::new());
        for (from, links) in self.links.iter_mut().enumerate() {
            links.extend((links.len()..count).map(|to| Link {
                random: rng_for(seed, 1 << 32 | (from as u64) << 16 | to as u64),
                cut: false,
                weather: None,
                in_burst: false,
                busy_until: 0,
                traffic: Traffic::default(),
                was_addressed: false,
            }));
        }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn link(&mut self, from: usize, to: usize) -> &mut Link {
        &mut self.links[from][to]
    }

    pub fn was_addressed(&self, from: usize, to: usize) -> bool {
        self.links[from][to].was_addressed
    }

    pub fn traffic(&self, from: usize, to: usize) -> Traffic {
        self.links[from][to].traffic
    }

    pub fn heal(&mut self) {
        self.sides.clear();
        self.links.iter_mut().flatten().for_each(|link| link.cut = false);
    }

    /// Whether anything at all gets from one node to another.
    pub fn is_audible(&self, from: usize, to: usize) -> bool {
        !self.links[from][to].cut && (self.sides.is_empty() || self.sides.get(&from) == self.sides.get(&to))
    }

    /// When each copy of a datagram arrives.
    pub fn transmit(&mut self, now: u64, from: usize, to: usize, len: usize) -> [Option<u64>; 2] {
        let is_audible = self.is_audible(from, to);
        let link = &mut self.links[from][to];
        let weather = link.weather.unwrap_or(self.weather);
        link.traffic.datagrams += 1;
        link.traffic.bytes += len as u64;
        if !is_audible || link.loses(&weather) {
            return [None; 2];
        }
        let left_at = weather.bottleneck.map_or(Some(now), |it| it.pass(&mut link.busy_until, now, len));
        let Some(left_at) = left_at else { return [None; 2] };
        let twice = weather.duplication > 0.0 && link.random.f64() < weather.duplication;
        [true, twice].map(|arrives| arrives.then(|| left_at + link.transit(&weather)))
    }
}

impl Link {
    /// Gilbert's model: a burst ends with a fixed chance, and starts with the one that gives `loss`.
    fn loses(&mut self, weather: &Weather) -> bool {
        let chance = match self.in_burst {
            _ if weather.loss <= 0.0 || weather.loss >= 1.0 || weather.burst <= 1.0 => weather.loss,
            true => 1.0 - 1.0 / weather.burst,
            false => weather.loss / (weather.burst * (1.0 - weather.loss)),
        };
        self.in_burst = chance > 0.0 && self.random.f64() < chance;
        self.in_burst
    }

    fn transit(&mut self, weather: &Weather) -> u64 {
        let held = weather.reordering > 0.0 && self.random.f64() < weather.reordering;
        micros(weather.delay)
            + self.random.u64(..=micros(weather.jitter))
            + if held { self.random.u64(..300_000) } else { 0 }
    }
}
