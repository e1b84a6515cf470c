//! Prints how much faster than real time the simulator runs on one core, checker included, and fails
//! below its target. It counts this thread's CPU time, and not time spent waiting for a core.

use std::process::ExitCode;
use std::time::Duration;

use cpu_time::ThreadTime;
use mesh_proto::{Channel, Event, Key, Limits, Security, Session, Settings, To};
use mesh_sim::{Game, Node, Scenario, Sim, Weather, Workload};

const MEMBERS: usize = 8;
const HERTZ: u64 = 20;
const PLAYED: Duration = Duration::from_secs(60);
const TARGET: f64 = 300.0;
const SEEDS: u32 = 300;

/// On every frame, every member sends 32 bytes to every other.
#[derive(Default)]
struct Broadcast {
    received: u64,
}

impl Game for Broadcast {
    fn on_tick(&mut self, _: Node, session: &mut Session<'static>) {
        session.send(To::All, Channel::Unreliable, &[0; 32]).expect("there is room");
    }

    fn on_event(&mut self, _: Node, _: &mut Session<'static>, event: &Event<'_>) {
        self.received += u64::from(matches!(event, Event::Message { .. }));
    }
}

/// How many times faster than real time eight sealed members play: the median of five seeds.
fn speed<G: Game>(limits: Limits, game: fn(u64) -> G, check: fn(&G)) -> f64 {
    let mut settings = Settings::new("speed", Security::Key(Key::from_bytes([7; 32])));
    settings.limits = limits;
    let mut costs = [0, 1, 2, 3, 4].map(|seed| {
        let mut sim = Sim::new(seed, game(seed));
        sim.set_weather(Weather::delay(Duration::from_millis(25)).jitter(Duration::from_millis(5)));
        sim.start_session(MEMBERS, &settings);
        sim.set_tick(Duration::from_millis(1000 / HERTZ));
        let start = ThreadTime::now();
        sim.run_for(PLAYED);
        let cost = start.elapsed();
        check(sim.game());
        assert_eq!(sim.violations(), []);
        cost
    });
    costs.sort();
    PLAYED.div_duration_f64(costs[2])
}

fn main() -> ExitCode {
    let all_arrived = |game: &Broadcast| {
        assert_eq!(game.received, (MEMBERS * (MEMBERS - 1)) as u64 * HERTZ * PLAYED.as_secs());
    };
    let broadcast = speed(Limits::DEFAULT, |_| Broadcast::default(), all_arrived);
    println!("{MEMBERS} members at {HERTZ} Hz, all sending to all: {broadcast:.0} times real time");

    let workload = speed(Scenario::default().settings().limits, Workload::new, |_| {});
    println!("the same, playing the game of the seeded runs: {workload:.0} times real time");

    let start = ThreadTime::now();
    (0..SEEDS).for_each(|seed| assert_eq!(Scenario::from_seed(seed.into()).run().violations, []));
    println!("a mixed fault seed: {:.1?}", start.elapsed() / SEEDS);

    if broadcast < TARGET {
        eprintln!("the first figure is below its target of {TARGET}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
