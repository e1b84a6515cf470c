//! The one place that chooses between `log`, `defmt`, both and neither.

/// Logs a rare step. Arguments use `{:?}`, which both back ends understand.
macro_rules! debug {
    ($text:literal $(, $argument:expr)* $(,)?) => {{
        #[cfg(feature = "log")]
        ::log::debug!($text $(, $argument)*);
        #[cfg(feature = "defmt")]
        ::defmt::debug!($text $(, $argument)*);
        $(let _ = &$argument;)*
    }};
}

/// Formats a type by its name alone, since its contents are buffers or may be lent out.
macro_rules! format_by_name {
    ($name:literal, impl[$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> ::core::fmt::Debug for $type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct($name).finish_non_exhaustive()
            }
        }

        #[cfg(feature = "defmt")]
        impl<$($generics)*> ::defmt::Format for $type {
            fn format(&self, f: ::defmt::Formatter<'_>) {
                ::defmt::write!(f, "{=str} {{ .. }}", $name);
            }
        }
    };
}
