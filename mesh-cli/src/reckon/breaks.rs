//! Finds where a recording is not one movement: gaps in its time, and jumps such as a respawn.

use std::fmt;

use serde::Serialize;

use super::path::{Keyframe, distance};

/// A gap is at least this long, and a jump at least this far.
const SHORTEST_GAP: Seconds = Seconds(2.0);
const SHORTEST_JUMP: Metres = Metres(5.0);
/// A break is also this many times the usual step.
const UNUSUAL: f64 = 10.0;
/// A jump is compared with this many moves on each side, because speed varies along a path.
const NEIGHBOURS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Seconds(f64);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Metres(f64);

/// The step from one keyframe to the next, which is a break if [`find`] returns it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Step {
    /// The index of the keyframe at its end.
    #[serde(skip)]
    pub end: usize,
    /// When it begins, by the recording's clock.
    at: Seconds,
    seconds: Seconds,
    metres: Metres,
}

impl Step {
    fn new(keyframes: &[Keyframe], end: usize) -> Step {
        let (from, to) = (keyframes[end - 1], keyframes[end]);
        let metres = Metres(distance(from.position, to.position));
        Step { end, at: Seconds(from.time), seconds: Seconds(to.time - from.time), metres }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {:.1} s, a break of {:.1} s and {:.1} m", self.at.0, self.seconds.0, self.metres.0)
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The breaks, in order.
pub fn find(keyframes: &[Keyframe]) -> Vec<Step> {
    let step = |end: usize| Step::new(keyframes, end);
    let steps = || (1..keyframes.len()).map(step);
    let usual = median(steps().map(|step| step.seconds.0)).unwrap_or(0.0);
    let is_gap = |step: &Step| step.seconds >= SHORTEST_GAP && step.seconds.0 > UNUSUAL * usual;
    // A logger that is faster than its sensor repeats each position, and those rests are no measure of a move.
    let moves: Vec<usize> = steps().filter(|step| step.metres.0 > 0.0).map(|step| step.end).collect();
    let is_jump = |this: &Step| {
        let Ok(at) = moves.binary_search(&this.end) else { return false };
        let sides = [&moves[at.saturating_sub(NEIGHBOURS)..at], &moves[at + 1..]];
        let stands_out = |measure: fn(Step) -> f64| {
            let usual = |side: &[usize]| median(side.iter().take(NEIGHBOURS).map(|&end| measure(step(end))));
            sides.into_iter().filter_map(usual).all(|usual| measure(*this) > UNUSUAL * usual)
        };
        // Lost rows make a long step at the usual speed, and an uneven clock a fast one of the usual length.
        stands_out(|step| step.metres.0) && stands_out(|step| step.metres.0 / step.seconds.0)
    };
    let may_jump = |step: &Step| step.metres >= SHORTEST_JUMP && keyframes.len() > NEIGHBOURS;
    steps().filter(|step| is_gap(step) || (may_jump(step) && is_jump(step))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where the breaks end, among 100 rows of a time and an x.
    fn breaks(row: impl Fn(f64) -> (f64, f64)) -> Vec<usize> {
        let keyframe = |(time, x)| Keyframe { time, position: [x, 0.0, 0.0], rotation: None };
        let keyframes: Vec<_> = (0..100).map(f64::from).map(row).map(keyframe).collect();
        find(&keyframes).iter().map(|step| step.end).collect()
    }

    fn from_row_50(row: f64, extra: f64) -> f64 {
        if row >= 50.0 { extra } else { 0.0 }
    }

    #[test]
    fn a_gap_and_a_respawn_are_breaks_at_rest_or_at_speed() {
        for speed in [0.0, 6.0] {
            assert_eq!(breaks(|row| (row / 10.0 + from_row_50(row, 197.0), row * speed)), [50]);
            assert_eq!(breaks(|row| (row / 10.0, row * speed + from_row_50(row, 600.0))), [50]);
        }
    }

    #[test]
    fn lost_rows_held_positions_a_sudden_start_and_slow_logging_are_not() {
        let after_a_loss = |row| row + from_row_50(row, 60.0);
        assert_eq!(breaks(|row| (after_a_loss(row) / 60.0, after_a_loss(row))), [0; 0]);
        assert_eq!(breaks(|row| (row / 10.0, (row / 10.0).floor() * 30.0)), [0; 0]);
        assert_eq!(breaks(|row| (row, row / 100.0 + from_row_50(row, (row - 50.0) * 30.0))), [0; 0]);
        assert_eq!(breaks(|row| (row * 30.0, row * 500.0)), [0; 0]);
    }
}
