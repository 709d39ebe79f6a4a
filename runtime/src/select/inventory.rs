//! All the code that selection may choose from, and the names in it.

use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use syclbin::interface::{Interface, SymbolKind};
use syclbin::names::{KERNEL_PREFIX, display_name, is_named};

use super::Constants;
use crate::{CodeFile, Error, ImageRef, LinkMode, Result};

#[derive(Clone, Default)]
pub(crate) struct Inventory {
    pub(crate) files: IndexSet<CodeFile, RandomState>,
    /// Images that a filter took out. Their kernels are gone, but others may import from them.
    pub(crate) hidden: HashSet<ImageRef>,
    pub(crate) sources: Vec<Sources>,
    pub(crate) constants: Constants,
    pub(crate) link_mode: LinkMode,
}

/// Texts of OpenCL C that are built into one program. Only a driver knows their kernels.
pub(crate) type Sources = Arc<[Arc<Text>]>;

pub(crate) struct Text {
    pub(crate) source: String,
    pub(crate) options: String,
}

impl Text {
    /// Every word, which includes each function that it defines or calls.
    pub(super) fn identifiers(&self) -> impl Iterator<Item = &str> {
        let words = self.source.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| !word.is_empty())
    }

    pub(super) fn mentions(&self, name: &str) -> bool {
        self.identifiers().any(|word| word == name)
    }
}

impl Inventory {
    pub(crate) fn of(files: &[CodeFile]) -> Self {
        Self { files: files.iter().cloned().collect(), ..Self::default() }
    }

    /// An image stays hidden only if every inventory that has its file hides it.
    pub(crate) fn unite(inventories: &[&Self]) -> Result<Self> {
        let mut all = Self::default();
        for inventory in inventories {
            let is_hidden = |image: &ImageRef| {
                inventory.hidden.contains(image) || !inventory.files.contains(image.file())
            };
            all.hidden.retain(is_hidden);
            let is_new = |image: &&ImageRef| !all.files.contains(image.file());
            all.hidden.extend(inventory.hidden.iter().filter(is_new).cloned());
            if all.link_mode == LinkMode::default() {
                all.link_mode = inventory.link_mode;
            }
            all.files.extend(inventory.files.iter().cloned());
            for sources in &inventory.sources {
                if !all.has_sources(sources) {
                    all.sources.push(Arc::clone(sources));
                }
            }
            for (name, value) in &inventory.constants.0 {
                if all.constants.0.entry(name.clone()).or_insert_with(|| value.clone()) != value {
                    let name = display_name(name);
                    return Err(Error::Invalid(format!(
                        "the bundles give {name} different values"
                    )));
                }
            }
        }
        Ok(all)
    }

    /// Makes one program of all its OpenCL C.
    pub(crate) fn join_sources(&mut self) {
        if self.sources.len() > 1 {
            let texts = self.sources.iter().flat_map(|sources| sources.iter().cloned());
            self.sources = vec![Arc::from_iter(texts)];
        }
    }

    pub(crate) fn has_sources(&self, sources: &Sources) -> bool {
        self.sources.iter().any(|own| Arc::ptr_eq(own, sources))
    }

    /// The OpenCL C that may define a function.
    pub(super) fn source_of(&self, name: &str) -> Option<&Sources> {
        self.sources.iter().find(|texts| texts.iter().any(|text| text.mentions(name)))
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = ImageRef> {
        self.files.iter().flat_map(CodeFile::images).filter(|image| !self.hidden.contains(image))
    }

    pub(crate) fn holders(&self, kind: SymbolKind, name: &str) -> Vec<ImageRef> {
        let mut found: Vec<ImageRef> =
            self.files.iter().flat_map(|file| file.holders(kind, name)).collect();
        if kind == SymbolKind::Kernel {
            // A compiler's list may hold false names. A damaged image stays, to be reported.
            let is_true =
                |image: &Interface<'_>| image.has_kernel(name) || image.damage().next().is_some();
            found.retain(|image| !self.hidden.contains(image) && is_true(&image.interface()));
        }
        found
    }

    /// Each name once, in file order.
    pub(crate) fn names(&self, kind: SymbolKind) -> Vec<&str> {
        let mut names: Vec<&str> = self.files.iter().flat_map(|file| file.names(kind)).collect();
        if self.files.len() > 1 {
            let mut seen = HashSet::default();
            names.retain(|name| seen.insert(*name));
        }
        if !self.hidden.is_empty() {
            names.retain(|name| !self.holders(kind, name).is_empty());
        }
        names
    }

    /// The symbol that a user means by `query`. `others` are symbols from outside the files.
    pub(crate) fn resolve(
        &self,
        kind: SymbolKind,
        query: &str,
        others: &[String],
    ) -> Result<String> {
        let spellings = match kind {
            SymbolKind::Kernel => [query.to_owned(), format!("{KERNEL_PREFIX}{query}")],
            _ => [query.to_owned(), format!("_Z{}{query}", query.len())],
        };
        let is_held = |name: &String| others.contains(name) || !self.holders(kind, name).is_empty();
        let direct = spellings.into_iter().find(is_held);
        if let Some(symbol) = direct.or_else(|| self.registered(kind, query)) {
            return Ok(symbol);
        }
        let mut symbols = self.names(kind);
        symbols.extend(others.iter().map(String::as_str));
        let (kind, name) = (kind.noun(), query.to_owned());
        let named: Vec<&str> = symbols.iter().copied().filter(|s| is_named(s, query)).collect();
        match named[..] {
            [symbol] => Ok(symbol.to_owned()),
            [] => Err(Error::NotFound { kind, name, close_matches: close_matches(query, symbols) }),
            _ => {
                let full = |symbol: &&str| format!("{symbol}, which is {}", display_name(symbol));
                Err(Error::Ambiguous { kind, name, matches: named.iter().map(full).collect() })
            }
        }
    }

    fn registered(&self, kind: SymbolKind, query: &str) -> Option<String> {
        let images = (kind == SymbolKind::Kernel)
            .then(|| self.holders(SymbolKind::RegisteredKernel, query))?;
        images
            .iter()
            .find_map(|image| image.interface().properties().registered_kernel(query).ok()?)
    }
}

/// The few names that contain `query`, or that a slip of the fingers would turn into it.
fn close_matches<'a>(query: &str, symbols: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    const SHOWN: usize = 3;
    let query = query.to_lowercase();
    let mut close: Vec<(usize, String)> = Vec::new();
    for name in symbols.into_iter().map(display_name) {
        let lower = name.to_lowercase();
        let path = lower.split(['(', '<']).next().unwrap_or_default();
        let last = path.rsplit("::").next().unwrap_or_default();
        let distance = strsim::osa_distance(&query, path).min(strsim::osa_distance(&query, last));
        if distance <= query.len().div_ceil(3) {
            close.push((distance, name.into_owned()));
        } else if lower.contains(&query) {
            close.push((query.len() + name.len(), name.into_owned()));
        }
    }
    close.sort_unstable();
    close.into_iter().take(SHOWN).map(|(_, name)| name).collect()
}
