use syclbin::edit::{Draft, Part};
use syclbin::interface::Interface;
use syclbin::names::display_name;
use syclbin::target::InstructionSet;
use syclbin_runtime::select::{self, Verdict};

use crate::destination::Destination;
use crate::driver::Job;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::{DOUBTFUL, Shell};
use crate::text;

/// Build on a device, and write a SYCLBIN with the driver's native code beside the IR
///
/// The result is in executable state, and starts without the JIT on devices of that architecture.
/// Kernels that the device cannot run keep the code that they have.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin build kernels.syclbin -o native.syclbin
  syclbin build app.syclbin library.syclbin --device level_zero:0 -o app-pvc.syclbin")]
pub(crate) struct Build {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    destination: Destination,
}

impl Build {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let files = self.job.open(shell)?;
        let bundle = self.job.load(&files, None)?;
        let device = &bundle.devices()[0];
        let mut choices = select::choose(&files, device.info());
        for unread in choices.extract_if(.., |choice| !choice.is_kernel) {
            let message = format_args!("{} cannot be read, so it is kept as it is", unread.name);
            shell.aside("warning", DOUBTFUL, message);
        }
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
        if !unusable.is_empty() {
            let names =
                text::some(unusable.iter().map(|name| display_name(name)), unusable.len(), 60);
            shell.aside("warning", DOUBTFUL, format_args!("{device} cannot run {names}"));
        }
        let mut draft = bundle.draft()?;
        self.job.show_log(shell, &bundle);
        self.destination.save(shell, &mut draft, files[0].binary().release())?;
        if let Some(set) = instructions_needed(&draft) {
            shell.note(format_args!("its new CPU code needs a processor with {set}"));
        }
        Ok(Status::Yes)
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
