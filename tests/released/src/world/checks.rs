//! What must come true in a world once its faults stop.

use std::collections::BTreeSet;

use super::player::Player;
use super::stage::World;
use crate::Verdict;
use crate::machines::{Id, SERVER};
use crate::stage::{Stage, require};

impl World<'_> {
    /// Stops the games, and waits until every client sees what it should and nothing is missing.
    pub fn settle(&mut self) -> Verdict {
        self.game.paths.playing = false;
        self.until_steady(|world| world.check_at_rest())
    }

    /// Plays with no fault, so that nothing lost can be excused and every view must follow the motion.
    pub fn play_calmly(&mut self) -> Verdict {
        (self.game.is_calm, self.game.paths.playing) = (true, true);
        self.run(1500)?;
        for node in self.players.keys().copied().collect::<Vec<_>>() {
            self.until(|world| world.check_view(&world.players[&node]))?;
        }
        self.settle()?;
        self.game.is_calm = false;
        Ok(())
    }

    fn running(&self) -> BTreeSet<Id> {
        self.players.values().map(|player| player.id).collect()
    }

    fn check_at_rest(&self) -> Verdict {
        for player in self.players.values() {
            require(player.is_joined, || {
                format!("{player} has not joined; its last refusal was {:?}", player.last_refusal)
            })?;
            let expected =
                if self.game.grouped.contains(&player.id) { &self.game.grouped } else { &BTreeSet::new() };
            let group = player.client.group();
            require(group == *expected, || format!("{player} has the group {group:x?}, not {expected:x?}"))?;
            self.check_view(player)?;
        }
        let (listed, running) = (self.server.clients(), self.running());
        require(listed == running, || format!("the server lists {listed:x?}, and {running:x?} are running"))?;
        self.game.mail.check_at_rest(|id| id == SERVER || running.contains(&id))
    }

    /// A client sees those in its town and those in its group (G8), each in its true place (G7).
    fn check_view(&self, player: &Player) -> Verdict {
        let (game, view) = (&self.game, player.client.view());
        let is_visible = |owner: &Id| {
            game.far_away.contains(owner) == game.far_away.contains(&player.id)
                || game.grouped.contains(owner) && game.grouped.contains(&player.id)
        };
        let expected: BTreeSet<_> = self.running().into_iter().chain([SERVER]).filter(is_visible).collect();
        require(view.keys().eq(&expected), || {
            format!("{player} sees {:x?}, not {expected:x?}", view.keys())
        })?;
        view.into_iter().try_for_each(|(owner, shown)| {
            game.paths
                .check(shown, game.pose(owner))
                .map_err(|cause| format!("{player} {cause}, of {owner:x}"))
        })
    }
}
