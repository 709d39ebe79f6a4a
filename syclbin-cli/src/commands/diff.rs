use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use syclbin::diff::{self, Catalog, Change, Entry, EntryKind, Topic};
use syclbin::names::display_name;

use crate::json;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::{BAD, BOLD, DIM, DOUBTFUL, GOOD, Shell};
use crate::text::{self, Safe};

/// Compare two files, kernel by kernel
///
/// It lists the kernels and exports that were added or removed, and those whose code, arguments,
/// requirements, targets or properties changed. Format, release and order are no difference. Equal
/// files print nothing; files that differ exit with 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin diff old.syclbin new.syclbin
  syclbin diff libapp.so.1 libapp.so.2 --json | jq -r '.kernels[].name'")]
pub(crate) struct Diff {
    /// The old file; `-` reads stdin
    #[arg(value_name = "A")]
    old: PathBuf,
    /// The new file
    #[arg(value_name = "B")]
    new: PathBuf,
    /// List what is unchanged too
    #[arg(long)]
    all: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The kernels come before what is counted while they are written.
#[derive(Serialize)]
struct Report<'a, Rows> {
    old: Cow<'a, str>,
    new: Cow<'a, str>,
    changes: Vec<Detail>,
    kernels: Rows,
    counts: &'a Counts,
    equal: &'a Cell<bool>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: Cow<'a, str>,
    symbol: &'a str,
    role: EntryKind,
    status: diff::Status,
    changes: Vec<Detail>,
}

#[derive(Serialize)]
struct Detail {
    what: Topic,
    key: Option<String>,
    old: Option<String>,
    new: Option<String>,
    targets: Vec<String>,
}

#[derive(Default, Serialize)]
struct Counts {
    added: Cell<usize>,
    removed: Cell<usize>,
    changed: Cell<usize>,
    unchanged: Cell<usize>,
}

/// The columns before a change's value.
const INDENT: usize = 18;

impl Diff {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        if self.old == Path::new("-") && self.new == self.old {
            return Err(Failure::usage("only one of the files can be stdin"));
        }
        let (old, new) = (catalog(shell, &self.old)?, catalog(shell, &self.new)?);
        let changes: Vec<Detail> = old.compare_files(&new).into_iter().map(Detail::of).collect();
        let (counts, equal) = (Counts::default(), Cell::new(changes.is_empty()));
        let entries = old.compare_symbols(&new).filter(|entry| {
            counts.of(entry.status).update(|count| count + 1);
            let differs = entry.status != diff::Status::Unchanged;
            equal.update(|equal| equal && !differs);
            differs || self.all
        });
        let mut rows = entries.map(Row::of);
        let printed = if self.json {
            let (old, new) = (self.old.to_string_lossy(), self.new.to_string_lossy());
            let kernels = json::Stream::of(&mut rows);
            json::print(
                shell,
                &Report { old, new, changes, kernels, counts: &counts, equal: &equal },
            )
        } else {
            print(shell, &changes, &mut rows).and_then(|()| match equal.get() && !self.all {
                true => Ok(()),
                false => counts.print(shell),
            })
        };
        match printed {
            // The status is the answer, whether or not anybody reads the rest.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => rows.for_each(drop),
            other => other?,
        }
        Ok(Status::yes_if(equal.get()))
    }
}

fn catalog(shell: &mut Shell, path: &Path) -> Outcome<Catalog> {
    let input = shell.search(path)?.whole()?;
    Catalog::of(&input.binary).map_err(|error| input.no(error))
}

fn print<'a>(
    shell: &mut Shell,
    changes: &[Detail],
    mut rows: impl Iterator<Item = Row<'a>>,
) -> io::Result<()> {
    if !changes.is_empty() {
        writeln!(shell, "{} {}", shell.paint(DOUBTFUL, "~"), shell.paint(BOLD, "the file"))?;
        changes.iter().try_for_each(|change| change.print(shell, diff::Status::Changed))?;
    }
    rows.try_for_each(|row| row.print(shell))
}

impl<'a> Row<'a> {
    fn of(Entry { symbol, kind: role, status, changes, .. }: Entry<'a>) -> Self {
        let changes = changes.into_iter().map(Detail::of).collect();
        Self { name: display_name(symbol), symbol, role, status, changes }
    }

    fn print(&self, shell: &mut Shell) -> io::Result<()> {
        let (style, mark) = match self.status {
            diff::Status::Added => (GOOD, '+'),
            diff::Status::Removed => (BAD, '-'),
            diff::Status::Unchanged => (DIM, '='),
            _ => (DOUBTFUL, '~'),
        };
        let role = match self.role {
            EntryKind::Kernel => "",
            EntryKind::Export => "export ",
            _ => "unnamed ",
        };
        let (mark, name) = (shell.paint(style, mark), shell.paint(BOLD, Safe(&self.name)));
        writeln!(shell, "{mark} {role}{name}: {}", self.status)?;
        self.changes.iter().try_for_each(|change| change.print(shell, self.status))
    }
}

impl Detail {
    fn of(Change { topic, key, old, new, targets, .. }: Change) -> Self {
        Self { what: topic, key, old, new, targets }
    }

    fn print(&self, shell: &mut Shell, status: diff::Status) -> io::Result<()> {
        let room = shell.width() - INDENT;
        let [old, new] = [&self.old, &self.new].map(|side| side.as_deref().unwrap_or("none"));
        let mut lines = Vec::from_iter(self.key.clone());
        match status {
            diff::Status::Added => lines.push(new.to_owned()),
            diff::Status::Removed => lines.push(old.to_owned()),
            _ if self.what == Topic::Code => {
                lines.push(format!("differs for {}", text::list(&self.targets)))
            }
            _ if old.len() + new.len() + " -> ".len() <= room => {
                lines.push(format!("{old} -> {new}"))
            }
            _ => lines.extend([format!("   {old}"), format!("-> {new}")]),
        }
        let mut label = self.what.to_string();
        for line in &lines {
            for part in wrapped(&Safe(line).to_string(), room) {
                let label =
                    shell.paint(DIM, format!("{:1$}", std::mem::take(&mut label), INDENT - 4));
                writeln!(shell, "    {label}{part}")?;
            }
        }
        Ok(())
    }
}

/// Breaks a list after its commas, so that each line fits in `room` columns if it can.
fn wrapped(list: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in list.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if line.len() + item.trim_end().len() <= room => line.push_str(item),
            Some(line) => {
                line.truncate(line.trim_end().len());
                lines.push(format!("    {item}"));
            }
            None => lines.push(item.to_owned()),
        }
    }
    lines
}

impl Counts {
    fn of(&self, status: diff::Status) -> &Cell<usize> {
        match status {
            diff::Status::Added => &self.added,
            diff::Status::Removed => &self.removed,
            diff::Status::Unchanged => &self.unchanged,
            _ => &self.changed,
        }
    }

    fn print(&self, shell: &mut Shell) -> io::Result<()> {
        use diff::Status::{Added, Changed, Removed, Unchanged};
        let present = [Added, Removed, Changed, Unchanged]
            .into_iter()
            .filter(|&status| self.of(status).get() > 0);
        let counts =
            present.map(|status| format!("{} {status}", text::number(self.of(status).get())));
        writeln!(shell, "\n{}", text::list(counts))
    }
}
