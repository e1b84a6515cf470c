//! Stories of worlds with a server of either release and clients of both.

mod checks;
mod episodes;
mod game;
mod player;
mod stage;

use episodes::*;
use fastrand::Rng;
use game::Game;
use stage::{SERVER_NODE, World};

use crate::machines::Setup;
use crate::network::Network;
use crate::release::Release;
use crate::stage::{Stage, plain_setup};
use crate::tally::{self, Tally};
use crate::{Verdict, mail};

pub const IN_WORLDS: &[&str] = &[
    tally::WITH_KEY,
    tally::OPEN,
    tally::TRUSTING,
    mail::RELIABLE,
    mail::LATEST,
    mail::UNRELIABLE,
    game::BETWEEN_CLIENTS,
    TRAVELLED,
    REGROUPED,
    LEFT,
    KICKED,
    DROPPED,
    RELAYED,
    DIRECT,
];

type Episode = (&'static str, fn(&mut World<'_>) -> Verdict);

const EPISODES: [Episode; 8] = [
    ("a client travels", |it| it.client_travels()),
    ("the group changes", |it| it.group_changes()),
    ("a client leaves", |it| it.client_leaves()),
    ("the server kicks a client", |it| it.server_kicks()),
    ("a client is cut off", |it| it.client_is_cut_off()),
    ("a link in a group breaks", |it| it.link_in_a_group_breaks()),
    ("the server is out of reach", |it| it.server_is_out_of_reach()),
    ("a storm", |it| it.storm()),
];

pub fn play(seed: u64, tally: &Tally) -> Verdict {
    let mut rng = Rng::with_seed(seed);
    let mut episodes = EPISODES.to_vec();
    rng.shuffle(&mut episodes);
    episodes.insert(0, ("they gather", |it| it.gather()));

    let (release, setup) =
        (Release::any(&mut rng), Setup { mixed_phase: rng.bool(), ..plain_setup(&mut rng) });
    let mut network = Network::new(rng.fork(), false);
    let server = release.library().server(setup, network.boot(SERVER_NODE, false));
    let (mail, paths, far_away, grouped, players) = Default::default();
    let game =
        Game { setup, rng, tally, mail, paths, releases: vec![release], far_away, grouped, is_calm: false };
    let mut world = World { network, game, server, players };

    for (name, episode) in episodes {
        world.game.paths.playing = true;
        episode(&mut world).and_then(|()| world.play_calmly()).map_err(|cause| {
            format!("in \"{name}\", at {:.1?}: {cause}\n    a server of {release}, {setup:?}", world.now())
        })?;
    }
    Ok(())
}
