//! The kernels of a file, on a few rows.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use syclbin::interface::Unit;
use syclbin::names::{display_name, family};

use crate::table::Table;
use crate::text;

/// Kernels of one name in different translation units are different kernels.
type KernelId = (Option<Unit>, String);

/// Each image's kernels. Their table is made once its size is known, as growing it misses the cache.
#[derive(Default)]
pub(super) struct Listed {
    traits: IndexSet<Traits, RandomState>,
    symbols: Vec<(KernelId, usize)>,
}

#[derive(Default)]
pub(super) struct Kernels {
    symbols: IndexSet<KernelId, RandomState>,
    traits: IndexSet<Traits, RandomState>,
    /// The positions of a kernel and of the traits of some code that holds it.
    holders: Vec<(usize, usize)>,
}

/// What the kernels of some code have in common.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Traits {
    /// The position of the code's row in the table of targets; none for kernels without code.
    pub(super) group: Option<usize>,
    pub(super) audience: Vec<String>,
    pub(super) needs: Vec<String>,
}

/// A file can name any number of architectures and aspects, but a cell cannot show them.
const MOST_IN_CELL: usize = 64;

impl Listed {
    pub(super) fn add(&mut self, unit: Option<Unit>, symbols: &[&str], shared: Traits) {
        let (shared, _) = self.traits.insert_full(shared);
        self.symbols.extend(symbols.iter().map(|&symbol| ((unit, symbol.to_owned()), shared)));
    }

    pub(super) fn into_kernels(self) -> Kernels {
        let mut symbols =
            IndexSet::with_capacity_and_hasher(self.symbols.len(), RandomState::default());
        let holder = |(symbol, shared)| (symbols.insert_full(symbol).0, shared);
        let holders = self.symbols.into_iter().map(holder).collect();
        Kernels { symbols, traits: self.traits, holders }
    }
}

impl Kernels {
    pub(super) fn len(&self) -> usize {
        self.symbols.len()
    }

    /// How many different kernels each of so many groups has.
    pub(super) fn per_group(&self, groups: usize) -> Vec<usize> {
        let in_group =
            |&(kernel, shared): &(usize, usize)| Some((kernel, self.traits[shared].group?));
        let mut pairs: Vec<(usize, usize)> = self.holders.iter().filter_map(in_group).collect();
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
        for &(kernel, shared) in &self.holders {
            let (Some(row), shared) = (row_of[kernel], &self.traits[shared]) else { continue };
            cells[row][0].extend(shared.audience.iter().take(MOST_IN_CELL));
            // The instances of a template differ in what they need.
            if rows[row].1.len() == 1 {
                cells[row][1].extend(shared.needs.iter().take(MOST_IN_CELL));
            }
        }
        let has_families = rows.iter().any(|(_, members)| members.len() > 1);
        // Names are not clipped in the full list, so there they come last.
        let mut table = Table::new(match most {
            Some(_) => &["@Kernel", ">Count", ",Code", "Needs"],
            None => &[",Code", "Needs", "Kernel"],
        });
        for ((name, members), cells) in rows.iter().zip(cells) {
            let count = if has_families { text::number(members.len()) } else { String::new() };
            let [code, needs] = cells.map(text::list);
            match most {
                Some(_) => table.row(&[name, &count, &code, &needs]),
                None => table.row(&[&code, &needs, name]),
            }
            if let [only] = members[..] {
                table.last_row().symbol = Some(self.symbols[only].1.clone());
            }
        }
        (table, row_of.iter().flatten().count())
    }

    /// Each row's name and kernels. Where all will not fit, a template's instances share a row,
    /// and the largest such families are shown.
    fn rows(&self, most: usize) -> Vec<(String, Vec<usize>)> {
        let alone =
            |kernel: usize| (display_name(&self.symbols[kernel].1).into_owned(), vec![kernel]);
        if self.len() <= most {
            return (0..self.len()).map(alone).collect();
        }
        let mut families: IndexMap<_, Vec<usize>, RandomState> = IndexMap::default();
        for (kernel, (_, symbol)) in self.symbols.iter().enumerate() {
            families.entry(family(symbol)).or_default().push(kernel);
        }
        families.sort_by_key(|_, members| Reverse(members.len()));
        let is_instance = |kernel: usize, family: &str| {
            let name = display_name(&self.symbols[kernel].1);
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
