//! Keeps one copy of equal tables. Most steps of a program repeat each other's tiles and slices.

use std::hash::Hash;
use std::sync::Arc;

pub struct Interner<T>(foldhash::HashSet<Arc<T>>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T: Eq + Hash> Interner<T> {
    /// The first table that was equal to this one.
    pub fn intern(&mut self, table: impl Into<Arc<T>>) -> Arc<T> {
        let table = table.into();
        if let Some(first) = self.0.get(&table) {
            return first.clone();
        }
        self.0.insert(table.clone());
        table
    }
}
