//! Holds two catalogs against each other.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::catalog::Variant;
use super::code::CodePrint;
use super::settings::shortened;
use super::units::pair_units;
use super::{Catalog, Change, Entry, EntryKind, ResourceChange, Status, Topic};
use crate::names::display_name;
use crate::payload::VariablePrint;

impl Catalog {
    /// Whether neither the files nor any of their symbols differ.
    pub fn equals(&self, new: &Self) -> bool {
        self.compare_files(new).is_empty()
            && self.compare_symbols(new).all(|entry| entry.status == Status::Unchanged)
    }

    /// What differs about the files as a whole: their states, if both have one, their global
    /// properties, and the variables that they offer to other code or to the host.
    pub fn compare_files(&self, new: &Self) -> Vec<Change> {
        let states = self.state.zip(new.state).filter(|(old, new)| old != new);
        let state = states.map(|(old, new)| change(Topic::State, old.name(), new.name()));
        let global = self.global.compare(&new.global, false);
        state.into_iter().chain(global).chain(self.compare_variables(new)).collect()
    }

    fn compare_variables(&self, new: &Self) -> Vec<Change> {
        let [old_lacks, new_lacks] =
            [self, new].map(|side| if side.hides_variables { "unknown" } else { "" });
        let (Some(old), Some(new)) = (&self.variables, &new.variables) else { return Vec::new() };
        let is_own = |print: &VariablePrint| matches!(print, VariablePrint::Own(_));
        let compare = |name: &String| {
            let (was, is) = match (old.get(name), new.get(name)) {
                (old, new) if old == new => return None,
                (Some(old), Some(new)) if old.iter().chain(new).all(is_own) => ("", ""),
                (Some(_), Some(_)) => ("unknown", "unknown"),
                (Some(_), None) => ("defined", new_lacks),
                (None, _) => (old_lacks, "defined"),
            };
            let key = Some(display_name(name).into_owned());
            Some(Change { key, ..change(Topic::Variable, was, is) })
        };
        let added = new.keys().filter(|name| !old.contains_key(*name));
        old.keys().chain(added).filter_map(compare).collect()
    }

    /// Every symbol of this file in its order, then those that only the `new` one has.
    pub fn compare_symbols<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = Entry<'a>> {
        let mut comparison = Comparison { sides: [self, new], settings: HashMap::default() };
        self.paired_symbols(new).flat_map(move |(key, variants)| {
            let pairs = pair_units([self, new], variants).into_iter();
            SmallVec::<[_; 1]>::from_iter(pairs.map(|variants| comparison.entry(key, variants)))
        })
    }

    /// Each symbol in that order, with its old and its new variants.
    fn paired_symbols<'a>(
        &'a self,
        new: &'a Self,
    ) -> impl Iterator<Item = ((EntryKind, &'a str), [&'a [Variant]; 2])> {
        let (mut is_added, mut next) = (vec![true; new.symbols.len()], 0);
        let partners = Vec::from_iter((0..self.symbols.len()).map(|number| {
            let (kind, name) = self.symbols.get(number);
            // Two builds mostly keep their order, which spares a search.
            let is_next = next < new.symbols.len() && new.symbols.get(next) == (kind, name);
            let partner = if is_next { next } else { new.symbols.find(kind, name)? };
            (is_added[partner], next) = (false, partner + 1);
            Some(partner)
        }));
        let old = partners.into_iter().enumerate().map(|(number, partner)| {
            let others = partner.map_or(&[][..], |partner| new.variants(partner));
            (self.symbols.get(number), [self.variants(number), others])
        });
        let added = (0..new.symbols.len()).filter(move |&number| is_added[number]);
        old.chain(added.map(|number| (new.symbols.get(number), [&[], new.variants(number)])))
    }
}

struct Comparison<'a> {
    sides: [&'a Catalog; 2],
    /// What differs between two sets of settings, as all kernels of an image ask the same.
    settings: HashMap<([u64; 2], bool), Vec<Change>>,
}

/// A symbol's variants in the old file and in the new one.
type Pair<'v> = [Vec<&'v Variant>; 2];

type ByTarget<'a> = BTreeMap<&'a str, Pair<'a>>;

impl<'a> Comparison<'a> {
    fn entry(
        &mut self,
        (kind, symbol): (EntryKind, &'a str),
        variants: [&'a [Variant]; 2],
    ) -> Entry<'a> {
        let (changes, resources) = if self.are_identical(variants) {
            (Vec::new(), Vec::new())
        } else {
            let by_target = self.by_target(variants);
            (self.changes(variants, &by_target), self.resources(&by_target))
        };
        let status = match variants {
            [[], _] => Status::Added,
            [_, []] => Status::Removed,
            _ if changes.is_empty() => Status::Unchanged,
            _ => Status::Changed,
        };
        Entry { symbol, kind, status, changes, resources }
    }

    /// A quick test that most symbols pass. One that fails it may still be unchanged.
    fn are_identical(&self, [old, new]: [&[Variant]; 2]) -> bool {
        let spelled_out = |catalog: &'a Catalog, it: &Variant| {
            let texts = [it.target, it.signature, it.requirements].map(|at| catalog.text(at));
            (it.code, it.settings, catalog.resources(it), texts)
        };
        let [old_side, new_side] = self.sides;
        let is_same = |(old, new)| spelled_out(old_side, old) == spelled_out(new_side, new);
        old.len() == new.len() && old.iter().zip(new).all(is_same)
    }

    fn by_target(&self, variants: [&'a [Variant]; 2]) -> ByTarget<'a> {
        let mut by_target = ByTarget::new();
        for (side, catalog) in self.sides.into_iter().enumerate() {
            for variant in variants[side] {
                by_target.entry(catalog.text(variant.target)).or_default()[side].push(variant);
            }
        }
        by_target
    }

    /// Of several copies on one target, that with the most spills or code stands for all.
    fn resources(&self, by_target: &ByTarget<'a>) -> Vec<ResourceChange<'a>> {
        let change = |(&target, pair): (&&'a str, &Pair<'_>)| {
            let [old, new] = [0, 1].map(|side| {
                let all = pair[side].iter().map(|it| *self.sides[side].resources(it));
                all.max_by_key(|it| (it.spill, it.code_size, *it))
            });
            Some(ResourceChange { target, old: old?, new: new? }).filter(|it| it.old != it.new)
        };
        by_target.iter().filter_map(change).collect()
    }

    fn changes(&mut self, variants: [&[Variant]; 2], by_target: &ByTarget<'_>) -> Vec<Change> {
        let is_common = |pair: &Pair<'_>| pair.iter().all(|side| !side.is_empty());
        let mut found: IndexMap<Change, Vec<String>, RandomState> = IndexMap::default();
        for (target, pair) in by_target.iter().filter(|(_, pair)| is_common(pair)) {
            for change in self.for_target(pair) {
                found.entry(change).or_default().push((*target).to_owned());
            }
        }
        let mut changes =
            Vec::from_iter(found.into_iter().map(|(change, targets)| Change { targets, ..change }));
        if !by_target.values().all(is_common) {
            let [old, new] = [0, 1].map(|side| {
                let present = by_target.iter().filter(|(_, pair)| !pair[side].is_empty());
                present.map(|(target, _)| *target).collect::<Vec<_>>().join(", ")
            });
            changes.push(change(Topic::Targets, &old, &new));
        }
        if !by_target.values().any(is_common) {
            let pair = variants.map(|side| Vec::from_iter(side.first()));
            // Formats spell types differently, so those of two targets cannot be compared.
            if !is_common(&pair) {
                changes.extend(self.in_words(Topic::Arguments, &pair));
            }
            changes.extend(self.in_words(Topic::Requirements, &pair));
        }
        changes.sort_by_key(|change| change.topic);
        changes
    }

    fn for_target(&mut self, pair: &Pair<'_>) -> Vec<Change> {
        let worded =
            [Topic::Arguments, Topic::Requirements].map(|topic| self.in_words(topic, pair));
        let mut changes = Vec::from_iter(worded.into_iter().flatten());
        if !same_code(pair) {
            changes.push(change(Topic::Code, "", ""));
        }
        for scope in [0, 1] {
            let [old, new] = pair.each_ref().map(|side| {
                BTreeSet::from_iter(side.iter().map(|variant| variant.settings[scope]))
            });
            if old != new {
                // Each side's first variant that the other lacks, or else its first.
                let odd = |side: usize, other: &BTreeSet<u64>| {
                    let mut prints = pair[side].iter().map(|variant| variant.settings[scope]);
                    prints
                        .find(|print| !other.contains(print))
                        .unwrap_or(pair[side][0].settings[scope])
                };
                let (prints, [old, new]) = ([odd(0, &new), odd(1, &old)], self.sides);
                let has_moved = pair[0][0].code.company != pair[1][0].code.company;
                let compare =
                    || old.settings[&prints[0]].compare(&new.settings[&prints[1]], has_moved);
                let known = self.settings.entry((prints, has_moved));
                changes.extend_from_slice(known.or_insert_with(compare));
            }
        }
        changes
    }

    fn in_words(&self, topic: Topic, pair: &Pair<'_>) -> Option<Change> {
        let [old, new] = [0, 1].map(|side| {
            let text = |variant: &&Variant| match topic {
                Topic::Arguments => self.sides[side].text(variant.signature),
                _ => self.sides[side].text(variant.requirements),
            };
            BTreeSet::from_iter(pair[side].iter().map(text))
        });
        let join = |texts: BTreeSet<&str>| Vec::from_iter(texts).join(" or ");
        let change = (old != new).then(|| change(topic, &join(old), &join(new)))?;
        (change.old.is_some() || change.new.is_some()).then_some(change)
    }
}

/// Whether each side's code is all there on the other. Copies do not count.
fn same_code(pair: &Pair<'_>) -> bool {
    let [old, new] =
        pair.each_ref().map(|side| BTreeSet::from_iter(side.iter().map(|variant| variant.code)));
    let is_within = |some: &BTreeSet<CodePrint>, all: &BTreeSet<CodePrint>| {
        let prints = BTreeSet::from_iter(all.iter().map(|code| code.print));
        some.iter().all(|code| {
            let first_alike = all.range(CodePrint { print: 0, company: 0, ..*code }..).next();
            prints.contains(&code.print)
                || first_alike.is_some_and(|other| code.is_excused_by(other))
        })
    };
    old == new || is_within(&old, &new) && is_within(&new, &old)
}

fn change(topic: Topic, old: &str, new: &str) -> Change {
    let [old, new] = [old, new].map(|text| (!text.is_empty()).then(|| shortened(text.to_owned())));
    Change { topic, key: None, old, new, targets: Vec::new() }
}
