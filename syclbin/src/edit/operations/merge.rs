//! Joins drafts, dropping what is there twice and refusing what contradicts.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::fmt::{Display, Write};
use std::mem;

use foldhash::{HashMap, HashSet};

use crate::edit::model::PartCode;
use crate::edit::{Draft, Error, Part, Result};
use crate::fingerprint::{self, ByArch, Fact};
use crate::identical::{Numbering, Rereadable};
use crate::interface::MemberInfo;
use crate::names::display_name;
use crate::payload::{Payload, Symbols};
use crate::properties::sets;
use crate::release::Module;
use crate::sycl::State;
use crate::target::Arch;

impl<'a> Draft<'a> {
    /// Joins drafts of one state, each with a name for errors, and drops identical parts. Of
    /// global properties with one key, the first stays.
    ///
    /// # Errors
    /// Mixed states; one kernel or export that two sources define differently for the same
    /// architecture; and one name for two device globals. What a single source holds twice is left
    /// as its toolchain made it.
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
        export_imported_variables(&mut merged.parts)?;
        let parts = Vec::from_iter(merged.parts.iter().zip(owners));
        let mut seen = Seen::new();
        let codes: Vec<Option<usize>> =
            parts.iter().map(|(part, _)| seen.admit(part)).collect::<Result<_>>()?;
        drop(seen);
        let kept = parts.iter().zip(&codes);
        let kept =
            kept.filter_map(|(&(part, source), &code)| Some(Kept { part, source, code: code? }));
        check_definitions(&Vec::from_iter(kept), &names)?;
        if names.len() > 1 {
            super::globals::check_apart(&parts, &names)?;
        }
        let mut codes = codes.into_iter();
        merged.parts.retain(|_| codes.next().flatten().is_some());
        Ok(merged)
    }
}

/// Bare code lists no variable as an export, as most are its own affair. Intel's runtime needs
/// those listed that other code imports.
fn export_imported_variables(parts: &mut [Part<'_>]) -> Result<()> {
    let imports = HashSet::from_iter(parts.iter().flat_map(|part| part.keys(sets::IMPORTS)));
    let is_bare = |part: &Part<'_>| !part.mentions(sets::COMPILER_MARK);
    for part in parts.iter_mut().filter(|part| !imports.is_empty() && is_bare(part)) {
        let interface = part.interface()?;
        let code = interface.members().iter().filter_map(MemberInfo::symbols);
        let imported = code.flat_map(Symbols::variables).filter(|name| imports.contains(*name));
        let imported = Vec::from_iter(imported.cloned());
        if !imported.is_empty() {
            part.edit_properties(|properties| {
                imported.into_iter().for_each(|name| properties.put(sets::EXPORTS, name, 1))
            })?;
        }
    }
    Ok(())
}

/// Remembers the parts so far, in a few words for each.
struct Seen<'p, 'a> {
    code: Numbering<&'p PartCode<'a>>,
    /// By the number of the code: the first part that has it, and whether that is in `described`.
    firsts: Vec<(&'p Part<'a>, bool)>,
    descriptions: Numbering<Description<'p, 'a>>,
    /// The numbers of the code and the description, for code that came with several descriptions.
    described: HashSet<(usize, usize)>,
}

impl<'p, 'a> Seen<'p, 'a> {
    fn new() -> Self {
        let (firsts, described) = Default::default();
        Self { code: Numbering::new(), firsts, descriptions: Numbering::new(), described }
    }

    /// The number of its code, unless an earlier part is identical.
    fn admit(&mut self, part: &'p Part<'a>) -> Result<Option<usize>> {
        let code = self.code.number(&part.code)?;
        let Some((first, is_described)) = self.firsts.get_mut(code) else {
            self.firsts.push((part, false));
            return Ok(Some(code));
        };
        if Description(part).is_stored_as(first) {
            return Ok(None);
        }
        if !mem::replace(is_described, true) {
            self.described.insert((code, self.descriptions.number(Description(first))?));
        }
        let is_new = self.described.insert((code, self.descriptions.number(Description(part))?));
        Ok(is_new.then_some(code))
    }
}

/// A part that is like no earlier one, with the numbers of its source and its code.
struct Kept<'p, 'a> {
    part: &'p Part<'a>,
    source: usize,
    code: usize,
}

/// Fails if two sources give one symbol different code for one device. Sources come in order.
fn check_definitions(parts: &[Kept<'_, '_>], sources: &[String]) -> Result<()> {
    let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Ok(()) };
    if first.source == last.source {
        return Ok(());
    }
    // By the number of the code, as many parts may share it.
    let mut prints: HashMap<(usize, &[Arch]), ByArch> = HashMap::default();
    // For the fingerprint of a symbol and device: the first source to define it, and the
    // fingerprints of its code and its constants.
    let mut definitions: HashMap<u64, (usize, [u64; 2])> = HashMap::default();
    for &Kept { part, source, code } in parts {
        let prints = match prints.entry((code, part.archs())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(fingerprint::by_arch(Payload::new(&part.code()?), part.archs())?)
            }
        };
        let properties = part.properties();
        let options = part.options_affecting_results();
        // Machine code gets its constants' values from the properties.
        let constants = match properties.set(sets::SPEC_CONSTANTS).next() {
            Some(_) => fingerprint::of(part.interface()?.constant_values()),
            None => 0,
        };
        let flavour = (part.kind().is_ir(), properties.twin());
        let kernels = properties.kernel_names().map(|name| ("kernel", name));
        for (kind, name) in kernels.chain(properties.exports().map(|name| ("export", name))) {
            for (arch, print) in prints.iter() {
                let print = [fingerprint::of((print, &options)), constants];
                let key = fingerprint::of((kind, name, part.target(), arch, flavour));
                match definitions.get(&key) {
                    Some(&(first, other)) if first != source && other != print => {
                        return Err(Error::Clash {
                            sources: [first, source].map(|source| sources[source].clone()),
                            symbol: format!("{kind} {:?}", display_name(name)),
                            device: part.device_name(arch.as_ref()),
                            what: if other[0] == print[0] { "constants" } else { "code" },
                        });
                    }
                    None if source < last.source => drop(definitions.insert(key, (source, print))),
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// All that a part says of its code, in a form that is equal for parts that mean the same.
#[derive(Clone, Copy)]
struct Description<'p, 'a>(&'p Part<'a>);

impl Description<'_, '_> {
    /// Whether it is that of `other` byte for byte, which is far quicker to see than equal meaning.
    fn is_stored_as(self, other: &Part<'_>) -> bool {
        let [own_labels, other_labels] = [self.0, other].map(|part| {
            let filed = part.filing().map(|(list, text)| (list, text.text()));
            (part.target(), part.archs(), filed, part.options_affecting_results())
        });
        self.0.metadata.is_copy_of(&other.metadata) && own_labels == other_labels
    }
}

impl Rereadable for Description<'_, '_> {
    fn read(&self) -> crate::Result<Cow<'_, [u8]>> {
        let mut text = String::new();
        let (properties, release) = (self.0.properties(), self.0.release());
        for Fact { set, key, value } in fingerprint::facts(&properties, release, |_| true)? {
            let _ = writeln!(text, "[{set}]\n{key}={value}");
        }
        let _ = write!(text, "{:?}", self.0.options_affecting_results());
        Ok([text.into_bytes(), self.0.image_metadata()?].concat().into())
    }
}
