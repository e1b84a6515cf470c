//! The grid against a search of everything, and the crowd against a sort.

use std::vec::Vec;

use proptest::prelude::*;

use super::{Edge, Grid, Range, distance_squared};
use crate::base::Arena;
use crate::base::tests::seeded;

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_search_finds_exactly_what_is_within_reach(
        centre in prop_oneof![Just(0f32), -1e6f32..1e6, Just(1e12)],
        offsets in prop::collection::vec([-60f32..60.0, -60f32..60.0, -9f32..9.0], 1..80),
        reach in prop_oneof![0.5f32..80.0, Just(f32::INFINITY)],
        salt: u64,
    ) {
        let mut grid = Grid::new(&mut Arena::Heap, offsets.len(), reach, salt);
        for (row, offset) in offsets.iter().enumerate() {
            grid.place(row, offset.map(|axis| axis * 7.0));
            grid.place(row, offset.map(|axis| axis + centre));
        }
        grid.remove(0);
        for from in (0..offsets.len()).map(|row| grid.point(row)) {
            let mut found = Vec::new();
            grid.search(from, |row, _| found.push(row));
            found.sort();
            let near = (1..offsets.len()).filter(|&row| distance_squared(grid.point(row), from) <= reach * reach);
            assert_eq!(found, near.collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_crowd_fills_the_view_with_about_the_nearest(
        mut candidates in prop::collection::vec((0.01f32..500.0, any::<bool>()), 0..200),
        capacity in 0..100usize,
    ) {
        let mut edge = Edge::of(candidates.iter().map(|(distance, _)| Range::of(distance * distance)), capacity);
        candidates.sort_by_key(|&(_, seen)| !seen);
        let (taken, left): (Vec<(f32, bool)>, Vec<_>) =
            candidates.iter().partition(|(distance, seen)| edge.admits(Range::of(distance * distance), *seen));
        assert_eq!(taken.len(), capacity.min(candidates.len()));
        assert!(taken.iter().all(|(far, _)| left.iter().all(|(near, _)| *far < near * 1.42)));
    }
}
