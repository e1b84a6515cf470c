//! Reads a recorded path from the tables that games, trackers and spreadsheets export.
//!
//! Whatever could be read in two ways is refused, with its line and the flag that settles it.

mod columns;
mod format;
mod header;
mod number;
mod scale;
mod table;
mod units;

use std::iter::zip;

use anyhow::{Context, Result, bail, ensure};

use self::columns::ROW_NUMBER;
use self::format::Decimal;
pub use self::format::{Format, within};
use self::header::{Column, Header};
use self::table::{Row, Table};
use super::path::{Keyframe, Point};

const MAX_ROWS: usize = 2_000_000;

#[derive(Debug)]
pub struct Recording {
    /// At increasing times from zero.
    pub keyframes: Vec<Keyframe>,
    /// The columns that were read, with their units.
    pub columns: Vec<String>,
    /// What was assumed or left out.
    pub notes: Vec<String>,
}

/// A row's numbers, in the file's units.
#[derive(Default)]
struct Sample {
    line: usize,
    time: f64,
    position: Point,
    rotation: [f64; 9],
}

/// Takes text whose lines end in `\n`.
pub fn recording(text: String, format: &Format) -> Result<Recording> {
    let table = Table::parse(text)?;
    let header = Header::find(&table, format)?;
    let layout = header.layout(format)?;
    let chosen = layout.id.as_ref().zip(format.entity.as_deref());
    let is_chosen = |row: &Row| chosen.is_none_or(|(id, entity)| row.cell(id.index) == entity);
    let rows = || table.rows().filter(|row| header.has(row) && is_chosen(row));
    let mixture = layout.id.as_ref().and_then(|id| mixture(id, rows));

    let decimal = format.decimal.map_or_else(|| Decimal::of(rows(), &layout), Ok)?;
    let first = rows().next().context("no row has the id that --entity gives")?;
    let start = first.cell(layout.time.index);
    let is_dated = decimal.parse(start).is_none() && number::clock(start).is_some();
    let mut samples = Vec::new();
    for row in rows() {
        ensure!(samples.len() < MAX_ROWS, "line {}: a recording is limited to {MAX_ROWS} rows", row.line);
        table.check_width(&row, header.columns.len(), layout.line)?;
        let mut sample = Sample { line: row.line, time: samples.len() as f64, ..Sample::default() };
        if layout.time.index != ROW_NUMBER {
            sample.time = decimal.read(&row, &layout.time, is_dated)?;
        }
        let axes = zip(&mut sample.position, &layout.position);
        for (number, column) in axes.chain(zip(&mut sample.rotation, &layout.rotation)) {
            *number = decimal.read(&row, column, false)?;
        }
        samples.push(sample);
    }
    drop(table);

    let scales = layout.scales(&samples, is_dated, format)?;
    let (mut keyframes, mut repeats) = (Vec::<Keyframe>::with_capacity(samples.len()), 0);
    for sample @ Sample { line, .. } in &samples {
        let next = scales
            .keyframe(sample, &samples[0], header.assumption)
            .with_context(|| format!("line {line}"))?;
        match keyframes.last().filter(|last| next.time < last.time + 1e-9) {
            None => keyframes.push(next),
            Some(last) if *last == next => {}
            Some(_) if mixture.is_none() && next.repeats_the_last_of(&keyframes) => repeats += 1,
            Some(_) => {
                let advice = mixture.as_deref().unwrap_or("keep one entity's rows, in order");
                bail!("line {line}: the time is not after that of the row before: {advice}");
            }
        }
    }
    let repeats = (repeats > 0).then(|| format!("rows left out for repeating the time before: {repeats}"));
    let notes = [header.assumption.map(String::from), repeats, mixture].into_iter().flatten().collect();
    Ok(Recording { keyframes, columns: scales.describe(&layout), notes })
}

/// Advice, if the rows are those of several entities. An id that numbers the rows never repeats itself.
fn mixture<R: Iterator<Item = Row>>(id: &Column, rows: impl Fn() -> R) -> Option<String> {
    let ids = || rows().map(|row| row.cell(id.index).to_owned());
    let one = ids().next()?;
    let other = ids().find(|it| *it != one)?;
    let advice = format!("{:?} has several entities, such as {one:?} and {other:?}: give --entity", id.title);
    ids().skip(1).any(|it| it == one).then_some(advice)
}
