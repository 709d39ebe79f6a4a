mod summary;

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Serialize;
use syclbin::ImageId;
use syclbin::names::display_name;
use syclbin::target::Arch;
use syclbin_runtime::select::{self, Choice, Reason, Unchecked, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo, ImageRef};

use crate::driver::{DeviceArgs, code_file};
use crate::json::{self, Stream};
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::Shell;

/// Say whether each kernel runs on a device natively, by JIT or not at all, and why
///
/// Each file gets its own report, and may import from the others. A linked library is judged as
/// Intel's runtime will load it. The exit status is 1 if a kernel cannot run, or if that is unknown.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin select libapp.so --arch bmg_g21
  syclbin select kernels.syclbin --arch pvc,xe2 --require-native
  syclbin select app.syclbin library.syclbin --device opencl:cpu --json")]
pub(crate) struct Select {
    /// The files, folders, wheels or zips; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Ask about a typical device of each architecture, family, product or PCI ID; no hardware is
    /// needed
    #[arg(long, value_name = "ARCH", value_delimiter = ',', conflicts_with = "device")]
    arch: Vec<Arch>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Also exit with 1 if a kernel needs the JIT
    #[arg(long)]
    require_native: bool,
    /// List every kernel, with the reason for each image that was turned down
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each file and device
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a, Registered, Unregistered> {
    path: Cow<'a, str>,
    device: &'a str,
    kernels: Registered,
    unregistered: Unregistered,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: &'a str,
    display_name: Cow<'a, str>,
    verdict: Verdict,
    image: Option<ImageId>,
    worst_on: Option<&'a Arch>,
    reasons: Vec<String>,
    unchecked: &'a [Unchecked],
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
        let mut is_first = true;
        for (info, device) in self.devices(&files)? {
            for ((path, file), choices) in
                paths.iter().zip(&files).zip(select::choose_as_shipped(&files, &info))
            {
                if !self.json && !std::mem::take(&mut is_first) {
                    writeln!(shell)?;
                }
                worst = worst.max(self.report(shell, path, file, &device, choices)?);
            }
        }
        Ok(worst)
    }

    /// Each device that is asked about, and what to call it.
    fn devices(&self, files: &[CodeFile]) -> Outcome<Vec<(DeviceInfo, String)>> {
        if self.arch.is_empty() {
            let device = self.device.choose(files, None)?;
            return Ok(vec![(device.info().clone(), device.to_string())]);
        }
        let archs: IndexSet<&Arch> = self.arch.iter().collect();
        Ok(archs.into_iter().map(|arch| (DeviceInfo::profile(arch), arch.to_string())).collect())
    }

    fn report(
        &self,
        shell: &mut Shell,
        path: &Path,
        file: &CodeFile,
        device: &str,
        choices: Vec<Choice>,
    ) -> Outcome {
        let (registered, unregistered): (Vec<_>, Vec<_>) =
            choices.into_iter().partition(|it| it.is_registered);
        if self.json {
            let [kernels, unregistered] =
                [&registered, &unregistered].map(|all| Stream::of(all.iter().map(Kernel::of)));
            json::print(
                shell,
                &Report { path: path.to_string_lossy(), device, kernels, unregistered },
            )?;
        } else {
            summary::print(shell, file.name(), device, &registered, &unregistered, self.all)?;
        }
        // A program loads unregistered code only where it sees fit, so beside other kernels that
        // fails nothing. Code that cannot be read always does.
        let counts = |choice: &&Choice| registered.is_empty() || !choice.is_kernel;
        let mut gated = registered.iter().chain(unregistered.iter().filter(counts));
        let limit = if self.require_native { Verdict::Native } else { Verdict::Jit };
        Ok(Status::yes_if(gated.all(|choice| choice.verdict <= limit)))
    }
}

impl<'a> Kernel<'a> {
    fn of(choice: &'a Choice) -> Self {
        Self {
            name: &choice.name,
            display_name: display_name(&choice.name),
            verdict: choice.verdict,
            image: choice.image.as_ref().map(ImageRef::id),
            worst_on: choice.worst_on.as_ref(),
            reasons: choice.reasons.iter().map(sentence).collect(),
            unchecked: &choice.unchecked,
        }
    }
}

fn sentence(reason: &Reason) -> String {
    format!("image {}: {reason}", reason.image().id())
}
