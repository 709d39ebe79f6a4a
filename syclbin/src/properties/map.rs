//! Decoded property sets, in order.

use std::borrow::Cow;
use std::fmt;

use super::ordered::{Named, Ordered};
use super::{Line, Property, Value};
use crate::Result;

/// A compiler writes about this many sets for a module.
const USUAL_SETS: usize = 8;

/// Sets of properties, known or not, in the order in which they were written.
///
/// A repeated set continues the earlier one. A repeated key keeps its first place and its last
/// value.
#[derive(Clone, Debug, Default)]
pub struct PropertySets<'data> {
    sets: Ordered<Set<'data>>,
}

#[derive(Clone, Debug)]
struct Set<'data> {
    name: Cow<'data, str>,
    properties: Ordered<Property<'data>>,
}

impl Named for Set<'_> {
    fn name(&self) -> &str {
        &self.name
    }
}

impl Named for Property<'_> {
    fn name(&self) -> &str {
        self.key()
    }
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
        let mut sets = Self { sets: Ordered::with_capacity(USUAL_SETS) };
        let mut current = None;
        for line in lines {
            match (line?, &mut current) {
                (Line::Set(name), _) => current = Some(sets.set_mut(name.into())),
                (Line::Property(property), Some(set)) => set.insert(property),
                (Line::Property(_), None) => {}
            }
        }
        Ok(sets)
    }

    /// A copy that no longer borrows the text.
    pub fn into_owned(self) -> PropertySets<'static> {
        let own = |Set { name, properties }| Set {
            name: Cow::Owned(name.into_owned()),
            properties: properties.map(Property::into_owned),
        };
        PropertySets { sets: self.sets.map(own) }
    }

    /// The names of the sets, empty ones included.
    pub fn set_names(&self) -> impl Iterator<Item = &str> {
        self.sets.iter().map(Named::name)
    }

    /// The properties of one set; none if it is absent.
    #[inline]
    pub fn set<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = &'a Property<'data>> + Clone + use<'a, 'data> {
        self.sets.get(name).map(|set| set.properties.iter()).unwrap_or_default()
    }

    /// Every property, with the name of its set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property<'data>)> {
        self.sets
            .iter()
            .flat_map(|set| set.properties.iter().map(|property| (set.name(), property)))
    }

    /// One property.
    #[inline]
    pub fn get(&self, set: &str, key: &str) -> Option<&Property<'data>> {
        self.sets.get(set)?.properties.get(key)
    }

    /// Adds an empty set at the end, unless it is there.
    pub(crate) fn insert_set(
        &mut self,
        name: impl Into<Cow<'data, str>>,
    ) -> Result<(), InvalidName> {
        let name = name.into();
        if name.contains('\n') {
            return Err(InvalidName(name.into_owned()));
        }
        self.set_mut(name);
        Ok(())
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
        self.insert_set(set.clone())?;
        self.put(set, key, value);
        Ok(())
    }

    fn set_mut(&mut self, name: Cow<'data, str>) -> &mut Ordered<Property<'data>> {
        &mut self.sets.get_or_insert(Set { name, properties: Ordered::default() }).properties
    }

    /// Removes one property. An emptied set stays.
    pub fn remove(&mut self, set: &str, key: &str) -> Option<Property<'data>> {
        self.sets.get_mut(set)?.properties.remove(key)
    }

    /// Removes a set, and returns its properties.
    pub(crate) fn take_set(
        &mut self,
        name: &str,
    ) -> impl Iterator<Item = Property<'data>> + use<'data> {
        self.sets.remove(name).map(|set| set.properties).unwrap_or_default().into_iter()
    }

    /// Gives back the room for more properties, for sets that are held in great numbers.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.sets.iter_mut().for_each(|set| set.properties.shrink_to_fit());
        self.sets.shrink_to_fit();
    }

    /// As [`insert`](Self::insert), for names that are constants or come from property text.
    pub(crate) fn put(
        &mut self,
        set: impl Into<Cow<'data, str>>,
        key: impl Into<Cow<'data, str>>,
        value: impl Into<Value<'data>>,
    ) {
        self.set_mut(set.into()).insert(Property {
            key: key.into(),
            value: value.into(),
            offset: 0,
        });
    }

    /// Adds the sets and keys of `other` that are missing here.
    pub(crate) fn fill_from(&mut self, other: Self) {
        for Set { name, properties } in other.sets {
            let set = self.set_mut(name);
            for property in properties {
                set.get_or_insert(property);
            }
        }
    }

    /// Keeps the properties that `keep`, given the set's name, accepts. Emptied sets stay.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Property<'data>) -> bool) {
        for Set { name, properties } in self.sets.iter_mut() {
            properties.retain(|property| keep(name, property));
        }
    }

    /// The text that a file stores.
    pub fn to_text(&self) -> Vec<u8> {
        let mut text = String::new();
        self.write_text(&mut text).expect("a string takes any text");
        text.into_bytes()
    }

    fn write_text(&self, out: &mut impl fmt::Write) -> fmt::Result {
        for Set { name, properties } in self.sets.iter() {
            ["[", name, "]\n"].into_iter().try_for_each(|part| out.write_str(part))?;
            for Property { key, value, .. } in properties.iter() {
                out.write_str(key)?;
                out.write_str("=")?;
                value.write_text(out)?;
                out.write_str("\n")?;
            }
        }
        Ok(())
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
        self.write_text(f)
    }
}
