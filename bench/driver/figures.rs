//! The named numbers that one job gives.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct Figures(pub BTreeMap<String, f64>);

impl Figures {
    /// Reads `name value` lines.
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Figures> {
        let figure = |line: &str| {
            let (name, value) = line.rsplit_once(' ')?;
            Some((name.trim_end().to_owned(), value.parse().ok().filter(|it: &f64| it.is_finite())?))
        };
        let figures = lines.map(|line| figure(line).ok_or(format!("`{line}` is not a name and a number")));
        Ok(Figures(figures.collect::<std::result::Result<_, _>>()?))
    }
}

impl Index<&str> for Figures {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        self.0.get(name).unwrap_or_else(|| panic!("the harness gave no {name}, only: {self}"))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded = |(name, value): (&String, &f64)| format!("{name} {}", (value * 100.0).round() / 100.0);
        f.write_str(&self.0.iter().map(rounded).collect::<Vec<_>>().join(", "))
    }
}
