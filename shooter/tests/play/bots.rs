//! A bot on every node.

use std::collections::BTreeMap;
use std::time::Duration;

use mesh_shooter::bot::Bot;
use mesh_shooter::economy::Wish;
use mesh_shooter::net::{self, Net};
use mesh_shooter::scene::Kind;
use mesh_shooter::waves::Mode;
use mesh_sim::proto::{Event, Session, decode};
use mesh_sim::{Game, Node, Sim, Violation};

use crate::invariants;
use crate::record::Record;

struct Seat {
    net: Net,
    bot: Bot,
}

pub struct Bots {
    seed: u64,
    mode: Mode,
    frame: Duration,
    seats: BTreeMap<Node, Seat>,
    is_resting: bool,
    record: Record,
}

impl Bots {
    pub fn sim(seed: u64, mode: Mode, frame: Duration) -> Sim<Bots> {
        let (seats, record) = Default::default();
        let mut sim = Sim::new(seed, Bots { seed, mode, frame, seats, is_resting: false, record });
        sim.set_tick(frame);
        sim
    }

    pub fn record(&self) -> &Record {
        &self.record
    }
}

impl Game for Bots {
    fn on_start(&mut self, node: Node, session: &mut Session<'static>) {
        let seed = self.seed ^ u64::from_le_bytes(session.id().to_bytes());
        self.seats.insert(node, Seat { net: Net::new(self.mode, seed), bot: Bot::new(seed) });
    }

    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::TransientSpawned { owner, .. } if owner == session.id() => self.record.shots += 1,
            Event::EntitySpawned { owner, data, .. } if owner == session.id() => {
                self.record.enemies_entered += u64::from(matches!(decode(data), Ok(Kind::Enemy(_))));
            }
            Event::CommandAnswered { answer, .. } => match decode(answer).unwrap() {
                Some(Wish::Take(loot)) => self.record.takers.entry(loot).or_default().push(node),
                Some(Wish::Buy(_)) => self.record.purchases += 1,
                None => self.record.refusals += 1,
            },
            _ => {}
        }
        if let Err(error) = self.seats.get_mut(&node).unwrap().net.on_event(session, event) {
            self.record.errors.push((node, format!("{error:?} on {event:?}")));
        }
    }

    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        let Some(Seat { net, bot }) = self.seats.get_mut(&node).filter(|_| !self.is_resting) else { return };
        let played = net::look(session, self.frame).and_then(|scene| {
            self.record.frames_aboard += u64::from(scene.me().is_some_and(|me| me.is_aboard));
            net.play(session, &scene, bot.play(&scene))
        });
        self.record.errors.extend(played.err().map(|error| (node, format!("{error:?} in a frame"))));
    }

    fn on_rest(&mut self) {
        self.is_resting = true;
    }

    fn check(sim: &Sim<Self>) -> Result<(), Violation> {
        invariants::of_the_record(sim.game().record(), sim.rare_paths().branches > 0)?;
        invariants::always(sim)
    }

    fn check_at_rest(sim: &Sim<Self>) -> Result<(), Violation> {
        Self::check(sim).and_then(|()| invariants::at_rest(sim))
    }
}
