mod rows;
mod summary;
mod taken;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::path::PathBuf;

use foldhash::HashMap;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use syclbin::ImageId;
use syclbin::names::display_name;
use syclbin::payload::{PayloadKind, Resources as Figures};

use self::rows::{Row, Rows};
use crate::damage::Damage;
use crate::input::{self, Input};
use crate::json::{self, Stream};
use crate::outcome::{Failure, NOTHING_CHECKED, Outcome, Status};
use crate::scope::{AllowArgs, Patterns, Scope, ScopeArgs};
use crate::shell::Shell;
use crate::text;

/// Show each kernel's registers, spills, memory and code size
///
/// The figures are those that the compiler recorded, and `-` is one that it did not record. Sizes
/// are bytes, for a hardware thread on Intel GPUs and for a work-item elsewhere. With --max-spill
/// or --max-private, the exit status is 1 if a kernel exceeds the limit or does not record it.
/// --arch also finds the code for another architecture that the GPU would run.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin resources libapp.so
  syclbin resources app.whl --arch bmg_g21 --max-spill 0 --allow-file known-spills.txt
  syclbin resources libapp.so --kernel gemm --sort registers --all")]
pub(crate) struct Resources {
    /// The files, folders, wheels or zips; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
    /// What orders the kernels; the largest figure comes first
    #[arg(long, value_enum, default_value_t, value_name = "KEY")]
    sort: Key,
    /// Fail if a kernel spills more than this
    #[arg(long, value_name = "BYTES", value_parser = input::size)]
    max_spill: Option<u64>,
    /// Fail if a kernel has more private memory than this; on NVIDIA GPUs that includes its spills
    #[arg(long, value_name = "BYTES", value_parser = input::size)]
    max_private: Option<u64>,
    #[command(flatten)]
    allow: AllowArgs,
    /// List every kernel, not just the worst, with its name in full
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Key {
    #[default]
    Spill,
    Registers,
    Simd,
    Private,
    Local,
    #[value(alias = "code_size", alias = "size", alias = "code")]
    CodeSize,
    Name,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a, Rows> {
    /// The input as it was given, followed by the path inside a folder, zip or thin archive.
    path: Cow<'a, str>,
    /// One for each kernel in each piece of machine code, and for kernels that have only IR.
    rows: Rows,
    errors: &'a Damage,
}

/// Sizes are bytes. What the code does not record is null.
#[derive(Serialize, JsonSchema)]
struct Line<'a> {
    name: &'a str,
    symbol: &'a str,
    /// Null for portable IR.
    arch: Option<&'a str>,
    /// By content; one of those in payloads.md.
    #[schemars(with = "String")]
    payload: PayloadKind,
    #[schemars(with = "String")]
    image: ImageId,
    registers: Option<u32>,
    simd: Option<u32>,
    spill: Option<u32>,
    private: Option<u32>,
    /// Whether the stack can grow past `private`.
    dynamic_stack: bool,
    local: Option<u32>,
    code_size: Option<u64>,
    /// Whether it fails a limit, and is not allowed to.
    fails: bool,
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_, Vec<Line<'_>>>>()
}

/// A limit on one figure, and the rows that have failed it.
struct Gate {
    figure: &'static str,
    limit: u64,
    read: fn(&Figures) -> Option<u32>,
    over: usize,
    unrecorded: usize,
}

impl Resources {
    pub(crate) fn run(mut self, shell: &mut Shell) -> Outcome {
        let (scope, allowed) = (Scope::from(std::mem::take(&mut self.scope)), self.allow.read()?);
        let (mut gates, mut all) = (self.gates(), Vec::new());
        let (is_gated, mut has_rows) = (!gates.is_empty(), false);
        let mut status = shell.each(&self.files, |shell, input| {
            input.require_images()?;
            let damage = Damage::of(input);
            let Rows { mut rows, unread, elsewhere } = Rows::of(input, &scope, is_gated, &damage);
            let problem = format!("the code of {} cannot be read", text::count(unread, "image"));
            match unread {
                0 => {}
                _ if is_gated => damage.add_message(problem),
                _ => shell.note(format_args!("{}: {problem}", input.name())),
            }
            has_rows |= !rows.is_empty();
            for row in &mut rows {
                for gate in &mut gates {
                    row.fails |= !gate.admits(row, &allowed);
                }
            }
            if self.json {
                self.sort.order(&mut rows);
                print_json(shell, input, &rows, &damage)?;
            } else {
                all.append(&mut rows);
            }
            if elsewhere > 0 && is_gated {
                let (kernels, archs) =
                    (text::count(elsewhere, "kernel"), text::list(scope.archs()));
                shell.note(format_args!(
                    "{}: not checked, with no code for {archs}: {kernels}",
                    input.name()
                ));
            }
            Ok(damage.report(shell, input))
        })?;
        if !self.json {
            self.sort.order(&mut all);
            match all.is_empty() {
                true if status == Status::Yes && scope.is_everything() && !is_gated => {
                    shell.note("there are no kernels")
                }
                true => {}
                false => summary::print(shell, &all, self.all)?,
            }
        }
        for gate in &gates {
            status = status.max(gate.report(shell));
        }
        allowed.note_unused(shell);
        let checked = scope.require_matches_in("kernel code").and_then(|()| match status {
            Status::Yes if is_gated && !has_rows => Err(Failure::no(NOTHING_CHECKED)),
            _ => Ok(()),
        });
        shell.worst(status, checked)
    }

    fn gates(&self) -> Vec<Gate> {
        let gate = |figure, limit: Option<u64>, read| {
            Some(Gate { figure, limit: limit?, read, over: 0, unrecorded: 0 })
        };
        let spill = gate("spill", self.max_spill, |figures| figures.spill);
        let private = gate("private memory", self.max_private, |figures| {
            figures.private.filter(|_| !figures.has_dynamic_stack)
        });
        spill.into_iter().chain(private).collect()
    }
}

impl Gate {
    fn admits(&mut self, row: &Row, allowed: &Patterns) -> bool {
        let count = match (self.read)(&row.figures) {
            Some(size) if u64::from(size) <= self.limit => return true,
            _ if allowed.matches(&row.symbol) => return true,
            Some(_) => &mut self.over,
            None => &mut self.unrecorded,
        };
        *count += 1;
        false
    }

    fn report(&self, shell: &mut Shell) -> Status {
        let Self { figure, limit, over, unrecorded, .. } = *self;
        let kernels = |count| text::count(count, "compiled kernel");
        if over > 0 {
            let limit = text::number(limit);
            shell.error(format_args!("{figure} is over {limit} bytes in {}", kernels(over)));
        }
        if unrecorded > 0 {
            shell.error(format_args!(
                "{figure} is not recorded for {}, so the limit cannot be checked\n\
                 IR records no figures, and a cubin counts its spills as private memory \
                 (--max-private)",
                text::count(unrecorded, "kernel")
            ));
        }
        Status::yes_if(over + unrecorded == 0)
    }
}

impl Key {
    fn order(self, rows: &mut [Row]) {
        let figure = |figures: &Figures| match self {
            Self::Spill | Self::Name => figures.spill.map(u64::from),
            Self::Registers => figures.registers.map(u64::from),
            Self::Simd => figures.simd.map(u64::from),
            Self::Private => figures.private.map(u64::from),
            Self::Local => figures.local.map(u64::from),
            Self::CodeSize => figures.code_size,
        };
        rows.sort_by_key(|Row { figures: it, .. }| {
            Reverse((figure(it), it.spill, it.private, it.registers, it.code_size))
        });
        if let Self::Name = self {
            rows.sort_by_cached_key(|row| display_name(&row.symbol).into_owned());
        }
    }
}

fn print_json(
    shell: &mut Shell,
    input: &Input,
    rows: &[Row],
    damage: &Damage,
) -> std::io::Result<()> {
    let mut names: HashMap<&str, Cow<'_, str>> = HashMap::default();
    for row in rows {
        names.entry(&row.symbol).or_insert_with(|| display_name(&row.symbol));
    }
    let lines = rows.iter().map(|row| Line {
        name: &names[&*row.symbol],
        symbol: &row.symbol,
        arch: row.arch.as_deref(),
        payload: row.kind,
        image: row.image,
        registers: row.figures.registers,
        simd: row.figures.simd,
        spill: row.figures.spill,
        private: row.figures.private,
        dynamic_stack: row.figures.has_dynamic_stack,
        local: row.figures.local,
        code_size: row.figures.code_size,
        fails: row.fails,
    });
    let path = input.path.to_string_lossy();
    json::print(shell, &Report { path, rows: Stream::of(lines), errors: damage })
}
