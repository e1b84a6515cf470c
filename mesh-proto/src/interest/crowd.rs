//! Choosing the nearest of more entities than a viewer can hold, without sorting them.

/// A band of distance, about a fifth wider than the one before. Band zero is for what must be seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Range(u8);

impl Range {
    pub const FIRST: Range = Range(0);
    const COUNT: usize = 128;

    /// The bands tell distances apart from 0.004 to 14 million.
    pub fn of(distance_squared: f32) -> Range {
        let half_octaves = (distance_squared.to_bits() >> 22).saturating_sub(2 * (127 - 16));
        Range(half_octaves.clamp(1, Self::COUNT as u32 - 1) as u8)
    }
}

/// The first band that does not fit whole, and the room that nearer ones leave.
pub(crate) struct Edge {
    range: u8,
    room: usize,
}

impl Edge {
    /// Where `capacity` runs out among candidates at these ranges.
    pub fn of(ranges: impl Iterator<Item = Range>, capacity: usize) -> Edge {
        if ranges.size_hint().1.is_some_and(|most| most <= capacity) {
            return Edge { range: Range::COUNT as u8, room: 0 };
        }
        let (mut counts, mut edge) = ([0u16; Range::COUNT], Edge { range: 0, room: capacity });
        ranges.for_each(|range| counts[usize::from(range.0)] += 1);
        for count in counts {
            let Some(room) = edge.room.checked_sub(count.into()) else { break };
            edge = Edge { range: edge.range + 1, room };
        }
        edge
    }

    pub fn is_inside(&self, range: Range) -> bool {
        range.0 < self.range
    }

    /// Whether a candidate gets a place. Ask about those that are `seen` first: they may stay one
    /// band further out, so that the edge of a crowd does not flicker.
    pub fn admits(&mut self, range: Range, seen: bool) -> bool {
        if self.is_inside(range) {
            return true;
        }
        let admitted = self.room > 0 && range.0 <= self.range + u8::from(seen);
        self.room -= usize::from(admitted);
        admitted
    }
}
