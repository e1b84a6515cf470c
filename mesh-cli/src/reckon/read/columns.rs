//! Which column holds what, from a header's names or from flags.

use anyhow::{Context, Result, bail, ensure};

use super::Format;
use super::table::Row;
use super::units;

const TIMES: [&str; 11] = [
    "time",
    "t",
    "timestamp",
    "stamp",
    "seconds",
    "secs",
    "sec",
    "elapsed",
    "elapsedtime",
    "gametime",
    "sessiontime",
];
const FRAMES: [&str; 4] = ["frame", "frameid", "framenumber", "tick"];
/// What stands before or after an axis, as in `pos_x` and `X Position`.
const POSITIONS: [&str; 10] =
    ["", "p", "t", "pos", "position", "loc", "location", "coord", "world", "worldposition"];
const QUATERNIONS: [&str; 6] = ["q", "quat", "quaternion", "rot", "rotation", "orientation"];
const HEADINGS: [&str; 4] = ["yaw", "heading", "rotation", "angle"];

#[derive(Clone, Debug)]
pub struct Column {
    pub index: usize,
    /// As the file spells it.
    pub title: String,
    /// In lower case, with only its letters and digits, and without its unit.
    name: String,
    pub unit: Option<String>,
}

impl Column {
    fn new(index: usize, title: &str) -> Column {
        let lower = title.to_lowercase();
        let (name, unit) = match (lower.split_once(['(', '[']), lower.rsplit_once(['_', ' ', '/'])) {
            (Some((name, unit)), _) => (name, Some(units::bare(unit))),
            (None, Some((name, unit))) if units::is_known(unit) => (name, Some(unit)),
            _ => (&*lower, None),
        };
        let name = name.chars().filter(|c| c.is_alphanumeric()).collect();
        Column { index, title: title.to_owned(), name, unit: unit.map(str::to_owned) }
    }

    pub fn counts_frames(&self) -> bool {
        FRAMES.contains(&&*self.name)
    }

    fn is_part(&self, wholes: &[&str], axis: &str) -> bool {
        let whole = [self.name.strip_suffix(axis), self.name.strip_prefix(axis)];
        whole.into_iter().flatten().any(|whole| wholes.contains(&whole))
    }
}

/// The titles of all of a table's columns.
pub struct Header {
    pub line: usize,
    pub columns: Vec<Column>,
}

/// The columns that are read.
pub struct Layout {
    pub time: Column,
    /// Two or three.
    pub position: Vec<Column>,
    /// None; a heading; yaw, pitch and roll; or a quaternion's x, y, z and w.
    pub rotation: Vec<Column>,
}

impl Layout {
    pub fn columns(&self) -> impl Iterator<Item = &Column> + Clone {
        [&self.time].into_iter().chain(&self.position).chain(&self.rotation)
    }
}

impl Header {
    pub fn new(row: &Row, is_spaced: bool) -> Header {
        let mut titles: Vec<String> = Vec::new();
        for cell in &row.cells {
            match titles.last_mut() {
                // Splitting at spaces has cut a title such as `time (s)` in two.
                Some(title) if is_spaced && cell.starts_with(['(', '[']) => *title += &format!(" {cell}"),
                _ => titles.push(cell.clone()),
            }
        }
        let columns = titles.iter().enumerate().map(|(index, title)| Column::new(index, title)).collect();
        Header { line: row.line, columns }
    }

    /// For a table without titles, of which this is the first row.
    pub fn numbered(row: &Row) -> Header {
        let columns = (0..row.cells.len()).map(|index| Column::new(index, &format!("column {}", index + 1)));
        Header { line: row.line, columns: columns.collect() }
    }

    /// Takes units from a row that has nothing else.
    pub fn add_units(&mut self, row: &Row) {
        for (column, cell) in self.columns.iter_mut().zip(&row.cells).filter(|(_, cell)| !cell.is_empty()) {
            column.unit = Some(units::bare(&cell.to_lowercase()).to_owned());
        }
    }

    /// Whether this line has the title of x or of y, or a title that a flag gives.
    pub fn names_a_position(&self, format: &Format) -> bool {
        let flags = [&format.time, &format.x, &format.y];
        self.columns.len() >= 3
            && self.columns.iter().any(|column| {
                let mut titles = flags.into_iter().flatten().filter(|flag| flag.parse::<usize>().is_err());
                column.is_part(&POSITIONS, "x")
                    || column.is_part(&POSITIONS, "y")
                    || titles.any(|title| Column::new(0, title).name == column.name)
            })
    }

    fn only(&self, flag: &str, fits: impl Fn(&Column) -> bool) -> Result<Option<Column>> {
        let mut fitting = self.columns.iter().filter(|column| fits(column));
        let first = fitting.next();
        if let Some((a, b)) = first.zip(fitting.next()) {
            let (line, [i, j], [a, b]) = (self.line, [a.index + 1, b.index + 1], [&a.title, &b.title]);
            bail!("line {line}: both {a:?} and {b:?} could be {flag}: give --{flag} {i} or --{flag} {j}");
        }
        Ok(first.cloned())
    }

    fn missing(&self, what: &str) -> String {
        let titles: Vec<&str> = self.columns.iter().take(20).map(|column| &*column.title).collect();
        format!("line {}: among {titles:?} there is no {what}", self.line)
    }

    /// The column that a flag gives, by its number from one or by its title.
    fn given(&self, flag: &str, value: &str) -> Result<Column> {
        let found = match value.parse::<usize>() {
            Ok(number) => self.columns.get(number.wrapping_sub(1)).cloned(),
            Err(_) => match self.only(flag, |column| column.title == value)? {
                None => self.only(flag, |column| column.name == Column::new(0, value).name)?,
                exact => exact,
            },
        };
        found.with_context(|| self.missing(&format!("column {value:?} for --{flag}")))
    }

    fn axis(&self, axis: &str, flag: Option<&str>) -> Result<Option<Column>> {
        match flag {
            Some("none") => Ok(None),
            Some(value) => self.given(axis, value).map(Some),
            None => self.only(axis, |column| column.is_part(&POSITIONS, axis)),
        }
    }

    fn time(&self, format: &Format) -> Result<Option<Column>> {
        if let Some(value) = &format.time {
            return self.given("time", value).map(Some);
        }
        let clock = self.only("time", |column| TIMES.contains(&&*column.name));
        match self.only("time", Column::counts_frames) {
            Ok(Some(frames)) if format.rate.is_some() || matches!(clock, Ok(None)) => Ok(Some(frames)),
            _ => clock,
        }
    }

    fn rotation(&self, given: &[String]) -> Result<Vec<Column>> {
        match given {
            [] => {}
            [none] if none == "none" => return Ok(Vec::new()),
            [_] | [_, _, _] | [_, _, _, _] => {
                return given.iter().map(|it| self.given("rotation", it)).collect();
            }
            _ => bail!("--rotation takes a heading; yaw, pitch and roll; or a quaternion's x, y, z and w"),
        }
        let part = |axis| self.only("rotation", |column| column.is_part(&QUATERNIONS, axis));
        let angle = |names: &[&str]| self.only("rotation", |column| names.contains(&&*column.name));
        if let [Some(x), Some(y), Some(z), Some(w)] = [part("x")?, part("y")?, part("z")?, part("w")?] {
            return Ok(vec![x, y, z, w]);
        }
        Ok(match [angle(&HEADINGS)?, angle(&["pitch"])?, angle(&["roll"])?] {
            [Some(yaw), Some(pitch), Some(roll)] => vec![yaw, pitch, roll],
            [heading, ..] => heading.into_iter().collect(),
        })
    }

    pub fn layout(&self, format: &Format) -> Result<Layout> {
        let needed = |flag: &str, column: Option<Column>| {
            column.with_context(|| self.missing(&format!("{flag}: give its title or number with --{flag}")))
        };
        let time = needed("time", self.time(format)?)?;
        let mut position = vec![needed("x", self.axis("x", format.x.as_deref())?)?];
        let (y, z) = (self.axis("y", format.y.as_deref())?, self.axis("z", format.z.as_deref())?);
        position.push(needed("y", y)?);
        // `--y z` reads a game's ground plane, and then z is not a third axis too.
        position.extend(z.filter(|z| format.z.is_some() || position.iter().all(|it| it.index != z.index)));
        let layout = Layout { time, position, rotation: self.rotation(&format.rotation)? };
        for column in layout.columns() {
            let uses = layout.columns().filter(|other| other.index == column.index).count();
            ensure!(uses == 1, "line {}: {:?} is given two meanings", self.line, column.title);
        }
        Ok(layout)
    }
}
