//! The units that a header or a flag may name.

use std::f64::consts::PI;

/// Each unit's spellings, of which the first is the one that flags take, and its size.
pub struct Units(&'static [(&'static [&'static str], f64)]);

/// In seconds.
pub const TIME: Units = Units(&[
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms", "msec", "millis", "milliseconds"], 1e-3),
    (&["us", "µs", "μs", "usec", "micros", "microseconds"], 1e-6),
    (&["ns", "nsec", "nanos", "nanoseconds"], 1e-9),
    (&["min", "minutes"], 60.0),
]);

/// In metres.
pub const LENGTH: Units = Units(&[
    (&["m", "metre", "metres", "meter", "meters"], 1.0),
    (&["cm"], 0.01),
    (&["mm"], 0.001),
    (&["km"], 1000.0),
    (&["ft", "feet"], 0.3048),
    (&["yd", "yards"], 0.9144),
]);

/// In radians.
pub const ANGLE: Units = Units(&[(&["rad", "radians"], 1.0), (&["deg", "degrees", "°"], PI / 180.0)]);

#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub name: &'static str,
    pub size: f64,
}

impl Unit {
    pub const SECOND: Unit = Unit { name: "s", size: 1.0 };
    pub const METRE: Unit = Unit { name: "m", size: 1.0 };
    pub const RADIAN: Unit = Unit { name: "rad", size: 1.0 };
    pub const DEGREE: Unit = Unit { name: "deg", size: PI / 180.0 };
}

impl Units {
    pub fn find(&self, spelling: &str) -> Result<Unit, String> {
        let found = self.0.iter().find(|(spellings, _)| spellings.contains(&spelling));
        found.map(|&(spellings, size)| Unit { name: spellings[0], size }).ok_or_else(|| {
            let names: Vec<&str> = self.0.iter().map(|(spellings, _)| spellings[0]).collect();
            format!("expected one of {}", names.join(", "))
        })
    }
}

pub fn is_known(spelling: &str) -> bool {
    [TIME, LENGTH, ANGLE].iter().any(|units| units.find(spelling).is_ok())
}

/// A unit without its brackets.
pub fn bare(text: &str) -> &str {
    text.trim_matches(['(', ')', '[', ']', ' '])
}
