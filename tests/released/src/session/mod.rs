//! Stories of sessions whose members are of both releases, joined by address or by room code.

mod checks;
mod episodes;
mod player;
mod stage;
mod writes;

use episodes::*;
use fastrand::Rng;
use player::Game;
use stage::Session;

use crate::machines::Setup;
use crate::network::Network;
use crate::release::Release;
use crate::stage::{Stage, plain_setup};
use crate::tally::{self, Tally};
use crate::{Verdict, mail};

pub const IN_SESSIONS: &[&str] = &[
    tally::WITH_KEY,
    tally::OPEN,
    tally::TRUSTING,
    mail::RELIABLE,
    mail::LATEST,
    mail::UNRELIABLE,
    FOUNDED,
    JOINED_BOARDS,
    JOINED_RING,
    JOINED_STRANGERS,
    CRASHED,
    LEFT,
    HANDED_OVER,
    KICKED,
    REBOOTED,
    RELAYED,
    MERGED,
    CAUGHT_UP,
];

pub const IN_ROOMS: &[&str] = &[
    tally::WITH_KEY,
    tally::OPEN,
    tally::TRUSTING,
    JOINED_ROOM,
    JOINED_BY_RELAY,
    JOINED_HEIR,
    CRASHED,
    LEFT,
    HANDED_OVER,
    REPLACED_RENDEZVOUS,
];

type Episode = (&'static str, fn(&mut Session<'_>) -> Verdict);

const ANYWHERE: [Episode; 4] = [
    ("the host crashes", |it| it.host_crashes()),
    ("the host leaves", |it| it.host_leaves()),
    ("the host hands over", |it| it.host_hands_over()),
    ("a storm", |it| it.storm()),
];

const BY_ADDRESS: [Episode; 5] = [
    ("the host kicks a member", |it| it.host_kicks()),
    ("a member reboots", |it| it.member_reboots()),
    ("a link breaks", |it| it.link_breaks()),
    ("the session splits", |it| it.session_splits()),
    ("a member falls behind", |it| it.member_falls_behind()),
];

const BY_ROOM: [Episode; 1] = [("the rendezvous is replaced", |it| it.rendezvous_is_replaced())];

const EPISODES_IN_A_STORY: usize = 4;

pub fn by_address(seed: u64, tally: &Tally) -> Verdict {
    tell(new_session(seed, tally, false), &BY_ADDRESS)
}

pub fn by_room(seed: u64, tally: &Tally) -> Verdict {
    let mut session = new_session(seed, tally, true);
    let release = Release::any(&mut session.game.rng);
    session.start_rendezvous(release);
    tell(session, &BY_ROOM)
}

fn new_session(seed: u64, tally: &Tally, has_routers: bool) -> Session<'_> {
    let mut rng = Rng::with_seed(seed);
    let (small, token, routers_are_strict) = (rng.u8(..3) == 0, rng.u8(..4) == 0, has_routers && rng.bool());
    let setup = Setup { small, token, join_over_relay: routers_are_strict, ..plain_setup(&mut rng) };
    let network = Network::new(rng.fork(), routers_are_strict);
    let (mail, writes, paths, releases, players) = Default::default();
    let game = Game { setup, rng, tally, mail, writes, paths, releases, is_calm: false, is_flooding: false };
    Session { network, game, players, rendezvous: None }
}

/// Two to five releases in the order of joining, with both among them.
fn cast(rng: &mut Rng) -> Vec<Release> {
    let first = Release::any(rng);
    let mut cast = vec![first, first.other()];
    // Often one member is alone of its release, so that all that it learns has come from the other.
    let has_odd_one = rng.bool();
    for _ in 0..rng.usize(..4) {
        cast.push(if has_odd_one { first } else { Release::any(rng) });
    }
    rng.shuffle(&mut cast);
    cast
}

fn tell(mut session: Session<'_>, special: &[Episode]) -> Verdict {
    let mut episodes = [&ANYWHERE, special].concat();
    session.game.rng.shuffle(&mut episodes);
    episodes.truncate(EPISODES_IN_A_STORY);
    episodes.insert(0, ("they gather", gather));
    for (name, episode) in episodes {
        session.game.paths.playing = true;
        episode(&mut session).and_then(|()| session.play_calmly()).map_err(|cause| {
            format!("in \"{name}\", at {:.1?}: {cause}\n    {:?}", session.now(), session.game.setup)
        })?;
    }
    Ok(())
}

fn gather(session: &mut Session<'_>) -> Verdict {
    let cast = cast(&mut session.game.rng);
    cast.into_iter().enumerate().try_for_each(|(node, release)| session.admit(node, release))
}
