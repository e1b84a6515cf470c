//! A grid over all of space, of which only the cells in use take memory.

use crate::base::{Arena, Lists, Table, bucket};

pub(crate) type Point = [f32; 3];

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Grid<'m> {
    points: Table<'m, Point>,
    /// Cells are hashed into these. Those that share one cost a little time, and nothing else.
    buckets: Lists<'m>,
    reach: f32,
    salt: u64,
}

impl<'m> Grid<'m> {
    const fn buckets(rows: usize) -> usize {
        2 * rows + 1
    }

    pub const fn memory(rows: usize) -> usize {
        Table::<Point>::memory(rows) + Lists::memory(Self::buckets(rows), rows)
    }

    /// A grid for searches up to `reach`, which is above zero and may be infinite.
    pub fn new(arena: &mut Arena<'m>, rows: usize, reach: f32, salt: u64) -> Self {
        Grid { points: arena.table(rows), buckets: Lists::new(arena, Self::buckets(rows), rows), reach, salt }
    }

    /// A cell is a little over twice the reach across, so a search touches two along each axis.
    fn scaled(&self, point: Point) -> [f64; 3] {
        point.map(|axis| f64::from(axis) / (f64::from(self.reach) * 2.001))
    }

    fn bucket(&self, cell: [i64; 3]) -> usize {
        let key = cell.iter().fold(0u64, |key, &axis| key.rotate_left(21) ^ axis as u64 & 0x1f_ffff);
        bucket(key, self.salt, Self::buckets(self.points.len()))
    }

    pub fn point(&self, row: usize) -> Point {
        self.points[row]
    }

    pub fn place(&mut self, row: usize, point: Point) {
        self.points[row] = point;
        self.buckets.push(self.bucket(self.scaled(point).map(|axis| libm::floor(axis) as i64)), row);
    }

    pub fn remove(&mut self, row: usize) {
        self.buckets.remove(row);
    }

    pub fn distance_squared(&self, row: usize, from: Point) -> f32 {
        self.points[row].iter().zip(from).map(|(a, b)| (a - b) * (a - b)).sum()
    }

    /// Visits each row within reach of `from` once, with the square of its distance.
    pub fn search(&self, from: Point, mut visit: impl FnMut(usize, f32)) {
        let low = self.scaled(from).map(|axis| libm::floor(axis - 0.5) as i64);
        let buckets: [usize; 8] = core::array::from_fn(|corner| {
            self.bucket(core::array::from_fn(|axis| low[axis].wrapping_add(corner as i64 >> axis & 1)))
        });
        for (at, &bucket) in buckets.iter().enumerate() {
            for row in self.buckets.iter(bucket).take_while(|_| !buckets[..at].contains(&bucket)) {
                let squared = self.distance_squared(row, from);
                if squared <= self.reach * self.reach {
                    visit(row, squared);
                }
            }
        }
    }
}
