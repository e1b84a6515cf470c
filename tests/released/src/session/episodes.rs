//! The things that befall a session. Each starts from agreement with the games playing, and ends in
//! agreement. It counts its roles only once it has seen the outcome.

use super::player::Phase;
use super::stage::Session;
use crate::Verdict;
use crate::network::Node;
use crate::release::Release;
use crate::stage::{Stage, require};
use crate::tally;

pub const FOUNDED: &str = "{} founds a session that {} joins";
pub const JOINED_BOARDS: &str = "{} admits {} with a board's limits";
pub const JOINED_RING: &str = "{} admits {} to a token ring";
pub const JOINED_STRANGERS: &str = "members that are all {} give their state to a joiner of {}";
pub const JOINED_ROOM: &str = "a rendezvous of {} introduces a holder of {} to a joiner of {}";
pub const JOINED_BY_RELAY: &str = "a rendezvous of {} relays between a holder of {} and a joiner of {}";
pub const JOINED_HEIR: &str = "a room passes from {} to {}, which admits a joiner";
pub const CRASHED: &str = "a host of {} crashes, and {} succeeds it";
pub const LEFT: &str = "a host of {} leaves, and {} succeeds it";
pub const HANDED_OVER: &str = "a host of {} hands over to {}";
pub const KICKED: &str = "{} kicks {}";
pub const REBOOTED: &str = "{} seats a device again that has rebooted as {}";
pub const RELAYED: &str = "{} relays for {}";
pub const MERGED: &str = "a branch under {} takes in a member of {} from one that lost";
pub const CAUGHT_UP: &str = "members that are all {} bring one of {} back from beyond their log";
pub const REPLACED_RENDEZVOUS: &str = "a rendezvous of {} is replaced by one of {}";

impl Session<'_> {
    /// Starts a peer at a node and sees it in.
    pub fn admit(&mut self, node: Node, release: Release) -> Verdict {
        let strangers = self.players.values().all(|player| player.release != release);
        self.start(node, release);
        self.game.paths.playing = true;
        self.run(1500)?;
        self.settle()?;

        let (host, setup, tally) = (self.host(), self.game.setup, self.game.tally);
        if host.node == node {
            return Ok(());
        }
        let roles = [host.release, release];
        tally.count(tally::admission(setup.security), &roles);
        let is_first_guest = self.game.releases.len() == 2;
        let kinds = [
            (is_first_guest, FOUNDED),
            (setup.small, JOINED_BOARDS),
            (setup.token, JOINED_RING),
            (strangers, JOINED_STRANGERS),
        ];
        kinds.iter().filter(|kind| kind.0).for_each(|kind| tally.count(kind.1, &roles));
        if let Some((rendezvous, _)) = self.rendezvous {
            // With strict routers no member reaches another, so none but the rendezvous can be the relay.
            let is_relayed = setup.join_over_relay && self.players[&node].peer.is_relayed_to(host.peer.id());
            let how = if is_relayed { JOINED_BY_RELAY } else { JOINED_ROOM };
            tally.count(how, &[rendezvous, host.release, release]);
        }
        Ok(())
    }

    fn admit_any(&mut self, node: Node) -> Verdict {
        let release = Release::any(&mut self.game.rng);
        self.admit(node, release)
    }

    /// Waits for a successor to the host at `node`, which has gone, and then fills the empty seat.
    fn succeed(&mut self, node: Node, how: &'static str) -> Verdict {
        let gone = self.players.remove(&node).expect("it was running").release;
        self.run(1500)?;
        self.settle()?;
        let roles = [gone, self.host().release];
        self.game.tally.count(how, &roles);
        self.admit_any(node)?;
        if self.rendezvous.is_some() {
            self.game.tally.count(JOINED_HEIR, &roles);
        }
        Ok(())
    }

    fn see_out(&mut self, node: Node) -> Verdict {
        self.player(node).phase = Phase::Departing;
        self.until(|session| {
            let player = session.player(node);
            require(player.phase == Phase::Gone, || format!("{player} has not been told that it left"))
        })
    }

    fn run_with_host(&mut self) -> Result<(Node, Release), String> {
        let host = (self.host().node, self.host().release);
        let millis = self.game.rng.u64(200..600);
        self.run(millis)?;
        Ok(host)
    }

    pub fn host_crashes(&mut self) -> Verdict {
        let (host, _) = self.run_with_host()?;
        self.succeed(host, CRASHED)
    }

    pub fn host_leaves(&mut self) -> Verdict {
        let (host, _) = self.run_with_host()?;
        self.player(host).peer.leave();
        self.see_out(host)?;
        self.succeed(host, LEFT)
    }

    pub fn host_hands_over(&mut self) -> Verdict {
        let (host, release) = self.run_with_host()?;
        let heir = self.any_but(host);
        let id = self.player(heir).peer.id();
        self.until(|it| require(it.player(host).peer.hand_over(id), || "the host cannot hand over".into()))?;
        self.until(|session| {
            let doubter = session.players.values().find(|player| player.peer.host() != Some(id));
            doubter.map_or(Ok(()), |player| Err(format!("{player} does not take {id:x} for the host")))
        })?;
        self.settle()?;
        self.game.tally.count(HANDED_OVER, &[release, self.players[&heir].release]);
        Ok(())
    }

    pub fn host_kicks(&mut self) -> Verdict {
        let (host, release) = self.run_with_host()?;
        let victim = self.any_but(host);
        let id = self.player(victim).peer.id();
        self.until(|it| require(it.player(host).peer.kick(id), || "the host cannot kick".into()))?;
        self.see_out(victim)?;
        let kicked = self.players.remove(&victim).expect("it was running").release;
        self.settle()?;
        self.game.tally.count(KICKED, &[release, kicked]);
        self.admit_any(victim)
    }

    /// A device comes back as the other release, as after an update of its firmware or a rollback.
    pub fn member_reboots(&mut self) -> Verdict {
        let (host, _) = self.run_with_host()?;
        let node = self.any_but(host);
        let release = self.player(node).release.other();
        self.admit(node, release)?;
        self.game.tally.count(REBOOTED, &[self.host().release, release]);
        Ok(())
    }

    pub fn link_breaks(&mut self) -> Verdict {
        if self.players.len() < 3 {
            return self.settle();
        }
        let (host, release) = self.run_with_host()?;
        let member = self.any_but(host);
        let id = self.player(member).peer.id();
        self.network.cut(host, member);
        self.until(|it| {
            require(it.player(host).peer.is_relayed_to(id), || "a cut link has no relay".into())
        })?;
        self.settle()?;
        let before: Vec<_> = self.players.values().map(|player| player.peer.datagrams_relayed()).collect();
        self.play_calmly()?;
        for (relay, before) in self.players.values().zip(before) {
            if relay.peer.datagrams_relayed() > before {
                self.game.tally.count(RELAYED, &[relay.release, release]);
            }
        }
        self.network.heal();
        self.settle()
    }

    pub fn session_splits(&mut self) -> Verdict {
        let mut side = self.nodes();
        self.game.rng.shuffle(&mut side);
        side.truncate(self.game.rng.usize(1..side.len()));
        self.network.partition(&side);
        self.until(|session| {
            session.players.values().try_for_each(|player| {
                let own_side =
                    if side.contains(&player.node) { side.len() } else { session.players.len() - side.len() };
                require(player.peer.others().len() + 1 == own_side, || format!("{player} is in no branch"))
            })
        })?;
        self.run(1000)?;
        self.players.values_mut().for_each(|player| player.replacements = 0);
        self.network.heal();
        self.run(3000)?;
        self.settle()?;
        let losers: Vec<_> = self.players.values().filter(|player| player.replacements > 0).collect();
        require(!losers.is_empty(), || "two branches merged, and nobody was told".into())?;
        losers.iter().for_each(|loser| self.game.tally.count(MERGED, &[self.host().release, loser.release]));
        Ok(())
    }

    /// A member misses more than the others' logs hold, and is back before it would lose its seat.
    pub fn member_falls_behind(&mut self) -> Verdict {
        let (host, release) = self.run_with_host()?;
        let mut of_other_release = self.players.values().filter(|player| player.release != release);
        let odd_one = of_other_release.next().filter(|_| of_other_release.next().is_none()).map(|it| it.node);
        let node = odd_one.unwrap_or_else(|| self.any_but(host));
        let before = self.game.writes.confirmed_bytes();
        self.network.partition(&[node]);
        self.game.is_flooding = true;
        self.run(4000)?;
        self.game.is_flooding = false;
        let missed = self.game.writes.confirmed_bytes() - before;
        self.network.heal();
        self.run(500)?;
        self.settle()?;
        if odd_one.is_some() && missed > self.host().peer.log_bytes() * 3 / 2 {
            self.game.tally.count(CAUGHT_UP, &[release, release.other()]);
        }
        Ok(())
    }

    /// Faults on top of one another, with at most one reboot so that no write loses all its holders.
    pub fn storm(&mut self) -> Verdict {
        let (nodes, reboot_at) = (self.nodes(), self.game.rng.u8(..16));
        for round in 0..8 {
            self.network.strike(&nodes);
            if round == reboot_at {
                let (node, release) =
                    (nodes[self.game.rng.usize(..nodes.len())], Release::any(&mut self.game.rng));
                self.start(node, release);
            }
            let millis = self.game.rng.u64(100..2500);
            self.run(millis)?;
        }
        self.network.heal();
        self.settle()
    }

    /// The other release takes over the rendezvous's address, and must learn of the room from its members.
    pub fn rendezvous_is_replaced(&mut self) -> Verdict {
        let (host, _) = self.run_with_host()?;
        let old = self.rendezvous.as_ref().expect("this is a room").0;
        self.start_rendezvous(old.other());
        self.run(6000)?;
        let node = self.any_but(host);
        self.admit_any(node)?;
        self.game.tally.count(REPLACED_RENDEZVOUS, &[old, old.other()]);
        Ok(())
    }
}
