//! The ledger under any entries, sensible or not.

mod deltas;
mod roster;

use std::vec;
use std::vec::Vec;

use proptest::collection::vec as vec_of;
use proptest::prelude::*;
use proptest::sample::select;

use super::sets::SetRow;
use super::*;
use super::{Outcome, Term};
use crate::base::tests::{any_limits, seeded};
use crate::base::{Address, DeviceId, PeerId, SessionTime, Slot, SlotSet};
use crate::motion::Tuning;
use crate::wire::encode;

static BYTES: [u8; 960] = [b'x'; 960];

fn peer(number: u8) -> PeerId {
    PeerId::from_bytes([number; 8])
}

fn admission(slot: Slot, id: PeerId, text: &[u8]) -> Admission<'_> {
    let (address, device, preference) = (None, None, HostPreference::Normal);
    Admission { slot, id, attempt: 1, address, device, preference, profile: text, welcome: text }
}

/// A session of one under `limits`, held by a peer with this `capacity`.
fn founded(capacity: &Limits, limits: &Limits) -> Ledger<'static> {
    let mut ledger = Ledger::new(&mut Arena::Heap, capacity);
    ledger.reset(SessionConfig { limits: limits.shared(), ..SessionConfig::default() }, *limits);
    ledger.apply(Index(1), &Entry::Admit(admission(Slot(0), peer(0), &[])));
    ledger
}

fn saved(ledger: &Ledger<'_>) -> Vec<u8> {
    let mut bytes = vec![0; Ledger::snapshot_bytes(&ledger.limits)];
    let len =
        ledger.save(Term { number: u32::MAX, slot: Slot(63) }, Index::ZERO, &mut bytes).expect("no room");
    bytes.truncate(len);
    bytes
}

fn whole(bytes: &[u8]) -> Image<'_> {
    Image { bytes, is_delta: false }
}

fn any_slot() -> impl Strategy<Value = Slot> {
    prop_oneof![9 => 0..4u8, 1 => any::<u8>()].prop_map(Slot)
}

fn any_bytes() -> impl Strategy<Value = &'static [u8]> {
    prop_oneof![9 => 0..3usize, 1 => 0..30usize].prop_map(|len| &BYTES[..len])
}

/// Ops that draw on few names, so that they often meet.
fn any_op() -> impl Strategy<Value = Op<'static>> {
    let entity = || select(vec![0, 1, 2, 0xffff, 0x1_0001]).prop_map(EntityId::from_bits);
    let condition = prop::option::of(prop::option::of(any_bytes()))
        .prop_map(|expected| expected.map_or(Condition::Always, Condition::expecting));
    let key = select(vec!["", "a", "b", "c", "d", "e", "a key that is too long"]);
    let change = (0..4usize, (0..6u8).prop_map(peer)).prop_map(|(kind, id)| {
        [GroupChange::Create, GroupChange::Delete, GroupChange::Add(id), GroupChange::Remove(id)][kind]
    });
    let tenure = select(vec![Tenure::Owner, Tenure::Session, Tenure::Host]);
    let tuning = select(vec![0.01, 1.0, f32::NAN]).prop_map(|it| Tuning::DEFAULT.precision(it));
    prop_oneof![
        3 => (key, prop::option::of(any_bytes()), condition)
            .prop_map(|(key, value, condition)| Op::Set { key, value, condition }),
        1 => any_bytes().prop_map(Op::Profile),
        1 => select(vec![Op::Prefer(HostPreference::Never), Op::Close(true)]),
        2 => (0..3u32, any::<bool>()).prop_map(|(barrier, ready)| Op::Ready { barrier, ready }),
        2 => (0..3u32, change).prop_map(|(group, change)| Op::Group { group, change }),
        3 => (entity(), tenure, tuning, any_bytes())
            .prop_map(|(entity, tenure, tuning, data)| Op::Spawn { entity, tenure, tuning, data }),
        1 => entity().prop_map(Op::Despawn),
        1 => (entity(), 0..6u8).prop_map(|(entity, to)| Op::Give { entity, to: peer(to) }),
        1 => (entity(), 0..30u64).prop_map(|(entity, at)| Op::Claim { entity, granted: Index(at) }),
    ]
}

fn encoded(op: &Op<'_>) -> Vec<u8> {
    let mut bytes = [0; 100];
    encode(op, &mut bytes).map(|len| bytes[..len].to_vec()).unwrap()
}

#[derive(Clone, Debug)]
enum Step {
    Entry(Entry<'static>),
    /// The next write of whoever is in the seat.
    Write(Slot, Vec<u8>),
}

fn any_steps() -> impl Strategy<Value = Vec<Step>> {
    let (reason, rank, at) = (LeaveReason::Kicked, Rank::default(), SessionTime::from_millis(5));
    let entry = prop_oneof![
        2 => any_slot().prop_map(Entry::NewHost),
        6 => (any_slot(), 0..6u8, any_bytes())
            .prop_map(|(slot, id, text)| Entry::Admit(admission(slot, peer(id), text))),
        2 => any_slot().prop_map(move |slot| Entry::Remove { slot, reason, at }),
        1 => any_slot().prop_map(move |slot| Entry::Fork { rank, kept: SlotSet::only(slot), at }),
    ];
    let step = prop_oneof![
        3 => entry.prop_map(Step::Entry),
        9 => (any_slot(), any_op()).prop_map(|(slot, op)| Step::Write(slot, encoded(&op))),
        1 => (any_slot(), vec_of(0..12u8, 0..20)).prop_map(|(slot, op)| Step::Write(slot, op)),
    ];
    vec_of(step, 1..150)
}

fn entry<'a>(ledger: &Ledger<'_>, step: &'a Step) -> Entry<'a> {
    match *step {
        Step::Entry(entry) => entry,
        Step::Write(slot, ref op) => {
            let Seat { admitted, proposals, .. } = ledger.roster.seat(slot).copied().unwrap_or_default();
            Entry::Write { slot, admitted, number: proposals + 1, at: SessionTime::ZERO, op }
        }
    }
}

prop_compose! {
    /// Limits that the steps run into.
    fn tight_limits()(members in 2..5u8, entities in 0..5u16, keys in 0..5u16, groups in 0..4u8) -> Limits {
        Limits { members, entities, keys, groups, ..Limits::TINY }
    }
}

fn assert_sound(ledger: &Ledger<'_>) {
    let roster = &ledger.roster;
    assert!(roster.taken.has(roster.host));
    for slot in roster.taken {
        assert!(slot.0 < ledger.limits.members);
        assert_eq!(roster.id(slot).and_then(|id| roster.slot(id)), Some(slot), "one id in two seats");
    }
    for (row, entity) in ledger.entities.rows.iter().enumerate().filter(|(_, entity)| entity.id.is_some()) {
        assert_eq!(entity.id.and_then(|id| ledger.entities.find(id)), Some(row));
        assert!(
            roster.taken.has(entity.owner) && (entity.tenure != Tenure::Host || entity.owner == roster.host)
        );
    }
    for set in ledger.sets.rows.iter().filter(|set| set.name.is_some()) {
        assert!(set.members.minus(roster.taken).is_empty());
        let waiting = matches!(set.name, Some(SetName::Barrier(_))) && set.passed.is_none();
        assert!(!waiting || set.members != roster.taken, "a barrier that everyone is at has not passed");
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_entries_leave_a_sound_ledger_and_a_write_takes_effect_once(
        limits in tight_limits(),
        steps in any_steps(),
    ) {
        let mut ledger = founded(&limits, &limits);
        for (index, step) in (1..).map(|at| Index(2 * at)).zip(&steps) {
            let entry = entry(&ledger, step);
            ledger.apply(index, &entry);
            assert_sound(&ledger);
            if let Entry::Write { .. } = entry {
                let before = saved(&ledger);
                ledger.apply(index.next(), &entry);
                assert_eq!(saved(&ledger), before);
            }
        }
    }

    #[test]
    fn a_larger_peer_that_loads_a_snapshot_over_its_past_stays_in_step(
        limits in tight_limits(),
        (its_past, before, after) in (any_steps(), any_steps(), any_steps()),
    ) {
        let larger = Limits { keys: 12, groups: 4, ..Limits::SMALL };
        let (mut member, mut joiner) = (founded(&limits, &limits), founded(&larger, &larger));
        for (ledger, steps) in [(&mut member, &before), (&mut joiner, &its_past)] {
            (2..).zip(steps).for_each(|(at, step)| _ = ledger.apply(Index(at), &entry(ledger, step)));
        }
        let (snapshot, host) = (saved(&member), member.roster.id(member.roster.host).unwrap());
        assert!(joiner.preview(whole(&snapshot), host).unwrap().2.is_some());
        assert!(joiner.preview(whole(&snapshot), peer(9)).unwrap().2.is_none());
        joiner.load(whole(&snapshot)).unwrap();
        assert_eq!(saved(&joiner), snapshot);

        for (index, step) in (1000..).map(Index).zip(&after) {
            let entry = entry(&member, step);
            assert_eq!(joiner.apply(index, &entry), member.apply(index, &entry));
            assert_eq!(saved(&joiner), saved(&member));
        }
    }

    #[test]
    fn a_damaged_snapshot_is_refused_or_safe_to_go_on_from(
        (before, after) in (any_steps(), any_steps()),
        damage in vec_of((any::<prop::sample::Index>(), (0..6u8).prop_union(0..255)), 1..3),
    ) {
        let mut ledger = founded(&Limits::TINY, &Limits::TINY);
        (2..).zip(&before).for_each(|(at, step)| _ = ledger.apply(Index(at), &entry(&ledger, step)));
        let (mut snapshot, host) = (saved(&ledger), ledger.roster.id(ledger.roster.host).unwrap());
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut snapshot) = byte);
        if ledger.preview(whole(&snapshot), host).is_some() {
            ledger.load(whole(&snapshot)).unwrap();
            (1000..).zip(&after).for_each(|(at, step)| _ = ledger.apply(Index(at), &entry(&ledger, step)));
            assert!(ledger.roster.taken.has(ledger.roster.host));
        }
    }
}

/// Every row in use, and every field at its longest encoding.
fn brimming(limits: &Limits) -> Ledger<'static> {
    let (mut ledger, last) = (founded(limits, limits), Index::MAX);
    limits.has_game().then(|| ledger.add_dealings(&mut crate::base::Arena::Heap));
    let address = Some(Address::from("[2001:db8::1]:7000".parse::<core::net::SocketAddr>().unwrap()));
    (ledger.config.roster_at, ledger.config.rank.seniority) = (last, u32::MAX);
    for slot in (0..limits.members).map(Slot) {
        let plain = admission(slot, peer(slot.0), &BYTES[..limits.profile_bytes.into()]);
        let device = Some(DeviceId::new(b"device"));
        ledger.roster.admit(last, &Admission { attempt: u32::MAX, address, device, ..plain });
        ledger.roster.depart(peer(100 + slot.0), LeaveReason::Left, last, limits.members);
        let seat = &mut ledger.roster.seats[slot.index()];
        (0..32).for_each(|_| seat.record(Outcome::Full));
        seat.proposals = u64::MAX;
    }
    let key = str::from_utf8(&BYTES[..limits.key_bytes.into()]).unwrap();
    (0..limits.keys.into())
        .for_each(|row| ledger.values.put(last, row, key, &BYTES[..limits.value_bytes.into()]));
    ledger.sets.rows.fill(SetRow {
        name: Some(SetName::Barrier(u32::MAX)),
        members: SlotSet::only(Slot(63)),
        passed: Some(SessionTime::from_micros(u64::MAX)),
        changed: last,
    });
    let minute = core::time::Duration::from_secs(60);
    let (id, tuning) = (Some(EntityId::from_bits(1)), Tuning::DEFAULT.heartbeat(minute).horizon(minute));
    ledger.entities.rows.fill(EntityRow { id, tuning, granted: last, ..EntityRow::default() });
    (0..limits.entities.into())
        .for_each(|row| ledger.entities.data.set(row, &BYTES[..limits.spawn_bytes.into()]));
    if let Some(Dealings { commands, locks, .. }) = ledger.dealings.as_deref_mut() {
        commands.queues.fill(Queue { sent: u64::MAX, resolved: u64::MAX });
        (0..commands.changed.len())
            .for_each(|row| commands.put(last, row, &BYTES[..limits.command_bytes.into()]));
        locks.rows.fill(LockRow { entity: id, wanted_by: SlotSet::only(Slot(63)), changed: last });
    }
    ledger
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_longest_snapshot_fits_its_buffer_and_fills_most_of_it(limits in any_limits()) {
        let limits = limits.fitted();
        assert!(saved(&brimming(&limits)).len() > Ledger::snapshot_bytes(&limits) * 3 / 4);
    }
}
