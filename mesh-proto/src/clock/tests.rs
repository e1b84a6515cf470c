//! A member's clock, following a host whose crystal and origin differ from its own.

use std::vec::Vec;

use proptest::prelude::*;

use super::{Asked, Clock};
use crate::base::tests::{Path, any_weather, seeded, ticks, written};
use crate::base::{Instant, SessionTime, Span};
use crate::wire::Kind;

/// Origins from zero to a month, and just before the 32 bits that travel run out.
fn any_origin() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), (1 << 32) - 5_000_000..1u64 << 32, 0..2_600_000_000_000u64]
}

fn leader(wall: Instant, time: SessionTime) -> Clock {
    let mut clock = Clock::default();
    clock.start(wall, time, Span::ZERO);
    clock.on_new_host(wall, true);
    clock
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_follower_never_runs_backwards_and_ends_within_its_stated_uncertainty(
        (own_origin, session_origin) in (any_origin(), any_origin()),
        ppm in -100..=100i64,
        first_error in 0..60_000u64,
        weather in any_weather(),
    ) {
        let start = ticks(0..1).next().unwrap();
        let own_wall = |now: Instant| {
            let elapsed = now.since(start).as_micros() as i64;
            Instant::from_micros(own_origin + (elapsed + elapsed * ppm / 1_000_000) as u64)
        };
        let mut host = leader(start, SessionTime::from_micros(session_origin));
        let mut member = Clock::default();
        member.start(own_wall(start), host.now(start), Span::micros(first_error));
        let (mut path, mut asked, mut last) = (Path::new(weather), Asked::default(), SessionTime::ZERO);

        for now in ticks(0..12_000) {
            let wall = own_wall(now);
            for (kind, body) in path.arrivals(now) {
                let body: Vec<u8> = body;
                if kind == Kind::TIME_ASK {
                    host.on_ask(now, &mut asked, &body).unwrap();
                } else {
                    member.on_tell(wall, &body).unwrap();
                }
            }
            let frames = written(100, 0, |packet| {
                member.write_ask(wall, packet);
                host.write_tell(now, &mut asked, packet);
            });
            frames.into_iter().for_each(|frame| path.send(now, frame));

            assert!(member.now(wall) >= last);
            last = member.now(wall);
            if now.since(start) > Span::millis(8000) {
                let error = Span::micros(last.as_micros().abs_diff(host.now(now).as_micros()));
                assert!(error <= member.uncertainty(wall), "{error:?} is beyond the uncertainty");
                assert!(error <= Span::millis(2 + weather.jitter / 2), "{error:?} is too far off");
            }
        }
    }

    #[test]
    fn a_new_host_goes_on_from_its_own_time_at_its_own_rate(
        origin in any_origin(),
        transit in 0..100_000u64,
        (waited, later) in (0..5_000_000u64, 0..5_000_000u64),
    ) {
        let (mut clock, start) = (Clock::default(), Instant::from_micros(origin));
        clock.start(start, SessionTime::from_millis(1000), Span::micros(transit));
        // Adopting a clock that is a little ahead leaves this one slewing.
        clock.adopt(start, &leader(start, SessionTime::from_millis(1200)));
        let takeover = start + Span::micros(waited);
        let before = clock.now(takeover);
        clock.on_new_host(takeover, true);
        assert_eq!(clock.now(takeover + Span::micros(later)), before + Span::micros(later));
    }
}
