//! The session figures, each measured in virtual time with 8 members 25 ms apart.
//!
//! The benchmark prints them, and the tests fail if one passes its ceiling.

use std::time::Duration;

use mesh_proto::{Channel, Event, Pacing, Session, Settings, Timing, To};
use mesh_sim::{Game, Node, Sim, Weather};

use crate::{Story, ms, secs, settings};

/// The value that this share of `values` does not exceed.
pub fn quantile<T: Ord>(share: f64, values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    values.swap_remove(((values.len() - 1) as f64 * share).round() as usize)
}

/// The middle of what `measure` gives for this many seeds.
pub fn median<T: Ord>(seeds: u64, measure: impl Fn(u64) -> T) -> T {
    quantile(0.5, (0..seeds).map(measure))
}

/// A session that has run under `weather` for two to three seconds, so that no timer is in step
/// with what is measured next.
fn running<G: Game>(
    seed: u64,
    game: G,
    members: usize,
    settings: &Settings,
    weather: Weather,
) -> (Sim<G>, Vec<Node>) {
    let mut sim = Sim::new(seed, game);
    sim.set_weather(weather);
    let nodes = sim.start_session(members, settings);
    sim.run_for(secs(2) + ms(seed * 37 % 1000));
    (sim, nodes)
}

fn eight(seed: u64, loss: f64) -> (Sim, Vec<Node>) {
    running(seed, (), 8, &settings(), Weather::delay(ms(25)).loss(loss))
}

/// From the call to `join` until all eight list the joiner and it knows the host, with every byte
/// that anyone sent meanwhile.
pub fn eighth_join(seed: u64, loss: f64) -> (Duration, u64) {
    let (mut sim, mut nodes) = running(seed, (), 7, &settings(), Weather::delay(ms(25)).loss(loss));
    let before = sim.traffic();
    nodes.push(sim.joiner(&settings(), nodes[0]));
    let took = sim.unite(&nodes, secs(30)).expect("the join ends");
    (took, (sim.traffic() - before).bytes)
}

fn until_all_name_another(sim: &mut Sim, nodes: &[Node]) -> Duration {
    let knows =
        |sim: &Sim, host: Node| nodes[1..].iter().all(|&node| sim.session(node).host() == Some(sim.id(host)));
    sim.run_until(secs(30), |sim| nodes[1..].iter().any(|&host| knows(sim, host))).expect("a host is found")
}

/// From the host's silent death until all know the next.
pub fn failover(seed: u64, loss: f64) -> Duration {
    let (mut sim, nodes) = eight(seed, loss);
    sim.crash(nodes[0]);
    until_all_name_another(&mut sim, &nodes)
}

/// From the host's call to `leave` until all know the next.
pub fn host_leaves(seed: u64) -> Duration {
    let (mut sim, nodes) = eight(seed, 0.0);
    sim.session_mut(nodes[0]).leave();
    until_all_name_another(&mut sim, &nodes)
}

/// Changes of host in `duration` at 20% loss, with nobody failing.
pub fn false_takeovers(seed: u64, duration: Duration) -> u64 {
    let (mut sim, _) = eight(seed, 0.2);
    sim.run_for(duration);
    sim.rare_paths().takeovers
}

/// Counts events of one kind at each node.
struct Counter(fn(&Event<'_>) -> bool, [u32; 8]);

impl Game for Counter {
    fn on_event(&mut self, node: Node, _: &mut Session<'static>, event: &Event<'_>) {
        self.1[node.index()] += u32::from(self.0(event));
    }
}

/// Turns a second of the member that gets fewest, 1 ms apart at 20% loss, over 20 s.
pub fn token_rounds(seed: u64) -> f64 {
    let mut settings = settings();
    settings.rules.pacing = Pacing::Token;
    let turns = Counter(|event| matches!(event, Event::Turn { .. }), [0; 8]);
    let (mut sim, _) = running(seed, turns, 8, &settings, Weather::delay(ms(1)).loss(0.2));
    sim.game_mut().1 = [0; 8];
    sim.run_for(secs(20));
    f64::from(sim.game().1.into_iter().min().unwrap_or(0)) / 20.0
}

/// From cutting the link between host and successor until a message has gone each way, with the
/// changes of host in the next 15 s.
pub fn broken_link(seed: u64) -> (Duration, u64) {
    let messages = Counter(|event| matches!(event, Event::Message { .. }), [0; 8]);
    let (mut sim, nodes) = running(seed, messages, 8, &settings(), Weather::delay(ms(25)));
    sim.cut(nodes[0], nodes[1]);
    for (from, to) in [(0, 1), (1, 0)] {
        let to = sim.id(nodes[to]);
        sim.session_mut(nodes[from]).send(To::Member(to), Channel::Reliable(0), b"hello").unwrap();
    }
    let took = sim.run_until(secs(30), |sim| sim.game().1[..2] == [1, 1]).expect("messages flow");
    sim.run_for(secs(15));
    (took, sim.rare_paths().takeovers)
}

/// From the healing of a 4/4 split that lasted `split` until all are one session.
pub fn merge(seed: u64, split: Duration) -> Duration {
    let (mut sim, nodes) = eight(seed, 0.0);
    sim.partition(&nodes[4..]);
    sim.run_for(split);
    assert_eq!(sim.rare_paths().branches, 2);
    sim.heal();
    sim.unite(&nodes, secs(30)).expect("the branches merge")
}

/// From switching on eight devices together, with no address given, until they are one session.
pub fn zero_configuration(seed: u64) -> Duration {
    let mut sim = Sim::new(seed, ());
    sim.set_weather(Weather::delay(ms(25)));
    let (nodes, broadcast): (Vec<Node>, _) =
        ((0..8).map(|_| sim.add(&settings())).collect(), sim.local_network());
    nodes.iter().for_each(|&node| sim.session_mut(node).gather("room", broadcast).unwrap());
    sim.unite(&nodes, secs(30)).expect("they gather")
}

/// How session clocks behave over a minute in which the host dies.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    /// The 99th percentile of the difference between two members, over all pairs, every 10 ms.
    pub p99_error: Duration,
    /// The most by which any clock gained or lost in one of those 10 ms.
    pub largest_step: Duration,
}

/// With up to 10 ms of jitter each way, and crystals from 100 ppm slow to 100 ppm fast.
pub fn clocks(seed: u64) -> Clocks {
    let mut sim = Sim::new(seed, ());
    sim.set_weather(Weather::delay(ms(25)).jitter(ms(10)));
    let ppm = [100, -100, 100, -100, 50, -50, 0, 100];
    let mut nodes: Vec<Node> =
        (0..).zip(ppm).map(|(at, ppm)| sim.add_with_clock(&settings(), secs(at * 1000), ppm)).collect();
    sim.form_session(&nodes);
    sim.run_for(secs(5));
    let (mut errors, mut largest_step, mut last) = (Vec::new(), 0, Vec::new());
    for sample in 0..6000 {
        if sample == 3000 {
            sim.crash(nodes.remove(0));
            last.remove(0);
        }
        sim.run_for(ms(10));
        let times: Vec<u64> = nodes.iter().map(|&node| sim.session_mut(node).time().as_micros()).collect();
        for (at, time) in times.iter().enumerate() {
            errors.extend(times[..at].iter().map(|other| time.abs_diff(*other)));
            largest_step =
                largest_step.max(last.get(at).map_or(0, |last: &u64| time.abs_diff(last + 10_000)));
        }
        last = times;
    }
    Clocks {
        p99_error: Duration::from_micros(quantile(0.99, errors)),
        largest_step: Duration::from_micros(largest_step),
    }
}

/// Datagrams a second from the busiest member of an idle session, over a minute.
pub fn idle_rate(timing: Timing) -> f64 {
    let mut settings = settings();
    settings.timing = timing;
    let (mut sim, nodes) = running(0, (), 8, &settings, Weather::delay(ms(25)));
    sim.run_for(secs(10));
    let sent =
        |sim: &Sim| nodes.iter().map(|&node| sim.session(node).stats().datagrams_sent).collect::<Vec<_>>();
    let before = sent(&sim);
    sim.run_for(secs(60));
    sent(&sim).iter().zip(before).map(|(after, before)| after - before).max().unwrap_or(0) as f64 / 60.0
}
