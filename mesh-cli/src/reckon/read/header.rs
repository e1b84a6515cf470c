//! Which row is the header, and what it calls each column.

use std::iter::zip;

use anyhow::{Context, Result};

use super::Format;
use super::table::{Row, Table, looks_numeric};
use super::units::{ANGLE, LENGTH, TIME, Unit};

/// What stands before or after an axis, as in `pos_x` and `X Position`. Bars part a list of names.
pub const POSITIONS: &str = "|p|t|pos|position|loc|location|coord|world|worldposition";
pub const LATITUDES: &str = "lat|latitude|gpslat|gpslatitude|locationlat";
pub const LONGITUDES: &str = "lon|lng|long|longitude|gpslon|gpslongitude|locationlong";
const BRACKETS: [char; 5] = ['(', ')', '[', ']', ' '];
/// The names of the columns of a table that has no titles, and the note that says so. `*` is part of a matrix.
const CONVENTIONS: [(&str, &str); 2] = [
    ("time x y z qx qy qz qw", "8 untitled columns are taken for time, x, y, z, qx, qy, qz and qw (TUM)"),
    ("* * * x * * * y * * * z", "12 untitled columns are taken for a 3×4 pose matrix, row by row (KITTI)"),
];

#[derive(Clone)]
pub struct Column {
    pub index: usize,
    /// As the file spells it.
    pub title: String,
    /// In lower case, with only its letters and digits, and without its unit.
    name: String,
    pub unit: Option<String>,
    /// Whether any row has something in it.
    pub is_filled: bool,
}

impl Column {
    /// A `short` name is without the frames of `p_RS_R_x` and the parents of `pose.position.x`.
    pub fn new(index: usize, title: &str, short: bool) -> Column {
        let (lower, units) = (title.to_lowercase(), [TIME, LENGTH, ANGLE].concat());
        let (name, unit) = match (lower.split_once(['(', '[']), lower.rsplit_once(['_', ' ', '/'])) {
            (Some((name, unit)), _) => (name, Some(unit.trim_matches(BRACKETS).into())),
            (None, Some((name, unit))) if Unit::find(&units, unit).is_ok() => (name, Some(unit.into())),
            _ => (&*lower, None),
        };
        let words: Vec<&str> = name.trim().split(|c: char| !c.is_alphanumeric()).collect();
        let name = match words[..] {
            [letter, .., last] if short && letter.len() == 1 => [letter, last].concat(),
            [.., parent, last] if short => [parent, last].concat(),
            _ => words.concat(),
        };
        Column { index, title: title.into(), name, unit, is_filled: false }
    }

    pub fn is(&self, names: &str) -> bool {
        names.split('|').any(|name| name == self.name)
    }

    pub fn is_part(&self, wholes: &str, axis: &str) -> bool {
        let rests = [self.name.strip_suffix(axis), self.name.strip_prefix(axis)];
        wholes.split('|').any(|whole| rests.contains(&Some(whole)))
    }

    /// Whether a flag means this column. A title that was not Unicode has kept only its ASCII letters.
    pub fn is_called(&self, flag: &str) -> bool {
        let is_lost = |c: char| !c.is_ascii() && self.title.contains(char::REPLACEMENT_CHARACTER);
        Column::new(0, &self.title, false).name == Column::new(0, flag, false).name.replace(is_lost, "")
    }
}

pub struct Header {
    /// The titles. If there are none, this is an empty row on the line of the first data.
    pub row: Row,
    pub columns: Vec<Column>,
    /// What was assumed of a table without titles.
    pub assumption: Option<&'static str>,
    first_data_line: usize,
}

fn titles(row: &Row, table: &Table, short: bool) -> Vec<Column> {
    // Splitting at spaces has cut a title such as `time (s)` in two.
    let titles = row.cells.chunk_by(|_, next| table.is_spaced() && next.starts_with(['(', '[']));
    titles.enumerate().map(|(index, parts)| Column::new(index, &parts.join(" "), short)).collect()
}

/// Whether there is a title of x or of y, or a title that a flag gives.
fn name_a_position(columns: &[Column], format: &Format) -> bool {
    let flags = [&format.time, &format.x, &format.y].into_iter().flatten();
    let is_given =
        |it: &Column| flags.clone().any(|flag| flag.parse::<usize>().is_err() && it.is_called(flag));
    let is_axis = |it: &Column| it.is_part(POSITIONS, "x") || it.is_part(POSITIONS, "y") || it.is(LATITUDES);
    columns.len() >= 3 && columns.iter().any(|column| is_axis(column) || is_given(column))
}

impl Header {
    pub fn find(table: &Table, format: &Format) -> Result<Header> {
        let rows = table.head();
        let is_header =
            |row: &Row| !row.looks_like_data() && name_a_position(&titles(row, table, false), format);
        let is_plain_header = |row: &Row| !row.is_comment && is_header(row);
        // Metadata may have numbers in it, so the data starts only after the first likely header.
        let last = rows.iter().rposition(Row::looks_like_data).context("the file has no data")?;
        let from = rows[..last].iter().position(is_plain_header).unwrap_or(0);
        let first = (from..last).find(|&at| rows[at].looks_like_data()).unwrap_or(last);
        let is_as_wide = |row: &Row| titles(row, table, false).len() == rows[first].cells.len();
        // A comment is the header only for want of a plain one, since it may merely mention x and y.
        let at = (rows[..first].iter().rposition(is_plain_header))
            .or_else(|| rows[..first].iter().rposition(|row| is_header(row) && is_as_wide(row)))
            .or_else(|| rows[..first].iter().rposition(|row| row.width() > 1 && is_as_wide(row)));
        let untitled = || Header::untitled(&rows[first], format);
        let mut header = at.map_or_else(untitled, |at| Header::titled(&rows[at..], table, format));
        let mut columns = std::mem::take(&mut header.columns);
        for row in table.rows().filter(|row| header.has(row)) {
            zip(&mut columns, &row.cells).for_each(|(column, cell)| column.is_filled |= !cell.is_empty());
            if row.cells.len() >= columns.len() && columns.iter().all(|column| column.is_filled) {
                break;
            }
        }
        Ok(Header { columns, ..header })
    }

    /// Whether `row` is data. Some loggers repeat the header.
    pub fn has(&self, row: &Row) -> bool {
        row.line >= self.first_data_line && !row.is_comment && row.cells != self.row.cells
    }

    /// Takes the rows from the header on, since a row of units may follow it.
    fn titled(rows: &[Row], table: &Table, format: &Format) -> Header {
        let has_x =
            format.x.is_some() || titles(&rows[0], table, false).iter().any(|it| it.is_part(POSITIONS, "x"));
        let (row, columns) = (rows[0].clone(), titles(&rows[0], table, !has_x));
        let mut header = Header { first_data_line: row.line, row, columns, assumption: None };
        let next = rows.iter().find(|row| header.has(row));
        if let Some(units) = next.filter(|row| !row.cells.iter().any(|cell| looks_numeric(cell))) {
            for (column, cell) in header.columns.iter_mut().zip(&units.cells).filter(|it| !it.1.is_empty()) {
                column.unit = Some(cell.trim_matches(BRACKETS).to_lowercase());
            }
            header.first_data_line = units.line + 1;
        }
        header
    }

    fn untitled(first: &Row, format: &Format) -> Header {
        let fits = |names: &str| names.split(' ').count() == first.width() && format.x.is_none();
        let (names, assumption) = CONVENTIONS.into_iter().find(|(names, _)| fits(names)).unzip();
        let numbered = |index| Column::new(index, &format!("column {}", index + 1), false);
        let mut columns: Vec<Column> = (0..first.cells.len()).map(numbered).collect();
        let names = names.into_iter().flat_map(|names| names.split(' '));
        columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.into());
        Header { row: Row { cells: Vec::new(), ..*first }, columns, assumption, first_data_line: first.line }
    }
}
