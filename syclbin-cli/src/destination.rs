//! Where the commands that make a SYCLBIN put it, and for which release.

use std::io::{self, Write};
use std::path::PathBuf;

use syclbin::edit::{self, Draft, Part};
use syclbin::names::display_name;
use syclbin::{Format, Release};

use crate::input::Input;
use crate::outcome::{Failure, Outcome};
use crate::shell::{DOUBTFUL, GOOD, Shell};
use crate::sources::Kind;
use crate::{output, text};

#[derive(clap::Args)]
pub(crate) struct Destination {
    /// The file to write, which may be an input SYCLBIN; `-` writes to stdout
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The oneAPI release that is to load it: 2025.3, 2026.0, 2026.1 or 2026.2
    /// [default: the first input's, or else 2026.0]
    #[arg(long = "for", value_name = "RELEASE")]
    release: Option<Release>,
}

impl Destination {
    /// Writes `draft` as a SYCLBIN and says so on stderr. `first` is the first input's release, as
    /// in `input.binary.release()`.
    pub(crate) fn save(
        &self,
        shell: &mut Shell,
        draft: &Draft<'_>,
        first: Option<Release>,
    ) -> Outcome<()> {
        let release = self.release.unwrap_or_else(|| draft.release_like(first.unwrap_or_default()));
        let images = text::count(draft.parts().len(), "image");
        let summary = format!("{images}, {} state, for oneAPI {release}", draft.state());
        self.write(shell, Format::Syclbin, &summary, |out| draft.write_for(release, out))?;
        if let Some((kernel, arch)) = draft.overlooked_kernel(release) {
            let message = format!(
                "oneAPI {release} will not find kernel {:?} on {arch}\n\
                 it ignores IR wherever it has native code; later releases do not",
                display_name(&kernel)
            );
            shell.aside("warning", DOUBTFUL, message);
        }
        if let Some(import) = draft.unlinked_import(release) {
            let message = format!(
                "oneAPI {release} will not load it, as its IR imports {:?}\n\
                 nothing is linked in executable state; use `pack --state object`, \
                 or `build` and then `prune --drop-ir`",
                display_name(&import)
            );
            shell.aside("warning", DOUBTFUL, message);
        }
        Ok(())
    }

    /// Writes the code of `draft` as a plain OffloadBinary.
    pub(crate) fn save_offload(&self, shell: &mut Shell, draft: &Draft<'_>) -> Outcome<()> {
        if self.release.is_some() {
            return Err(Failure::usage("--for applies to a SYCLBIN, not to an OffloadBinary"));
        }
        let summary = format!("{}, OffloadBinary", text::count(draft.parts().len(), "image"));
        self.write(shell, Format::OffloadBinary, &summary, |out| draft.write_offload(out))
    }

    fn write(
        &self,
        shell: &mut Shell,
        format: Format,
        summary: &str,
        write: impl FnOnce(&mut dyn Write) -> edit::Result<()>,
    ) -> Outcome<()> {
        let mut refusal = None;
        let saved =
            output::save_as(shell, &self.output, Kind::Format(format), |out| match write(out) {
                Ok(()) => Ok(()),
                Err(edit::Error::Io(error)) => Err(error),
                Err(other) => {
                    refusal = Some(Failure::no(other));
                    Err(io::ErrorKind::InvalidData.into())
                }
            });
        refusal.map_or(saved, Err)?;
        if !output::is_stdout(&self.output) {
            shell.aside("wrote", GOOD, format_args!("{} ({summary})", text::path(&self.output)));
        }
        Ok(())
    }
}

/// All of an undamaged file, whatever kind of code it holds.
pub(crate) fn any_draft_of(input: &Input) -> Outcome<Draft<'_>> {
    input.require_images()?;
    Draft::of(&input.binary).map_err(|error| input.no(error))
}

/// All of an undamaged file, ready to become a SYCLBIN.
pub(crate) fn draft_of(input: &Input) -> Outcome<Draft<'_>> {
    let draft = any_draft_of(input)?;
    draft.parts().iter().try_for_each(Part::check_usable).map_err(|error| input.no(error))?;
    Ok(draft)
}

/// Joins the `drafts` of the `inputs`, and tells of what that drops.
pub(crate) fn merged<'a>(
    shell: &mut Shell,
    inputs: &[Input],
    drafts: Vec<Draft<'a>>,
) -> Outcome<Draft<'a>> {
    let offered: usize = drafts.iter().map(|draft| draft.parts().len()).sum();
    let merged = Draft::merge(inputs.iter().map(Input::name).zip(drafts)).map_err(Failure::no)?;
    if let twice @ 1.. = offered - merged.parts().len() {
        shell.note(format_args!("dropped {}", text::count(twice, "identical image")));
    }
    Ok(merged)
}
