//! Reads a recorded path from the tables that games, trackers and spreadsheets export.
//!
//! Whatever could be read in two ways is refused, with its line and the flag that settles it.

mod columns;
mod format;
mod number;
mod table;
#[cfg(test)]
mod tests;
mod units;

use std::f64::consts::TAU;

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::columns::{Column, Header, Layout};
pub use self::format::{Format, within};
use self::number::Decimal;
use self::table::{Row, Table};
use self::units::{ANGLE, LENGTH, TIME, Unit, Units};
use super::path::{Keyframe, Quaternion, dot, normalized};

const SHORTEST_SECONDS: f64 = 1.0;
const LONGEST_SECONDS: f64 = 6.0 * 3600.0;
/// Rows that are usually this far apart are unlikely to be in seconds.
const SUSPECT_STEP: f64 = 2.0;
/// Coordinates in metres beyond this cannot be sent at any precision.
const FARTHEST: f64 = 1e12;

#[derive(Debug)]
pub struct Recording {
    /// At increasing times from zero, over at least a second.
    pub keyframes: Vec<Keyframe>,
    /// The columns that were read, with their units.
    pub columns: Vec<String>,
}

pub fn recording(bytes: &[u8], format: &Format) -> Result<Recording> {
    let table = Table::parse(bytes)?;
    let (header, rows) = split_header(&table, format)?;
    let layout = header.layout(format)?;
    rows.iter().try_for_each(|row| check_width(row, &header, table.is_spaced))?;
    let cells = rows.iter().flat_map(|row| layout.columns().map(|column| (row.line, row.cell(column.index))));
    let decimal = format.decimal.map_or_else(|| Decimal::of(cells), Ok)?;
    Reader { rows, decimal, format, header_line: header.line, columns: Vec::new() }.read(&layout)
}

/// Splits the header from the data, and drops titles, comments and repeats of the header.
fn split_header<'t>(table: &'t Table, format: &Format) -> Result<(Header, Vec<&'t Row>)> {
    let rows = &table.rows[..];
    let header_of = |row: &Row| Header::new(row, table.is_spaced);
    let is_header = |row: &Row| !row.looks_like_data() && header_of(row).names_a_position(format);
    // Metadata may have numbers in it, so the data starts only after the first likely header.
    let last_data = rows.iter().rposition(Row::looks_like_data).context("the file has no data")?;
    let first_header =
        rows[..last_data].iter().position(|row| is_header(row) && !row.is_comment).unwrap_or(0);
    let first_data = (first_header..last_data).find(|&at| rows[at].looks_like_data()).unwrap_or(last_data);

    let above = &rows[..first_data];
    let is_as_wide = |row: &Row| header_of(row).columns.len() == rows[first_data].cells.len();
    // A comment is the header only for want of a plain one, since it may merely mention x and y.
    let at = (above.iter().rposition(|row| is_header(row) && !row.is_comment))
        .or_else(|| above.iter().rposition(|row| is_header(row) && is_as_wide(row)))
        .or_else(|| above.iter().rposition(is_as_wide));
    let Some(at) = at else {
        let data = rows[first_data..].iter().filter(|row| !row.is_comment);
        return Ok((Header::numbered(&rows[first_data]), data.collect()));
    };
    let mut header = header_of(&rows[at]);
    let mut data: Vec<&Row> = rows[at + 1..].iter().filter(|row| !row.is_comment).collect();
    data.retain(|row| row.cells != rows[at].cells);
    if !data[0].has_numbers() {
        header.add_units(data.remove(0));
    }
    Ok((header, data))
}

fn check_width(row: &Row, header: &Header, is_spaced: bool) -> Result<()> {
    let (line, width, expected) = (row.line, row.width(), header.columns.len());
    let cause =
        if is_spaced { "a cell is missing or has a space in it" } else { "a cell has a separator in it" };
    ensure!(
        width == expected || (width < expected && !is_spaced),
        "line {line}: {width} cells where line {} has {expected}: perhaps {cause}",
        header.line
    );
    Ok(())
}

struct Reader<'a> {
    rows: Vec<&'a Row>,
    decimal: Decimal,
    format: &'a Format,
    header_line: usize,
    columns: Vec<String>,
}

impl Reader<'_> {
    fn numbers(&self, column: &Column) -> Result<Vec<f64>> {
        let number = |row: &&Row| {
            let (line, title, cell) = (row.line, &column.title, row.cell(column.index));
            ensure!(!cell.is_empty(), "line {line}: {title:?} is empty");
            self.decimal.parse(cell).with_context(|| {
                let mark = if self.decimal == Decimal::Point { "point" } else { "comma" };
                let cell: String = cell.chars().take(40).collect();
                format!(
                    "line {line}: {title:?} is {cell:?}, which is not a finite number with a decimal {mark}"
                )
            })
        };
        self.rows.iter().map(number).collect()
    }

    /// The unit that a flag or else the header states.
    fn unit(&self, column: &Column, units: &Units, given: Option<Unit>, flag: &str) -> Result<Option<Unit>> {
        let (None, Some(spelling)) = (given, &column.unit) else { return Ok(given) };
        units.find(spelling).map(Some).map_err(|expected| {
            let (line, title) = (self.header_line, &column.title);
            anyhow!("line {line}: {title:?} is in {spelling:?}: {expected}, or --{flag}")
        })
    }

    fn scale(&mut self, column: &Column, numbers: Vec<f64>, unit: Unit) -> Vec<f64> {
        self.columns.push(format!("{} in {}", column.title, unit.name));
        numbers.into_iter().map(|number| number * unit.size).collect()
    }

    fn times(&mut self, column: &Column) -> Result<Vec<f64>> {
        let numbers = self.numbers(column)?;
        let elapsed: Vec<f64> = numbers.iter().map(|number| number - numbers[0]).collect();
        let stated = match self.format.rate {
            Some(rate) => Some(Unit { name: "frames", size: 1.0 / rate }),
            None => self.unit(column, &TIME, self.format.time_unit, "time-unit")?,
        };
        if stated.is_none() {
            let (line, title) = (self.header_line, &column.title);
            ensure!(!column.counts_frames(), "line {line}: {title:?} counts frames: give --rate HZ");
            let mut steps: Vec<f64> = elapsed.windows(2).map(|pair| pair[1] - pair[0]).collect();
            steps.sort_by(f64::total_cmp);
            if let Some(step) = steps.get(steps.len() / 2).filter(|&&step| step >= SUSPECT_STEP) {
                let line = self.rows[1].line;
                bail!(
                    "line {line}: {title:?} steps by about {step:.0}, in what unit? Give --time-unit or --rate"
                );
            }
        }
        Ok(self.scale(column, elapsed, stated.unwrap_or(Unit::SECOND)))
    }

    fn lengths(&mut self, column: &Column) -> Result<Vec<f64>> {
        let unit = self.unit(column, &LENGTH, self.format.length_unit, "length-unit")?;
        Ok(self.scale(column, self.numbers(column)?, unit.unwrap_or(Unit::METRE)))
    }

    /// One list of numbers for each column, with angles in radians.
    fn rotations(&mut self, columns: &[Column]) -> Result<Vec<Vec<f64>>> {
        let parts = columns.iter().map(|column| self.numbers(column)).collect::<Result<Vec<_>>>()?;
        if columns.len() == 4 {
            self.columns.extend(columns.iter().map(|column| column.title.clone()));
            return Ok(parts);
        }
        let is_wide = parts.iter().flatten().any(|angle| angle.abs() > TAU + 0.01);
        let likely = if is_wide { Unit::DEGREE } else { Unit::RADIAN };
        let angles = columns.iter().zip(parts).map(|(column, numbers)| {
            let unit = self.unit(column, &ANGLE, self.format.angle_unit, "angle-unit")?;
            Ok(self.scale(column, numbers, unit.unwrap_or(likely)))
        });
        angles.collect()
    }

    fn read(mut self, layout: &Layout) -> Result<Recording> {
        let times = self.times(&layout.time)?;
        let axes = layout.position.iter().map(|column| self.lengths(column)).collect::<Result<Vec<_>>>()?;
        let parts = self.rotations(&layout.rotation)?;
        let mut keyframes: Vec<Keyframe> = Vec::new();
        for (at, (&Row { line, .. }, time)) in self.rows.iter().copied().zip(times).enumerate() {
            let position = std::array::from_fn(|axis| axes.get(axis).map_or(0.0, |numbers| numbers[at]));
            let rotation = quaternion(&parts.iter().map(|numbers| numbers[at]).collect::<Vec<_>>());
            let keyframe = Keyframe { time, position, rotation: rotation.map(normalized) };
            if keyframes.last() == Some(&keyframe) {
                continue;
            }
            ensure!(
                keyframes.last().is_none_or(|last| time >= last.time + 1e-9),
                "line {line}: the time is not after that of the row before: keep one entity's rows, in order"
            );
            ensure!(time <= LONGEST_SECONDS, "line {line}: this is over six hours in: is --time-unit right?");
            ensure!(position.iter().all(|axis| axis.abs() <= FARTHEST), "line {line}: this is too far out");
            ensure!(rotation.is_none_or(|it| dot(it, it).is_normal()), "line {line}: this is no rotation");
            keyframes.push(keyframe);
        }
        let seconds = keyframes.last().map_or(0.0, |last| last.time);
        ensure!(seconds >= SHORTEST_SECONDS, "the path lasts {seconds} s, and a replay needs at least 1 s");
        Ok(Recording { keyframes, columns: self.columns })
    }
}

/// Yaw is about z, and then pitch about y and roll about x.
fn quaternion(parts: &[f64]) -> Option<Quaternion> {
    let angles = match *parts {
        [x, y, z, w] => return Some([x, y, z, w]),
        [yaw, pitch, roll] => [yaw, pitch, roll],
        [yaw] => [yaw, 0.0, 0.0],
        _ => return None,
    };
    let [(sy, cy), (sp, cp), (sr, cr)] = angles.map(|angle| (angle / 2.0).sin_cos());
    Some([
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ])
}
