//! Many files on many devices: one table, and the kernels that fail.

use std::io::{self, Write};

use indexmap::IndexMap;
use syclbin::names::display_name;
use syclbin_runtime::select::Choice;

use super::gate::{Judged, Mark};
use super::summary::{cause, print_causes, tally};
use crate::names;
use crate::shell::{BAD, BOLD, DIM, Shell};
use crate::table::Table;
use crate::text::{self, Safe};

/// How many kernels are listed under one cause, unless all are asked for.
const LISTED_KERNELS: usize = 5;
/// A table takes no more devices if its files' names would get fewer columns than this.
const ROOM_FOR_FILES: usize = 30;

pub(super) struct Matrix<'a> {
    pub(super) files: Vec<&'a str>,
    /// Each device's name, and each file's choices there.
    pub(super) devices: Vec<(&'a str, Vec<Judged>)>,
    /// Whether every input was read whole.
    pub(super) is_complete: bool,
}

impl Matrix<'_> {
    pub(super) fn print(&self, shell: &mut Shell) -> io::Result<()> {
        let folder = shared_folder(&self.files);
        if !folder.is_empty() {
            writeln!(shell, "{}", shell.paint(BOLD, folder))?;
        }
        let mut rest = &self.devices[..];
        while !rest.is_empty() {
            let widths = rest.iter().scan(ROOM_FOR_FILES + "  Kernels".len(), |sum, device| {
                let (name, files) = device;
                let cells = files.iter().map(cell).chain([self.total(files)]);
                *sum += 2 + cells.map(|cell| cell.len()).fold(name.len(), usize::max);
                Some(*sum)
            });
            let count = widths.take_while(|&width| width <= shell.width()).count().max(1);
            self.table(folder, &rest[..count]).print(shell)?;
            rest = &rest[count..];
            if !rest.is_empty() {
                writeln!(shell)?;
            }
        }
        let failing =
            self.devices.iter().flat_map(|(_, files)| files).flat_map(|it| it.marked(Mark::Fails));
        let causes = tally(failing.map(cause));
        let hint = match causes.len() {
            0 => "A cell has the worst verdict, with a count if not all kernels have it.",
            _ => "A count is of the kernels with that worst verdict. --failing lists them.",
        };
        if !causes.is_empty() {
            writeln!(shell)?;
            print_causes(shell, &causes, 2)?;
        }
        writeln!(shell, "  {}", shell.paint(DIM, hint))
    }

    fn table(&self, folder: &str, devices: &[(&str, Vec<Judged>)]) -> Table {
        // The cells are never clipped.
        let names = Vec::from_iter(devices.iter().map(|(name, _)| format!(">{name}")));
        let headings = ["File", ">Kernels"].into_iter().chain(names.iter().map(String::as_str));
        let mut table = Table::new(&Vec::from_iter(headings));
        let mut add = |name: &str, kernels: usize, cells: Vec<String>, style| {
            let cells = [vec![name.to_owned(), text::number(kernels)], cells].concat();
            table.row(&Vec::from_iter(cells.iter().map(|cell| cell as _)));
            table.last_row().style = style;
        };
        let mut total = 0;
        for (position, name) in self.files.iter().enumerate() {
            let row = || devices.iter().map(|(_, files)| &files[position]);
            let gated = devices[0].1[position].all().filter(|(_, mark)| *mark != Mark::Ungated);
            let kernels = gated.filter(|(choice, _)| choice.is_kernel).count();
            let style = if row().all(Judged::passes) { anstyle::Style::new() } else { BAD };
            add(&name[folder.len()..], kernels, row().map(cell).collect(), style);
            total += kernels;
        }
        add("Total", total, devices.iter().map(|(_, files)| self.total(files)).collect(), BOLD);
        table
    }

    /// The last cell of a device's column.
    fn total(&self, files: &[Judged]) -> String {
        match files.iter().flat_map(|it| it.marked(Mark::Fails)).count() {
            0 if !self.is_complete => "incomplete".to_owned(),
            0 if files.iter().any(|file| file.is_unchecked) => "no kernels".to_owned(),
            0 => "pass".to_owned(),
            count => format!("{} fail", text::number(count)),
        }
    }

    /// Lists the kernels that fail, by file, device and cause.
    pub(super) fn print_failing(&self, shell: &mut Shell, all: bool) -> io::Result<()> {
        for (position, file) in self.files.iter().enumerate() {
            for (device, files) in
                self.devices.iter().filter(|(_, files)| !files[position].passes())
            {
                let mut by_cause: IndexMap<_, Vec<&Choice>> = IndexMap::new();
                for choice in files[position].marked(Mark::Fails) {
                    by_cause.entry((choice.verdict, cause(choice))).or_default().push(choice);
                }
                writeln!(shell, "{} on {}", shell.paint(BOLD, file), Safe(device))?;
                if files[position].is_damaged {
                    writeln!(shell, "  the file is damaged")?;
                } else if files[position].is_unchecked {
                    writeln!(shell, "  the file has no kernels")?;
                }
                for ((verdict, cause), choices) in by_cause {
                    let line =
                        format!("{} {verdict}: {}", text::number(choices.len()), Safe(&cause));
                    let line = if all { line } else { text::clip(&line, 3 * shell.width()) };
                    writeln!(
                        shell,
                        "  {}",
                        textwrap::wrap(&line, shell.width() - 6).join("\n      ")
                    )?;
                    print_kernels(shell, &choices, all)?;
                }
            }
        }
        Ok(())
    }
}

/// A terminal gets a few short names. Anything else gets them all, whole.
fn print_kernels(shell: &mut Shell, choices: &[&Choice], all: bool) -> io::Result<()> {
    let symbols = Vec::from_iter(choices.iter().map(|choice| &*choice.name));
    let Some(room) = shell.room_for_names().filter(|_| !all) else {
        return symbols
            .iter()
            .try_for_each(|it| writeln!(shell, "    {}", Safe(&display_name(it))));
    };
    let (shown, rest) = symbols.split_at(symbols.len().min(LISTED_KERNELS));
    for name in names::shorten_symbols(shown, room - 4) {
        writeln!(shell, "    {}", Safe(&name))?;
    }
    if !rest.is_empty() {
        let hint = format!("{} more (--all)", text::number(rest.len()));
        writeln!(shell, "    {}", shell.paint(DIM, hint))?;
    }
    Ok(())
}

/// The worst verdict of the kernels that are not excused, and how many are.
fn cell(judged: &Judged) -> String {
    let counted = judged.marked(Mark::Passes).chain(judged.marked(Mark::Fails));
    let worst = counted.clone().map(|choice| choice.verdict).max().map(|worst| {
        match counted.clone().filter(|choice| choice.verdict == worst).count() {
            all if all == counted.count() => worst.to_string(),
            some => format!("{} {worst}", text::number(some)),
        }
    });
    let allowed = Some(judged.marked(Mark::Allowed).count()).filter(|&count| count > 0);
    let allowed = allowed.map(|count| format!("{} allowed", text::number(count)));
    let damaged = judged.is_damaged.then(|| "damaged".to_owned());
    Some(text::list(worst.into_iter().chain(allowed).chain(damaged)))
        .filter(|cell| !cell.is_empty())
        .unwrap_or("-".to_owned())
}

/// The start that all paths share, up to a slash.
fn shared_folder<'a>(paths: &[&'a str]) -> &'a str {
    let first = paths.first().copied().unwrap_or_default();
    let mut folders = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
    folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).unwrap_or_default()
}
