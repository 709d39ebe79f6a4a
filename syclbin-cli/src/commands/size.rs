use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::Serialize;
use syclbin::names::display_name;
use syclbin::size::{self, Row, RowKind};

use crate::input::Input;
use crate::json;
use crate::outcome::{Outcome, Status};
use crate::shell::{BOLD, DIM, Shell};
use crate::text::{self, Safe};

/// Show where a file's bytes go
///
/// The rows add up to the file's size, so compressed code counts as it is stored. Debug
/// information and duplicates are parts of a row's bytes.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin size kernels.syclbin
  syclbin size libapp.so --by kernel --all")]
pub(crate) struct Size {
    /// The files; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What a row stands for
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// List every row, not just the largest, with its name in full
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum By {
    /// An architecture, or a kind of portable code
    #[default]
    Arch,
    /// A kernel, with its share of the images that hold it
    Kernel,
    /// A kind of code
    Payload,
}

#[derive(Serialize)]
struct Report<'a, Rows> {
    path: Cow<'a, str>,
    by: By,
    total: u64,
    debug: u64,
    duplicate: u64,
    rows: Rows,
}

#[derive(Serialize)]
struct Line<'a> {
    name: Cow<'a, str>,
    symbol: Option<&'a str>,
    overhead: bool,
    bytes: u64,
    debug: u64,
    duplicate: u64,
}

/// How many rows of code fit a screen.
const LARGEST: usize = 16;
const BAR_WIDTH: usize = 20;
/// A namespace that all kernels share is left out if it has this many characters.
const LONG_SCOPE: RangeInclusive<usize> = 12..=60;
const ELISION: &str = "~::";

impl Size {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let mut is_first = true;
        shell.each(&self.files, |shell, input| {
            input.require_images()?;
            let by = match self.by {
                By::Arch => size::By::Arch,
                By::Kernel => size::By::Kernel,
                By::Payload => size::By::Payload,
            };
            let rows = size::breakdown(&input.binary, by).map_err(|error| input.no(error))?;
            if self.json {
                let Line { debug, duplicate, .. } = Line::sum("", &rows);
                let total = input.binary.bytes().len() as u64;
                let (path, rows) =
                    (input.path.to_string_lossy(), json::Stream::of(rows.iter().map(Line::of)));
                json::print(shell, &Report { path, by: self.by, total, debug, duplicate, rows })?;
            } else {
                if !std::mem::take(&mut is_first) {
                    writeln!(shell)?;
                }
                self.print(shell, input, &rows)?;
            }
            Ok(Status::Yes)
        })
    }

    fn print(&self, shell: &mut Shell, input: &Input, rows: &[Row]) -> io::Result<()> {
        let (code, overhead) =
            rows.split_at(rows.partition_point(|row| row.kind != RowKind::Overhead));
        let is_long = !self.all && code.len() > LARGEST + 1;
        let (shown, rest) = code.split_at(if is_long { LARGEST } else { code.len() });
        let mut lines: Vec<Line<'_>> = shown.iter().map(Line::of).collect();
        let scope = if self.all { String::new() } else { take_scope(&mut lines) };
        let more = format!("{} more (--all)", text::number(rest.len()));
        lines.extend(is_long.then(|| Line::sum(&more, rest)));
        lines.extend(overhead.iter().map(Line::of));

        let total = Line::sum("Total", rows);
        let layout = Layout::of(&lines, &total, shell.width());
        writeln!(shell, "{}", shell.paint(BOLD, input.name()))?;
        if !scope.is_empty() {
            writeln!(
                shell,
                "  {}",
                shell.paint(DIM, format!("{ELISION} stands for {}", Safe(&scope)))
            )?;
        }
        let heading = match self.by {
            By::Arch => "Arch",
            By::Kernel => "Kernel",
            By::Payload => "Payload",
        };
        let headings =
            layout.cells(heading, ["Bytes", "Debug", "Duplicate"].map(str::to_owned), "Share");
        writeln!(shell, "{}", shell.paint(BOLD, headings))?;
        for line in &mut lines {
            if self.all && line.name.chars().count() > layout.name {
                writeln!(shell, "  {}", Safe(&std::mem::take(&mut line.name)))?;
            }
            let bar = bar(line.bytes as f64 / layout.largest as f64, layout.bar);
            let gap = if bar.is_empty() { "" } else { "  " };
            let bar = shell.paint(if line.overhead { DIM } else { BOLD }, bar);
            writeln!(shell, "{}{gap}{bar}", layout.line(line))?;
        }
        writeln!(shell, "{}", shell.paint(BOLD, layout.line(&total)))
    }
}

/// Makes room in the kernels' names by taking out the namespace that they share, and returns it.
fn take_scope(lines: &mut [Line<'_>]) -> String {
    let names = lines.iter().filter(|line| line.symbol.is_some()).map(|line| &*line.name);
    let Some(first) = names.clone().next() else { return String::new() };
    let outside_brackets = first.split(['<', '(']).next().unwrap_or_default();
    let scopes = outside_brackets.rmatch_indices("::").map(|(at, mark)| &first[..at + mark.len()]);
    let mut scopes = scopes.filter(|scope| LONG_SCOPE.contains(&scope.len()));
    let shared = scopes.find(|scope| names.clone().all(|name| name.starts_with(scope)));
    let Some(scope) = shared.map(str::to_owned) else { return String::new() };
    for line in lines.iter_mut().filter(|line| line.symbol.is_some()) {
        line.name.to_mut().replace_range(..scope.len(), ELISION);
    }
    scope
}

impl<'a> Line<'a> {
    fn of(row: &'a Row) -> Self {
        let symbol = (row.kind == RowKind::Kernel).then_some(&*row.name);
        Self {
            name: symbol.map_or(Cow::from(&row.name), display_name),
            symbol,
            overhead: row.kind == RowKind::Overhead,
            bytes: row.bytes,
            debug: row.debug,
            duplicate: row.duplicate,
        }
    }

    fn sum(name: &'a str, rows: &[Row]) -> Self {
        let sum = |amount: fn(&Row) -> u64| rows.iter().map(amount).sum();
        Self {
            name: name.into(),
            symbol: None,
            overhead: false,
            bytes: sum(|row| row.bytes),
            debug: sum(|row| row.debug),
            duplicate: sum(|row| row.duplicate),
        }
    }

    fn amounts(&self) -> [u64; 3] {
        [self.bytes, self.debug, self.duplicate]
    }
}

/// The widths of the columns. Only names and bars give way, as a clipped number is a wrong one.
struct Layout {
    name: usize,
    /// Zero for a column that has nothing to show.
    amounts: [usize; 3],
    bar: usize,
    largest: u64,
    total: u64,
}

impl Layout {
    fn of(lines: &[Line<'_>], total: &Line<'_>, screen: usize) -> Self {
        let mut amounts = ["Bytes", "Debug", "Duplicate"].map(str::len);
        for (width, amount) in amounts.iter_mut().zip(total.amounts()) {
            *width = if amount == 0 { 0 } else { text::number(amount).len().max(*width) };
        }
        let numbers: usize =
            amounts.iter().filter(|&&width| width > 0).map(|width| width + 2).sum();
        let room = screen.saturating_sub(numbers + "    100.0%  ".len());
        let longest = lines.iter().map(|line| Safe(&line.name).to_string().chars().count()).max();
        let name =
            longest.unwrap_or(0).min(room.saturating_sub(BAR_WIDTH / 2)).max("Payload".len());
        let largest = lines.iter().map(|line| line.bytes).max().unwrap_or(0).max(1);
        Self {
            name,
            amounts,
            bar: room.saturating_sub(name).min(BAR_WIDTH),
            largest,
            total: total.bytes,
        }
    }

    fn line(&self, line: &Line<'_>) -> String {
        let mut amounts = line.amounts().map(text::number);
        amounts[1..].iter_mut().filter(|amount| *amount == "0").for_each(String::clear);
        let share = format!("{:.1}%", 100.0 * line.bytes as f64 / self.total.max(1) as f64);
        self.cells(&Safe(&line.name).to_string(), amounts, &share)
    }

    fn cells(&self, name: &str, amounts: [String; 3], share: &str) -> String {
        let mut line = format!("  {:1$}", text::clip(name, self.name), self.name);
        for (amount, width) in amounts.iter().zip(self.amounts).filter(|(_, width)| *width > 0) {
            line += &format!("  {amount:>width$}");
        }
        line + &format!("  {share:>6}")
    }
}

/// A bar over `fraction` of `width` columns, to an eighth of one.
fn bar(fraction: f64, width: usize) -> String {
    let eighths = (fraction * width as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
