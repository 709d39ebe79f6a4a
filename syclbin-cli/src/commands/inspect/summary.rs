//! A file on one screen.

use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use syclbin::names::display_name;
use syclbin::payload::PayloadKind;
use syclbin::properties::{Property, sets};
use syclbin::{Format, Image, bundle};

use super::kernels::{Kernels, Listed, Profile};
use super::{Heading, remember};
use crate::facts::{Damage, Facts};
use crate::input::Input;
use crate::shell::{BOLD, DIM, Shell};
use crate::table::{FACT_INDENT, Table, fact};
use crate::text;

/// The most rows in a table, unless all are asked for.
const ROWS: usize = 6;

type Names = IndexSet<String, RandomState>;

pub(super) struct Summary<'a> {
    input: &'a Input,
    damage: &'a Damage,
    all: bool,
    /// One row for each image, if they are few or all are asked for.
    images: Option<Table>,
    groups: IndexMap<Class, Group, RandomState>,
    kernels: Kernels,
    needs: Names,
    imports: Names,
    exports: Names,
    constants: Names,
    globals: Names,
    options: Names,
}

/// What the images of a group have in common.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    kind: PayloadKind,
    target: String,
    archs: String,
}

#[derive(Default)]
struct Group {
    images: usize,
    size: u64,
}

impl<'a> Summary<'a> {
    pub(super) fn of(input: &'a Input, damage: &'a Damage, all: bool) -> Self {
        let headings = &[">ID", "Code", "Target", "Arch", ">Kernels", ">Size", "In"];
        let mut summary = Self {
            input,
            damage,
            all,
            images: (all || input.binary.images().len() <= ROWS).then(|| Table::new(headings)),
            groups: IndexMap::default(),
            kernels: Kernels::default(),
            needs: Names::default(),
            imports: Names::default(),
            exports: Names::default(),
            constants: Names::default(),
            globals: Names::default(),
            options: Names::default(),
        };
        let mut listed = Listed::default();
        input.binary.images().for_each(|image| summary.add(image, &mut listed));
        summary.kernels = listed.into_kernels();
        summary
    }

    fn add(&mut self, image: Image<'a>, listed: &mut Listed) {
        if let Some(first) = image.repeats() {
            if let Some(table) = &mut self.images {
                table.row(&[&image.id(), &format_args!("as {first}"), &"", &"", &"", &"", &""]);
            }
            return;
        }
        let facts = Facts::read(image, self.damage);
        let (kernels, needs) = (facts.kernels(), facts.needs());
        // Bare LLVM IR may well be for one GPU.
        let is_portable = facts.kind == PayloadKind::Spirv
            || facts.kind.is_ir() && !facts.short_target().is_empty();
        let archs = match text::list(&facts.archs) {
            none if none.is_empty() && is_portable => "any".to_owned(),
            archs => archs,
        };
        let class = Class { kind: facts.kind, target: facts.short_target().to_owned(), archs };
        if let Some(table) = &mut self.images {
            let (size, place) = (text::bytes(image.size()), place(&facts, self.all));
            table.row(&[
                &image.id(),
                &class.kind,
                &class.target,
                &class.archs,
                &text::number(kernels.len()),
                &size,
                &place,
            ]);
        }

        let entry = self.groups.entry(class);
        let position = entry.index();
        let group = entry.or_default();
        group.images += 1;
        group.size = group.size.saturating_add(image.size());

        let keys = |set: &str| facts.properties.set(set).map(Property::key).collect();
        let options = [&facts.labels.compile_options, &facts.labels.link_options];
        for (seen, names) in [
            (&mut self.needs, needs.iter().map(String::as_str).collect()),
            (&mut self.imports, facts.imports()),
            (&mut self.exports, facts.exports()),
            (&mut self.constants, keys(sets::SPEC_CONSTANTS)),
            (&mut self.globals, keys(sets::DEVICE_GLOBALS)),
            (
                &mut self.options,
                options.into_iter().flatten().map(|options| options.trim()).collect(),
            ),
        ] {
            for name in names {
                remember(seen, name);
            }
        }
        listed.add(&kernels, Profile { group: position, audience: facts.audience(), needs });
    }

    pub(super) fn print(&self, shell: &mut Shell, heading: &Heading<'_>) -> io::Result<()> {
        writeln!(shell, "{}", shell.paint(BOLD, self.input.name()))?;
        self.print_facts(shell, heading)?;
        match &self.images {
            _ if self.groups.is_empty() => {}
            Some(images) => self.print_table(shell, images)?,
            None => self.print_table(shell, &self.group_table())?,
        }
        let (kernels, shown) = self.kernels.table((!self.all).then_some(ROWS));
        if shown > 0 {
            self.print_table(shell, &kernels)?;
        }
        let groups = if self.images.is_some() { 0 } else { self.groups.len().saturating_sub(ROWS) };
        let left_out = [(groups, "more target"), (self.kernels.len() - shown, "more kernel")];
        let left_out = left_out.into_iter().filter(|(amount, _)| *amount > 0);
        match text::list(left_out.map(|(amount, noun)| text::count(amount, noun))) {
            nothing if nothing.is_empty() => Ok(()),
            rest => {
                writeln!(shell, "  {}", shell.paint(DIM, format!("{rest}: --all lists everything")))
            }
        }
    }

    fn print_facts(&self, shell: &mut Shell, heading: &Heading<'_>) -> io::Result<()> {
        let binary = &self.input.binary;
        let format = binary.format().map(|format| format.to_string());
        let state = heading.state.map(|state| format!("{state} state"));
        let size = text::bytes(heading.size as u64);
        fact(shell, "Format", text::list(format.into_iter().chain(state).chain([size])))?;
        if binary.format() == Some(Format::Syclbin) {
            match &heading.loads_in[..] {
                releases @ [_, ..] if self.damage.is_empty() => {
                    fact(shell, "Loads in", format_args!("oneAPI {}", text::list(releases)))?;
                }
                _ => {
                    let release = binary.release().unwrap_or_default();
                    let advice = format!("`syclbin validate --for {release}` says why");
                    fact(shell, "Loads in", format_args!("no oneAPI release; {advice}"))?;
                }
            }
        }
        fact(shell, "Contents", self.contents())?;
        let width = if self.all { usize::MAX } else { shell.width() - FACT_INDENT };
        for (label, names) in [
            ("Needs", &self.needs),
            ("Imports", &self.imports),
            ("Exports", &self.exports),
            ("Constants", &self.constants),
            ("Globals", &self.globals),
            ("Options", &self.options),
        ] {
            fact(
                shell,
                label,
                text::some(names.iter().map(|name| display_name(name)), names.len(), width),
            )?;
        }
        Ok(())
    }

    fn contents(&self) -> String {
        let images = self.input.binary.images();
        let remark = |word: &str, applies: fn(&Image<'_>) -> bool| match images
            .clone()
            .filter(applies)
            .count()
        {
            0 => None,
            all if all == images.len() => Some(word.to_owned()),
            some => Some(format!("{} {word}", text::number(some))),
        };
        let remarks = [
            remark("compressed", |image| image.is_compressed()),
            remark("unlinked", |image| image.is_unlinked()),
            remark("repeated", |image| image.repeats().is_some()),
        ];
        let contents = format!(
            "{} in {}",
            text::count(self.kernels.len(), "kernel"),
            text::count(images.len(), "image")
        );
        text::list([contents].into_iter().chain(remarks.into_iter().flatten()))
    }

    fn group_table(&self) -> Table {
        let mut table = Table::new(&["Code", "Target", "Arch", ">Images", ">Kernels", ">Size"]);
        let groups = self.groups.iter().zip(self.kernels.per_group(self.groups.len()));
        for ((Class { kind, target, archs }, group), kernels) in groups.take(ROWS) {
            table.row(&[
                kind,
                target,
                archs,
                &text::number(group.images),
                &text::number(kernels),
                &text::bytes(group.size),
            ]);
        }
        table
    }

    fn print_table(&self, shell: &mut Shell, table: &Table) -> io::Result<()> {
        writeln!(shell)?;
        if self.all { table.print_whole(shell) } else { table.print(shell) }
    }
}

/// The members and sections around an image. On one screen, the outermost has to do.
fn place(facts: &Facts<'_>, in_full: bool) -> String {
    let location = facts.location();
    match location.first() {
        Some(outermost) if !in_full => outermost.replace(bundle::MAGIC, "…"),
        _ => location.join(" > "),
    }
}
