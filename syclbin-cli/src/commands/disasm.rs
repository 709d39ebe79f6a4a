use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, slice};

use indexmap::IndexSet;
use syclbin::interface::MemberInfo;
use syclbin::names::is_named;
use syclbin::payload::{Disassembler, Listing};
use syclbin::{Image, ImageId};

use crate::damage::Damage;
use crate::image_info::audience;
use crate::input::Input;
use crate::names::{self, Pattern};
use crate::outcome::{Failure, Outcome};
use crate::scope::{Scope, ScopeArgs, archs_of};
use crate::shell::Shell;
use crate::text::{self, Safe};

/// Print one kernel's code as text
///
/// PTX and LLVM's text are printed as they are. Other code goes through its vendor's tool, which
/// must be installed: ocloc or iga64, nvdisasm, llvm-objdump, llvm-dis or spirv-dis. Without
/// --arch, it prints the first machine code that it finds, and says what other code there is.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin disasm kernels.syclbin iota
  syclbin disasm app.whl @1a2b3c4d --arch bmg_g21
  syclbin disasm libapp.so 'gemm*half' --arch gfx90a --tool llvm-objdump-22")]
pub(crate) struct Disasm {
    /// The file, folder, wheel or zip; `-` reads stdin
    file: PathBuf,
    /// The kernel's name or symbol, a part that only it has, or the tag after a shortened name
    kernel: String,
    /// The code for this architecture, in any spelling, or of this kind, such as `spirv` or `ptx`
    #[arg(long, value_name = "ARCH")]
    arch: Option<String>,
    /// Only the image with this ID, as `inspect --all` lists it
    #[arg(long, value_name = "ID")]
    id: Option<ImageId>,
    /// The tool to run, if it is not on PATH under its own name
    #[arg(long, value_name = "PROGRAM")]
    tool: Option<PathBuf>,
}

/// How many kernels a message lists.
const LISTED: usize = 8;

/// A kernel in one member.
#[derive(Clone, Copy)]
struct Holder<'a> {
    input: &'a Input,
    image: Image<'a>,
    position: usize,
    symbol: &'a str,
    is_asked_for: bool,
}

impl Disasm {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let pattern: Pattern = self.kernel.parse().map_err(Failure::usage)?;
        let scope = Scope::from(ScopeArgs {
            arch: Vec::from_iter(self.arch.clone()),
            ..ScopeArgs::default()
        });
        let (inputs, mut status) = shell.open_all(slice::from_ref(&self.file))?;
        let mut holders = Vec::new();
        for input in &inputs {
            input.identify_images();
            let damage = Damage::of(input);
            let is_wanted = |image: &Image<'_>| {
                self.id.map_or(image.repeats().is_none(), |id| id == image.id())
            };
            for image in input.binary.images().filter(is_wanted) {
                let members = image.members();
                for (position, is_asked_for) in scope.members(image).into_iter().enumerate() {
                    members[position].damage().inspect(|error| damage.add(error));
                    let kernels =
                        members[position].symbols().map_or(&[][..], |code| code.kernels());
                    let holder = |symbol| Holder { input, image, position, symbol, is_asked_for };
                    holders.extend(kernels.iter().map(|kernel| holder(kernel.name())));
                }
            }
            status = status.max(damage.report(shell, input));
        }
        if inputs.is_empty() {
            return Ok(status);
        }
        let is_absent = |&id: &ImageId| inputs.iter().all(|input| input.binary.image(id).is_none());
        if let Some(id) = self.id.filter(is_absent) {
            return Err(Failure::no(format_args!("no image has the ID {id}")));
        }
        let symbol = self.resolve(&pattern, &holders)?;
        holders.retain(|holder| holder.symbol == symbol);
        let chosen = self.choose(shell, &holders)?;
        let text = match chosen.listing().map_err(|error| chosen.input.no(error))? {
            Listing::Text(text) => text,
            Listing::Tools(tools) => self.disassemble(&tools)?,
        };
        for line in text.lines() {
            let cells = Vec::from_iter(line.split('\t').map(|cell| Safe(cell).to_string()));
            writeln!(shell, "{}", cells.join("\t"))?;
        }
        Ok(status)
    }

    /// The one symbol that the user means. A whole name outranks a part of one.
    fn resolve<'a>(&self, pattern: &Pattern, holders: &[Holder<'a>]) -> Outcome<&'a str> {
        let all: IndexSet<&str> = holders.iter().map(|holder| holder.symbol).collect();
        if let Some(symbol) = all.get(&*self.kernel) {
            return Ok(symbol);
        }
        let passing =
            |test: &dyn Fn(&str) -> bool| Vec::from_iter(all.iter().copied().filter(|it| test(it)));
        let mut meant = passing(&|symbol| pattern.is_text() && is_named(symbol, &self.kernel));
        if meant.is_empty() {
            meant = passing(&|symbol| pattern.matches(symbol));
        }
        let (problem, listed) = match meant[..] {
            [symbol] => return Ok(symbol),
            [] if all.is_empty() => {
                return Err(Failure::no("there is no kernel whose code can be read"));
            }
            [] => (format!("no kernel matches {pattern}; there are"), Vec::from_iter(all)),
            _ => (format!("{} match {pattern}", text::count(meant.len(), "kernel")), meant),
        };
        let shown = &listed[..listed.len().min(LISTED)];
        let tagged =
            names::shorten_symbols(shown, 76).into_iter().zip(shown).map(|(name, symbol)| {
                let tag = names::tag(symbol);
                if name.ends_with(&tag) { name } else { format!("{name} {tag}") }
            });
        let mut lines = Vec::from_iter(tagged.map(|name| Safe(&name).to_string()));
        lines.extend(
            (listed.len() > LISTED)
                .then(|| format!("and {} more", text::number(listed.len() - LISTED))),
        );
        Err(Failure::no(format_args!("{problem}:\n{}", lines.join("\n"))))
    }

    fn choose<'a>(&self, shell: &mut Shell, holders: &[Holder<'a>]) -> Outcome<Holder<'a>> {
        let asked_for = holders.iter().filter(|holder| holder.is_asked_for);
        let there: IndexSet<String> = holders.iter().map(Holder::audience).collect();
        let Some(chosen) = asked_for.clone().min_by_key(|holder| holder.member().kind.is_ir())
        else {
            let (arch, there) = (self.arch.as_deref().unwrap_or_default(), text::list(there));
            return Err(Failure::no(format_args!(
                "the kernel has no code for {arch}, but for: {there}"
            )));
        };
        let own = chosen.audience();
        if asked_for.clone().any(|other| other.audience() != own) {
            let others = text::list(there.iter().filter(|other| **other != own));
            shell.note(format_args!("this is the code for {own}; --arch picks another: {others}"));
        }
        let place =
            |holder: &Holder<'_>| format!("image {} of {}", holder.image.id(), holder.input.name());
        let places: IndexSet<String> =
            asked_for.filter(|other| other.audience() == own).map(place).collect();
        if let others @ 1.. = places.len() - 1 {
            let others = text::some(places.iter().skip(1), others, 400);
            shell.note(format_args!(
                "this is {}; the name is also in {others} (--id)",
                place(chosen)
            ));
        }
        Ok(*chosen)
    }

    /// What the first tool that works makes of the code.
    fn disassemble(&self, tools: &[Disassembler]) -> Outcome<String> {
        let mut problems = Vec::new();
        for tool in tools {
            let is_its_kind = |path: &&Path| {
                path.file_name()
                    .and_then(OsStr::to_str)
                    .is_some_and(|name| name.contains(tool.program))
            };
            let program = match self.tool.as_deref() {
                None => Path::new(tool.program),
                Some(path) if tools.len() == 1 || is_its_kind(&path) => path,
                Some(_) => continue,
            };
            match run(tool, program) {
                Ok(text) => return Ok(text),
                Err(problem) => problems.push(problem),
            }
        }
        if problems.is_empty() {
            problems.push(match text::list(tools.iter().map(|tool| tool.program)) {
                names if names.is_empty() => "no tool is known for its GPU".to_owned(),
                names => format!("--tool must name one of: {names}"),
            });
        }
        Err(Failure::usage(format_args!("cannot disassemble the kernel:\n{}", problems.join("\n"))))
    }
}

impl Holder<'_> {
    fn member(&self) -> &MemberInfo {
        &self.image.members()[self.position]
    }

    fn audience(&self) -> String {
        let (kind, archs) = (self.member().kind, archs_of(self.image, self.member()));
        match kind.is_ir() && !archs.is_empty() {
            true => format!("{kind} ({})", text::list(archs)),
            false => text::list(audience(kind, &archs)),
        }
    }

    fn listing(&self) -> syclbin::Result<Listing> {
        self.image.payload()?.members()?[self.position].listing(self.symbol)
    }
}

/// Runs a tool in a folder of its own. An error says in words what went wrong.
fn run(tool: &Disassembler, program: &Path) -> Result<String, String> {
    let name = text::path(program);
    let failed = |error| format!("cannot run {name}: {error}");
    let folder = tempfile::tempdir().map_err(failed)?;
    fs::write(folder.path().join(Disassembler::INPUT), &tool.input).map_err(failed)?;
    // A relative path would start from that folder.
    let is_path = program.components().count() > 1;
    let program = if is_path { path::absolute(program).map_err(failed)? } else { program.into() };
    let mut command = Command::new(program);
    command.args(&tool.arguments).current_dir(&folder).stdin(Stdio::null());
    let ran = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            format!("{name} was not found; install it from {}, or name it with --tool", tool.source)
        }
        _ => failed(error),
    })?;
    let written = tool.output.map(|file| fs::read(folder.path().join(file)).unwrap_or_default());
    let text = String::from_utf8_lossy(written.as_ref().unwrap_or(&ran.stdout));
    if let Some(text) = tool.excerpt(&text).filter(|_| ran.status.success()) {
        return Ok(text.to_owned());
    }
    let said =
        String::from_utf8_lossy(if ran.stderr.is_empty() { &ran.stdout } else { &ran.stderr });
    let said = Vec::from_iter(said.lines().filter(|line| !line.is_empty()).take(3)).join("; ");
    let said = text::clip(&said, 400);
    Err(format!("{name} gave no code ({}), so it may be older than the code: {said}", ran.status))
}
