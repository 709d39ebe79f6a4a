//! The figures of all files on one screen.

use std::fmt::Display;
use std::io::{self, Write};

use indexmap::IndexMap;
use syclbin::names::display_name;
use syclbin::payload::Resources;

use super::rows::Row;
use crate::names;
use crate::shell::{BAD, DIM, Shell};
use crate::table::Table;
use crate::text;

/// How many lines of kernels fit under the summary.
const LINES: usize = 14;

/// `rows` are sorted.
pub(super) fn print(shell: &mut Shell, rows: &[Row], all: bool) -> io::Result<()> {
    let has_files = rows.iter().any(|row| row.file != rows[0].file);
    if all || rows.len() > LINES {
        by_arch(rows).print(shell)?;
        writeln!(shell)?;
    }
    if all {
        return table(&Vec::from_iter(rows), has_files, None).print_whole(shell);
    }
    let (failing, passing) =
        (rows.iter().filter(|it| it.fails), rows.iter().filter(|it| !it.fails));
    let mut worst = Vec::from_iter(failing.chain(passing).take(LINES));
    let mut kernels = table(&worst, has_files, None);
    if kernels.natural_width() > shell.width() {
        // Long names get a line of their own.
        worst.truncate(if rows.len() > LINES { LINES / 2 } else { LINES });
        let symbols = Vec::from_iter(worst.iter().map(|row| &*row.symbol));
        kernels =
            table(&worst, has_files, Some(names::shorten_symbols(&symbols, shell.width() - 4)));
    }
    kernels.print(shell)?;
    if let more @ 1.. = rows.len() - worst.len() {
        let hint = format!("{} more: --all lists everything", text::number(more));
        writeln!(shell, "  {}", shell.paint(DIM, hint))?;
    }
    Ok(())
}

fn figure(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), text::number)
}

fn audience(row: &Row) -> String {
    match (&row.arch, row.kind.is_ir()) {
        (Some(arch), false) => arch.to_string(),
        (Some(arch), true) => format!("{arch} {}", row.kind),
        (None, _) => row.kind.to_string(),
    }
}

fn by_arch(rows: &[Row]) -> Table {
    let mut groups: IndexMap<_, Vec<&Row>> = IndexMap::new();
    rows.iter().for_each(|row| {
        groups.entry((row.kind.is_ir(), &row.arch, row.kind)).or_default().push(row)
    });
    groups.sort_by_key(|&(is_ir, arch, _), _| {
        // `sm_90` comes before `sm_100`.
        let (letters, rest) = arch
            .as_deref()
            .map_or(("", ""), |it| it.split_at(it.find(char::is_numeric).unwrap_or(it.len())));
        (is_ir, letters, rest.len(), rest)
    });
    let mut table = Table::new(&[
        ",Arch",
        ">Kernels",
        ">Spilling",
        ">Max spill",
        ">Max private",
        ">Max regs",
        ">Code",
    ]);
    for rows in groups.values() {
        let each = |read: fn(&Resources) -> Option<u32>| {
            rows.iter().filter_map(move |row| read(&row.figures))
        };
        let spilling =
            each(|it| it.spill).map(|size| usize::from(size > 0)).reduce(|sum, one| sum + one);
        let code = rows.iter().filter_map(|row| row.figures.code_size).reduce(u64::saturating_add);
        table.row(&[
            &audience(rows[0]),
            &text::number(rows.len()),
            &figure(spilling),
            &figure(each(|it| it.spill).max()),
            &figure(each(|it| it.private).max()),
            &figure(each(|it| it.registers).max()),
            &code.map_or("-".to_owned(), text::bytes),
        ]);
    }
    table
}

/// With `captions`, those stand in for the column of names.
fn table(rows: &[&Row], has_files: bool, captions: Option<Vec<String>>) -> Table {
    let headings =
        [",Arch", ">Regs", ">SIMD", ">Spill", ">Private", ">Local", ">Code", "File", "Kernel"];
    let (mut table, mut captions) = (Table::new(&headings), captions.into_iter().flatten());
    for row in rows {
        let (it, caption) = (row.figures, captions.next());
        let file = row.file.file_name().filter(|_| has_files).unwrap_or_default();
        let more = if it.has_dynamic_stack && it.private.is_some() { "+" } else { "" };
        table.row(&[
            &audience(row),
            &figure(it.registers),
            &figure(it.simd),
            &figure(it.spill),
            &(figure(it.private) + more),
            &figure(it.local),
            &figure(it.code_size),
            &file.display(),
            &if caption.is_some() { "".into() } else { display_name(&row.symbol) },
        ]);
        let added = table.last_row();
        added.caption = caption;
        if row.fails {
            added.style = BAD;
        }
    }
    table
}
