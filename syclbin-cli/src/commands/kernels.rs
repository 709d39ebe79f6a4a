use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use syclbin::interface::Unit;
use syclbin::names::display_name;
use syclbin::payload::{Parameter, PayloadKind};
use syclbin::properties::{Aspect, Supplier};
use syclbin::{Image, ImageId};

use crate::facts::{Damage, Facts, audience};
use crate::filter::{self, Filter};
use crate::input::Input;
use crate::json;
use crate::names::{self, Pattern};
use crate::outcome::{Failure, Outcome};
use crate::shell::{BOLD, DIM, Shell};
use crate::table::fact;
use crate::text::{self, Safe};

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

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    /// Demangled.
    name: Cow<'a, str>,
    symbol: &'a str,
    /// In source order; null if nothing describes them.
    arguments: Option<Vec<Argument>>,
    #[schemars(with = "Vec<String>")]
    aspects: Vec<Aspect>,
    #[serde(skip)]
    needs: Vec<String>,
    targets: Vec<&'a str>,
    #[schemars(with = "Vec<String>")]
    images: Vec<ImageId>,
}

#[derive(Serialize, JsonSchema)]
struct Argument {
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>")]
    parameter: Option<Parameter>,
    eliminated: bool,
    /// What the loader passes here.
    #[schemars(extend("enum" = ["scratch", "constants", null]))]
    hidden: Option<&'static str>,
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_, Vec<Row<'_>>>>()
}

/// An image, and the names of what one of its members is for.
type Holder<'a> = (Image<'a>, Vec<String>);

/// What is the same for all the kernels of an image.
struct Described<'a> {
    facts: Facts<'a>,
    aspects: Vec<Aspect>,
    needs: Vec<String>,
}

impl<'a> Described<'a> {
    fn read(image: Image<'a>, damage: &'a Damage) -> Self {
        let facts = Facts::read(image, damage);
        Self { aspects: facts.interface().aspects(), needs: facts.needs(), facts }
    }
}

impl Kernels {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        // Of the files in a folder or wheel, only some need have a match.
        let (mut has_match, mut first_miss) = (false, None);
        let status = shell.each(std::slice::from_ref(&self.file), |shell, input| {
            input.require_images()?;
            let damage = Damage::of(input);
            match self.list(shell, input, &damage) {
                Ok(()) => has_match = true,
                Err(miss @ Failure::Message(..)) => drop(first_miss.get_or_insert(miss)),
                Err(stdout) => return Err(stdout),
            }
            Ok(damage.report(shell, input))
        })?;
        shell.worst(status, first_miss.filter(|_| !has_match).map_or(Ok(()), Err))
    }

    /// Fails if nothing matches.
    fn list(&self, shell: &mut Shell, input: &Input, damage: &Damage) -> Outcome<()> {
        input.identify_images();
        let filter = Filter { arch: self.arch.clone(), by_members: true, ..Filter::default() };
        let images = filter.apply(input, damage)?;
        let mut holders: Vec<Holder<'_>> = Vec::new();
        let mut kernels: IndexMap<(Option<Unit>, String), Vec<usize>, RandomState> =
            IndexMap::default();
        for &image in &images {
            let facts = Facts::read(image, damage);
            let (interface, unit) = (facts.interface(), image.unit());
            let members = Vec::from_iter(facts.members());
            for (member, archs) in
                filter.members(&facts).into_iter().map(|position| members[position])
            {
                // A kernel that is listed counts even if the code lacks it.
                let held = if facts.kind.has_members() {
                    interface.kernels_in(member)
                } else {
                    facts.kernels()
                };
                for symbol in held {
                    kernels.entry((unit, symbol.to_owned())).or_default().push(holders.len());
                }
                holders.push((image, audience(member.kind, archs)));
            }
        }
        if let Some(pattern) = &self.pattern {
            kernels.retain(|(_, symbol), _| pattern.matches(symbol));
            if kernels.is_empty() {
                let there = filter::kernels_there(&images, damage);
                return Err(input.no(format_args!("no kernel matches {pattern}; {there}")));
            }
        }

        // In the order of the images that describe them, so that each is decoded once.
        let detail =
            |index: usize| holders[index].0.kind().map_or(0, PayloadKind::parameter_detail);
        let describer =
            |held: &[usize]| held.iter().copied().min_by_key(|&index| Reverse(detail(index)));
        kernels.sort_by_cached_key(|_, held| describer(held));
        let mut current: Option<Described<'_>> = None;
        let rows = kernels.iter().filter_map(|((_, symbol), held)| {
            let image = holders[describer(held)?].0;
            current.take_if(|described| described.facts.image.id() != image.id());
            let described = current.get_or_insert_with(|| Described::read(image, damage));
            Some(Row::of(symbol, described, held.iter().map(|&index| &holders[index]), damage))
        });
        if self.json {
            let path = input.path.to_string_lossy();
            json::print(shell, &Report { path, kernels: json::Stream::of(rows), errors: damage })?;
        } else if kernels.is_empty() {
            shell.note(format_args!("{} has no kernels", input.name()));
        } else {
            if input.path != self.file {
                writeln!(shell, "{}", shell.paint(DIM, format!("in {}:", input.name())))?;
            }
            let room = shell.room_for_names().filter(|_| !self.all);
            let symbols = Vec::from_iter(kernels.keys().map(|(_, symbol)| &**symbol));
            let mut short =
                room.into_iter().flat_map(|room| names::shorten_symbols(&symbols, room));
            rows.into_iter().try_for_each(|row| row.print(shell, short.next()))?;
        }
        Ok(())
    }
}

impl<'a> Row<'a> {
    fn of(
        symbol: &'a str,
        Described { facts, aspects, needs }: &Described<'a>,
        holders: impl Iterator<Item = &'a Holder<'a>> + Clone,
        damage: &Damage,
    ) -> Self {
        let parameters = facts.interface().parameters(symbol);
        let arguments =
            damage.ok(facts.interface().properties().arguments(symbol, parameters)).flatten();
        let describe = |argument: syclbin::properties::Argument| Argument {
            parameter: argument.compiled.and_then(|index| parameters?.get(index).cloned()),
            eliminated: argument.compiled.is_none(),
            hidden: match argument.supplier {
                Supplier::Scratch => Some("scratch"),
                Supplier::Constants | Supplier::MaybeConstants => Some("constants"),
                _ => None,
            },
        };
        let targets: IndexSet<&str> =
            holders.clone().flat_map(|(_, names)| names).map(String::as_str).collect();
        Self {
            name: display_name(symbol),
            symbol,
            arguments: arguments.map(|arguments| arguments.into_iter().map(describe).collect()),
            aspects: aspects.clone(),
            needs: needs.clone(),
            targets: targets.into_iter().collect(),
            images: Vec::from_iter(IndexSet::<_, RandomState>::from_iter(
                holders.map(|(image, _)| image.id()),
            )),
        }
    }

    fn print(&self, shell: &mut Shell, short_name: Option<String>) -> io::Result<()> {
        let name = short_name.as_deref().unwrap_or(&self.name);
        writeln!(shell, "{}", shell.paint(BOLD, Safe(name)))?;
        // A shortened name has a tag in place of its symbol.
        if name == self.name && name != self.symbol {
            fact(shell, "Symbol", self.symbol)?;
        }
        let arguments = self.arguments.iter().flatten().enumerate();
        let types = arguments.clone().map(|(_, argument)| match &argument.parameter {
            Some(parameter) => parameter.to_string(),
            None => if argument.eliminated { "_" } else { "?" }.to_owned(),
        });
        match self.arguments {
            Some(_) => fact(shell, "Arguments", format_args!("({})", text::list(types)))?,
            None => fact(shell, "Arguments", "not known")?,
        }
        let eliminated = arguments.clone().filter(|(_, argument)| argument.eliminated);
        fact(shell, "Eliminated", text::list(eliminated.map(|(position, _)| position)))?;
        let hidden = arguments.filter_map(|(position, argument)| match argument.hidden? {
            "scratch" => Some(format!("{position}: scratch memory")),
            _ => {
                Some(format!("{position}: specialization constants, if it takes a kernel_handler"))
            }
        });
        fact(shell, "Hidden", text::list(hidden))?;
        fact(shell, "Needs", text::list(&self.needs))?;
        fact(shell, "Code", text::list(&self.targets))
    }
}
