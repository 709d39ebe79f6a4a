//! Finds the images that may hold a name, without decoding the others.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use memchr::memmem::Finder;

use super::Interface;
use super::correct::without_rtc_prefix;
use crate::payload::Symbols;
use crate::properties::{Line, Property, sets};
use crate::{Binary, Image, ImageId};

/// A scan of the property text costs about this fraction of building a table.
const SCANS_BEFORE_TABLE: usize = 8;

/// What a name stands for in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    /// A kernel.
    Kernel,
    /// A kernel's spelling in its source.
    RegisteredKernel,
    /// A function or variable for other images.
    Export,
    /// A device global.
    Global,
    /// A specialization constant.
    Constant,
    /// A set of virtual functions that the image defines or calls.
    VirtualSet,
}

impl SymbolKind {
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

    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Kernel | Self::RegisteredKernel => "kernel",
            Self::Export => "function",
            Self::Global => "device global",
            Self::Constant => "specialization constant",
            Self::VirtualSet => "set of virtual functions",
        }
    }
}

impl Interface<'_> {
    /// Its names of one kind.
    #[doc(hidden)]
    pub fn names(&self, kind: SymbolKind) -> Vec<&str> {
        let mut names = match kind {
            SymbolKind::VirtualSet => return self.virtual_sets().collect(),
            _ => Vec::from_iter(self.properties().set(kind.set()).map(Property::key)),
        };
        if kind == SymbolKind::Export && !self.is_from_compiler {
            names.extend(self.readable().flat_map(Symbols::variables).map(String::as_str));
        }
        names
    }
}

impl Image<'_> {
    /// Whether it may need something of other images: a cheap test before its interface is read.
    #[doc(hidden)]
    pub fn may_import(&self) -> bool {
        // A set that has entries is followed by a key.
        let (text, header) = (self.property_text().text(), sets::IMPORTS.as_bytes());
        let after = |start: usize| {
            text[start + header.len()..].iter().skip(1).find(|byte| !byte.is_ascii_whitespace())
        };
        !lists_all(*self, SymbolKind::Export)
            || memchr::memmem::find_iter(text, header).filter_map(after).any(|&next| next != b'[')
    }
}

type Table = IndexMap<Box<str>, Vec<ImageId>, RandomState>;

/// The names of one [`Binary`], which every call must be given. Where a compiler listed them, no
/// code is read, so only an image's [`Interface`] can confirm that a name is a kernel's.
#[derive(Debug, Default)]
pub struct NameIndex {
    scans: AtomicUsize,
    tables: [OnceLock<Table>; SymbolKind::COUNT],
}

impl NameIndex {
    /// The images that list `name`, in file order. One with broken properties counts if it might.
    pub fn holders(&self, binary: &Binary<'_>, kind: SymbolKind, name: &str) -> Vec<ImageId> {
        let may_scan = kind != SymbolKind::VirtualSet && self.tables[kind as usize].get().is_none();
        if may_scan && self.scans.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_TABLE {
            return scan(binary, kind, name);
        }
        self.table(binary, kind).get(name).cloned().unwrap_or_default()
    }

    /// Every name of this kind, in file order.
    pub fn names(
        &self,
        binary: &Binary<'_>,
        kind: SymbolKind,
    ) -> impl Iterator<Item = &str> + use<'_> {
        self.table(binary, kind).keys().map(|name| &**name)
    }

    fn table(&self, binary: &Binary<'_>, kind: SymbolKind) -> &Table {
        self.tables[kind as usize].get_or_init(|| {
            let mut listed: Vec<(Box<str>, ImageId)> = Vec::new();
            for image in binary.distinct_images() {
                each_name(image, kind, |name| listed.push((name.into(), image.id())));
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

fn scan(binary: &Binary<'_>, kind: SymbolKind, name: &str) -> Vec<ImageId> {
    // It need not start a line, as a kernel's name may have a prefix.
    let key = format!("{name}=");
    let finder = Finder::new(&key);
    let holds = |image: &Image<'_>| {
        let mut holds = false;
        if finder.find(image.property_text().text()).is_some() || !lists_all(*image, kind) {
            each_name(*image, kind, |held| holds |= held == name);
        }
        holds
    };
    binary.distinct_images().filter(holds).map(|image| image.id()).collect()
}

/// Whether the image's text has all its names of this kind, so that its code need not be read.
fn lists_all(image: Image<'_>, kind: SymbolKind) -> bool {
    let text = image.property_text();
    match kind {
        SymbolKind::Kernel | SymbolKind::RegisteredKernel => text.text().contains(&b'['),
        _ => text.mentions(sets::COMPILER_MARK),
    }
}

fn each_name(image: Image<'_>, kind: SymbolKind, mut visit: impl FnMut(&str)) {
    let (text, is_listed) = (image.property_text(), lists_all(image, kind));
    if is_listed && !text.mentions(kind.set()) {
        return;
    }
    if !is_listed || kind == SymbolKind::VirtualSet {
        return image.salvage_interface().names(kind).into_iter().for_each(visit);
    }
    let mut is_inside = false;
    for line in text.lines().flatten() {
        match line {
            Line::Set(name) => is_inside = name == kind.set(),
            Line::Property(property) if is_inside => {
                visit(property.key());
                if let (SymbolKind::Kernel, Some(plain)) =
                    (kind, without_rtc_prefix(property.key()))
                {
                    visit(plain);
                }
            }
            Line::Property(_) => {}
        }
    }
}
