//! What must come true in a session once its faults stop.

use std::collections::BTreeSet;

use super::player::Phase;
use super::stage::Session;
use crate::Verdict;
use crate::machines::{Id, Ledger};
use crate::network::Node;
use crate::stage::{Stage, require};

/// Names the first part in which two ledgers differ.
fn difference(one: &Ledger, other: &Ledger) -> String {
    let parts = |it: &Ledger| {
        let table: Vec<_> = it.table.iter().map(|(key, value)| (key, &value[..value.len().min(4)])).collect();
        [
            format!("host {:x?}", it.host),
            format!("roster {:x?}", it.roster),
            format!("entities {:x?}", it.entities),
            format!("group {:x?}", it.group),
            format!("ready {:x?}", it.ready),
            format!("table {table:x?}"),
        ]
    };
    let differing = parts(one).into_iter().zip(parts(other)).find(|(one, other)| one != other);
    differing.map_or("the ends of their values".into(), |(one, other)| format!("{one} against {other}"))
}

impl Session<'_> {
    /// Stops the games, and waits until everyone agrees and nothing is missing.
    pub fn settle(&mut self) -> Verdict {
        self.game.paths.playing = false;
        self.until_steady(|session| session.check_at_rest())?;
        let (table, running) = (self.host().peer.ledger().table, self.running());
        self.game.writes.check_agreed(&table, |id| running.contains(&id))
    }

    /// Plays with no fault, so that nothing lost can be excused and everyone must make progress.
    pub fn play_calmly(&mut self) -> Verdict {
        (self.game.is_calm, self.game.paths.playing) = (true, true);
        self.players.values_mut().for_each(|player| player.turns = 0);
        self.run(1000)?;
        self.until(|session| {
            session.players.values().try_for_each(|player| {
                let has_written = session.game.writes.has_recent_by(player.peer.id());
                require(has_written, || format!("{player} has had no write confirmed"))?;
                require(!session.game.setup.token || player.turns > 2, || format!("{player} gets no turns"))
            })
        })?;
        self.nodes().into_iter().try_for_each(|node| self.until(|session| session.check_poses(node)))?;
        self.settle()?;
        self.game.is_calm = false;
        Ok(())
    }

    fn running(&self) -> BTreeSet<Id> {
        self.players.values().map(|player| player.peer.id()).collect()
    }

    fn check_at_rest(&self) -> Verdict {
        for player in self.players.values() {
            require(player.phase == Phase::Seated, || {
                format!("{player} has not joined; its last refusal was {:?}", player.last_refusal)
            })?;
        }
        let (running, first) = (self.running(), self.players.values().next().expect("someone is running"));
        let ledger = first.peer.ledger();
        let roster: BTreeSet<_> = ledger.roster.iter().map(|member| member.0).collect();
        require(roster == running, || format!("{first} lists {roster:x?}, and {running:x?} are running"))?;
        require(ledger.host.is_some_and(|host| running.contains(&host)), || format!("{first} has no host"))?;
        let owners: BTreeSet<_> = ledger.entities.values().map(|entity| entity.0).collect();
        require(owners == running, || format!("{first} has entities of {owners:x?}, not of {running:x?}"))?;
        for player in self.players.values() {
            let theirs = player.peer.ledger();
            require(theirs == ledger, || {
                format!("{first} and {player} differ: {}", difference(&ledger, &theirs))
            })?;
            self.check_poses(player.node)?;
        }
        self.game.mail.check_at_rest(|id| running.contains(&id))
    }

    fn check_poses(&self, viewer: Node) -> Verdict {
        let (player, paths) = (&self.players[&viewer], &self.game.paths);
        player.peer.ledger().entities.into_iter().try_for_each(|(entity, (owner, _))| {
            let shown = player.peer.pose(entity).ok_or("shows nothing".to_owned());
            shown
                .and_then(|shown| paths.check(shown, paths.pose(entity)))
                .map_err(|cause| format!("{player} {cause}, of {owner:x}"))
        })
    }
}
