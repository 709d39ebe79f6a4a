mod listing;
mod report;

use std::path::PathBuf;

pub(super) use self::report::schema;
use crate::damage::Damage;
use crate::outcome::Outcome;
use crate::shell::Shell;

/// Print every header and property, decoded
///
/// A SYCLBIN comes in the layout of Intel's syclbin-dump, followed by its envelope. Of a damaged
/// file, all that can be read is shown.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin dump kernels.syclbin
  syclbin dump libapp.so | grep aspects | sort | uniq -c")]
pub(crate) struct Dump {
    /// The file; `-` reads stdin
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Dump {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let input = shell.search(&self.file)?;
        let damage = Damage::of(&input);
        shell.widen_pipe();
        let print = if self.json { report::print } else { listing::print };
        print(shell, &input, &damage)?;
        if damage.is_empty() {
            input.require_images()?;
        }
        Ok(damage.report(shell, &input))
    }
}
