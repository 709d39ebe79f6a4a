//! Lists of byte strings, each behind its length: hashed for a key, or kept as an entry.

use sha2::{Digest as _, Sha256};

pub(crate) type Digest = [u8; 32];

/// Changes whenever an entry's layout does, or the way in which the same inputs are built.
const REVISION: &str = concat!(env!("CARGO_PKG_VERSION"), " 2");

/// All that decides the result of a build.
#[derive(Clone)]
pub(crate) struct Key(Sha256);

impl Key {
    pub(crate) fn new(purpose: &str) -> Self {
        let mut key = Self(Sha256::new());
        key.add(REVISION).add(purpose);
        key
    }

    pub(crate) fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.update((field.as_ref().len() as u64).to_le_bytes());
        self.0.update(field);
        self
    }

    /// Adds a list, whose items cannot be taken for those of the next.
    pub(crate) fn add_all(&mut self, all: impl IntoIterator<Item: AsRef<[u8]>>) -> &mut Self {
        for field in all {
            self.add("item").add(field);
        }
        self.add("end")
    }

    pub(crate) fn digest(&self) -> Digest {
        self.0.clone().finalize().into()
    }
}

#[derive(Default)]
pub(crate) struct Record(pub(crate) Vec<u8>);

impl Record {
    pub(crate) fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend((field.as_ref().len() as u64).to_le_bytes());
        self.0.extend(field.as_ref());
        self
    }
}

/// What was added to a [`Record`]; none if it is cut short.
pub(crate) fn fields(mut record: &[u8]) -> Option<Vec<&[u8]>> {
    let mut fields = Vec::new();
    while !record.is_empty() {
        let (length, rest) = record.split_first_chunk()?;
        let (field, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        fields.push(field);
        record = rest;
    }
    Some(fields)
}
