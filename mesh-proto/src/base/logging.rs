//! The one place that chooses between `log`, `defmt`, both and neither.

/// Logs a step of a join, an election, a merge or a change of path. Arguments use `{:?}`, which both back ends understand.
macro_rules! debug {
    ($text:literal $(, $argument:expr)* $(,)?) => {{
        #[cfg(feature = "log")]
        ::log::debug!($text $(, $argument)*);
        #[cfg(feature = "defmt")]
        ::defmt::debug!($text $(, $argument)*);
        $(let _ = &$argument;)*
    }};
}
