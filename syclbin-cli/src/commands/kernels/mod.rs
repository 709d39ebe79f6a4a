mod index;
mod row;

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use self::index::{Index, Kernel};
use self::row::{Page, Row, rows};
use crate::damage::Damage;
use crate::filter::{self, Filter};
use crate::input::Input;
use crate::names::{self, Pattern};
use crate::outcome::{Failure, Outcome};
use crate::scope::{Scope, ScopeArgs};
use crate::shell::{BOLD, DIM, Shell};
use crate::{json, parallel};

/// How many kernels a thread describes at a time, unless one image has more.
const KERNELS_PER_JOB: usize = 1024;

/// List kernels with their arguments and targets
///
/// Argument types come from the code. Positions are those of the source, where `_` stands for an
/// argument that the compiler eliminated. The loader supplies hidden arguments.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin kernels kernels.syclbin
  syclbin kernels libapp.so 'blas::*float' --arch pvc
  syclbin kernels libapp.so --json | jq -r '.kernels[].symbol'")]
pub(crate) struct Kernels {
    /// The file, folder, wheel or zip; `-` reads stdin
    file: PathBuf,
    /// Only kernels whose name or symbol contains this, in any case; `*` stands for anything
    pattern: Option<Pattern>,
    /// Only code for this architecture, in any spelling; `spirv` is portable code
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<String>,
    /// Give names in full on a terminal too
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a, Rows> {
    /// The input as it was given, followed by the path inside a folder, zip or thin archive.
    path: Cow<'a, str>,
    kernels: Rows,
    errors: &'a Damage,
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_, Vec<Row<'_>>>>()
}

impl Kernels {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        // Each filter has to match in only one of the files of a folder or wheel.
        let scope = Scope::from(ScopeArgs { arch: self.arch.clone(), ..ScopeArgs::default() });
        let (mut is_collection, mut has_match) = (false, false);
        let status = shell.each(std::slice::from_ref(&self.file), |shell, input| {
            input.require_images()?;
            input.identify_large_images();
            is_collection = self.is_collected(input);
            if is_collection && !self.arch.is_empty() {
                input.binary.distinct_images().for_each(|image| drop(scope.members(image)));
            }
            let damage = Damage::of(input);
            let listed = self.list(shell, input, &damage);
            // Damage may be why nothing matches, so it is told first.
            let status = damage.report(shell, input);
            has_match |= listed?;
            Ok(status)
        })?;
        if !is_collection {
            return Ok(status);
        }
        let matched = scope.require_matches().and_then(|()| match &self.pattern {
            Some(pattern) if !has_match => {
                Err(Failure::no(format_args!("no kernel matches {pattern}")))
            }
            _ => Ok(()),
        });
        shell.worst(status, matched)
    }

    /// Whether it was found in a folder, wheel or thin archive.
    fn is_collected(&self, input: &Input) -> bool {
        input.path != self.file
    }

    /// Whether anything matches. For the file that the user named, a miss is a failure.
    fn list(&self, shell: &mut Shell, input: &Input, damage: &Damage) -> Outcome<bool> {
        let (arch, allows_misses) = (self.arch.clone(), self.is_collected(input));
        let filter = Filter { arch, by_members: true, allows_misses, ..Filter::default() };
        let images = filter.apply(input, damage)?;
        if images.is_empty() && !self.arch.is_empty() {
            return Ok(false);
        }
        let index = Index::of(&images, &filter, damage);
        let mut kernels = index.kernels();
        if let Some(pattern) = &self.pattern {
            kernels.retain(|kernel| pattern.matches(kernel.symbol()));
            if kernels.is_empty() && allows_misses {
                return Ok(false);
            } else if kernels.is_empty() {
                let there = filter::kernels_there(&images, damage);
                return Err(input.no(format_args!("no kernel matches {pattern}; {there}")));
            }
        }
        if self.json {
            let (path, kernels) = (input.path.to_string_lossy(), rows(&kernels, damage));
            json::print(
                shell,
                &Report { path, kernels: json::Stream::of(kernels), errors: damage },
            )?;
        } else if kernels.is_empty() {
            shell.note(format_args!("{} has no kernels", input.name()));
        } else {
            if self.is_collected(input) {
                writeln!(shell, "{}", shell.paint(DIM, format!("in {}:", input.name())))?;
            }
            self.print(shell, &kernels, damage)?;
        }
        Ok(true)
    }

    /// Demangling takes most of the time, so the text is made on all cores.
    fn print(&self, shell: &mut Shell, kernels: &[Kernel<'_>], damage: &Damage) -> io::Result<()> {
        let short_names = shell.room_for_names().filter(|_| !self.all).map(|room| {
            names::shorten_symbols(&Vec::from_iter(kernels.iter().map(Kernel::symbol)), room)
        });
        let [bold, dim] = [BOLD, DIM].map(|style| shell.shown(style));
        let describe = |job: &Range<usize>| {
            let (mut page, damage) = (Page::new(bold, dim), Damage::default());
            for (row, position) in rows(&kernels[job.clone()], &damage).zip(job.clone()) {
                page.add(&row, short_names.as_ref().map(|names| &*names[position]));
            }
            (page.text, damage)
        };
        parallel::stream(&jobs(kernels), describe, |(text, met)| {
            damage.append(met);
            shell.write_all(text.as_bytes())
        })
    }
}

/// Splits the kernels between images, as each job decodes the images that describe its own.
fn jobs(kernels: &[Kernel<'_>]) -> Vec<Range<usize>> {
    let mut jobs: Vec<Range<usize>> = Vec::new();
    for group in kernels.chunk_by(|one, other| one.describer().id() == other.describer().id()) {
        let end = jobs.last().map_or(0, |job| job.end);
        match jobs.last_mut() {
            Some(job) if job.len() < KERNELS_PER_JOB => job.end += group.len(),
            _ => jobs.push(end..end + group.len()),
        }
    }
    jobs
}
