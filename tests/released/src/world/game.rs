//! What the games of a world's story know in common: the truth that each client is checked against.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::Verdict;
use crate::machines::{Id, Lane, Pose, SERVER, Setup};
use crate::mail::{self, LANES, Mail};
use crate::path::Paths;
use crate::release::Release;
use crate::tally::Tally;

pub const BETWEEN_CLIENTS: &str = "under a server of {}, a client of {} sends one of {} a message";

/// Ten times the radius of a view.
const FAR: f64 = 500.0;

pub struct Game<'t> {
    pub setup: Setup,
    pub rng: Rng,
    pub tally: &'t Tally,
    pub mail: Mail,
    pub paths: Paths,
    /// The release of the server and of every client that there has been, by id.
    pub releases: Vec<Release>,
    /// The clients whose characters are in a second town, out of sight of the first.
    pub far_away: BTreeSet<Id>,
    pub grouped: BTreeSet<Id>,
    /// While this is set nothing has gone wrong, so no event may excuse a loss.
    pub is_calm: bool,
}

impl Game<'_> {
    pub fn server_release(&self) -> Release {
        self.releases[SERVER as usize]
    }

    pub fn pose(&self, owner: Id) -> Pose {
        let mut pose = self.paths.pose(owner);
        pose.position[0] += if self.far_away.contains(&owner) { FAR } else { 0.0 };
        pose
    }

    pub fn receive(&mut self, (from, to, lane): (Id, Id, Lane), bytes: &[u8]) -> Verdict {
        self.mail.receive((from, to, lane), bytes)?;
        let [sender, receiver] = [from, to].map(|id| self.releases[id as usize]);
        if from == SERVER || to == SERVER {
            self.tally.count(mail::delivery(lane), &[sender, receiver]);
        } else {
            self.tally.count(BETWEEN_CLIENTS, &[self.server_release(), sender, receiver]);
        }
        Ok(())
    }

    /// Whom to send to in this frame, if anyone, and on which lane.
    pub fn next_letter(&mut self, receivers: BTreeSet<Id>) -> Option<(Id, Lane)> {
        let to = self.rng.choice(receivers).filter(|_| self.paths.playing && self.rng.bool())?;
        Some((to, LANES[self.rng.usize(..LANES.len())]))
    }
}
