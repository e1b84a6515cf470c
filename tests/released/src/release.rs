//! The two releases. The same glue is compiled against each, so it also shows that 0.1's calls still build.

use std::fmt;

use crate::machines::Library;

#[path = "."]
mod first {
    use mesh_0_1 as mesh;
    #[path = "glue/mod.rs"]
    pub mod glue;
}

#[path = "."]
#[expect(clippy::duplicate_mod, reason = "`mesh` is another crate this time")]
mod today {
    use mesh_today as mesh;
    #[path = "glue/mod.rs"]
    pub mod glue;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    First,
    Today,
}

impl Release {
    pub const BOTH: [Release; 2] = [Release::First, Release::Today];

    pub fn any(rng: &mut fastrand::Rng) -> Release {
        Release::BOTH[usize::from(rng.bool())]
    }

    pub fn other(self) -> Release {
        match self {
            Release::First => Release::Today,
            Release::Today => Release::First,
        }
    }

    pub fn library(self) -> &'static dyn Library {
        match self {
            Release::First => &first::glue::Core,
            Release::Today => &today::glue::Core,
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Release::First { "0.1" } else { "today's" })
    }
}
