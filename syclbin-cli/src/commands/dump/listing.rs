//! The dump as indented text.

use std::fmt::Display;
use std::io::{self, Write};
use std::iter::Take;
use std::mem;

use foldhash::HashSet;
use syclbin::bundle::Bundle;
use syclbin::offload::OffloadBinary;
use syclbin::properties::{Line, Properties};
use syclbin::sycl::{List, Module, Syclbin};
use syclbin::{Budget, Container, Format, Image, Release};

use crate::damage::Damage;
use crate::image_info::ImageInfo;
use crate::input::Input;
use crate::parallel;
use crate::shell::Shell;
use crate::text::{self, Safe};

const SPACES: &str = "                ";

/// Lines of properties are written once they have this many bytes.
const BLOCK_SIZE: usize = 16 << 10;

/// About how many bytes of properties a thread lists at a time.
const TEXT_PER_JOB: u64 = 64 << 10;
/// Pages of the file are given back after this many jobs.
const JOBS_PER_RELEASE: usize = 16;

/// What one header costs of the [`Budget`]: its size.
const HEADER: u64 = 32;

pub(super) fn print(shell: &mut Shell, input: &Input, damage: &Damage) -> io::Result<()> {
    let binary = &input.binary;
    let (budget, release) = (Budget::for_report(binary), binary.release().unwrap_or_default());
    let mut listing = Listing::new(shell, input, damage, budget, release);
    // Scripts written for syclbin-dump expect its first line first.
    let leader = binary.containers().find(|container| container.format() == Format::Syclbin);
    let leader = leader.filter(|_| binary.format() == Some(Format::Syclbin));
    if let Some(container) = leader {
        listing.contents(container)?;
    }
    for container in binary.containers().filter(|container| Some(*container) != leader) {
        listing.title(container)?;
        listing.contents(container)?;
    }
    let mut loose = binary.images().filter(|image| image.container().format() != Format::Syclbin);
    loose.try_for_each(|image| listing.image(image))
}

struct Listing<'a, Out> {
    out: &'a mut Out,
    input: &'a Input,
    damage: &'a Damage,
    budget: Budget,
    /// The bytes that were printed since the budget ran out.
    shown: HashSet<*const [u8]>,
    release: Release,
    /// Lines of properties that have yet to be written.
    block: String,
    /// The headers overlap beyond the limit, so the rest is not listed.
    is_cut_off: bool,
}

impl<'a, Out: Write> Listing<'a, Out> {
    fn new(
        out: &'a mut Out,
        input: &'a Input,
        damage: &'a Damage,
        budget: Budget,
        release: Release,
    ) -> Self {
        let (shown, block) = Default::default();
        Self { out, input, damage, budget, shown, release, block, is_cut_off: false }
    }

    fn title(&mut self, container: Container<'_>) -> io::Result<()> {
        let (offset, size) = (container.offset(), container.size());
        writeln!(self.out, "{} at offset {offset}, {size} bytes", Safe(&container.to_string()))
    }

    fn contents(&mut self, container: Container<'_>) -> io::Result<()> {
        self.release = container.release().unwrap_or(self.release);
        if let Some(file) = container.as_syclbin() {
            self.syclbin(&file)
        } else if let Some(binary) = container.as_offload() {
            self.offload(&binary)
        } else if let Some(bundle) = container.as_bundle() {
            self.bundle(&bundle)
        } else if let Some(compressed) = container.as_compressed_bundle() {
            self.field(1, "format version", compressed.version())?;
            self.field(1, "method", compressed.method())?;
            self.field(1, "expanded size", compressed.expanded_size())
        } else {
            Ok(())
        }
    }

    fn bundle(&mut self, bundle: &Bundle<'_>) -> io::Result<()> {
        for (number, entry) in bundle.entries().iter().enumerate() {
            self.numbered("  Entry ", number, ":\n")?;
            if let Some(id) = self.readable(2, entry.id())? {
                self.field(2, "id", id)?;
            }
            if let Some(code) = self.readable(2, entry.bytes())? {
                self.field(2, "size", code.len())?;
            }
        }
        Ok(())
    }

    fn syclbin(&mut self, file: &Syclbin<'_>) -> io::Result<()> {
        writeln!(self.out, "Version: {}\nGlobal metadata:", file.version())?;
        self.properties(1, file.properties())?;
        writeln!(self.out, "Number of Abstract Modules: {}", file.modules().len())?;
        self.many_modules(file.modules().enumerate())
    }

    /// Lists on all cores as far as the budget covers, since up to there no module affects another.
    fn many_modules<'m, Modules>(&mut self, mut modules: Modules) -> io::Result<()>
    where
        Modules: Iterator<Item = (usize, syclbin::Result<Module<'m>>)> + Clone + Sync,
    {
        let mut jobs = Vec::new();
        while let Some((job, cost, rest)) = split_job(modules.clone()) {
            let mut left = self.budget.clone();
            if !left.covers(cost) {
                break;
            }
            jobs.push((job, mem::replace(&mut self.budget, left)));
            modules = rest;
        }
        let (input, release) = (self.input, self.release);
        let list = |(modules, budget): &(Take<Modules>, Budget)| {
            let (mut text, damage) =
                (Vec::with_capacity(2 * TEXT_PER_JOB as usize), Damage::default());
            let mut listing = Listing::new(&mut text, input, &damage, budget.clone(), release);
            listing.modules(modules.clone()).expect("a vector takes any text");
            let first = modules.clone().find_map(|(_, module)| module.ok()?.properties().ok());
            (text, damage, first.map(Properties::text))
        };
        let mut listed = Vec::new();
        parallel::stream(&jobs, list, |(text, damage, first)| {
            listed.extend(first);
            if listed.len() > JOBS_PER_RELEASE {
                input.release(listed.drain(..));
                listed.extend(first);
            }
            self.damage.append(damage);
            self.out.write_all(&text)
        })?;
        self.modules(modules)
    }

    fn modules<'m>(
        &mut self,
        modules: impl Iterator<Item = (usize, syclbin::Result<Module<'m>>)>,
    ) -> io::Result<()> {
        for (number, module) in modules {
            if self.is_cut_off {
                break;
            }
            self.numbered("Abstract Module ", number, ":\n")?;
            if let Some(module) = self.readable(1, module)? {
                self.module(&module)?;
            }
        }
        Ok(())
    }

    fn module(&mut self, module: &Module<'_>) -> io::Result<()> {
        self.out.write_all(b"  Metadata:\n")?;
        self.properties(2, module.properties())?;
        for (list, amount, title, blob) in [
            (
                List::Ir,
                "  Number of IR Modules: ",
                "  IR module ",
                "    Raw IR bytes: <Binary blob of ",
            ),
            (
                List::Native,
                "  Number of Native Device Code Images: ",
                "  Native device code image ",
                "    Raw native device code image bytes: <Binary blob of ",
            ),
        ] {
            self.numbered(amount, module.images(list).len(), "\n")?;
            for (number, image) in module.images(list).enumerate() {
                if !self.affords(HEADER) && self.is_cut_off {
                    break;
                }
                self.numbered(title, number, ":\n")?;
                let Some(image) = self.readable(2, image)? else { continue };
                self.out.write_all(b"    Metadata:\n")?;
                self.properties(3, image.properties())?;
                if let Some(payload) = self.readable(2, image.payload())? {
                    self.numbered(blob, payload.len(), " bytes>\n")?;
                }
            }
        }
        Ok(())
    }

    fn offload(&mut self, binary: &OffloadBinary<'_>) -> io::Result<()> {
        self.field(1, "format version", binary.version().number())?;
        for (number, entry) in binary.entries().enumerate() {
            self.numbered("  Entry ", number, ":\n")?;
            let Some(entry) = self.readable(2, entry)? else { continue };
            let (kind, producer) = (entry.image_kind(), entry.offload_kind());
            let triple = entry.string("triple").ok().flatten().unwrap_or_default();
            let model = producer.name(&String::from_utf8_lossy(triple)).unwrap_or("unknown");
            self.field(2, "image kind", kind)?;
            self.field(2, "offload kind", format_args!("{} ({model})", producer.0))?;
            self.field(2, "flags", entry.flags())?;
            self.field(2, "image size", entry.image().len())?;
            for string in entry.strings() {
                let Some((key, value)) = self.readable(2, string)? else { break };
                if !self.affords(HEADER + (key.len() + value.len()) as u64) && self.is_cut_off {
                    return Ok(());
                }
                self.field(2, &String::from_utf8_lossy(key), String::from_utf8_lossy(value))?;
            }
        }
        Ok(())
    }

    fn image(&mut self, image: Image<'_>) -> io::Result<()> {
        writeln!(self.out, "Image {}:", image.id())?;
        if let Some(first) = image.repeats() {
            return self.field(1, "repeats", first);
        }
        let info = ImageInfo::read(image, self.damage);
        for (key, value) in [
            ("location", Some(info.location().join(" > "))),
            ("registered", (!image.is_registered()).then(|| "no".to_owned())),
            ("payload", Some(info.kind.to_string())),
            ("target", info.labels.target),
            ("arch", Some(text::list(&info.archs))),
            ("producer", info.labels.producer),
            ("compile options", info.labels.compile_options),
            ("link options", info.labels.link_options),
        ] {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                self.field(1, key, value)?;
            }
        }
        self.field(1, "offset", image.offset())?;
        self.field(1, "stored size", image.stored().len())?;
        self.field(1, "size", image.size())?;
        self.release = image.release();
        if !image.property_text().text().is_empty() {
            self.out.write_all(b"  Metadata:\n")?;
            self.lines(2, image.property_text())?;
        }
        Ok(())
    }

    fn properties(
        &mut self,
        depth: usize,
        text: syclbin::Result<Properties<'_>>,
    ) -> io::Result<()> {
        let Some(text) = self.readable(depth, text)? else { return Ok(()) };
        let size = text.text().len();
        if self.affords(size as u64) || (!self.is_cut_off && self.shown.insert(text.text())) {
            return self.lines(depth, text);
        }
        self.indent(depth)?;
        self.numbered("<", size, " bytes of properties, shown above>\n")
    }

    fn lines(&mut self, depth: usize, text: Properties<'_>) -> io::Result<()> {
        let (mut set, indent) = ("", &SPACES[..2 * depth]);
        let key_indent = &SPACES[..2 * (depth + 1)];
        // One look at all the text is quicker than one at each name.
        let is_plain = text::has_plain_lines(text.text());
        let push_name = |out: &mut String, name: &str| match is_plain {
            true => out.push_str(name),
            false => Safe(name).push_to(out),
        };
        for line in text.lines() {
            let out = &mut self.block;
            match line {
                Ok(Line::Set(name)) => {
                    set = name;
                    out.push_str(indent);
                    push_name(out, name);
                    out.push_str(":\n");
                }
                Ok(Line::Property(property)) => {
                    out.push_str(key_indent);
                    push_name(out, property.key());
                    out.push_str(": ");
                    let start = out.len();
                    property.describe(set, self.release, out);
                    if !Safe(&out[start..]).is_plain() {
                        Safe(&out.split_off(start)).push_to(out);
                    }
                    out.push('\n');
                }
                Err(error) => {
                    self.write_block()?;
                    self.readable::<()>(depth + 1, Err(error.clone()))?;
                    self.damage.add(&error);
                }
            }
            if self.block.len() >= BLOCK_SIZE {
                self.write_block()?;
            }
        }
        self.write_block()
    }

    fn write_block(&mut self) -> io::Result<()> {
        self.out.write_all(self.block.as_bytes()).inspect(|()| self.block.clear())
    }

    fn affords(&mut self, size: u64) -> bool {
        let covered = self.budget.covers(size);
        self.is_cut_off |= !covered && self.damage.is_past_limit();
        covered
    }

    /// The value, or nothing after saying in its place what is wrong.
    fn readable<T>(&mut self, depth: usize, result: syclbin::Result<T>) -> io::Result<Option<T>> {
        if let Err(error) = &result {
            self.indent(depth)?;
            writeln!(self.out, "<damaged: {}>", Safe(&error.to_string()))?;
        }
        Ok(result.ok())
    }

    fn field(&mut self, depth: usize, key: &str, value: impl Display) -> io::Result<()> {
        self.indent(depth)?;
        writeln!(self.out, "{}: {}", Safe(key), Safe(&value.to_string()))
    }

    fn numbered(&mut self, before: &str, number: usize, after: &str) -> io::Result<()> {
        let mut digits = itoa::Buffer::new();
        [before, digits.format(number), after]
            .iter()
            .try_for_each(|part| self.out.write_all(part.as_bytes()))
    }

    fn indent(&mut self, depth: usize) -> io::Result<()> {
        self.out.write_all(&SPACES.as_bytes()[..2 * depth])
    }
}

/// The first modules, what they cost, and the rest. `None` if all are less than a job.
fn split_job<'m, Modules>(modules: Modules) -> Option<(Take<Modules>, u64, Modules)>
where
    Modules: Iterator<Item = (usize, syclbin::Result<Module<'m>>)> + Clone,
{
    let (mut rest, mut count, mut cost) = (modules.clone(), 0, 0);
    while cost < TEXT_PER_JOB {
        cost = rest.next()?.1.map_or(0, |module| cost_of(&module)).saturating_add(cost);
        count += 1;
    }
    Some((modules.take(count), cost, rest))
}

/// What listing a module takes of the [`Budget`].
fn cost_of(module: &Module<'_>) -> u64 {
    let size = |text: syclbin::Result<Properties<'_>>| text.map_or(0, |it| it.text().len() as u64);
    let images = [List::Ir, List::Native].into_iter().flat_map(|list| module.images(list));
    let images = images.map(|image| HEADER + size(image.and_then(|image| image.properties())));
    images.fold(size(module.properties()), u64::saturating_add)
}
