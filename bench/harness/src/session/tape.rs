//! Plays a whole session, and keeps what its measured member received.

use std::collections::VecDeque;
use std::error::Error;
use std::fs;

use super::Scene;
use super::player::{Arrival, Player, member_at};
use crate::clock::{DELAY, Tick};

pub struct Tape {
    pub scene: Scene,
    /// For each frame, what arrived, and how many bytes were sent.
    frames: Vec<(Vec<Arrival>, usize)>,
}

impl Tape {
    pub fn record(scene: Scene) -> Tape {
        let mut players: Vec<Player> = (0..scene.members).map(|member| Player::new(scene, member)).collect();
        let mut flying = vec![VecDeque::<(_, Arrival)>::new(); players.len()];
        let mut frames = Vec::new();
        for tick in (0..scene.end().0).map(Tick) {
            for (member, player) in (0..).zip(&mut players) {
                let inbox = &mut flying[usize::from(member)];
                let due = inbox.partition_point(|(due, _)| *due <= tick.time());
                let arrivals: Vec<Arrival> = inbox.drain(..due).map(|(_, arrival)| arrival).collect();
                let mut sent = 0;
                player.frame(tick, &arrivals, &player.motions(tick), &mut |to, bytes| {
                    sent += bytes.len();
                    flying[member_at(to)].push_back((tick.time() + DELAY, (member, bytes.to_vec())));
                });
                if member == Scene::SUBJECT {
                    frames.push((arrivals, sent));
                }
            }
        }
        Tape { scene, frames }
    }

    pub fn save(&self, path: &str) -> Result<(), Box<dyn Error>> {
        Ok(fs::write(path, postcard::to_allocvec(&(self.scene.members, self.scene.entities, &self.frames))?)?)
    }

    pub fn load(path: &str) -> Result<Tape, Box<dyn Error>> {
        let (members, entities, frames) = postcard::from_bytes(&fs::read(path)?)?;
        Ok(Tape { scene: Scene { members, entities }, frames })
    }

    pub fn arrivals(&self, tick: Tick) -> &[Arrival] {
        &self.frames[tick.0 as usize].0
    }

    pub fn bytes_sent(&self, tick: Tick) -> usize {
        self.frames[tick.0 as usize].1
    }

    /// The measured member, as it was just before this frame.
    pub fn player_before(&self, end: Tick) -> Player {
        let mut player = Player::new(self.scene, Scene::SUBJECT);
        for tick in (0..end.0).map(Tick) {
            let mut sent = 0;
            player
                .frame(tick, self.arrivals(tick), &player.motions(tick), &mut |_, bytes| sent += bytes.len());
            assert_eq!(sent, self.bytes_sent(tick), "the replay went its own way");
        }
        assert_eq!(player.session.members().count(), self.scene.members.into(), "some have not joined");
        assert_eq!(player.shown, self.scene.entities.into(), "some entities are not shown");
        player
    }
}
