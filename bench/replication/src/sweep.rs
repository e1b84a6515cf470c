//! The settings that are tried, and what a library needs for an error that lies between two of them.

use std::time::Duration;

use crate::mesh::Mesh;
use crate::recording::Frame;
use crate::replay::{Outcome, replay};
use crate::replicon::{Method, Replicon};

/// In metres. The shooter's is 0.3.
const THRESHOLDS: [f32; 6] = [0.03, 0.06, 0.12, 0.2, 0.3, 0.6];

/// One way to replicate, at each of its settings.
pub struct Sweep {
    pub name: &'static str,
    pub runs: Vec<(String, Outcome)>,
}

pub fn all(recording: &[Frame]) -> Vec<Sweep> {
    let mesh = |name, blend| {
        let run = |threshold| (format!("{threshold} m"), replay(Mesh::new(threshold, blend), recording));
        Sweep { name, runs: THRESHOLDS.map(run).into() }
    };
    let replicon = |name, methods: &[Method], rates: &[u32]| {
        let run = |method, rate| {
            let setting = match method {
                Method::Reckoned { threshold } => format!("{rate} Hz, {threshold} m"),
                _ => format!("{rate} Hz"),
            };
            (setting, replay(Replicon::new(method, rate), recording))
        };
        let runs = rates.iter().flat_map(|&rate| methods.iter().map(move |&method| run(method, rate)));
        Sweep { name, runs: runs.collect() }
    };
    let reckoned = THRESHOLDS.map(|threshold| Method::Reckoned { threshold });
    vec![
        mesh("mesh, no blending", Duration::ZERO),
        mesh("mesh, blending over 100 ms", Duration::from_millis(100)),
        replicon("bevy_replicon, interpolated, 10 to 60 Hz", &[Method::Interpolated], &[60, 20, 10]),
        replicon(
            "bevy_replicon, extrapolated, 2 to 60 Hz",
            &[Method::Extrapolated],
            &[60, 20, 10, 6, 4, 3, 2],
        ),
        replicon("bevy_replicon, dead reckoning, 30 Hz", &reckoned, &[30]),
        replicon("bevy_replicon, dead reckoning, 6 to 20 Hz", &reckoned, &[20, 10, 6]),
    ]
}

impl Sweep {
    /// The fewest bytes a second for an `error` of at most `limit`: those of one run, or of a straight line
    /// on logarithmic axes between two. `None` if no run is that good.
    pub fn bytes_for(&self, limit: f64, error: fn(&Outcome) -> f64) -> Option<f64> {
        let (within, beyond): (Vec<_>, Vec<_>) =
            self.runs.iter().map(|(_, it)| (error(it), it.bytes)).partition(|it| it.0 <= limit);
        let between = within.iter().flat_map(|&(low, many)| {
            beyond
                .iter()
                .map(move |&(high, few)| many * (few / many).powf((limit / low).ln() / (high / low).ln()))
        });
        within.iter().map(|it| it.1).chain(between).min_by(f64::total_cmp)
    }
}
