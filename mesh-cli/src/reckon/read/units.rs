//! The units that a header or a flag may name.

/// A unit's spellings, of which the first is the one that flags take, and its size in seconds, metres or
/// radians. U+FFFD is what is left of `µ` and `°` in a file that was not saved as Unicode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit(pub &'static str, pub f64);

pub const SECOND: Unit = Unit("s sec secs second seconds", 1.0);
const MILLI: Unit = Unit("ms msec millis milliseconds", 1e-3);
const MICRO: Unit = Unit("us µs μs \u{fffd}s usec micros microseconds", 1e-6);
const NANO: Unit = Unit("ns nsec nanos nanoseconds", 1e-9);
pub const METRE: Unit = Unit("m metre metres meter meters", 1.0);
const FOOT: Unit = Unit("ft feet", 0.3048);
const YARD: Unit = Unit("yd yards", 0.9144);
pub const RADIAN: Unit = Unit("rad radians", 1.0);
pub const DEGREE: Unit = Unit("deg degrees ° \u{fffd}", std::f64::consts::PI / 180.0);

pub const TIME: &[Unit] = &[SECOND, MILLI, MICRO, NANO, Unit("min minutes", 60.0)];
pub const LENGTH: &[Unit] = &[METRE, Unit("cm", 0.01), Unit("mm", 1e-3), Unit("km", 1e3), FOOT, YARD, DEGREE];
pub const ANGLE: &[Unit] = &[RADIAN, DEGREE];

impl Unit {
    pub fn name(&self) -> &'static str {
        self.0.split(' ').next().unwrap_or(self.0)
    }

    pub fn find(units: &[Unit], spelling: &str) -> Result<Unit, String> {
        let found = units.iter().copied().find(|unit| unit.0.split(' ').any(|it| it == spelling));
        let names = || units.iter().map(Unit::name).collect::<Vec<_>>().join(", ");
        found.ok_or_else(|| format!("expected one of {}", names()))
    }
}
