//! What quantising keeps, what the codec keeps, and how wrong an owner lets its viewers be.

use std::vec;
use std::vec::Vec;

use proptest::prelude::*;

use super::math::Vec3;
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
        let rotation = super::math::Quat::about(Vec3(turn)).to_array();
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
