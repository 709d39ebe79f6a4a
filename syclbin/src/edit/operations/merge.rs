//! Joins drafts, dropping what is there twice and refusing what contradicts.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::fmt::{Display, Write};

use foldhash::{HashMap, HashSet};

use crate::edit::model::Code;
use crate::edit::{Draft, Error, Part, Result};
use crate::fingerprint::{self, ByArch, Fact};
use crate::identical::{Numbering, Rereadable};
use crate::names::display_name;
use crate::payload::Payload;
use crate::sycl::State;
use crate::target::Arch;

impl<'a> Draft<'a> {
    /// Joins drafts of one state, each with a name for errors, and drops identical parts. Of
    /// global properties with one key, the first stays.
    ///
    /// # Errors
    /// Mixed states; one kernel or export that two sources define differently for the same
    /// architecture; and one name for two device globals. What a single source holds twice is left as its toolchain made it.
    pub fn merge(sources: impl IntoIterator<Item = (impl Display, Self)>) -> Result<Self> {
        let mut merged = Self::default();
        let mut stated: Option<(String, State)> = None;
        let (mut names, mut owners) = (Vec::new(), Vec::new());
        for (name, source) in sources {
            if let Some(state) = source.state {
                let (first, agreed) = stated.get_or_insert_with(|| (name.to_string(), state));
                if state != *agreed {
                    let sources = [first.clone(), name.to_string()];
                    return Err(Error::MixedStates { sources, states: [*agreed, state] });
                }
                merged.set_state(state);
            }
            merged.properties.fill_from(source.properties);
            merged.imageless.extend(source.imageless);
            merged.extend(source.parts);
            owners.resize(merged.parts.len(), names.len());
            names.push(name.to_string());
        }
        let mut seen = Seen::new(&names);
        let parts = Vec::from_iter(merged.parts.iter().zip(owners));
        let is_new: Vec<bool> =
            parts.iter().map(|&(part, owner)| seen.admit(part, owner)).collect::<Result<_>>()?;
        if names.len() > 1 {
            super::globals::check_apart(&parts, &names)?;
        }
        let mut is_new = is_new.into_iter();
        merged.parts.retain(|_| is_new.next() == Some(true));
        Ok(merged)
    }
}

/// Remembers the parts so far, in a few words for each part and symbol.
struct Seen<'p, 'a> {
    sources: &'p [String],
    code: Numbering<&'p Code<'a>>,
    descriptions: Numbering<Description<'p, 'a>>,
    parts: HashSet<(usize, usize)>,
    /// By the number of the code, as many parts may share it.
    prints: HashMap<(usize, &'p [Arch]), ByArch>,
    /// For the fingerprint of a symbol and device: the first source to define it, and its code.
    definitions: HashMap<u64, (usize, u64)>,
}

impl<'p, 'a> Seen<'p, 'a> {
    fn new(sources: &'p [String]) -> Self {
        let (parts, prints, definitions) = Default::default();
        Self {
            sources,
            code: Numbering::new(),
            descriptions: Numbering::new(),
            parts,
            prints,
            definitions,
        }
    }

    /// Whether no earlier part is identical. Sources come in order.
    fn admit(&mut self, part: &'p Part<'a>, source: usize) -> Result<bool> {
        let code = self.code.number(&part.code)?;
        let is_new = self.parts.insert((code, self.descriptions.number(Description(part))?));
        if is_new && self.sources.len() > 1 {
            self.define(part, code, source)?;
        }
        Ok(is_new)
    }

    fn define(&mut self, part: &'p Part<'a>, code: usize, source: usize) -> Result<()> {
        let prints = match self.prints.entry((code, part.archs())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(fingerprint::by_arch(Payload::new(&part.code()?), part.archs())?)
            }
        };
        let properties = part.properties();
        let options = part.options_affecting_results();
        let flavour = (part.kind().is_ir(), properties.twin());
        let kernels = properties.kernel_names().map(|name| ("kernel", name));
        for (role, name) in kernels.chain(properties.exports().map(|name| ("export", name))) {
            for (arch, print) in prints.iter() {
                let print = &fingerprint::of((print, &options));
                let key = fingerprint::of((role, name, part.target(), arch, flavour));
                match self.definitions.get(&key) {
                    Some(&(first, other)) if first != source && other != *print => {
                        return Err(Error::Clash {
                            sources: [first, source].map(|source| self.sources[source].clone()),
                            symbol: format!("{role} {:?}", display_name(name)),
                            device: part.device_name(arch.as_ref()),
                        });
                    }
                    None if source + 1 < self.sources.len() => {
                        self.definitions.insert(key, (source, *print));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// All that a part says of its code, in a form that is equal for parts that mean the same.
#[derive(Clone, Copy)]
struct Description<'p, 'a>(&'p Part<'a>);

impl Rereadable for Description<'_, '_> {
    fn read(&self) -> crate::Result<Cow<'_, [u8]>> {
        let mut text = String::new();
        for Fact { set, key, value } in fingerprint::facts(&self.0.properties(), self.0.release())?
        {
            let _ = writeln!(text, "[{set}]\n{key}={value}");
        }
        let _ = write!(text, "{:?}", self.0.options_affecting_results());
        Ok([text.into_bytes(), self.0.image_metadata()?].concat().into())
    }
}
