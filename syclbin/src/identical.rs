//! Finds equal pieces of code without keeping any of them in memory.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;

use crate::{Image, Result};

/// Bytes that can be read again whenever it is needed.
pub(crate) trait Rereadable: Copy {
    fn read(&self) -> Result<Cow<'_, [u8]>>;

    /// The address and size of its stored bytes, if nothing else decides what it is.
    fn place(&self) -> Option<(usize, usize)> {
        None
    }
}

impl Rereadable for Image<'_> {
    fn read(&self) -> Result<Cow<'_, [u8]>> {
        Image::read(self)
    }

    fn place(&self) -> Option<(usize, usize)> {
        Some((self.stored().as_ptr().addr(), self.stored().len()))
    }
}

/// Numbers code from 0, giving the same number to the same bytes.
pub(crate) struct Numbering<C> {
    firsts: Vec<C>,
    by_place: HashMap<(usize, usize), usize>,
    by_hash: HashMap<u64, usize>,
}

impl<C: Rereadable> Numbering<C> {
    pub(crate) fn new() -> Self {
        Self { firsts: Vec::new(), by_place: HashMap::default(), by_hash: HashMap::default() }
    }

    pub(crate) fn number(&mut self, code: C) -> Result<usize> {
        if let Some(&known) = code.place().and_then(|place| self.by_place.get(&place)) {
            return Ok(known);
        }
        let number = self.look_up(&code.read()?)?;
        if number == self.firsts.len() {
            self.firsts.push(code);
        }
        self.by_place.extend(code.place().map(|place| (place, number)));
        Ok(number)
    }

    /// Different bytes with the same hash take the next free one.
    fn look_up(&mut self, bytes: &[u8]) -> Result<usize> {
        let mut hash = self.by_hash.hasher().hash_one(bytes);
        loop {
            let number = *self.by_hash.entry(hash).or_insert(self.firsts.len());
            match self.firsts.get(number) {
                Some(first) if first.read()? != bytes => hash = hash.wrapping_add(1),
                _ => return Ok(number),
            }
        }
    }
}
