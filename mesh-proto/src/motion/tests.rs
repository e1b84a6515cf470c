//! What quantising keeps, what the codec keeps, and how wrong an owner lets its viewers be.

use std::vec;
use std::vec::Vec;

use proptest::prelude::*;

use super::math::{Quat, Spinning, Vec3};
use super::{Batch, EntityState, Model, Motion, Pose, Sample, Track, Tuning, Updates};
use crate::base::SessionTime;
use crate::base::tests::seeded;

const NOW: SessionTime = SessionTime::from_millis(100_000_000);

/// Of any size up to `most`, and often flat or zero, which the codec treats apart.
fn vector(most: f32) -> impl Strategy<Value = [f32; 3]> {
    let shape = prop::sample::select(&[[1.0, 1.0, 1.0], [1.0, 1.0, 0.0], [0.0; 3]]);
    (prop::array::uniform3(-most..most), 0..24, shape).prop_map(|(parts, halvings, shape)| {
        [0, 1, 2].map(|at| parts[at] * shape[at] * 0.5f32.powi(halvings))
    })
}

prop_compose! {
    /// Any pose within the ranges of the default tuning.
    fn pose()(
        (position, velocity, acceleration) in (vector(1e7), vector(1e7), vector(1e7)),
        (turn, angular_velocity) in (prop_oneof![vector(0.1), prop::array::uniform3(-4f32..4.0)], vector(128.0)),
        state in prop::collection::vec(any::<u8>(), 0..=EntityState::MAX),
    ) -> Pose {
        let (position, state) = (position.map(f64::from), EntityState::new(&state).unwrap());
        let rotation = Quat::about(Vec3(turn)).to_array();
        Pose { position, rotation, velocity, acceleration, angular_velocity, state }
    }
}

fn sample_at(pose: &Pose, time: SessionTime) -> Sample {
    Sample::new(pose, time, time, &Tuning::DEFAULT)
}

/// Whether each part is within half a quantum, or within `share` of the largest.
fn is_near(got: [f32; 3], given: [f32; 3], quantum: f32, share: f32) -> bool {
    let largest = given.iter().fold(0f32, |largest, part| largest.max(part.abs()));
    (0..3).all(|at| (got[at] - given[at]).abs() <= (quantum * 0.501).max(largest * share))
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn quantising_stays_within_its_precision(given in pose()) {
        let got = sample_at(&given, NOW).pose(&Tuning::DEFAULT);

        prop_assert!((0..3).all(|at| (got.position[at] - given.position[at]).abs() <= 0.00501), "{got:?}");
        prop_assert!(is_near(got.velocity, given.velocity, 0.01, 1.0 / 500.0), "{got:?}");
        prop_assert!(is_near(got.acceleration, given.acceleration, 0.01, 1.0 / 125.0), "{got:?}");
        prop_assert!(is_near(got.angular_velocity, given.angular_velocity, 1.0 / 128.0, 1.0 / 30.0), "{got:?}");
        prop_assert!(got.turn_to(&given).length() < 0.005, "{got:?}");
        prop_assert_eq!(got.state, given.state);
    }

    #[test]
    fn a_frame_of_any_size_reads_back_as_exactly_the_updates_that_fitted(
        updates in prop::collection::vec((any::<prop::sample::Index>(), pose(), 0..90_000_000u64, 0..4u8), 0..12),
        names in 1..=8192usize,
        room in 0..300usize,
        skew in 0..7_200_000u64,
    ) {
        let mut frame = vec![0xff; room];
        let (mut batch, mut fitted) = (Batch::new(&mut frame, names, NOW), Vec::new());
        for (name, pose, age, teleports) in updates {
            // Half are recent, as most are.
            let time = SessionTime::from_millis(100_000_000 - if age % 2 == 0 { age % 100 } else { age });
            let update = (name.index(names), Sample { teleports, ..sample_at(&pose, time) });
            fitted.extend(batch.push(update.0, &update.1).then_some(update));
        }
        let len = batch.finish().unwrap_or(0);

        let readers_now = SessionTime::from_millis(100_000_000 + skew - 3_600_000);
        let read: Vec<_> = Updates::new(&frame[..len], names, readers_now).into_iter().flatten().collect();

        prop_assert_eq!(read, fitted);
    }

    #[test]
    fn an_update_is_never_longer_than_the_longest_and_is_the_same_if_encoded_ahead(pose in pose(), millis in 0..1u64 << 31) {
        let (sample, mut frame) = (sample_at(&pose, SessionTime::from_millis(millis)), [0; Batch::LONGEST_UPDATE]);
        let mut batch = Batch::new(&mut frame, 1 << 16, NOW);
        prop_assert!(batch.push(65_535, &sample));
        prop_assert!(batch.finish().is_some());

        #[cfg(feature = "world")]
        {
            let mut copy = [0; Batch::LONGEST_UPDATE];
            let mut batch = Batch::new(&mut copy, 1 << 16, NOW);
            prop_assert!(batch.push_encoded(65_535, &super::Encoded::new(&sample).unwrap()));
            prop_assert!(batch.finish().is_some());
            prop_assert_eq!(copy, frame);
        }
    }

    #[test]
    fn a_frame_that_is_cut_short_gives_only_whole_updates(poses in prop::collection::vec(pose(), 1..4), cut: prop::sample::Index) {
        let (mut frame, updates) = ([0; 400], Vec::from_iter(poses.iter().map(|pose| (0, sample_at(pose, NOW)))));
        let mut batch = Batch::new(&mut frame, 1, NOW);
        prop_assert!(updates.iter().all(|(name, sample)| batch.push(*name, sample)));
        let len = cut.index(batch.finish().unwrap());

        let read: Vec<_> = Updates::new(&frame[..len], 1, NOW).into_iter().flatten().collect();

        prop_assert!(read.len() < updates.len() && updates.starts_with(&read));
    }

    #[test]
    fn a_turn_has_the_sine_and_cosine_of_half_its_angle(turn in vector(60.0)) {
        // A sum of squares would compile to s390x's MDEBR, which QEMU 7.2 gets wrong.
        let (angle, got) = (turn.iter().fold(0f64, |length, &it| length.hypot(it.into())), Quat::about(Vec3(turn)));

        let [x, y, z] = turn.map(|part| f64::from(part) * (angle / 2.0).sin() / angle.max(1e-300));
        for (got, exact) in got.to_array().into_iter().zip([x, y, z, (angle / 2.0).cos()]) {
            prop_assert!((f64::from(got) - exact).abs() <= 3e-7 * (1.0 + angle), "{got} for {exact}");
        }
    }

    #[test]
    fn a_steady_spin_is_the_turn_that_it_adds_up_to(pose in pose(), spin in vector(1.8), seconds in -1f32..1.0) {
        let (start, turn) = (Quat::from_array(pose.rotation), Vec3(spin) * seconds);

        let end = Quat::from_array(Spinning::new(pose.rotation, Vec3(spin)).after(seconds));

        prop_assert!((start.turn_to(end) - turn).length() < 1e-5, "{:?}", start.turn_to(end));
    }

    #[test]
    fn the_quick_test_of_a_turn_is_never_wrong_and_misses_little(pose in pose(), turn in vector(1.8), share in 0.5f32..1.5) {
        let (from, length) = (Quat::from_array(pose.rotation), Vec3(turn).length());
        let angle = (length * share).max(0.005);

        let is_within = from.is_surely_within(angle, from.turned(Vec3(turn)));

        prop_assert!(if is_within { length < angle } else { length > 0.97 * angle.min(1.0) }, "{length} and {angle}");
    }

    #[test]
    fn the_quick_prediction_has_the_same_bits_as_the_other(pose in pose(), micros in 0..2_000_000u64) {
        let (sample, tuning, at) = (sample_at(&pose, NOW), &Tuning::DEFAULT, SessionTime::from_micros(NOW.as_micros() + micros));

        let quick = sample.predict_quickly(&sample.unpack(tuning), at, tuning);

        prop_assert_eq!(quick, (micros <= 1_500_000).then(|| sample.predict(at, tuning)));
    }

    #[test]
    fn a_wild_time_does_not_move_that_of_another_update(others in prop::collection::vec(0..1u64 << 34, 1..4), pose in pose()) {
        let now = SessionTime::from_millis(1 << 33);
        let mut frame = [0; 400];
        let mut batch = Batch::new(&mut frame, 1, now);
        for time in others.into_iter().map(SessionTime::from_millis).chain([now]) {
            prop_assert!(batch.push(0, &sample_at(&pose, time)));
        }
        let len = batch.finish().unwrap();

        prop_assert_eq!(Updates::new(&frame[..len], 1, now).unwrap().last().unwrap().1.time, now);
    }

    #[test]
    fn any_bytes_read_as_finite_poses(frame in prop::collection::vec(any::<u8>(), 0..200), names in 0..=8192usize) {
        for (_, sample) in Updates::new(&frame, names, NOW).into_iter().flatten() {
            let pose = sample.predict(NOW, &Tuning::DEFAULT.precision(1e3));

            prop_assert!(pose.position.iter().all(|axis| axis.is_finite()));
            prop_assert!((pose.rotation.iter().map(|part| part * part).sum::<f32>() - 1.0).abs() < 1e-3);
        }
    }

    #[test]
    fn the_latest_sample_always_predicts_within_the_threshold(
        model in prop::sample::select(&[Model::Static, Model::FirstOrder, Model::SecondOrder]),
        threshold in 0.02f32..2.0,
        legs in prop::collection::vec((prop::array::uniform3(-20f64..20.0), 1..30u32), 1..8),
    ) {
        let tuning = Tuning::DEFAULT.model(model).threshold(threshold);
        let (mut track, mut samples) = (Track::default(), [Sample::default(); 2]);
        let (mut position, mut millis) = ([0.0; 3], 1000);
        for velocity in legs.iter().flat_map(|&(velocity, frames)| (0..frames).map(move |_| velocity)) {
            (position, millis) = ([0, 1, 2].map(|at| position[at] + velocity[at] * 0.016), millis + 16);
            let now = SessionTime::from_millis(millis);

            track.drive(&mut samples, &Motion::at(position), false, &tuning, now);

            let guess = track.latest(&samples).unwrap().predict(now, &tuning);
            prop_assert!(Vec3::between(&guess.position, &position).length() <= threshold);
        }
    }
}

#[test]
fn a_nudge_of_a_resting_entity_is_sent_once_it_is_over_and_only_once() {
    let (mut track, mut samples) = (Track::default(), [Sample::default(); 2]);
    let mut millis = (1000..).step_by(150);
    let mut is_sent = |x: f64| {
        let (motion, now) =
            (Motion::at([x; 3]).velocity([0.0; 3]), millis.next().map(SessionTime::from_millis));
        track.drive(&mut samples, &motion, false, &Tuning::DEFAULT, now.unwrap()).is_some()
    };

    let sent = [0.0, 0.02, 0.02, 0.0349, 0.0349, 0.0349, 0.0349].map(&mut is_sent);

    assert_eq!(sent, [true, false, false, false, false, true, false]);
}

#[test]
fn a_nudge_after_which_the_game_says_nothing_is_sent_before_the_heartbeat_and_only_once() {
    let (mut track, mut samples, tuning) = (Track::default(), [Sample::default(); 2], Tuning::DEFAULT);
    for (x, millis) in [(0.0, 1000), (0.02, 1100)] {
        let motion = Motion::at([x; 3]).velocity([0.0; 3]);
        track.drive(&mut samples, &motion, false, &tuning, SessionTime::from_millis(millis));
    }

    let sent =
        [1599, 1600, 2200].map(|at| track.heartbeat(&mut samples, &tuning, SessionTime::from_millis(at)));

    assert_eq!(sent.map(|it| it.is_some()), [false, true, false]);
}
