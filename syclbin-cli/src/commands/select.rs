use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use syclbin::ImageId;
use syclbin::names::display_name;
use syclbin::target::Arch;
use syclbin_runtime::select::{self, Choice, Reason, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo, ImageRef};

use crate::driver::{DeviceArgs, code_file};
use crate::json::{self, Stream};
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::{BAD, BOLD, DOUBTFUL, GOOD, Shell};
use crate::table::Table;
use crate::text::{self, Safe};

/// More kernels than this are only counted, unless `--all` is given.
const LISTED_KERNELS: usize = 12;
/// The most explanations under one verdict.
const LISTED_CAUSES: usize = 5;

/// Say whether each kernel runs on a device natively, by JIT or not at all, and why
///
/// Each file gets its own report, and may import from the others. The exit status is 1 if a kernel
/// cannot run.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin select libapp.so --arch bmg_g21
  syclbin select kernels.syclbin --arch pvc --require-native
  syclbin select app.syclbin library.syclbin --device opencl:cpu --json")]
pub(crate) struct Select {
    /// The files; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Ask about a typical device of this architecture; no hardware is needed
    #[arg(long, value_name = "ARCH", conflicts_with = "device")]
    arch: Option<Arch>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Also exit with 1 if a kernel needs the JIT
    #[arg(long)]
    require_native: bool,
    /// List every kernel, with the reason for each image that was turned down
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a, Kernels> {
    path: Cow<'a, str>,
    device: &'a str,
    kernels: Kernels,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: &'a str,
    display_name: Cow<'a, str>,
    verdict: String,
    image: Option<ImageId>,
    reasons: Vec<String>,
    unchecked: &'a [String],
}

impl Select {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let (mut paths, mut files, mut worst) = (Vec::new(), Vec::new(), Status::Yes);
        for path in &self.files {
            match shell.search(path).and_then(|input| input.require_images().map(|()| input)) {
                Ok(input) => {
                    for damage in input.binary.damage() {
                        shell.error(format_args!("{}: {damage}", input.name()));
                        worst = worst.max(Status::No);
                    }
                    input.identify_images();
                    paths.push(path);
                    files.push(code_file(input));
                }
                Err(Failure::Message(status, message)) => {
                    shell.error(message);
                    worst = worst.max(status);
                }
                Err(other) => return Err(other),
            }
        }
        if files.is_empty() {
            return Ok(worst);
        }
        let (info, device) = self.describe_device(&files)?;
        let limit = if self.require_native { Verdict::Native } else { Verdict::Jit };
        for (position, (path, file)) in paths.iter().zip(&files).enumerate() {
            let choices = select::choose_with(std::slice::from_ref(file), &files, &info);
            if self.json {
                let kernels = Stream::of(choices.iter().map(Kernel::of));
                json::print(
                    shell,
                    &Report { path: path.to_string_lossy(), device: &device, kernels },
                )?;
            } else {
                shell.write_all(if position > 0 { b"\n" } else { b"" })?;
                self.print(shell, file, &device, &choices)?;
            }
            worst = worst.max(Status::yes_if(choices.iter().all(|choice| choice.verdict <= limit)));
        }
        Ok(worst)
    }

    fn describe_device(&self, files: &[CodeFile]) -> Outcome<(DeviceInfo, String)> {
        if let Some(arch) = &self.arch {
            return Ok((DeviceInfo::profile(arch), arch.to_string()));
        }
        let device = self.device.choose(files, None)?;
        Ok((device.info().clone(), device.to_string()))
    }

    fn print(
        &self,
        shell: &mut Shell,
        file: &CodeFile,
        device: &str,
        choices: &[Choice],
    ) -> io::Result<()> {
        let kernels = text::count(choices.len(), "kernel");
        writeln!(shell, "{}: {kernels} on {}", shell.paint(BOLD, file.name()), Safe(device))?;
        if choices.is_empty() {
            return Ok(());
        }
        for verdict in [Verdict::Native, Verdict::Jit, Verdict::Unusable] {
            print_verdict(shell, verdict, choices)?;
        }
        let unchecked = tally(choices.iter().flat_map(|choice| choice.unchecked.iter().cloned()));
        if !unchecked.is_empty() {
            writeln!(shell, "  unchecked, as it is not known of this device")?;
            print_causes(shell, &unchecked)?;
        }
        writeln!(shell)?;
        match choices.len() {
            _ if self.all => choices.iter().try_for_each(|choice| print_in_full(shell, choice)),
            ..=LISTED_KERNELS => print_table(shell, choices),
            _ => writeln!(shell, "  --all lists each kernel."),
        }
    }
}

impl<'a> Kernel<'a> {
    fn of(choice: &'a Choice) -> Self {
        Self {
            name: &choice.name,
            display_name: display_name(&choice.name),
            verdict: choice.verdict.to_string(),
            image: choice.image.as_ref().map(ImageRef::id),
            reasons: choice.reasons.iter().map(sentence).collect(),
            unchecked: &choice.unchecked,
        }
    }
}

fn sentence(reason: &Reason) -> String {
    format!("image {}: {reason}", reason.image().id())
}

fn print_verdict(shell: &mut Shell, verdict: Verdict, choices: &[Choice]) -> io::Result<()> {
    let own = choices.iter().filter(|choice| choice.verdict == verdict);
    let count = own.clone().count();
    let style = match verdict {
        _ if count == 0 => anstyle::Style::new(),
        Verdict::Native => GOOD,
        Verdict::Jit => DOUBTFUL,
        _ => BAD,
    };
    writeln!(shell, "  {}{:>8}", shell.paint(style, format!("{verdict:9}")), text::number(count))?;
    if verdict == Verdict::Native {
        return Ok(());
    }
    print_causes(shell, &tally(own.map(cause)))
}

/// Why a kernel is not native, in words that many kernels share.
fn cause(choice: &Choice) -> String {
    let reasons = choice.reasons.iter().filter(|reason| !reason.is_outranked());
    let distinct: IndexSet<String> = reasons.map(Reason::to_string).collect();
    let distinct: Vec<String> = distinct.into_iter().collect();
    match (choice.verdict, distinct.join("; ")) {
        (Verdict::Jit, why) if why.is_empty() => "the file has no native code for it".to_owned(),
        (Verdict::Jit, why) => format!("its other images do not fit: {why}"),
        (_, why) => why,
    }
}

/// Each text with its count, the most frequent first.
fn tally(texts: impl Iterator<Item = String>) -> IndexMap<String, usize> {
    let mut counts: IndexMap<String, usize> = IndexMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    counts.sort_by_key(|_, count| Reverse(*count));
    counts
}

fn print_causes(shell: &mut Shell, causes: &IndexMap<String, usize>) -> io::Result<()> {
    const INDENT: usize = 21;
    let room = shell.width().saturating_sub(INDENT).max(20);
    for (cause, count) in causes.iter().take(LISTED_CAUSES) {
        let lines = textwrap::wrap(&Safe(&text::clip(cause, 3 * room)).to_string(), room)
            .join(&format!("\n{:INDENT$}", ""));
        writeln!(shell, "{:>19}  {lines}", text::number(count))?;
    }
    match causes.values().skip(LISTED_CAUSES).sum::<usize>() {
        0 => Ok(()),
        rest => writeln!(shell, "{:>19}  for other reasons", text::number(rest)),
    }
}

fn print_table(shell: &mut Shell, choices: &[Choice]) -> io::Result<()> {
    let mut table = Table::new(&["kernel", "verdict", ">image", "code"]);
    for choice in choices {
        let id = choice.image.as_ref().map(|image| image.id().to_string()).unwrap_or_default();
        table.row(&[&display_name(&choice.name), &choice.verdict, &id, &code(choice)]);
    }
    table.print(shell)
}

fn print_in_full(shell: &mut Shell, choice: &Choice) -> io::Result<()> {
    let name = display_name(&choice.name);
    writeln!(shell, "  {}: {}", shell.paint(BOLD, Safe(&name)), choice.verdict)?;
    let chosen =
        choice.image.iter().map(|image| format!("image {}: chosen, {}", image.id(), code(choice)));
    let unchecked = choice.unchecked.iter().map(|what| format!("unchecked: {what}"));
    let mut lines = chosen.chain(choice.reasons.iter().map(sentence)).chain(unchecked);
    lines.try_for_each(|line| writeln!(shell, "    {}", Safe(&line)))
}

fn code(choice: &Choice) -> String {
    let Some(image) = choice.image.as_ref().map(ImageRef::image) else { return String::new() };
    let kind = image.kind().map(|kind| kind.to_string()).unwrap_or_default();
    let archs = text::list(image.archs().unwrap_or_default());
    let mut code = if archs.is_empty() { kind } else { format!("{kind} for {archs}") };
    if !choice.linked.is_empty() {
        code += &format!(", linked with {}", text::count(choice.linked.len(), "image"));
    }
    code
}
