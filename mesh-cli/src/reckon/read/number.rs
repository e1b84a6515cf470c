//! Numbers with a decimal point or a decimal comma.

use anyhow::{Result, bail};
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

/// What may stand between thousands, besides the mark that is not the decimal one.
const GROUPING: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

impl Decimal {
    /// The mark of a whole file, from its cells and their lines. The first that can be read only one
    /// way decides.
    pub fn of<'a>(cells: impl Iterator<Item = (usize, &'a str)>) -> Result<Decimal> {
        let mut doubtful = None;
        for (line, cell) in cells {
            match (Decimal::Point.parse(cell), Decimal::Comma.parse(cell)) {
                (Some(_), None) => return Ok(Decimal::Point),
                (None, Some(_)) => return Ok(Decimal::Comma),
                (Some(_), Some(_)) if cell.contains(',') => doubtful = doubtful.or(Some((line, cell))),
                _ => {}
            }
        }
        let Some((line, cell)) = doubtful else { return Ok(Decimal::Point) };
        bail!(
            "line {line}: the comma in {cell:?} may mark decimals or thousands: give --decimal comma or point"
        )
    }

    /// `None` unless the cell is a finite number with this mark.
    pub fn parse(self, cell: &str) -> Option<f64> {
        let (mark, other) = if self == Decimal::Point { ('.', ',') } else { (',', '.') };
        let (sign, digits) = cell.strip_prefix(['-', '−']).map_or(("", cell), |digits| ("-", digits));
        let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(a, b)| (a, Some(b)));
        let groups: Vec<&str> = whole.split(|c| c == other || GROUPING.contains(&c)).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
            && (!(1..=3).contains(&first.len())
                || first.starts_with('0')
                || rest.iter().any(|it| it.len() != 3))
        {
            return None;
        }
        let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
        format!("{sign}{}{fraction}", groups.concat()).parse().ok().filter(|number: &f64| number.is_finite())
    }
}
