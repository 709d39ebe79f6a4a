mod pairs;
mod summary;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use syclbin::diff::{self, Change, Entry, EntryKind, Topic};
use syclbin::names::display_name;

use self::pairs::Pair;
use self::summary::{Counts, Shift};
use crate::outcome::{Failure, Outcome, Status};
use crate::scope::{Scope, ScopeArgs};
use crate::shell::{BAD, BOLD, DIM, DOUBTFUL, GOOD, Shell};
use crate::text::{self, Safe};
use crate::{json, names};

/// Compare two files, kernel by kernel
///
/// After counts and the largest changes in size, registers and spills, it lists the kernels and
/// exports that were added or removed, and those whose code, arguments, requirements, targets or
/// properties changed. Format, release and order are no difference. In folders and wheels, files
/// of one path are compared. Equal files print nothing; files that differ exit with 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin diff old.syclbin new.syclbin
  syclbin diff app-1.whl app-2.whl --arch bmg_g21 --summary
  syclbin diff libapp.so.1 libapp.so.2 --json | jq -r '.kernels[].name'")]
pub(crate) struct Diff {
    /// The old file, folder or wheel; `-` reads stdin
    #[arg(value_name = "A")]
    old: PathBuf,
    /// The new one
    #[arg(value_name = "B")]
    new: PathBuf,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Leave out the list of kernels
    #[arg(long, conflicts_with_all = ["all", "json"])]
    summary: bool,
    /// List what is unchanged too, and every name in full
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each pair of files
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a, Rows> {
    /// Null for a file that only the new folder or wheel has.
    old: Option<Cow<'a, str>>,
    /// Null for a file that only the old one has.
    new: Option<Cow<'a, str>>,
    /// What differs about the files as a whole.
    changes: Vec<Detail<'a>>,
    kernels: Rows,
    counts: Counts,
    equal: bool,
}

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    name: Cow<'a, str>,
    symbol: &'a str,
    #[schemars(with = "String", extend("enum" = ["kernel", "export", "unnamed"]))]
    role: EntryKind,
    #[schemars(with = "String", extend("enum" = ["added", "removed", "changed", "unchanged"]))]
    status: diff::Status,
    changes: Vec<Detail<'a>>,
    /// Its code sizes, registers and spills that differ.
    resources: Vec<Shift<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Detail<'a> {
    #[schemars(with = "String", extend("enum" = ["state", "arguments", "requirements", "targets", "code", "property", "variable"]))]
    what: Topic,
    /// A property's set and key, or a variable's name.
    key: Option<&'a str>,
    old: Option<&'a str>,
    new: Option<&'a str>,
    targets: &'a [String],
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_, Vec<Row<'_>>>>()
}

/// What differs in one pair of files.
struct Compared<'a> {
    pair: &'a Pair,
    changes: Vec<Change>,
    entries: Vec<Entry<'a>>,
    counts: Counts,
}

/// The columns before a change's value.
const INDENT: usize = 18;

impl Diff {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        if self.old == Path::new("-") && self.new == self.old {
            return Err(Failure::usage("only one of the files can be stdin"));
        }
        let scope = Scope::from(self.scope);
        let pairs = match pairs::read(shell, [&self.old, &self.new], &scope)? {
            Ok(pairs) => pairs,
            Err(status) => return Ok(status),
        };
        scope.require_matches()?;
        let all = Vec::from_iter(pairs.iter().map(|pair| Compared::of(pair, &scope, self.all)));
        let is_equal = all.iter().all(Compared::is_equal);
        if self.json {
            all.iter().try_for_each(|compared| compared.print_json(shell))?;
        } else if self.all || !is_equal {
            let files = all.iter().map(|it| (&*it.pair.name, it.counts, &*it.entries));
            summary::print(shell, &Vec::from_iter(files))?;
            let room = shell.room_for_names().filter(|_| !self.all);
            all.iter().try_for_each(|compared| compared.print(shell, room, self.summary))?;
        }
        Ok(Status::yes_if(is_equal))
    }
}

impl<'a> Compared<'a> {
    /// Entries that are unchanged are only counted, unless `all` are wanted.
    fn of(pair: &'a Pair, scope: &Scope, all: bool) -> Self {
        let [old, new] = pair.sides.each_ref().map(|side| &side.catalog);
        let mut counts = Counts::default();
        let mut entries = old.compare_symbols(new).peekable();
        // A file's state and global properties apply to all its code, and so to any that passes.
        let is_in_scope = scope.is_everything() || entries.peek().is_some();
        let entries = entries.inspect(|entry| counts.add(entry.status));
        let entries =
            entries.filter(|entry| all || entry.status != diff::Status::Unchanged).collect();
        let changes = if is_in_scope { old.compare_files(new) } else { Vec::new() };
        Self { pair, changes, entries, counts }
    }

    fn is_equal(&self) -> bool {
        self.changes.is_empty() && !self.counts.differ()
    }

    fn print_json(&self, shell: &mut Shell) -> io::Result<()> {
        let [old, new] = self.pair.sides.each_ref().map(|side| side.path());
        let changes = self.changes.iter().map(Detail::of).collect();
        let kernels = json::Stream::of(self.entries.iter().map(Row::of));
        json::print(
            shell,
            &Report { old, new, changes, kernels, counts: self.counts, equal: self.is_equal() },
        )
    }

    /// Names are shortened to a line of `room` columns, if that is given.
    fn print(&self, shell: &mut Shell, room: Option<usize>, is_summary: bool) -> io::Result<()> {
        // The counts stand for the entries, but not for what differs about the file as a whole.
        let entries = if is_summary { &[] } else { &self.entries[..] };
        if !self.pair.name.is_empty() && self.changes.len() + entries.len() > 0 {
            writeln!(shell, "{}", shell.paint(BOLD, format!("in {}:", Safe(&self.pair.name))))?;
        }
        if !self.changes.is_empty() {
            writeln!(shell, "{} {}", shell.paint(DOUBTFUL, "~"), shell.paint(BOLD, "the file"))?;
            self.changes
                .iter()
                .try_for_each(|change| Detail::of(change).print(shell, diff::Status::Changed))?;
        }
        let symbols = Vec::from_iter(entries.iter().map(|entry| entry.symbol));
        let short = room.map(|room| names::shorten_symbols(&symbols, room - "~ : changed".len()));
        let mut short = short.into_iter().flatten();
        entries.iter().try_for_each(|entry| match short.next() {
            Some(name) => Row::named(name.into(), entry).print(shell),
            None => Row::of(entry).print(shell),
        })
    }
}

impl<'a> Row<'a> {
    fn of(entry: &'a Entry<'a>) -> Self {
        Self::named(display_name(entry.symbol), entry)
    }

    fn named(name: Cow<'a, str>, entry: &'a Entry<'a>) -> Self {
        let (changes, resources) =
            (entry.changes.iter().map(Detail::of).collect(), Shift::all(entry).collect());
        Self {
            name,
            symbol: entry.symbol,
            role: entry.kind,
            status: entry.status,
            changes,
            resources,
        }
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

impl<'a> Detail<'a> {
    fn of(Change { topic, key, old, new, targets, .. }: &'a Change) -> Self {
        let [key, old, new] = [key, old, new].map(Option::as_deref);
        Self { what: *topic, key, old, new, targets }
    }

    fn print(&self, shell: &mut Shell, status: diff::Status) -> io::Result<()> {
        let room = shell.width() - INDENT;
        let [old, new] = [self.old, self.new].map(|side| side.unwrap_or("none"));
        let mut lines = Vec::from_iter(self.key.map(str::to_owned));
        match status {
            diff::Status::Added => lines.push(new.to_owned()),
            diff::Status::Removed => lines.push(old.to_owned()),
            _ if self.what == Topic::Code => {
                lines.push(format!("differs for {}", text::list(self.targets)))
            }
            _ if self.what == Topic::Variable => {
                let words = match (self.old, self.new) {
                    (None, None) => "its type, initial value or decorations differ",
                    (Some(_), None) => "removed",
                    (None, Some(_)) => "added",
                    (Some(_), Some(_)) => "may differ, as the code around it does",
                };
                lines.push(words.to_owned())
            }
            _ if old.len() + new.len() + " -> ".len() <= room => {
                lines.push(format!("{old} -> {new}"))
            }
            _ => lines.extend([format!("   {old}"), format!("-> {new}")]),
        }
        let mut label = self.what.to_string();
        for line in &lines {
            for part in text::wrap_list(&Safe(line).to_string(), room, "    ") {
                let label =
                    shell.paint(DIM, format!("{:1$}", std::mem::take(&mut label), INDENT - 4));
                writeln!(shell, "    {label}{part}")?;
            }
        }
        Ok(())
    }
}
