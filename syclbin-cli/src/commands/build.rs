use std::fmt::Display;

use indexmap::IndexMap;
use syclbin::edit::{Obstacle, Part};
use syclbin::interface::Interface;
use syclbin::names::display_name;
use syclbin::target::{Arch, InstructionSet};
use syclbin::{Format, Release};
use syclbin_runtime::offline::Offline;
use syclbin_runtime::precompile::Precompile;
use syclbin_runtime::select::{self, Choice, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo};

use crate::destination::Destination;
use crate::driver::compile_bar;
use crate::job::Job;
use crate::outcome::{Failure, Outcome, Status};
use crate::rewriting::{self, OutputFormat};
use crate::shell::{DOUBTFUL, Shell};
use crate::text;

/// Add native code beside the IR, built on a device or for --arch
///
/// The result starts without the JIT on devices of that architecture. A linked library or program
/// stays one. Other files become one SYCLBIN in executable state. Kernels that the device cannot
/// run keep the code that they have.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin build kernels.syclbin -o native.syclbin
  syclbin build kernels.cpp --arch bmg_g21,ptl_h,pvc -o native.syclbin
  syclbin build libapp.so --arch bmg_g21 -o fast/libapp.so
  syclbin build app.syclbin library.syclbin --device level_zero:0 -o app-pvc.syclbin")]
pub(crate) struct Build {
    #[command(flatten)]
    job: Job,
    /// Build for these GPUs, series or families with no device, through ocloc or ptxas
    #[arg(long, value_name = "ARCH", value_delimiter = ',', conflicts_with = "device")]
    arch: Vec<Arch>,
    /// Store the SYCL images of a linked library or program as zstd
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    format: OutputFormat,
    #[command(flatten)]
    destination: Destination,
}

impl Build {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let files = self.job.open(shell)?;
        let stays = |file: &&CodeFile| {
            let linked = [Format::ElfLinked, Format::Pe];
            self.format.stays(file.name(), file.binary().format(), &linked, &self.destination)
        };
        match files.iter().find(stays) {
            Some(library) if self.job.len() == 1 => self.precompile(shell, library),
            Some(library) => Err(Failure::usage(format_args!(
                "{} can be precompiled only by itself\n--format syclbin joins the files in a SYCLBIN",
                library.name()
            ))),
            None if self.compress => Err(rewriting::not_compressible()),
            None if self.arch.is_empty() => self.on_device(shell, files),
            None => self.offline(shell, files),
        }
    }

    fn precompile(&self, shell: &mut Shell, file: &CodeFile) -> Outcome {
        let (name, binary) = (file.name(), file.binary());
        let mut rewrite = rewriting::open(name, binary, self.compress, &self.destination)?;
        let precompile = Precompile::new(&mut rewrite).progress(compile_bar());
        let built = match self.arch.is_empty() {
            true => precompile.on(&self.job.device.choose(std::slice::from_ref(file), None)?),
            false => precompile.for_archs(&self.arch),
        };
        let built = built.map_err(|error| match error {
            syclbin_runtime::Error::Save { 0: cause, .. } => rewriting::refused(name, &cause),
            other => other.into(),
        })?;
        for (arch, kernels) in &built.unusable {
            warn(shell, format_args!("{arch} cannot run"), kernels);
        }
        self.job.show_log(shell, &built.log);
        rewriting::save(shell, name, binary, &rewrite, &self.destination)?;
        shell.note(format_args!("added native code to {}", text::count(built.images, "image")));
        let mut reasons = IndexMap::<Obstacle, usize>::new();
        built.left.iter().for_each(|&(_, reason)| *reasons.entry(reason).or_default() += 1);
        for (reason, count) in reasons {
            shell.note(format_args!("left {} as IR: {reason}", text::count(count, "image")));
        }
        if let Some(set) = instructions_needed(rewrite.parts()) {
            shell.note(format_args!(
                "on a CPU, the file now needs {set}: Intel's runtime does not fall back to the IR"
            ));
        }
        Ok(Status::Yes)
    }

    fn offline(&self, shell: &mut Shell, mut files: Vec<CodeFile>) -> Outcome {
        let devices = Vec::from_iter(self.arch.iter().map(DeviceInfo::profile));
        files.extend(self.job.compile(shell, &Vec::from_iter(&devices))?);
        warn_of_unread(shell, &mut select::choose(&files, &devices[0]));
        let mut offline = Offline::new(&files).progress(compile_bar());
        for source in self.job.opencl_c()? {
            offline = offline.opencl_c(source.name, source.text, &source.options);
        }
        let mut built = offline.build(&self.arch)?;
        drop(offline);
        for (arch, kernels) in &built.unusable {
            warn(shell, format_args!("{arch} cannot run"), kernels);
        }
        warn(shell, "only a driver can build", &built.left_to_driver);
        let logs = files.iter().map(CodeFile::build_log).chain([&*built.log]);
        self.job.show_log(shell, &String::from_iter(logs));
        self.destination.save(shell, &mut built.draft, release(&files))?;
        Ok(Status::Yes)
    }

    fn on_device(&self, shell: &mut Shell, files: Vec<CodeFile>) -> Outcome {
        let (bundle, files) = self.job.load(shell, files, None)?;
        let device = &bundle.devices()[0];
        let mut choices = select::choose(&files, device.info());
        warn_of_unread(shell, &mut choices);
        let unusable: Vec<&str> = (choices.iter())
            .filter(|choice| choice.verdict == Verdict::Unusable)
            .map(|choice| choice.name.as_str())
            .collect();
        // A kernel that merely does not suit the device is left alone, unless all are like it.
        for name in &unusable {
            match bundle.kernel(name) {
                Err(syclbin_runtime::Error::NoUsableImage { .. })
                    if unusable.len() < choices.len() => {}
                other => drop(other.map_err(Failure::from)?),
            }
        }
        warn(shell, format_args!("{device} cannot run"), &unusable);
        let mut draft = bundle.draft()?;
        self.job.show_log(shell, &bundle.build_log());
        self.destination.save(shell, &mut draft, release(&files))?;
        if let Some(set) = instructions_needed(draft.parts()) {
            shell.note(format_args!("its new CPU code needs a processor with {set}"));
        }
        Ok(Status::Yes)
    }
}

fn release(files: &[CodeFile]) -> Option<Release> {
    files.first()?.binary().release()
}

/// Takes the code that cannot be read out of `choices`.
fn warn_of_unread(shell: &mut Shell, choices: &mut Vec<Choice>) {
    for unread in choices.extract_if(.., |choice| !choice.is_kernel) {
        let message = format_args!("{} cannot be read, so it is kept as it is", unread.name);
        shell.aside("warning", DOUBTFUL, message);
    }
}

fn warn(shell: &mut Shell, start: impl Display, kernels: &[impl AsRef<str>]) {
    if !kernels.is_empty() {
        let names = kernels.iter().map(|name| display_name(name.as_ref()));
        let names = text::some(names, kernels.len(), 60);
        shell.aside("warning", DOUBTFUL, format_args!("{start} {names}"));
    }
}

/// The driver uses the instructions of the processor that it runs on, whatever the code's label.
fn instructions_needed(parts: &[Part<'_>]) -> Option<InstructionSet> {
    let is_new =
        |part: &&Part<'_>| part.image().is_none_or(|image| image.kind() != Ok(part.kind()));
    let needed = |part: &Part<'_>| {
        let code = Interface::of_code(&part.code().ok()?).ok()?;
        code.members().iter().filter_map(|member| member.symbols()?.instruction_set()).max()
    };
    parts.iter().filter(is_new).filter_map(needed).max()
}
