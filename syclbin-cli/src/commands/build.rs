use std::fmt::Display;

use syclbin::Release;
use syclbin::edit::{Draft, Part};
use syclbin::interface::Interface;
use syclbin::names::display_name;
use syclbin::target::{Arch, InstructionSet};
use syclbin_runtime::offline::Offline;
use syclbin_runtime::select::{self, Choice, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo};

use crate::destination::Destination;
use crate::driver::compile_bar;
use crate::job::Job;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::{DOUBTFUL, Shell};
use crate::text;

/// Build for a device or for --arch, and write a SYCLBIN with native code beside the IR
///
/// The result is in executable state, and starts without the JIT on devices of that architecture.
/// Kernels that the device cannot run keep the code that they have.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin build kernels.syclbin -o native.syclbin
  syclbin build kernels.cpp --arch bmg_g21,ptl_h,pvc -o native.syclbin
  syclbin build app.syclbin library.syclbin --device level_zero:0 -o app-pvc.syclbin")]
pub(crate) struct Build {
    #[command(flatten)]
    job: Job,
    /// Build for these GPUs, series or families with no device, through ocloc or ptxas
    #[arg(long, value_name = "ARCH", value_delimiter = ',', conflicts_with = "device")]
    arch: Vec<Arch>,
    #[command(flatten)]
    destination: Destination,
}

impl Build {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        if self.arch.is_empty() { self.on_device(shell) } else { self.offline(shell) }
    }

    fn offline(&self, shell: &mut Shell) -> Outcome {
        let mut files = self.job.open(shell)?;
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

    fn on_device(&self, shell: &mut Shell) -> Outcome {
        let (bundle, files) = self.job.load(shell, None)?;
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
        if let Some(set) = instructions_needed(&draft) {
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
fn instructions_needed(draft: &Draft<'_>) -> Option<InstructionSet> {
    let is_new =
        |part: &&Part<'_>| part.image().is_none_or(|image| image.kind() != Ok(part.kind()));
    let needed = |part: &Part<'_>| {
        let code = Interface::of_code(&part.code().ok()?).ok()?;
        code.members().iter().filter_map(|member| member.symbols()?.instruction_set()).max()
    };
    draft.parts().iter().filter(is_new).filter_map(needed).max()
}
