//! Which column holds what, from a header's names or from flags.

use anyhow::{Context, Result, bail, ensure};

use super::Format;
use super::header::{Column, Header, LATITUDES, LONGITUDES, POSITIONS};
use super::units::DEGREE;

const TIMES: &str = "time|t|timestamp|stamp|seconds|secs|sec|elapsed|elapsedtime|gametime|sessiontime";
const DATES: &str = "datetime|utc|timeutc|timestamputc|date|ts";
pub const FRAMES: &str = "frame|frameid|framenumber|tick";
const ALTITUDES: &str = "alt|altitude|ele|elevation|height";
const QUATERNIONS: &str = "q|quat|quaternion|rot|rotation|orientation";
const IDS: &str = "id|entity|entityid|trackid|player|playerid|vehicleid|objectid|agentid";
/// The index of the time in a table that has none, where each row is a frame.
pub const ROW_NUMBER: usize = usize::MAX;

/// The columns that are read.
pub struct Layout {
    /// The header's.
    pub line: usize,
    pub time: Column,
    /// Two or three.
    pub position: Vec<Column>,
    /// None; a heading; yaw, pitch and roll; a quaternion's x, y, z and w; or a matrix, row by row.
    pub rotation: Vec<Column>,
    pub id: Option<Column>,
}

impl Layout {
    /// Those that hold numbers.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        [&self.time].into_iter().chain(&self.position).chain(&self.rotation)
    }
}

impl Header {
    fn only(&self, flag: &str, fits: impl Fn(&Column) -> bool) -> Result<Option<Column>> {
        let mut fitting = self.columns.iter().filter(|column| fits(column));
        let first = fitting.next();
        if let Some((a, b)) = first.zip(fitting.next()) {
            let (line, [i, j], [a, b]) = (self.row.line, [a.index + 1, b.index + 1], [&a.title, &b.title]);
            bail!("line {line}: both {a:?} and {b:?} could be {flag}: give --{flag} {i} or --{flag} {j}");
        }
        Ok(first.cloned())
    }

    fn missing(&self, what: &str) -> String {
        let titles: Vec<&str> = self.columns.iter().take(20).map(|column| &*column.title).collect();
        format!("line {}: among {titles:?} there is no {what}", self.row.line)
    }

    /// The column that a flag gives, by its number from one or by its title.
    fn given(&self, flag: &str, value: &str) -> Result<Column> {
        let found = match (value.parse::<usize>(), self.only(flag, |column| column.title == value)) {
            (Ok(number), _) => self.columns.get(number.wrapping_sub(1)).cloned(),
            (_, Ok(None)) => self.only(flag, |column| column.is_called(value))?,
            (_, exact) => exact?,
        };
        found.with_context(|| self.missing(&format!("column {value:?} for --{flag}")))
    }

    fn time(&self, format: &Format) -> Result<Column> {
        let named = |names| self.only("time", |column| column.is(names));
        let found = match (&format.time, named(TIMES), named(FRAMES)) {
            (Some(value), ..) => return self.given("time", value),
            (_, _, Ok(frames @ Some(_))) if format.rate.is_some() => frames,
            (_, Ok(None), _) if format.rate.is_some() => Some(Column::new(ROW_NUMBER, "row", false)),
            (_, Ok(None), frames) => named(DATES)?.or(frames?),
            (_, clock, _) => clock?,
        };
        found.with_context(|| self.missing("time: give its title or number with --time, or --rate HZ"))
    }

    fn position(&self, format: &Format) -> Result<Vec<Column>> {
        let is_geographic = format.x.is_none() && !self.columns.iter().any(|it| it.is_part(POSITIONS, "x"));
        let find = |axis: &str, flag: &Option<String>, names: &str| match flag.as_deref() {
            Some("none") => Ok(None),
            Some(value) => self.given(axis, value).map(Some),
            None => self.only(axis, |it| it.is_part(POSITIONS, axis) || (is_geographic && it.is(names))),
        };
        let lacks = |axis: &str| self.missing(&format!("{axis}: give its title or number with --{axis}"));
        let x = find("x", &format.x, LONGITUDES)?.with_context(|| lacks("x"))?;
        let y = find("y", &format.y, LATITUDES)?.with_context(|| lacks("y"))?;
        // `--y z` reads a game's ground plane, and then z is not a third axis too.
        let is_third = |z: &Column| z.is_filled && ![x.index, y.index].contains(&z.index);
        let z = find("z", &format.z, ALTITUDES)?.filter(|z| format.z.is_some() || is_third(z));
        let is_swapped =
            x.is(LATITUDES) && y.is(LONGITUDES) && format.length_unit.is_none_or(|it| it == DEGREE);
        Ok((if is_swapped { [y, x] } else { [x, y] }).into_iter().chain(z).collect())
    }

    fn rotation(&self, given: &[String]) -> Result<Vec<Column>> {
        match given.len() {
            0 => {}
            1 if given[0] == "none" => return Ok(Vec::new()),
            1 | 3 | 4 => return given.iter().map(|it| self.given("rotation", it)).collect(),
            _ => bail!("--rotation takes a heading; yaw, pitch and roll; or a quaternion's x, y, z and w"),
        }
        let part = |axis| self.only("rotation", |it| it.is_filled && it.is_part(QUATERNIONS, axis));
        let angle = |names| self.only("rotation", |it| it.is_filled && it.is(names));
        if let [Some(x), Some(y), Some(z), Some(w)] = [part("x")?, part("y")?, part("z")?, part("w")?] {
            return Ok(vec![x, y, z, w]);
        }
        Ok(match [angle("yaw|heading|rotation|angle")?, angle("pitch")?, angle("roll")?] {
            [Some(yaw), Some(pitch), Some(roll)] => vec![yaw, pitch, roll],
            [Some(heading), ..] => vec![heading],
            _ => self.columns.iter().filter(|column| column.is("*")).cloned().collect(),
        })
    }

    pub fn layout(&self, format: &Format) -> Result<Layout> {
        let (line, time, position) = (self.row.line, self.time(format)?, self.position(format)?);
        let id = format.id.as_ref().map(|id| self.given("id", id)).transpose()?;
        let id = id.or_else(|| self.columns.iter().find(|column| column.is(IDS)).cloned());
        ensure!(id.is_some() || format.entity.is_none(), self.missing("id for --entity: give --id"));
        let layout = Layout { line, time, position, rotation: self.rotation(&format.rotation)?, id };
        for column in layout.columns() {
            let uses = layout.columns().filter(|other| other.index == column.index).count();
            ensure!(uses == 1, "line {line}: {:?} is given two meanings", column.title);
        }
        Ok(layout)
    }
}
