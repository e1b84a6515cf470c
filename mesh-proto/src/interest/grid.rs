//! A grid over all of space, of which only the cells in use take memory.

use crate::base::{Arena, Lists, Table, bucket};

pub(crate) type Point = [f32; 3];

pub(crate) fn distance_squared(one: Point, other: Point) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum()
}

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

    /// Visits each row within reach of `from` once, with the square of its distance.
    pub fn search(&self, from: Point, mut visit: impl FnMut(usize, f32)) {
        let low = self.scaled(from).map(|axis| libm::floor(axis - 0.5) as i64);
        let buckets: [usize; 8] = core::array::from_fn(|corner| {
            self.bucket(core::array::from_fn(|axis| low[axis].wrapping_add(corner as i64 >> axis & 1)))
        });
        // The lists are walked abreast, so that their reads overlap. Whether a row is within reach cannot be
        // predicted, so each is noted and only those within are counted.
        let unique = buckets.iter().enumerate().filter(|&(at, bucket)| !buckets[..at].contains(bucket));
        let (mut walks, mut walking) = ([0; 8], 0);
        for row in unique.filter_map(|(_, &bucket)| self.buckets.first(bucket)) {
            (walks[walking], walking) = (row, walking + 1);
        }
        let (mut found, points) = ([(0, 0.0); 64], &*self.points);
        while walking > 0 {
            let mut count = 0;
            while walking > 0 && count + walking <= found.len() {
                for at in (0..walking).rev() {
                    let (row, squared) = (walks[at], distance_squared(points[walks[at]], from));
                    found[count] = (row as u32, squared);
                    count += usize::from(squared <= self.reach * self.reach);
                    walks[at] = self.buckets.after(row).unwrap_or_else(|| {
                        walking -= 1;
                        walks[walking]
                    });
                }
            }
            found[..count].iter().for_each(|&(row, squared)| visit(row as usize, squared));
        }
    }
}
