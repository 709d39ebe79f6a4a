use std::path::PathBuf;

use syclbin::edit::{Draft, Part};
use syclbin::sycl::State;

use crate::destination::{Destination, any_draft_of, draft_of, merged};
use crate::input::Input;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::Shell;
use crate::text;

/// Make a SYCLBIN or an OffloadBinary from bare code or from a linked library
///
/// Bare SPIR-V, zebin, PTX, cubin and fatbin files name their own kernels and architectures. The
/// images of a program or library bring their properties with them.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin pack kernels.spv kernels_pvc.zebin -o kernels.syclbin
  syclbin pack libapp.so --state input -o app.syclbin
  syclbin pack kernels.ptx kernels.hsaco --format offload -o kernels.offload")]
pub(crate) struct Pack {
    /// The files; `-` reads stdin
    #[arg(required = true, value_name = "INPUT")]
    files: Vec<PathBuf>,
    /// The state that it loads as: input, object or executable
    /// [default: that of the SYCLBINs among the inputs, or else executable]
    #[arg(long)]
    state: Option<State>,
    /// The format to write
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For Intel's runtime
    #[default]
    Syclbin,
    /// For LLVM's tools: an OffloadBinary, which has no state and no properties
    Offload,
}

impl Pack {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let state = match (self.format, self.state) {
            (Format::Syclbin, state) => state,
            // Any one state lets files of different states join.
            (Format::Offload, None) => Some(State::Executable),
            (Format::Offload, Some(_)) => {
                return Err(Failure::usage(
                    "--state applies to a SYCLBIN, not to an OffloadBinary",
                ));
            }
        };
        let inputs: Vec<Input> =
            self.files.iter().map(|path| shell.open(path)).collect::<Outcome<_>>()?;
        let read = if self.format == Format::Offload { any_draft_of } else { draft_of };
        let mut drafts: Vec<Draft<'_>> = inputs.iter().map(read).collect::<Outcome<_>>()?;
        if let Some(state) = state {
            drafts.iter_mut().for_each(|draft| draft.set_state(state));
        }
        let mut draft = merged(shell, &inputs, drafts)?;
        match self.format {
            Format::Syclbin => {
                self.destination.save(shell, &mut draft, inputs[0].binary.release())?
            }
            Format::Offload => {
                self.destination.save_offload(shell, &draft)?;
                let images = draft.parts().iter().filter_map(Part::image);
                let described = images.filter(|image| !image.property_text().text().is_empty());
                if let described @ 1.. = described.count() {
                    let images = text::count(described, "image");
                    shell.note(format_args!(
                        "an OffloadBinary has no place for the properties of {images}"
                    ));
                }
            }
        }
        Ok(Status::Yes)
    }
}
