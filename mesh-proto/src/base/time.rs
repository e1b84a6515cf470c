//! Instants on the caller's clock and on the session's, and the spans between them.

use core::ops::{Add, Div, Mul, Sub};
use core::time::Duration;

macro_rules! moment {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        // Four-byte alignment costs a 32-bit processor nothing, and saves padding in every table.
        #[repr(Rust, packed(4))]
        pub struct $name(u64);

        #[cfg(feature = "defmt")]
        impl defmt::Format for $name {
            fn format(&self, f: defmt::Formatter<'_>) {
                defmt::write!(f, "{=str}({=u64})", stringify!($name), self.as_micros());
            }
        }

        impl $name {
            /// The clock's origin.
            pub const ZERO: Self = Self(0);

            /// The moment this many microseconds after the origin.
            pub const fn from_micros(micros: u64) -> Self {
                Self(micros)
            }

            /// The moment this many milliseconds after the origin.
            pub const fn from_millis(millis: u64) -> Self {
                Self(millis.saturating_mul(1000))
            }

            /// Microseconds since the origin.
            pub const fn as_micros(self) -> u64 {
                self.0
            }

            /// Seconds since the origin.
            pub fn as_secs_f64(self) -> f64 {
                self.0 as f64 / 1e6
            }

            #[cfg_attr(target_os = "none", inline(never))]
            pub(crate) const fn since(self, earlier: Self) -> Span {
                Span(self.0.saturating_sub(earlier.0))
            }
        }

        impl Add<Span> for $name {
            type Output = Self;
            #[cfg_attr(target_os = "none", inline(never))]
            fn add(self, span: Span) -> Self {
                Self(self.0.saturating_add(span.0))
            }
        }

        impl Sub<Span> for $name {
            type Output = Self;
            fn sub(self, span: Span) -> Self {
                Self(self.0.saturating_sub(span.0))
            }
        }

        /// Saturates.
        impl Add<Duration> for $name {
            type Output = Self;
            fn add(self, duration: Duration) -> Self {
                self + Span::from(duration)
            }
        }

        /// Zero if `earlier` is in fact later.
        impl Sub for $name {
            type Output = Duration;
            fn sub(self, earlier: Self) -> Duration {
                self.since(earlier).into()
            }
        }
    };
}

moment! {
    /// A moment on the caller's monotonic clock, from any origin.
    Instant
}

moment! {
    /// A moment on the clock that all members share. It starts when the session is founded.
    SessionTime
}

impl Instant {
    /// Later than every deadline: a machine that sleeps until then has nothing planned.
    pub const NEVER: Instant = Instant(u64::MAX);
}

/// A length of time in microseconds; cheaper than [`Duration`] on a microcontroller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(4))]
pub(crate) struct Span(u64);

impl Span {
    pub const ZERO: Span = Span(0);

    pub const fn micros(micros: u64) -> Span {
        Span(micros)
    }

    pub const fn millis(millis: u64) -> Span {
        Span(millis.saturating_mul(1000))
    }

    pub const fn as_micros(self) -> u64 {
        self.0
    }

    /// Saturates at 71 minutes.
    pub fn as_micros_u32(self) -> u32 {
        u32::try_from(self.0).unwrap_or(u32::MAX)
    }

    /// Saturates at 71 minutes.
    pub fn as_secs_f32(self) -> f32 {
        self.as_micros_u32() as f32 * 1e-6
    }
}

impl From<Duration> for Span {
    #[cfg_attr(target_os = "none", inline(never))]
    fn from(duration: Duration) -> Span {
        Span(duration.as_secs().saturating_mul(1_000_000)) + Span(duration.subsec_micros().into())
    }
}

impl From<Span> for Duration {
    #[cfg_attr(target_os = "none", inline(never))]
    fn from(span: Span) -> Duration {
        Duration::from_micros(span.0)
    }
}

impl Add for Span {
    type Output = Span;
    #[cfg_attr(target_os = "none", inline(never))]
    fn add(self, other: Span) -> Span {
        Span(self.0.saturating_add(other.0))
    }
}

impl Sub for Span {
    type Output = Span;
    fn sub(self, other: Span) -> Span {
        Span(self.0.saturating_sub(other.0))
    }
}

impl Mul<u32> for Span {
    type Output = Span;
    #[cfg_attr(target_os = "none", inline(never))]
    fn mul(self, factor: u32) -> Span {
        Span(self.0.saturating_mul(factor.into()))
    }
}

impl Div<u32> for Span {
    type Output = Span;
    fn div(self, divisor: u32) -> Span {
        Span(self.0 / u64::from(divisor))
    }
}

/// Turns the caller's clock into *waking time*, which stands still while the machine is stalled.
///
/// Every protocol timer runs on waking time, so a member's own stall is never taken for the
/// silence of the others. Only the session clock follows the caller's time.
#[derive(Clone, Debug)]
pub(crate) struct Timebase {
    wall: Instant,
    waking: Instant,
    /// The waking time by which the caller was asked to come back.
    promised: Instant,
}

impl Timebase {
    /// A call this late is a slow frame, not a stall.
    const GRACE: Span = Span::millis(100);
    /// Waking time starts here, so that `Instant::ZERO` is long ago.
    const START: Instant = Instant::from_millis(1_000_000);
    /// A clock is held here, 36,000 years on, so that offsets between clocks fit an `i64`.
    const END: Instant = Instant(1 << 60);

    pub fn new(now: Instant) -> Self {
        Timebase { wall: now.min(Self::END), waking: Self::START, promised: Self::START }
    }

    /// A clock that runs backwards is held until it has caught up.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn advance(&mut self, now: Instant) -> Instant {
        let now = now.min(Self::END);
        if now > self.wall {
            let latest = self.promised.max(self.waking) + Self::GRACE;
            self.waking = (self.waking + now.since(self.wall)).min(latest);
            self.wall = now;
        }
        self.waking
    }

    pub fn waking(&self) -> Instant {
        self.waking
    }

    pub fn wall(&self) -> Instant {
        self.wall
    }

    /// Records a deadline in waking time, and returns it on the caller's clock.
    pub fn promise(&mut self, deadline: Instant) -> Instant {
        if deadline == Instant::NEVER || self.wall == Self::END {
            self.promised = self.waking;
            return Instant::NEVER;
        }
        self.promised = deadline;
        self.wall + deadline.since(self.waking)
    }
}

/// When something last happened, in half the room of an [`Instant`]. Its age wraps after 71 minutes, so it only suits
/// short pauses that may now and then be waited out twice.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stamp(u32);

impl Stamp {
    pub fn of(now: Instant) -> Stamp {
        Stamp(now.as_micros() as u32)
    }

    pub fn age(self, now: Instant) -> Span {
        Span::micros(Stamp::of(now).0.wrapping_sub(self.0).into())
    }

    /// When `pause` will have passed since, or `now` if it has.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn after(self, pause: Span, now: Instant) -> Instant {
        now + (pause - self.age(now))
    }
}
