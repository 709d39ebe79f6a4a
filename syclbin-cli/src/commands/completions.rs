use std::io::Write;

use clap::CommandFactory;

use crate::Cli;
use crate::outcome::{Outcome, Status};
use crate::shell::Shell;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(syclbin completions bash)
  syclbin completions fish > ~/.config/fish/completions/syclbin.fish")]
pub(crate) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        // The generator panics if it cannot write, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "syclbin", &mut script);
        shell.write_all(&script)?;
        Ok(Status::Yes)
    }
}
