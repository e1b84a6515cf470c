//! Lists and a hash table over the rows of some other table, for machines with thousands of rows.

use super::{Arena, Table};

#[derive(Clone, Copy, Default)]
struct Node {
    before: u32,
    after: u32,
}

/// A number of queues, with each row in at most one. Every step takes constant time.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Lists<'m> {
    /// The rows, and then one node for each list, which closes its ring. A row in no list is a ring
    /// by itself.
    nodes: Table<'m, Node>,
    rows: usize,
}

impl<'m> Lists<'m> {
    pub const fn memory(lists: usize, rows: usize) -> usize {
        Table::<Node>::memory(rows + lists)
    }

    pub fn new(arena: &mut Arena<'m>, lists: usize, rows: usize) -> Self {
        let mut nodes: Table<'m, Node> = arena.table(rows + lists);
        (0..).zip(nodes.iter_mut()).for_each(|(at, node)| *node = Node { before: at, after: at });
        Lists { nodes, rows }
    }

    pub fn remove(&mut self, row: usize) {
        let Node { before, after } = self.nodes[row];
        self.nodes[before as usize].after = after;
        self.nodes[after as usize].before = before;
        self.nodes[row] = Node { before: row as u32, after: row as u32 };
    }

    /// Moves a row to the end of a list, from wherever it is.
    pub fn push(&mut self, list: usize, row: usize) {
        self.remove(row);
        let (head, last) = (self.rows + list, self.nodes[self.rows + list].before);
        self.nodes[row] = Node { before: last, after: head as u32 };
        self.nodes[last as usize].after = row as u32;
        self.nodes[head].before = row as u32;
    }

    pub fn after(&self, row: usize) -> Option<usize> {
        Some(self.nodes[row].after as usize).filter(|&next| next < self.rows && next != row)
    }

    #[cfg(feature = "world")]
    pub fn warm(&self, row: usize) {
        super::warm(&self.nodes[row]);
    }

    pub fn first(&self, list: usize) -> Option<usize> {
        self.after(self.rows + list)
    }

    pub fn iter(&self, list: usize) -> impl Iterator<Item = usize> + Clone {
        core::iter::successors(self.first(list), |&row| self.after(row))
    }
}

/// Spreads keys over `buckets`. The salt is secret, so that nobody can choose keys that collide.
pub(crate) fn bucket(key: u64, salt: u64, buckets: usize) -> usize {
    let mixed = (key ^ salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(salt | 1) >> 32;
    ((mixed * buckets as u64) >> 32) as usize
}

/// Finds rows by key, and keeps those that have none.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Directory<'m> {
    keys: Table<'m, u64>,
    /// As many buckets as rows, and then the list of free rows.
    lists: Lists<'m>,
    salt: u64,
}

impl<'m> Directory<'m> {
    pub const fn memory(rows: usize) -> usize {
        Table::<u64>::memory(rows) + Lists::memory(rows + 1, rows)
    }

    pub fn new(arena: &mut Arena<'m>, rows: usize, salt: u64) -> Self {
        let mut lists = Lists::new(arena, rows + 1, rows);
        (0..rows).for_each(|row| lists.push(rows, row));
        Directory { keys: arena.table(rows), lists, salt }
    }

    pub fn find(&self, key: u64) -> Option<usize> {
        self.lists.iter(bucket(key, self.salt, self.keys.len())).find(|&row| self.keys[row] == key)
    }

    /// Gives a row this key, in place of any that it had.
    pub fn bind(&mut self, row: usize, key: u64) {
        self.keys[row] = key;
        self.lists.push(bucket(key, self.salt, self.keys.len()), row);
    }

    /// Gives this key to the row that has been free longest.
    pub fn insert(&mut self, key: u64) -> Option<usize> {
        self.lists.first(self.keys.len()).inspect(|&row| self.bind(row, key))
    }

    pub fn remove(&mut self, row: usize) {
        self.lists.push(self.keys.len(), row);
    }
}
