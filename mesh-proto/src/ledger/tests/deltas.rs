//! Deltas: what they load to, and what damage to them does.

use core::time::Duration;

use super::*;

const TERM: Term = Term { number: u32::MAX, slot: Slot(63) };

/// A ledger, and the last entry that it has applied.
#[derive(Clone)]
struct Moving(Ledger<'static>, Index);

impl Moving {
    fn new(limits: &Limits, holds_seats: bool) -> Moving {
        let mut ledger = founded(limits, limits);
        ledger.config.rules.branch_after = holds_seats.then_some(Duration::from_millis(1500));
        Moving(ledger, Index(1))
    }

    /// Applies the steps, and returns a delta of them.
    fn play(&mut self, steps: &[Step]) -> Vec<u8> {
        let since = self.1;
        for step in steps {
            self.1 = self.1.next();
            self.0.apply(self.1, &entry(&self.0, step));
        }
        delta(&self.0, since)
    }
}

fn delta(ledger: &Ledger<'_>, since: Index) -> Vec<u8> {
    let mut bytes = vec![0; Ledger::snapshot_bytes(&ledger.limits)];
    let len = ledger.save(TERM, since, &mut bytes).expect("no room");
    bytes.truncate(len);
    bytes
}

fn load(ledger: &mut Ledger<'_>, image: Image<'_>) -> Option<Term> {
    let (term, ..) = ledger.preview(image, peer(0))?;
    assert_eq!(ledger.load(image), Some(term));
    Some(term)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_snapshot_with_deltas_appended_loads_to_the_last_state(
        (limits, holds_seats) in (tight_limits(), any::<bool>()),
        (first, later) in (any_steps(), vec_of((any_steps(), 0..20usize), 1..4)),
    ) {
        let mut source = Moving::new(&limits, holds_seats);
        source.play(&first);
        let mut bytes = saved(&source.0);
        later.iter().for_each(|(steps, most)| bytes.extend(source.play(&steps[..steps.len().min(*most)])));

        let mut joiner = founded(&limits, &limits);
        assert_eq!(load(&mut joiner, whole(&bytes)), Some(TERM));
        assert_eq!(saved(&joiner), saved(&source.0));
    }

    #[test]
    fn a_delta_brings_any_state_since_its_start_up_to_date(
        (limits, holds_seats) in (tight_limits(), any::<bool>()),
        (before, during, reached) in (any_steps(), any_steps(), any::<prop::sample::Index>()),
    ) {
        let mut source = Moving::new(&limits, holds_seats);
        source.play(&before);
        let mut member = source.clone();
        member.play(&during[..reached.index(during.len())]);
        let bytes = &source.play(&during);

        assert_eq!(load(&mut member.0, Image { bytes, is_delta: true }), Some(TERM));
        assert_eq!(saved(&member.0), saved(&source.0));
        assert_sound(&member.0);
    }

    #[test]
    fn a_damaged_delta_is_refused_or_safe_to_go_on_from(
        (before, during, after) in (any_steps(), any_steps(), any_steps()),
        (is_appended, holds_seats) in (any::<bool>(), any::<bool>()),
        damage in vec_of((any::<prop::sample::Index>(), (0..10u8).prop_union(0..255)), 50),
    ) {
        let mut source = Moving::new(&Limits::TINY, holds_seats);
        source.play(&before);
        let (behind, intact) = (source.0.clone(), source.play(&during));

        for (at, byte) in damage {
            let (mut member, mut bytes) = (behind.clone(), intact.clone());
            *at.get_mut(&mut bytes) = byte;
            let bytes = &[if is_appended { saved(&member) } else { vec![] }, bytes].concat();
            if load(&mut member, Image { bytes, is_delta: !is_appended }).is_some() {
                (1000..).zip(&after).for_each(|(at, step)| _ = member.apply(Index(at), &entry(&member, step)));
                assert!(member.roster.taken.has(member.roster.host));
            }
        }
    }

    #[test]
    fn the_longest_delta_fits_the_buffer_of_a_snapshot(limits in any_limits()) {
        let mut ledger = brimming(&limits.fitted());
        ledger.config.rules.branch_after = Some(Duration::from_secs(86_400));
        let server = ledger.roster.seats[0].address.unwrap();
        ledger.config.booking = Some(Booking { server, room: config::RoomId([1; 8]), token: [1; 16] });

        // Only a snapshot has the capacities, with a row and a tag.
        let capacities = ledger.limits.game_if_any().map_or(0, |game| 2 + crate::wire::encoded_len(&game));
        assert!(delta(&ledger, Index(1)).len() + capacities > saved(&ledger).len());
    }
}

#[test]
fn a_delta_leaves_out_the_rows_that_have_not_changed() {
    let set = |key| {
        Step::Write(Slot(0), encoded(&Op::Set { key, value: Some(b"1"), condition: Condition::Always }))
    };
    let mut source = Moving::new(&Limits::TINY, false);
    source.play(&[set("early")]);
    let bytes = source.play(&[set("later")]);

    let names = |key: &[u8]| bytes.windows(key.len()).any(|it| it == key);
    assert_eq!([names(b"early"), names(b"later")], [false, true]);
    assert_eq!([1, 2, 3].map(|since| source.0.changed_bytes(Index(since))), [28, 14, 0]);
}
