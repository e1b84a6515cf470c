//! What a seed picks for a world on several servers: the settings, a time of faults, and then calm.

use std::time::Duration;

use mesh_proto::EntityId;
use mesh_proto::world::{ClusterSettings, ClusterState, ServerSettings, WorldServer};

use super::game::Game;
use super::service::{StoreWeather, checkpointed};
use crate::Guarantee::{G7, G8, G14};
use crate::random::rng_for;
use crate::world::event_view::{Outcome, require};
use crate::world::extras::add_capacities;
use crate::world::game::id_of;
use crate::world::oracle::{check_sight, distance};
use crate::world::seeded::{FRAME, client_settings, millis, server_settings, weather};
use crate::world::sim::WorldSim;
use crate::world::{Delivery, WorldReport};
use crate::{Node, Violation, Weather};

/// Frames from the end of faults until all must agree. A client may first look for 10 s, and be waited for twice `drop_after`.
const SETTLE_FRAMES: u32 = 900;
const LASTING_FRAMES: u32 = 50;

fn pick(game: &mut Game, nodes: impl Iterator<Item = Node>) -> Option<Node> {
    game.random.choice(nodes.collect::<Vec<_>>())
}

/// Servers come and go in good order, and the store and the network are slow.
fn change_gently(sim: &mut WorldSim, game: &mut Game, calm: Weather) -> Option<()> {
    let server = pick(game, sim.servers()).filter(|&node| sim.is_awake(node))?;
    let serving = sim.serving().filter(|(_, it)| it.cluster_state() == Some(ClusterState::Serving)).count();
    match (game.random.u8(..6), sim.server_at(server).cluster_state()?) {
        (_, ClusterState::Closed) if game.has_read(server) => sim.reboot(server),
        (0 | 1, ClusterState::Serving) if serving > 1 => {
            sim.server_at_mut(server).close();
            game.count("drains", 1);
        }
        (2, _) => {
            let (loss, jitter) = (game.random.f64() * 0.08, millis(&mut game.random, 40));
            sim.set_weather(calm.loss(loss).jitter(jitter).duplication(0.05));
        }
        (3, _) => {
            let (delay, timeouts) = (millis(&mut game.random, 100), game.random.f64() * 0.1);
            sim.set_store_weather(StoreWeather { delay, jitter: delay, timeouts, ..StoreWeather::default() });
            game.ledger.is_excused = true;
        }
        _ => {}
    }
    Some(())
}

fn inject_fault(sim: &mut WorldSim, game: &mut Game, calm: Weather) -> Option<()> {
    let (server, client) = (pick(game, sim.servers())?, pick(game, sim.clients())?);
    let [anyone, other] = [(); 2].map(|()| pick(game, sim.servers().chain(sim.clients())).unwrap_or(server));
    let kind = game.random.u8(..24);
    game.ledger.is_excused |= (5..12).contains(&kind);
    game.ledger.has_revoked |= matches!(kind, 6 | 7);
    let random = &mut game.random;
    match kind {
        0..3 => {
            if random.bool() {
                sim.crash(server)
            } else {
                sim.reboot(server)
            }
            game.on_death(server, sim.clients());
        }
        3 if random.u8(..3) == 0 => sim.servers().for_each(|node| {
            sim.reboot(node);
            game.on_death(node, sim.clients());
        }),
        5 if sim.is_awake(server) => sim.stall(server, millis(random, 7000)),
        6 => sim.revoke_lease(server),
        7 if random.u8(..3) == 0 => sim.servers().for_each(|node| sim.revoke_lease(node)),
        8 => sim.set_store_weather(StoreWeather { is_down: true, ..StoreWeather::default() }),
        9 => sim.cut_from_store(server, true),
        10 | 11 => {
            let (delay, timeouts) = (millis(random, 600), random.f64() * 0.5);
            sim.set_store_weather(StoreWeather {
                delay: delay / 4,
                jitter: delay,
                timeouts,
                ..StoreWeather::default()
            });
        }
        12 | 13 => {
            sim.set_store_weather(StoreWeather::default());
            sim.servers().for_each(|node| sim.cut_from_store(node, false));
        }
        14 => sim.set_weather(weather(random, calm)),
        15 => sim.cut(anyone, other),
        16 => sim.cut_one_way(anyone, other),
        17 | 18 => sim.heal(),
        19 => _ = game.reads_from.insert(anyone, game.frame + random.u32(..80)),
        20 if random.bool() => sim.change_address(client),
        20 => sim.stall(client, millis(random, 4000)),
        21 if sim.is_awake(client) && random.bool() => sim.client_mut(client).leave(),
        21 => {
            sim.reboot(client);
            game.forget(client);
        }
        _ => return change_gently(sim, game, calm),
    }
    Some(())
}

/// One thing that a server's game does. What it may not do is refused, which is part of the test.
fn act_as_server(server: &mut WorldServer<'_>, client: Node, game: &mut Game) {
    let (client, group) = (id_of(client), game.random.u32(..3));
    let entity =
        game.random.choice(server.entities().chain(server.copies()).map(|it| it.id).collect::<Vec<_>>());
    let _ = match (game.random.u8(..16), entity) {
        (0, _) if !game.is_gentle => server.kick(client, b"out"),
        (1..4, _) => server.add_to_group(group, client),
        (4, _) => server.remove_from_group(group, client),
        (5, _) => server.delete_group(group),
        (kind @ 6..13, Some(entity)) => {
            game.disturb(entity);
            (kind < 9).then(|| game.ledger.may_be_gone.insert(entity));
            let outcome = match kind {
                6 => server.despawn(entity),
                7 => server.give(entity, None),
                8 => server.give(entity, Some(client)),
                _ => server.teleport(entity, game.place()),
            };
            outcome.map(|()| game.on_put(entity))
        }
        (kind, _) => return game.spawn(server, Some(client).filter(|_| kind == 13)),
    };
}

fn end_faults(sim: &mut WorldSim, game: &mut Game, calm: Weather) {
    sim.set_weather(calm);
    sim.set_store_weather(StoreWeather::default());
    sim.heal();
    sim.servers().for_each(|node| sim.cut_from_store(node, false));
    game.is_resting = true;
    // Some clients may never reach each other directly.
    for _ in 0..game.random.usize(..6) {
        let ends = pick(game, sim.clients()).zip(pick(game, sim.clients()));
        ends.into_iter().for_each(|(from, to)| sim.cut_one_way(from, to));
    }
}

fn check_rest(sim: &WorldSim, game: &Game, settings: &ServerSettings) -> Result<(), Violation> {
    let fault = |node: Node, outcome: Outcome| {
        outcome.map_err(|(guarantee, detail)| Violation::of(guarantee, &[node], detail))
    };
    for node in sim.servers().chain(sim.clients()) {
        let is_up = sim.is_awake(node) && game.has_read(node);
        let is_in = match sim.servers().any(|it| it == node) {
            true => sim.server_at(node).cluster_state() == Some(ClusterState::Serving),
            false => sim.client(node).is_connected(),
        };
        fault(node, require(is_up && is_in, G14, || "it is not in the world".into()))?;
    }
    sim.check_rest().and_then(|()| sim.check_cluster_rest())?;
    let entities: Vec<_> = sim.serving().flat_map(|(_, it)| it.entities()).collect();
    let lost = game
        .ledger
        .were_stored
        .difference(&game.ledger.may_be_gone)
        .find(|&&id| entities.iter().all(|it| it.id != id));
    fault(
        WorldSim::SERVER,
        require(lost.is_none(), G14, || format!("{lost:?} had a checkpoint, and is lost")),
    )?;
    for (&(node, id), walker) in &game.walkers {
        let kept = entities.iter().find(|it| it.id == id).map(|it| it.pose.position);
        let is_right = kept.is_some_and(|kept| distance(kept, walker.position) <= 0.06);
        fault(
            node,
            require(is_right, G7, || {
                format!("it has {id} at {:?}, and its server at {kept:?}", walker.position)
            }),
        )?;
    }
    for node in sim.clients() {
        let stray = sim.client(node).entities().find(|seen| entities.iter().all(|it| it.id != seen.id));
        fault(node, require(stray.is_none(), G8, || format!("it sees {stray:?}, which nobody keeps")))?;
        fault(node, check_sight(sim.client(node), entities.iter().copied(), settings.view_radius, |_| true))?;
    }
    game.is_gentle.then(|| fault(WorldSim::SERVER, game.ledger.check_rest())).transpose()?;
    game.messages.check_rest()
}

fn play_frame(sim: &mut WorldSim, game: &mut Game) {
    game.play(sim);
    sim.run_for(FRAME);
    let stored = checkpointed(sim.store()).filter_map(|hex| u64::from_str_radix(hex, 16).ok());
    game.ledger.were_stored.extend(stored.map(EntityId::from_bits));
}

fn settle(sim: &mut WorldSim, game: &mut Game, settings: &ServerSettings) -> Duration {
    let (start, mut agreed_at) = (game.frame, game.frame);
    while game.frame < agreed_at + LASTING_FRAMES && sim.violations().is_empty() {
        (0..5).for_each(|_| play_frame(sim, game));
        for node in sim.servers() {
            let is_closed =
                sim.server_at(node).cluster_state() == Some(ClusterState::Closed) && game.has_read(node);
            (is_closed || !sim.driver.process(node).is_on).then(|| sim.reboot(node));
        }
        match check_rest(sim, game, settings) {
            Ok(()) => {}
            Err(violation) if game.frame >= start + SETTLE_FRAMES => sim.report(violation),
            Err(_) => agreed_at = game.frame,
        }
    }
    FRAME * (agreed_at - start)
}

/// Plays one world of 1 to 4 servers and 2 to 8 clients, and checks messages (G5), sight (G8) and G14.
///
/// With an even seed, servers only come and go in good order, over a network and a store that are slow and lose some. No game
/// may then notice. With an odd one, servers also die, freeze and lose their leases, the store goes down, and links are cut.
pub fn run_seed(seed: u64) -> WorldReport {
    let mut random = rng_for(seed, 6 << 48);
    let (servers, clients) = (random.usize(1..=4).max(random.usize(1..=3)), random.usize(2..=8));
    let mut settings = server_settings(&mut random, clients, Delivery::Filtered);
    let mut cluster = ClusterSettings::DEFAULT;
    (cluster.zone_size, cluster.copies) = ([8.0, 20.0, 45.0][random.usize(..3)], 128);
    // One server may be left with everything, and with the seats of stays that have yet to time out.
    (settings.clients, settings.extra_entities, settings.groups) = (2 * clients as u16, 60, 3);
    (settings.cluster, settings.custom_rule, settings.limits.members) = (Some(cluster), false, 9);
    (random.u8(..3) == 0).then(|| add_capacities(&mut settings.limits));
    let calm = Weather::delay(Duration::from_millis(random.u64(1..=40)));

    let mut sim = WorldSim::new(seed, &settings);
    (1..servers).for_each(|_| _ = sim.add_server(&settings));
    for node in (servers..servers + clients).map(Node) {
        let mut own = client_settings(&mut random, node, &settings);
        own.limits.members = settings.limits.members;
        sim.add(&own);
    }
    sim.set_weather(calm);

    let (frames, fault_every, order_every) = (random.u32(100..500), random.u8(6..60), random.u8(4..24));
    let mut game = Game::new(random, seed.is_multiple_of(2), settings.view_radius);
    game.messages.allows_late = !game.is_gentle;
    game.messages.longest = usize::from(settings.limits.message_bytes).min(settings.max_rate as usize / 16);
    while game.frame < frames && sim.violations().is_empty() {
        play_frame(&mut sim, &mut game);
        if game.random.u8(..fault_every) == 0 {
            if game.is_gentle {
                change_gently(&mut sim, &mut game, calm)
            } else {
                inject_fault(&mut sim, &mut game, calm)
            };
        }
        let serving = sim
            .serving()
            .filter(|(_, it)| it.cluster_state() == Some(ClusterState::Serving))
            .map(|(node, _)| node);
        let (server, client) = (pick(&mut game, serving), pick(&mut game, sim.clients()));
        if let Some((server, client)) = server.zip(client).filter(|_| game.random.u8(..order_every) == 0) {
            act_as_server(sim.server_at_mut(server), client, &mut game);
        }
    }
    end_faults(&mut sim, &mut game, calm);
    let settled_after = settle(&mut sim, &mut game, &settings);
    game.count("messages", game.messages.delivered);
    game.count("copies", sim.serving().map(|(_, it)| it.copies().count() as u64).sum());
    WorldReport { violations: sim.violations().to_vec(), rare_paths: game.rare_paths, settled_after }
}
