//! The flags that say how to read a table.

use std::ops::RangeInclusive;

use super::units::{ANGLE, LENGTH, TIME, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

/// What a file does not say for itself. A column is a title, or a number from 1.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Reading the table (a COLUMN is a title, or a number from 1)")]
pub struct Format {
    /// The column of times
    #[arg(long, value_name = "COLUMN")]
    pub(super) time: Option<String>,
    /// The column of x
    #[arg(long, value_name = "COLUMN")]
    pub(super) x: Option<String>,
    /// The column of y
    #[arg(long, value_name = "COLUMN")]
    pub(super) y: Option<String>,
    /// The column of z, or `none`
    #[arg(long, value_name = "COLUMN")]
    pub(super) z: Option<String>,
    /// A heading; yaw,pitch,roll; a quaternion's x,y,z,w; or `none`
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub(super) rotation: Vec<String>,
    /// The column that tells entities apart
    #[arg(long, value_name = "COLUMN")]
    pub(super) id: Option<String>,
    /// Play only the rows that have this id
    #[arg(long, value_name = "ID")]
    pub(super) entity: Option<String>,
    /// s, ms, us, ns or min [default: the header's, or s]
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::find(TIME, text))]
    pub(super) time_unit: Option<Unit>,
    /// The times, or else the rows, are frames, at this many a second
    #[arg(long, value_name = "HZ", conflicts_with = "time_unit", value_parser = within(1e-3..=1e9))]
    pub(super) rate: Option<f64>,
    /// m, cm, mm, km, ft, yd, or deg for longitude and latitude [default: the header's, or m]
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::find(LENGTH, text))]
    pub(super) length_unit: Option<Unit>,
    /// rad or deg [default: the header's, or deg if any angle is above 2π]
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::find(ANGLE, text))]
    pub(super) angle_unit: Option<Unit>,
    /// The decimal mark [default: whichever the numbers show]
    #[arg(long, value_enum, value_name = "MARK")]
    pub(super) decimal: Option<Decimal>,
}

/// Parses a flag whose number must lie in `range`.
pub fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}
