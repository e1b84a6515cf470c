//! Any calls in any order, under odd settings, with clocks that jump and games that stop reading.

#![no_main]

use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use mesh_fuzz::{Call, Peer, Stage};
use mesh_proto::*;

/// Larger sessions only make the fuzzer slow.
const MAX_MEMORY: usize = 1 << 20;

/// A departure from the smallest preset.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Tweak {
    Limit(u8, u16),
    ActionGame,
    Capacity(u8, u16),
    Timing(u8, Duration),
    TimingMillis(u8, u16),
    Token,
    Wait,
    Relay,
    Screening(u8),
    Device(bool),
    MaxRate(u32),
    Listed,
    Open,
}

impl Tweak {
    fn apply(self, settings: &mut Settings) {
        let Settings { limits, timing, rules, .. } = settings;
        match self {
            Tweak::Limit(field, value) => match field % 19 {
                0 => limits.members = value as u8,
                1 => limits.entities = value,
                2 => limits.keys = value,
                3 => limits.groups = value as u8,
                4 => limits.channels = value as u8,
                5 => limits.datagram_bytes = value,
                6 => limits.message_bytes = value,
                7 => limits.key_bytes = value as u8,
                8 => limits.value_bytes = value,
                9 => limits.profile_bytes = value,
                10 => limits.spawn_bytes = value,
                11 => limits.log_bytes = value,
                12 => limits.joiners = value as u8,
                13 => limits.queue = value,
                14 => limits.pool_bytes = u32::from(value) * 2,
                15 => limits.window_bytes = value,
                16 => limits.in_flight = value as u8,
                17 => limits.relay_bytes = value,
                _ => limits.history = value as u8,
            },
            Tweak::ActionGame => mesh_fuzz::add_capacities(limits),
            Tweak::Capacity(field, value) => mesh_fuzz::set_capacity(limits, field, value),
            Tweak::Timing(field, value) => match field % 6 {
                0 => timing.keep_alive = value,
                1 => timing.probe_after = value,
                2 => timing.probe_every = value,
                3 => timing.suspect_after = value,
                4 => timing.drop_after = value,
                _ => timing.search_for = value,
            },
            Tweak::TimingMillis(field, millis) => {
                Tweak::Timing(field, Duration::from_millis(millis.into())).apply(settings);
            }
            Tweak::Token => rules.pacing = Pacing::Token,
            Tweak::Wait => rules.on_split = OnSplit::Wait,
            Tweak::Relay => rules.join_over_relay = true,
            Tweak::Screening(number) => {
                let kinds = [Screening::OnRequest, Screening::OnceVerified, Screening::Twice];
                settings.screening = kinds[usize::from(number % 3)];
            }
            Tweak::Device(which) => settings.device = Some(DeviceId::new(&[which.into()])),
            Tweak::MaxRate(rate) => settings.max_rate = Some(rate),
            Tweak::Listed => settings.listed = true,
            Tweak::Open => settings.security = Security::Open,
        }
    }
}

#[derive(Arbitrary, Debug)]
enum Move {
    Call(Peer, Call),
    /// The same call many times, which fills whatever it uses.
    Repeat(Peer, Call, u8),
    StallReader(Peer),
    Isolate(Peer),
    Wait(u8),
    /// The clock jumps by a power of two, even backwards.
    Jump {
        bits: u8,
        back: bool,
    },
}

#[derive(Arbitrary, Debug)]
struct Input {
    /// Each for one peer, or for all.
    tweaks: Vec<(Option<Peer>, Tweak)>,
    together: bool,
    moves: Vec<Move>,
}

/// A session with each of the tweaks that it accepts.
fn session(number: u8, tweaks: &[(Option<Peer>, Tweak)]) -> Session<'static> {
    let build = |settings: &Settings| Session::new(settings, Seed::from_bytes([number; 32]), Instant::ZERO);
    let mut settings = Settings::new("fuzz", Security::TrustTransport);
    settings.limits = Limits::TINY;
    for (_, tweak) in tweaks.iter().take(12).filter(|(peer, _)| peer.is_none_or(|it| it.0 % 3 == number)) {
        let mut tweaked = settings.clone();
        tweak.apply(&mut tweaked);
        if Session::memory(&tweaked.limits) <= MAX_MEMORY && build(&tweaked).is_ok() {
            settings = tweaked;
        }
    }
    build(&settings).expect("these settings were accepted before")
}

fuzz_target!(|input: Input| {
    let mut stage = Stage::new((0..3).map(|number| session(number, &input.tweaks)).collect(), Instant::ZERO);
    if input.together {
        let contact = stage.address(Peer(0));
        stage.session(Peer(0)).found().expect("it is idle");
        (1..3).for_each(|number| stage.session(Peer(number)).join(contact, &[]).expect("it is idle"));
        stage.run(30);
    }
    for next in input.moves.into_iter().take(48) {
        match next {
            Move::Call(peer, call) => call.make(&mut stage, peer),
            Move::Repeat(peer, call, times) => (0..times % 64).for_each(|_| call.make(&mut stage, peer)),
            Move::StallReader(peer) => stage.toggle_reader(peer),
            Move::Isolate(peer) => stage.toggle_isolation(peer),
            Move::Wait(beats) => stage.run(1 + beats % 32),
            Move::Jump { bits, back } => {
                let (now, jump) = (stage.now.as_micros(), 1 << (bits % 64));
                stage.now = Instant::from_micros(if back {
                    now.saturating_sub(jump)
                } else {
                    now.saturating_add(jump)
                });
            }
        }
    }
    stage.finish();
});
