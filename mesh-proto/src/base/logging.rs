//! The one place that chooses between `log`, `defmt`, both and neither.

/// Logs a rare protocol step. Arguments use `{:?}`, which both back ends understand.
macro_rules! debug {
    ($text:literal $(, $argument:expr)* $(,)?) => {{
        #[cfg(feature = "log")]
        ::log::debug!($text $(, $argument)*);
        #[cfg(feature = "defmt")]
        ::defmt::debug!($text $(, $argument)*);
        $(let _ = &$argument;)*
    }};
}
