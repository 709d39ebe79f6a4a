//! Finds the images that hold a name, without decoding the others.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use memchr::memmem::Finder;
use smallvec::SmallVec;
use syclbin::ImageId;
use syclbin::properties::{Line, Property, sets};

use super::{CodeFile, ImageRef};

/// A scan of the property text costs about this fraction of building the table.
const SCANS_BEFORE_TABLE: usize = 8;

/// What a name stands for in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Kernel,
    RegisteredKernel,
    Export,
    Global,
    Constant,
    /// A set of virtual functions that the image defines or calls.
    VirtualSet,
}

impl Role {
    const COUNT: usize = Self::VirtualSet as usize + 1;

    fn set(self) -> &'static str {
        match self {
            Self::Kernel => sets::KERNEL_NAMES,
            Self::RegisteredKernel => sets::REGISTERED_KERNELS,
            Self::Export => sets::EXPORTS,
            Self::Global => sets::DEVICE_GLOBALS,
            Self::Constant => sets::SPEC_CONSTANTS,
            Self::VirtualSet => sets::VIRTUAL_FUNCTIONS,
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Kernel | Self::RegisteredKernel => "kernel",
            Self::Export => "function",
            Self::Global => "device global",
            Self::Constant => "specialization constant",
            Self::VirtualSet => "set of virtual functions",
        }
    }
}

type Holders = SmallVec<[ImageId; 2]>;
type Table = IndexMap<Box<str>, Holders, RandomState>;

#[derive(Default)]
pub(super) struct Index {
    scans: AtomicUsize,
    /// The position after the name that was last looked up in each table.
    next: [AtomicUsize; Role::COUNT],
    tables: [OnceLock<Table>; Role::COUNT],
}

impl CodeFile {
    /// The images that hold `name`, in file order. One with broken properties counts if it might.
    pub(crate) fn holders(&self, role: Role, name: &str) -> Vec<ImageRef> {
        let index = &self.0.index;
        let may_scan = role != Role::VirtualSet && index.tables[role as usize].get().is_none();
        if may_scan && index.scans.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_TABLE {
            return self.scan(role, name);
        }
        let found = self.listed(role, name).into_iter().flatten();
        found.map(|&id| self.image(id)).collect()
    }

    /// A walk over all names asks for each in turn, which this answers without hashing.
    fn listed(&self, role: Role, name: &str) -> Option<&Holders> {
        let (table, next) = (self.table(role), &self.0.index.next[role as usize]);
        let guess = next.load(Ordering::Relaxed);
        let is_guessed = table.get_index(guess).is_some_and(|(key, _)| **key == *name);
        let position = if is_guessed { guess } else { table.get_index_of(name)? };
        next.store(position + 1, Ordering::Relaxed);
        Some(&table[position])
    }

    /// Every name in this role, in file order.
    pub(crate) fn names(&self, role: Role) -> impl Iterator<Item = &str> {
        self.table(role).keys().map(|name| &**name)
    }

    fn scan(&self, role: Role, name: &str) -> Vec<ImageRef> {
        let line = format!("\n{name}=");
        let finder = Finder::new(&line);
        let mut found = Vec::new();
        for image in self.binary().distinct_images() {
            let text = image.property_text().text();
            if text.is_empty() || finder.find(text).is_some() {
                let image = self.image(image.id());
                let mut holds = false;
                each_name(&image, role, |held| holds |= held == name);
                found.extend(holds.then_some(image));
            }
        }
        found
    }

    fn table(&self, role: Role) -> &Table {
        self.0.index.tables[role as usize].get_or_init(|| {
            let mut listed: Vec<(Box<str>, ImageId)> = Vec::new();
            for image in self.images() {
                each_name(&image, role, |name| listed.push((name.into(), image.id)));
            }
            // A table that grows, or is filled between other work, misses the cache for each name.
            let mut table = Table::with_capacity_and_hasher(listed.len(), RandomState::default());
            for (name, id) in listed {
                let holders = table.entry(name).or_default();
                if holders.last() != Some(&id) {
                    holders.push(id);
                }
            }
            table
        })
    }
}

fn each_name(image: &ImageRef, role: Role, mut visit: impl FnMut(&str)) {
    let text = image.image().property_text();
    let is_bare = text.text().is_empty();
    if !is_bare && !text.mentions(role.set()) {
        return;
    }
    if role == Role::VirtualSet {
        return image.facts().iter().flat_map(|facts| facts.virtual_sets()).for_each(visit);
    }
    if is_bare {
        return image.properties().set(role.set()).map(Property::key).for_each(visit);
    }
    let mut is_inside = false;
    for line in text.lines().flatten() {
        match line {
            Line::Set(name) => is_inside = name == role.set(),
            Line::Property(property) if is_inside => visit(property.key()),
            Line::Property(_) => {}
        }
    }
}
