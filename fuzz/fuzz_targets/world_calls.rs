//! Any calls on a world in any order, under odd settings, with clocks that jump and games that stop reading.

#![no_main]

use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::world::{Call, Node, Scene, Stage};
use mesh_proto::world::{ServerSettings, WorldClient, WorldServer};
use mesh_proto::{Instant, Limits, Security};

/// Larger worlds only make the fuzzer slow.
const MAX_MEMORY: usize = 1 << 20;

/// A departure from the smallest preset.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Limit(u8, u16);

impl Limit {
    fn apply(self, limits: &mut Limits) {
        let Limit(field, value) = self;
        match field % 16 {
            0 => limits.members = value as u8,
            1 => limits.entities = value,
            2 => limits.groups = value as u8,
            3 => limits.channels = value as u8,
            4 => limits.datagram_bytes = value,
            5 => limits.message_bytes = value,
            6 => limits.profile_bytes = value,
            7 => limits.spawn_bytes = value,
            8 => limits.queue = value,
            9 => limits.pool_bytes = u32::from(value) * 2,
            10 => limits.window_bytes = value,
            11 => limits.in_flight = value as u8,
            12 => limits.relay_bytes = value,
            13 => limits.history = value as u8,
            14 => mesh_fuzz::add_capacities(limits),
            _ => mesh_fuzz::set_capacity(limits, field / 16, value),
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Tweak {
    Limit(Limit),
    Sizes(u8, u8, u8),
    Radius(f32),
    UpdateEvery(Duration),
    DropAfter(Duration),
    MaxRate(u32),
    CustomRule,
    MixedPhase,
}

impl Tweak {
    fn apply(self, settings: &mut ServerSettings) {
        match self {
            Tweak::Limit(limit) => limit.apply(&mut settings.limits),
            Tweak::Sizes(clients, entities, groups) => {
                [settings.clients, settings.extra_entities, settings.groups] =
                    [clients, entities, groups].map(u16::from);
            }
            Tweak::Radius(radius) => settings.view_radius = radius,
            Tweak::UpdateEvery(pause) => settings.update_every = pause,
            Tweak::DropAfter(patience) => settings.timing.drop_after = patience,
            Tweak::MaxRate(rate) => settings.max_rate = rate,
            Tweak::CustomRule => settings.custom_rule = true,
            Tweak::MixedPhase => settings.mixed_phase = true,
        }
    }
}

#[derive(Arbitrary, Debug)]
struct Input {
    tweaks: [Option<Tweak>; 4],
    /// How the first client differs from the server.
    odd_one: ([Option<Limit>; 2], Option<u32>),
    start: Option<u64>,
    /// Each call, and a jump of the clock that follows it.
    calls: Vec<(Call, Option<Option<Option<u64>>>)>,
}

fuzz_target!(|input: Input| {
    let mut server = Scene::settings(Security::TrustTransport);
    input.tweaks.into_iter().flatten().for_each(|tweak| tweak.apply(&mut server));
    let client = |node: Node| {
        let mut settings = node.settings(&server);
        if node.0 == 1 {
            input.odd_one.0.into_iter().flatten().for_each(|limit| limit.apply(&mut settings.limits));
            settings.uplink = input.odd_one.1.unwrap_or(settings.uplink);
        }
        settings
    };
    let clients = [1, 2].map(|node| WorldClient::memory(&client(Node(node)).limits));
    if clients.into_iter().chain([WorldServer::memory(&server)]).any(|bytes| bytes > MAX_MEMORY) {
        return;
    }
    let Ok(mut stage) = Stage::new(&server, client, Instant::from_micros(input.start.unwrap_or(0))) else {
        return;
    };
    (1..4).for_each(|node| _ = stage.client(Node(node)).join(Node::SERVER.address(), b""));
    let _ = stage.server.create_group(0);
    stage.run(12);
    for (call, jump) in input.calls.into_iter().take(48) {
        call.make(&mut stage);
        stage.now = jump.flatten().flatten().map_or(stage.now, Instant::from_micros);
    }
    stage.finish();
});
