//! Where the bytes go: the recording is replayed with more of the game in it each time.

use std::time::Duration;

use crate::mesh::Mesh;
use crate::recording::{Frame, first_health};
use crate::replay::replay;
use crate::replicon::{Method, Replicon};

/// The shooter's, in metres.
const THRESHOLD: f32 = 0.3;
const RATES: [u32; 2] = [10, 60];

pub const NAMES: [&str; 4] = ["an empty arena", "motion and spawns", "health", "shots"];

/// The frame with the first `count` parts that [`NAMES`] lists.
fn with_parts(frame: &Frame, count: usize) -> Frame {
    let mut frame = frame.clone();
    if count < 4 {
        frame.shots.clear();
    }
    if count < 3 {
        frame.things.values_mut().for_each(|thing| thing.health = first_health(thing.kind));
    }
    if count < 2 {
        frame.things.clear();
    }
    frame
}

/// For each library, the bytes a second that each part adds.
pub fn all(recording: &[Frame]) -> Vec<(String, [f64; 4])> {
    let recordings: [Vec<_>; 4] =
        [1, 2, 3, 4].map(|count| recording.iter().map(|it| with_parts(it, count)).collect());
    let added = |bytes: &dyn Fn(&[Frame]) -> f64| {
        let mut before = 0.0;
        recordings.each_ref().map(|it| bytes(it)).map(|total| total - std::mem::replace(&mut before, total))
    };
    let mesh = added(&|it| replay(Mesh::new(THRESHOLD, Duration::ZERO), it).bytes);
    let replicon = RATES.map(|rate| {
        let bytes =
            |it: &[Frame]| replay(Replicon::new(Method::Reckoned { threshold: THRESHOLD }, rate), it).bytes;
        (format!("bevy_replicon, dead reckoning, {rate} Hz"), added(&bytes))
    });
    [("mesh".to_owned(), mesh)].into_iter().chain(replicon).collect()
}
