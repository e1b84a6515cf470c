//! Numbers with a decimal point or a decimal comma, and dates.

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp, fmt::temporal::Pieces, tz::Offset};

use super::{columns::Layout, format::Decimal, header::Column, table::Row};

/// What may stand between thousands, besides the mark that is not the decimal one. U+FFFD was a no-break space.
const GROUPING: [char; 6] = [' ', '\u{fffd}', '\u{a0}', '\u{202f}', '\'', '’'];

impl Decimal {
    /// The mark of a whole file. The first cell that can be read only one way decides.
    pub fn of(rows: impl Iterator<Item = Row>, layout: &Layout) -> Result<Decimal> {
        let mut doubtful = None;
        for row in rows {
            for cell in layout.columns().map(|column| row.cell(column.index)) {
                match (Decimal::Point.parse(cell), Decimal::Comma.parse(cell)) {
                    (Some(_), None) => return Ok(Decimal::Point),
                    (None, Some(_)) => return Ok(Decimal::Comma),
                    (Some(_), _) if cell.contains(',') => {
                        doubtful = doubtful.or(Some((row.line, cell.to_owned())))
                    }
                    _ => {}
                }
            }
        }
        let Some((line, cell)) = doubtful else { return Ok(Decimal::Point) };
        bail!(
            "line {line}: the comma in {cell:?} may mark decimals or thousands: give --decimal comma or point"
        )
    }

    /// A cell's number, or the seconds of its date.
    pub fn read(self, row: &Row, column: &Column, is_date: bool) -> Result<f64> {
        let (line, title, cell) = (row.line, &column.title, row.cell(column.index));
        (if is_date { clock(cell) } else { self.parse(cell) }).with_context(|| {
            let mark = if self == Decimal::Point { "point" } else { "comma" };
            match &cell[..cell.floor_char_boundary(40)] {
                "" => format!("line {line}: {title:?} is empty"),
                cell if is_date || cell.contains(':') => {
                    format!("line {line}: {title:?} is {cell:?}: write all times as 2024-05-01T23:59:50.020Z")
                }
                cell => format!(
                    "line {line}: {title:?} is {cell:?}, which is not a finite number with a decimal {mark}"
                ),
            }
        })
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

/// The seconds of an ISO 8601 date and time, which is in UTC unless it says otherwise, or of `23:59:50.020`.
pub fn clock(cell: &str) -> Option<f64> {
    let Ok(date) = Pieces::parse(cell) else {
        return Some(cell.parse::<SignedDuration>().ok()?.as_secs_f64());
    };
    let offset = date.to_numeric_offset().unwrap_or(Offset::UTC);
    let instant: Timestamp = offset.to_timestamp(date.date().to_datetime(date.time()?)).ok()?;
    Some(instant.as_duration().as_secs_f64())
}
