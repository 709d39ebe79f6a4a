mod kernels;
mod summary;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;
use syclbin::properties::Aspect;
use syclbin::sycl::State;
use syclbin::target::Arch;
use syclbin::{Budget, Format, Image, ImageId, Release, validate};

use self::summary::Summary;
use crate::facts::{Damage, Facts};
use crate::input::Input;
use crate::json;
use crate::outcome::Outcome;
use crate::shell::Shell;

/// Show what a file holds: its state, targets, images, kernels and requirements
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin inspect kernels.syclbin
  syclbin inspect --all libapp.so
  syclbin inspect --json kernels.syclbin | jq '.images[].archs'")]
pub(crate) struct Inspect {
    /// The files; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// List every image and kernel, however many there are
    #[arg(short, long)]
    all: bool,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

/// What is said of the file as a whole.
#[derive(Serialize)]
struct Heading<'a> {
    path: Cow<'a, str>,
    format: Option<&'static str>,
    size: usize,
    state: Option<State>,
    loads_in: Vec<Release>,
}

#[derive(Serialize)]
struct Report<'a, Rows> {
    #[serde(flatten)]
    heading: Heading<'a>,
    images: Rows,
    errors: &'a Damage,
}

#[derive(Serialize)]
struct Row<'a> {
    id: ImageId,
    payload: &'static str,
    target: Option<String>,
    archs: Vec<Arch>,
    size: u64,
    stored_size: usize,
    compressed: bool,
    unlinked: bool,
    location: Vec<&'a str>,
    producer: Option<String>,
    compile_options: Option<String>,
    link_options: Option<String>,
    kernels: Vec<String>,
    aspects: Vec<Aspect>,
    work_group_size: Option<Vec<u64>>,
    sub_group_size: Option<u32>,
    imports: Vec<String>,
    exports: Vec<String>,
    repeats: Option<ImageId>,
}

impl Inspect {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let mut is_first = true;
        shell.each(&self.files, |shell, input| {
            let damage = Damage::of(input);
            input.identify_images();
            let heading = Heading::of(input, &damage);
            if self.json {
                print_json(shell, input, heading, &damage)?;
            } else if input.require_images().is_ok() {
                if !std::mem::take(&mut is_first) {
                    writeln!(shell)?;
                }
                Summary::of(input, &damage, self.all).print(shell, &heading)?;
            }
            if damage.is_empty() {
                input.require_images()?;
            }
            Ok(damage.report(shell, input))
        })
    }
}

fn print_json(
    shell: &mut Shell,
    input: &Input,
    heading: Heading<'_>,
    damage: &Damage,
) -> io::Result<()> {
    let mut budget = Budget::for_report(&input.binary);
    let rows =
        input.binary.images().map(|image| Row::of(image, budget.covers_image(image), damage));
    json::print(shell, &Report { heading, images: json::Stream::of(rows), errors: damage })
}

impl<'a> Heading<'a> {
    fn of(input: &'a Input, damage: &Damage) -> Self {
        Self {
            path: input.path.to_string_lossy(),
            format: input.binary.format().map(Format::name),
            size: input.binary.bytes().len(),
            // Where the headers are damaged, this would only say so again.
            state: match input.binary.state() {
                Err(_) if !damage.is_empty() => None,
                state => damage.ok(state).flatten(),
            },
            loads_in: validate::loadable_by(&input.binary),
        }
    }
}

impl<'a> Row<'a> {
    fn of(image: Image<'a>, in_full: bool, damage: &'a Damage) -> Self {
        let facts = if in_full { Facts::read(image, damage) } else { Facts::brief(image, damage) };
        let names = |list: for<'f> fn(&'f Facts<'a>) -> Vec<&'f str>| -> Vec<String> {
            if in_full { list(&facts).into_iter().map(str::to_owned).collect() } else { Vec::new() }
        };
        let needs = facts.requirements();
        Self {
            id: image.id(),
            payload: facts.kind.name(),
            size: image.size(),
            stored_size: image.stored().len(),
            compressed: image.is_compressed(),
            unlinked: image.is_unlinked(),
            location: facts.location(),
            kernels: names(Facts::kernels),
            imports: names(Facts::imports),
            exports: names(Facts::exports),
            work_group_size: needs.sycl_work_group_size(),
            sub_group_size: needs.sub_group_size,
            aspects: needs.aspects,
            archs: facts.archs,
            target: facts.labels.target,
            producer: facts.labels.producer,
            compile_options: facts.labels.compile_options,
            link_options: facts.labels.link_options,
            repeats: image.repeats(),
        }
    }
}

/// The position of `name`, which is copied only if it is new.
fn remember(names: &mut IndexSet<String, RandomState>, name: &str) -> usize {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0)
}
