//! What a seed picks: the settings, a time of faults, and then calm in which everything must converge.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use mesh_proto::world::{ClientSettings, ServerSettings, WorldServer};
use mesh_proto::{Key, Limits, Security, Viewing};

use super::extras::add_capacities;
use super::game::{Game, id_of};
use super::sim::WorldSim;
use crate::random::rng_for;
use crate::scenario::draw_access;
use crate::{Node, Violation, Weather};

const SERVER: Node = WorldSim::SERVER;
pub(super) const FRAME: Duration = Duration::from_millis(50);
const GROUPS: u32 = 3;
/// Frames from the end of faults until all must agree, beyond `drop_after`.
const SETTLE_FRAMES: u32 = 200;
/// Frames for which agreement must then last: longer than it takes to notice a dead link.
const LASTING_FRAMES: u32 = 50;

/// How updates reach viewers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// Through the server.
    Filtered,
    /// Straight from their owners where possible.
    #[cfg(feature = "mixed-phase")]
    MixedPhase,
}

/// How a seed's run went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorldReport {
    /// The guarantees that were broken.
    pub violations: Vec<Violation>,
    /// How often each rare thing happened. Seeds in which one never does have not tested it.
    pub rare_paths: BTreeMap<&'static str, u64>,
    /// The time from the end of faults until everything agreed.
    pub settled_after: Duration,
}

pub(super) fn millis(random: &mut Rng, most: u64) -> Duration {
    Duration::from_millis(random.u64(most / 20..=most))
}

#[cfg_attr(not(feature = "mixed-phase"), allow(unused_variables))]
pub(super) fn server_settings(random: &mut Rng, clients: usize, delivery: Delivery) -> ServerSettings {
    let security = match random.u8(..4) {
        0 => Security::TrustTransport,
        _ => Security::Key(Key::from_bytes([7; 32])),
    };
    let mut settings = ServerSettings::new("seeds", security);
    if random.u8(..3) == 0 {
        settings.limits = Limits::TINY;
    }
    (settings.limits.members, settings.limits.entities) = (random.u8(3..10), random.u16(4..24));
    settings.clients = clients as u16 - u16::from(random.u8(..6) == 0);
    (settings.extra_entities, settings.groups) = (random.u16(..10), GROUPS as u16);
    settings.view_radius = [12.0, 20.0, 30.0, f32::INFINITY][random.usize(..4)];
    settings.custom_rule = random.u8(..4) == 0;
    settings.max_rate = [4000, 32_000, 32_000][random.usize(..3)];
    settings.timing.drop_after = Duration::from_secs([3, 3, 10][random.usize(..3)]);
    #[cfg(feature = "mixed-phase")]
    (settings.mixed_phase = delivery == Delivery::MixedPhase);
    settings
}

pub(super) fn client_settings(random: &mut Rng, node: Node, server: &ServerSettings) -> ClientSettings {
    let security = match &server.security {
        Security::Key(key) => Security::Key(id_of(node).key(key)),
        other => other.clone(),
    };
    let mut settings = ClientSettings::new("seeds", id_of(node), security);
    (settings.limits, settings.timing) = (server.limits, server.timing);
    if random.u8(..4) == 0 {
        let limits = &mut settings.limits;
        (limits.members, limits.entities, limits.groups) =
            (random.u8(2..5), random.u16(1..6), random.u8(..3));
    }
    if random.u8(..4) == 0 {
        settings.viewing = Viewing::INTERPOLATE;
    }
    #[cfg(feature = "mixed-phase")]
    (settings.uplink = [0, 400, 32_000, 32_000, 32_000][random.usize(..5)]);
    settings
}

pub(super) fn weather(random: &mut Rng, calm: Weather) -> Weather {
    let mut share = |most: f64| if random.bool() { random.f64() * most } else { 0.0 };
    let weather = calm.loss(share(0.3)).burst(share(6.0)).duplication(share(0.2)).reordering(share(0.3));
    weather.jitter(Duration::from_millis(share(60.0) as u64))
}

/// One fault, or one thing that a client's game does.
fn inject_fault(sim: &mut WorldSim, game: &mut Game, calm: Weather) {
    let random = &mut game.random;
    let [client, other] = [(); 2].map(|()| Node(random.usize(1..game.nodes.len())));
    let anyone = Node(random.usize(..game.nodes.len()));
    match random.u8(..18) {
        16.. => sim.set_access(anyone, draw_access(random)),
        0..3 => sim.set_weather(weather(random, calm)),
        3 | 4 => sim.cut(client, other),
        5 => sim.cut_one_way(anyone, client),
        6 => sim.cut_one_way(client, anyone),
        7 => sim.clients().chain([SERVER]).for_each(|node| sim.cut(anyone, node)),
        8 | 9 => sim.heal(),
        10 if sim.seed % 4 == 2 && sim.is_awake(anyone) => sim.suspend(anyone, millis(random, 4000)),
        10 => sim.stall(anyone, millis(random, 4000)),
        11 => game.nodes[anyone.0].reader_stalled_until = game.frame + random.u32(..80),
        12 => sim.change_address(client),
        13 if sim.is_awake(client) => sim.client_mut(client).leave(),
        14 if random.bool() => sim.crash(client),
        _ => {
            sim.reboot(client);
            game.forget(client);
        }
    }
}

/// One thing that the server's game does. What it may not do is refused, which is part of the test.
fn act_as_server(server: &mut WorldServer<'_>, game: &mut Game) {
    let (client, group) = (id_of(Node(game.random.usize(1..game.nodes.len()))), game.random.u32(..GROUPS));
    let entity = game.random.choice(server.entities().map(|entity| entity.id).collect::<Vec<_>>());
    let owner = Some(client).filter(|_| game.random.u8(..3) > 0);
    let _ = match (game.random.u8(..20), entity) {
        (0, _) => server.kick(client, b"out"),
        (1..6, _) => server.add_to_group(group, client),
        (6 | 7, _) => server.remove_from_group(group, client),
        (8, _) => server.remove_from_group(group, client).and_then(|()| server.add_to_group(group, client)),
        (9, _) => server.delete_group(group).and_then(|()| server.create_group(group)),
        (10, Some(entity)) => server.despawn(entity),
        (kind @ 11..18, Some(entity)) => {
            if kind < 16 {
                let _ = owner.and_then(|owner| server.character(owner)).map(|former| {
                    game.nodes[0].walkers.remove(&former);
                    server.give(former, None)
                });
                let _ = server.give(entity, owner);
            }
            game.nodes[0].walkers.remove(&entity);
            if kind > 11 { server.teleport(entity, game.place()) } else { Ok(()) }
        }
        _ => {
            game.rule_offset += 1;
            return game.spawn(server, owner);
        }
    };
}

/// Ends the faults, except that some clients may never reach each other directly.
fn end_faults(sim: &mut WorldSim, game: &mut Game, calm: Weather) {
    sim.set_weather(calm);
    sim.driver.calm_access_points();
    sim.heal();
    game.resting = true;
    for node in sim.clients().chain([SERVER]) {
        if !sim.driver.process(node).is_on {
            sim.reboot(node);
            game.forget(node);
        }
    }
    for _ in 0..game.random.usize(..6) {
        let [from, to] = [(); 2].map(|()| Node(game.random.usize(1..game.nodes.len())));
        sim.cut_one_way(from, to);
    }
}

fn settle(sim: &mut WorldSim, game: &mut Game, settings: &ServerSettings) -> Duration {
    let start = game.frame;
    let deadline = start + SETTLE_FRAMES + settings.timing.drop_after.div_duration_f32(FRAME) as u32;
    let mut agreed_at = start;
    while game.frame < agreed_at + LASTING_FRAMES && sim.violations().is_empty() {
        for _ in 0..5 {
            game.play(sim);
            sim.run_for(FRAME);
        }
        let busy = |node: Node| !sim.is_awake(node) || game.frame <= game.nodes[node.0].reader_stalled_until;
        match game.check_rest(sim, settings) {
            Ok(()) if !sim.clients().chain([SERVER]).any(busy) => {}
            Err(violation) if game.frame >= deadline => sim.report(violation),
            _ => agreed_at = game.frame,
        }
    }
    FRAME * (agreed_at - start)
}

/// Plays one world of 2 to 8 clients. The seed picks the settings, the faults and what the games do.
/// Messages (G5), updates (G7), what each client sees (G8) and its groups are checked throughout, and must
/// agree within `drop_after` and 10 s of the last fault.
pub fn run_seed(seed: u64, delivery: Delivery) -> WorldReport {
    let mut random = rng_for(seed, 3 << 48);
    let clients = random.usize(2..=8);
    let (mut settings, calm) = (
        server_settings(&mut random, clients, delivery),
        Weather::delay(Duration::from_millis(random.u64(1..=50))),
    );
    let has_extras = rng_for(seed, 4 << 48).u8(..3) == 0;
    has_extras.then(|| add_capacities(&mut settings.limits));
    let mut sim = WorldSim::new(seed, &settings);
    (1..=clients).for_each(|node| _ = sim.add(&client_settings(&mut random, Node(node), &settings)));
    (0..GROUPS).for_each(|group| _ = sim.server_mut().create_group(group));
    sim.set_weather(weather(&mut random, calm));

    let (frames, fault_every, order_every) = (random.u32(60..300), random.u8(4..40), random.u8(2..12));
    let mut game = Game::new(random, clients + 1);
    game.messages.longest = settings.limits.message_bytes.into();
    while game.frame < frames && sim.violations().is_empty() {
        game.play(&mut sim);
        sim.run_for(FRAME / 2);
        if game.random.u8(..fault_every) == 0 {
            inject_fault(&mut sim, &mut game, calm);
        }
        if game.random.u8(..order_every) == 0 && sim.is_awake(SERVER) {
            act_as_server(sim.server_mut(), &mut game);
        }
        sim.run_for(FRAME / 2);
    }
    end_faults(&mut sim, &mut game, calm);
    let settled_after = settle(&mut sim, &mut game, &settings);

    game.count("datagrams relayed", sim.server().stats().relayed);
    game.count("messages", game.messages.delivered);
    for node in sim.clients() {
        let (client, server) = (sim.client(node), sim.server());
        let shares_group = |other| {
            server.groups_of(client.id()).any(|it| server.groups_of(other).any(|theirs| theirs == it))
        };
        let viewers =
            server.clients().filter(|&other| !shares_group(other) && client.peer_stats(other).is_some());
        game.count("links for updates alone", viewers.count() as u64);
        game.count("full views", (client.entities().count() == client.limits().entities.into()).into());
    }
    WorldReport { violations: sim.violations().to_vec(), rare_paths: game.rare_paths, settled_after }
}
