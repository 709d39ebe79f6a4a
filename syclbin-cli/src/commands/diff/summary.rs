//! What opens a comparison: counts, and the largest changes in size, registers and spills.

use std::cmp::Reverse;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use syclbin::diff::{Entry, Status};
use syclbin::names::display_name;
use syclbin::payload::Resources;

use crate::shell::{BOLD, Shell};
use crate::table::Table;
use crate::text;

/// How many changes of each figure are shown.
const LARGEST: usize = 4;

type Figure = (&'static str, fn(&Resources) -> Option<u64>);

const FIGURES: [Figure; 3] = [
    ("code size", |it| it.code_size),
    ("registers", |it| it.registers.map(u64::from)),
    ("spill", |it| it.spill.map(u64::from)),
];

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub(super) struct Counts {
    added: usize,
    removed: usize,
    changed: usize,
    unchanged: usize,
}

/// A figure of one kernel that differs on one target.
#[derive(Serialize, JsonSchema)]
pub(super) struct Shift<'a> {
    #[schemars(extend("enum" = ["code size", "registers", "spill"]))]
    figure: &'static str,
    target: &'a str,
    old: u64,
    new: u64,
}

impl Counts {
    pub(super) fn add(&mut self, status: Status) {
        *match status {
            Status::Added => &mut self.added,
            Status::Removed => &mut self.removed,
            Status::Unchanged => &mut self.unchanged,
            _ => &mut self.changed,
        } += 1;
    }

    pub(super) fn differ(&self) -> bool {
        self.added + self.removed + self.changed > 0
    }

    fn each(self) -> [usize; 4] {
        [self.added, self.removed, self.changed, self.unchanged]
    }
}

impl<'a> Shift<'a> {
    /// Only figures that both files record can be compared.
    pub(super) fn all(entry: &Entry<'a>) -> impl Iterator<Item = Self> {
        FIGURES.into_iter().flat_map(|(figure, read)| {
            entry.resources.iter().filter_map(move |change| {
                let (old, new) = (read(&change.old)?, read(&change.new)?);
                (old != new).then_some(Self { figure, target: change.target, old, new })
            })
        })
    }
}

/// `files` are the name, the counts and the entries of each pair of files.
pub(super) fn print(shell: &mut Shell, files: &[(&str, Counts, &[Entry<'_>])]) -> io::Result<()> {
    let total = |at: usize| files.iter().map(|(_, counts, _)| counts.each()[at]).sum::<usize>();
    let statuses = [Status::Added, Status::Removed, Status::Changed, Status::Unchanged];
    let present = statuses.iter().enumerate().filter(|&(at, _)| total(at) > 0);
    let counts =
        text::list(present.map(|(at, status)| format!("{} {status}", text::number(total(at)))));
    if counts.is_empty() {
        return Ok(());
    }
    writeln!(shell, "{}\n", shell.paint(BOLD, counts))?;
    if files.len() > 1 {
        let mut table = Table::new(&["File", ">Added", ">Removed", ">Changed", ">Unchanged"]);
        for (name, counts, _) in files.iter().filter(|(_, counts, _)| counts.differ()) {
            let [added, removed, changed, unchanged] = counts.each().map(text::number);
            table.row(&[name, &added, &removed, &changed, &unchanged]);
        }
        table.print(shell)?;
        writeln!(shell)?;
    }

    let entries = files.iter().flat_map(|(.., entries)| *entries);
    let mut shifts =
        Vec::from_iter(entries.flat_map(|entry| Shift::all(entry).map(|it| (entry.symbol, it))));
    if shifts.is_empty() {
        return Ok(());
    }
    shifts.sort_by_key(|(_, shift)| Reverse(shift.old.abs_diff(shift.new)));
    let mut table = Table::new(&["Largest in", "Arch", ">Old", ">New", "@Kernel"]);
    for (figure, _) in FIGURES {
        // A kernel often changes alike on all its targets, which would fill the rows.
        let mut seen = Vec::new();
        for (symbol, shift) in shifts.iter().filter(|(_, shift)| shift.figure == figure) {
            if seen.len() < LARGEST && !seen.contains(symbol) {
                let [old, new] = [shift.old, shift.new].map(text::number);
                let label = if seen.is_empty() { figure } else { "" };
                table.row(&[&label, &shift.target, &old, &new, &display_name(symbol)]);
                table.last_row().symbol = Some((*symbol).to_owned());
                seen.push(symbol);
            }
        }
    }
    table.print(shell)?;
    writeln!(shell)
}
