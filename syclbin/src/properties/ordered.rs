//! A list of named items that is quick to search, and cheap to make while it is short.

use std::hash::BuildHasher;
use std::{fmt, slice, vec};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Up to this many items, comparing names costs less than making a hash table.
const SEARCHED: usize = 16;

pub(super) trait Named {
    fn name(&self) -> &str;
}

/// Items with distinct names, in the order in which they were added.
#[derive(Clone)]
pub(super) struct Ordered<T> {
    items: Vec<T>,
    /// Only a long list has one.
    index: Option<Box<Index>>,
}

#[derive(Clone, Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl<T: Named> Ordered<T> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), index: None }
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        match &self.index {
            None => self.items.iter().position(|item| item.name() == name),
            Some(index) => index.find(name, &self.items),
        }
    }

    #[inline]
    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.position(name).map(|position| &self.items[position])
    }

    /// The caller must not change its name, here or in [`iter_mut`](Self::iter_mut).
    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut T> {
        self.position(name).map(|position| &mut self.items[position])
    }

    pub(super) fn iter(&self) -> slice::Iter<'_, T> {
        self.items.iter()
    }

    pub(super) fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.items.iter_mut()
    }

    /// Replaces the item of that name in its place, or adds it at the end.
    #[inline]
    pub(super) fn insert(&mut self, item: T) {
        match self.position(item.name()) {
            Some(position) => self.items[position] = item,
            None => drop(self.push(item)),
        }
    }

    /// The item of that name, which is `item` if there was none.
    #[inline]
    pub(super) fn get_or_insert(&mut self, item: T) -> &mut T {
        let position = self.position(item.name()).unwrap_or_else(|| self.push(item));
        &mut self.items[position]
    }

    pub(super) fn remove(&mut self, name: &str) -> Option<T> {
        let item = self.items.remove(self.position(name)?);
        self.reindex();
        Some(item)
    }

    pub(super) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        let before = self.items.len();
        self.items.retain(keep);
        if self.items.len() < before {
            self.reindex();
        }
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.items.shrink_to_fit();
    }

    /// `convert` must keep each name.
    pub(super) fn map<U>(self, convert: impl FnMut(T) -> U) -> Ordered<U> {
        Ordered { items: self.items.into_iter().map(convert).collect(), index: self.index }
    }

    #[inline]
    fn push(&mut self, item: T) -> usize {
        let position = self.items.len();
        self.items.push(item);
        match &mut self.index {
            Some(index) => index.add(position, &self.items),
            None if position == SEARCHED => self.reindex(),
            None => {}
        }
        position
    }

    fn reindex(&mut self) {
        self.index = (self.items.len() > SEARCHED).then(|| {
            let positions = HashTable::with_capacity(self.items.len());
            let mut index = Box::new(Index { positions, hasher: RandomState::default() });
            (0..self.items.len()).for_each(|position| index.add(position, &self.items));
            index
        });
    }
}

impl Index {
    fn find(&self, name: &str, items: &[impl Named]) -> Option<usize> {
        let is_it = |&position: &usize| items[position].name() == name;
        self.positions.find(self.hasher.hash_one(name), is_it).copied()
    }

    fn add(&mut self, position: usize, items: &[impl Named]) {
        let hash = |&position: &usize| self.hasher.hash_one(items[position].name());
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl<T> Default for Ordered<T> {
    fn default() -> Self {
        Self { items: Vec::new(), index: None }
    }
}

impl<T> IntoIterator for Ordered<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

impl<T: fmt::Debug> fmt::Debug for Ordered<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Named for (String, usize) {
        fn name(&self) -> &str {
            &self.0
        }
    }

    #[test]
    fn names_are_found_on_both_sides_of_the_length_that_gets_an_index() {
        for count in [SEARCHED, SEARCHED + 1, SEARCHED + 2, 5 * SEARCHED] {
            let mut list = Ordered::default();
            (0..count).for_each(|number| list.insert((number.to_string(), 0)));
            (0..count).rev().for_each(|number| list.insert((number.to_string(), number)));
            assert_eq!(list.remove("1"), Some(("1".to_owned(), 1)));
            list.retain(|(_, number)| *number != 3);

            let kept = || (0..count).filter(|number| ![1, 3].contains(number));
            assert!(list.iter().map(|(_, number)| *number).eq(kept()));
            let found = (0..=count).filter_map(|number| list.get(&number.to_string()));
            assert!(found.map(|(_, number)| *number).eq(kept()));
        }
    }
}
