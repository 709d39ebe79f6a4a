//! Decoded property sets, in order.

use std::borrow::Cow;
use std::fmt;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Line, Property, Value};
use crate::Result;

type Map<'data, T> = IndexMap<Cow<'data, str>, T, RandomState>;

/// Sets of properties, known or not, in the order in which they were written.
///
/// A repeated set continues the earlier one. A repeated key keeps its first place and its last
/// value.
#[derive(Clone, Debug, Default)]
pub struct PropertySets<'data> {
    sets: Map<'data, Map<'data, Property<'data>>>,
}

/// A set name or key that property text cannot hold, since nothing in it is escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("property text cannot hold the name {0:?}")]
pub struct InvalidName(String);

impl<'data> PropertySets<'data> {
    /// No sets.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn from_lines(lines: impl Iterator<Item = Result<Line<'data>>>) -> Result<Self> {
        let mut sets: Map<'data, Map<'data, Property<'data>>> =
            Map::with_capacity_and_hasher(7, RandomState::default());
        let mut current = 0;
        for line in lines {
            match line? {
                Line::Set(name) => {
                    let entry = sets.entry(name.into());
                    current = entry.index();
                    entry.or_default();
                }
                Line::Property(property) => {
                    if let Some((_, set)) = sets.get_index_mut(current) {
                        set.insert(property.key.clone(), property);
                    }
                }
            }
        }
        Ok(Self { sets })
    }

    /// A copy that no longer borrows the text.
    pub fn into_owned(self) -> PropertySets<'static> {
        let own = |name: Cow<'_, str>| Cow::Owned(name.into_owned());
        let own_set = |set: Map<'_, Property<'_>>| {
            set.into_iter().map(|(key, property)| (own(key), property.into_owned())).collect()
        };
        let sets = self.sets.into_iter().map(|(name, set)| (own(name), own_set(set)));
        PropertySets { sets: sets.collect() }
    }

    /// The names of the sets, empty ones included.
    pub fn set_names(&self) -> impl Iterator<Item = &str> {
        self.sets.keys().map(|name| &**name)
    }

    /// The properties of one set; none if it is absent.
    pub fn set<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = &'a Property<'data>> + Clone + use<'a, 'data> {
        self.sets.get(name).map(IndexMap::values).unwrap_or_default()
    }

    /// Every property, with the name of its set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property<'data>)> {
        self.sets.iter().flat_map(|(name, set)| set.values().map(|property| (&**name, property)))
    }

    /// One property.
    pub fn get(&self, set: &str, key: &str) -> Option<&Property<'data>> {
        self.sets.get(set)?.get(key)
    }

    /// Adds an empty set at the end, unless it is there.
    pub(crate) fn insert_set(
        &mut self,
        name: impl Into<Cow<'data, str>>,
    ) -> Result<(), InvalidName> {
        self.set_mut(name.into()).map(drop)
    }

    /// Replaces a value in place, or adds it at the end of its set.
    pub fn insert(
        &mut self,
        set: impl Into<Cow<'data, str>>,
        key: impl Into<Cow<'data, str>>,
        value: impl Into<Value<'data>>,
    ) -> Result<(), InvalidName> {
        let key = key.into();
        if key.is_empty() || key.starts_with('[') || key.contains(['=', '\n']) {
            return Err(InvalidName(key.into_owned()));
        }
        let set = set.into();
        self.set_mut(set.clone())?;
        self.put(set, key, value);
        Ok(())
    }

    fn set_mut(
        &mut self,
        name: Cow<'data, str>,
    ) -> Result<&mut Map<'data, Property<'data>>, InvalidName> {
        if name.contains('\n') {
            return Err(InvalidName(name.into_owned()));
        }
        Ok(self.sets.entry(name).or_default())
    }

    /// Removes one property. An emptied set stays.
    pub fn remove(&mut self, set: &str, key: &str) -> Option<Property<'data>> {
        self.sets.get_mut(set)?.shift_remove(key)
    }

    /// Removes a set, and returns its properties.
    pub(crate) fn take_set(
        &mut self,
        name: &str,
    ) -> impl Iterator<Item = Property<'data>> + use<'data> {
        self.sets.shift_remove(name).unwrap_or_default().into_values()
    }

    /// As [`insert`](Self::insert), for names that are constants or come from property text.
    pub(crate) fn put(
        &mut self,
        set: impl Into<Cow<'data, str>>,
        key: impl Into<Cow<'data, str>>,
        value: impl Into<Value<'data>>,
    ) {
        let key = key.into();
        let property = Property { key: key.clone(), value: value.into(), offset: 0 };
        self.sets.entry(set.into()).or_default().insert(key, property);
    }

    /// Adds the sets and keys of `other` that are missing here.
    pub(crate) fn fill_from(&mut self, other: Self) {
        for (name, properties) in other.sets {
            let set = self.sets.entry(name).or_default();
            for (key, property) in properties {
                set.entry(key).or_insert(property);
            }
        }
    }

    /// Keeps the properties that `keep`, given the set's name, accepts. Emptied sets stay.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Property<'data>) -> bool) {
        for (name, set) in &mut self.sets {
            set.retain(|_, property| keep(name, property));
        }
    }

    /// The text that a file stores.
    pub fn to_text(&self) -> Vec<u8> {
        self.to_string().into_bytes()
    }

    pub(super) fn keys<'a>(
        &'a self,
        set: &str,
    ) -> impl Iterator<Item = &'a str> + Clone + use<'a, 'data> {
        self.set(set).map(Property::key)
    }

    /// Reads one property, if it is there.
    pub(crate) fn read<T>(
        &self,
        set: &str,
        key: &str,
        read: impl FnOnce(&Property<'data>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(set, key).map(read).transpose()
    }
}

/// The text that a file stores.
impl fmt::Display for PropertySets<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, set) in &self.sets {
            writeln!(f, "[{name}]")?;
            set.values()
                .try_for_each(|property| writeln!(f, "{}={}", property.key, property.value))?;
        }
        Ok(())
    }
}
