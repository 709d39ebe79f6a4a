//! The kernels of a file, on a few rows.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use syclbin::names::{display_name, family};

use crate::table::Table;
use crate::text;

/// Each image's kernels. Their table is made once its size is known, as growing it misses the cache.
#[derive(Default)]
pub(super) struct Listed {
    profiles: IndexSet<Profile, RandomState>,
    symbols: Vec<(String, usize)>,
}

#[derive(Default)]
pub(super) struct Kernels {
    symbols: IndexSet<String, RandomState>,
    profiles: IndexSet<Profile, RandomState>,
    /// The positions of a kernel and of the profile of an image that holds it.
    holders: Vec<(usize, usize)>,
}

/// What an image's kernels have in common.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Profile {
    /// The position of the image's row in the table of targets.
    pub(super) group: usize,
    pub(super) audience: Vec<String>,
    pub(super) needs: Vec<String>,
}

/// A file can name any number of architectures and aspects, but a cell cannot show them.
const MOST_IN_CELL: usize = 64;

impl Listed {
    pub(super) fn add(&mut self, symbols: &[&str], profile: Profile) {
        let (profile, _) = self.profiles.insert_full(profile);
        self.symbols.extend(symbols.iter().map(|&symbol| (symbol.to_owned(), profile)));
    }

    pub(super) fn into_kernels(self) -> Kernels {
        let mut symbols =
            IndexSet::with_capacity_and_hasher(self.symbols.len(), RandomState::default());
        let holder = |(symbol, profile)| (symbols.insert_full(symbol).0, profile);
        let holders = self.symbols.into_iter().map(holder).collect();
        Kernels { symbols, profiles: self.profiles, holders }
    }
}

impl Kernels {
    pub(super) fn len(&self) -> usize {
        self.symbols.len()
    }

    /// How many different kernels each of so many groups has.
    pub(super) fn per_group(&self, groups: usize) -> Vec<usize> {
        let in_group = |&(kernel, profile): &(usize, usize)| (kernel, self.profiles[profile].group);
        let mut pairs: Vec<(usize, usize)> = self.holders.iter().map(in_group).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut counts = vec![0; groups];
        pairs.into_iter().for_each(|(_, group)| counts[group] += 1);
        counts
    }

    /// A table of at most `most` rows, or else of all, and how many kernels it covers.
    pub(super) fn table(&self, most: Option<usize>) -> (Table, usize) {
        let rows = self.rows(most.unwrap_or(usize::MAX));
        let mut row_of: Vec<Option<usize>> = vec![None; self.len()];
        for (position, (_, members)) in rows.iter().enumerate() {
            members.iter().for_each(|&kernel| row_of[kernel] = Some(position));
        }
        let mut cells: Vec<[IndexSet<&String>; 2]> = vec![Default::default(); rows.len()];
        for &(kernel, profile) in &self.holders {
            let (Some(row), profile) = (row_of[kernel], &self.profiles[profile]) else { continue };
            cells[row][0].extend(profile.audience.iter().take(MOST_IN_CELL));
            // The instances of a template differ in what they need.
            if rows[row].1.len() == 1 {
                cells[row][1].extend(profile.needs.iter().take(MOST_IN_CELL));
            }
        }
        let has_families = rows.iter().any(|(_, members)| members.len() > 1);
        // Names are not clipped in the full list, so there they come last.
        let mut table = Table::new(match most {
            Some(_) => &["Kernel", ">Count", "Code", "Needs"],
            None => &["Code", "Needs", "Kernel"],
        });
        for ((name, members), cells) in rows.iter().zip(cells) {
            let count = if has_families { text::number(members.len()) } else { String::new() };
            let [code, needs] = cells.map(text::list);
            match most {
                Some(_) => table.row(&[name, &count, &code, &needs]),
                None => table.row(&[&code, &needs, name]),
            }
        }
        (table, row_of.iter().flatten().count())
    }

    /// Each row's name and kernels. Where all will not fit, a template's instances share a row,
    /// and the largest such families are shown.
    fn rows(&self, most: usize) -> Vec<(String, Vec<usize>)> {
        let alone =
            |kernel: usize| (display_name(&self.symbols[kernel]).into_owned(), vec![kernel]);
        if self.len() <= most {
            return (0..self.len()).map(alone).collect();
        }
        let mut families: IndexMap<_, Vec<usize>, RandomState> = IndexMap::default();
        for (kernel, symbol) in self.symbols.iter().enumerate() {
            families.entry(family(symbol)).or_default().push(kernel);
        }
        families.sort_by_key(|_, members| Reverse(members.len()));
        let is_instance = |kernel: usize, family: &str| {
            let name = display_name(&self.symbols[kernel]);
            name.strip_prefix(family).is_none_or(|rest| rest.starts_with('<'))
        };
        let rows = families.into_iter().take(most).map(|(name, members)| match members[..] {
            [only] => alone(only),
            [first, ..] if !is_instance(first, &name) => (format!("{name}::…"), members),
            _ => (format!("{name}<…>"), members),
        });
        rows.collect()
    }
}
