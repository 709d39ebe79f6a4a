//! What the commands that reach a device share.

use std::path::PathBuf;

use log::{Level, LevelFilter, Log, Metadata, Record};
use syclbin_runtime::{CodeFile, Context, Device, Error, Executable, KernelBundle, Selector};

use crate::input::Input;
use crate::outcome::{Failure, Outcome};
use crate::shell::{self, DIM, DOUBTFUL, Shell};

#[derive(clap::Args)]
pub(crate) struct DeviceArgs {
    /// The devices to choose from, such as `opencl:cpu` or `level_zero:0`
    /// [default: ONEAPI_DEVICE_SELECTOR, or else all]
    #[arg(long, value_name = "SEL")]
    device: Option<Selector>,
}

impl DeviceArgs {
    pub(crate) fn selector(&self) -> Outcome<Selector> {
        Ok(self.device.clone().map_or_else(Selector::from_env, Ok)?)
    }

    /// The device that suits `kernel`, or else the most kernels.
    pub(crate) fn choose(&self, files: &[CodeFile], kernel: Option<&str>) -> Outcome<Device> {
        Ok(self.selector()?.device_for(files, kernel)?)
    }
}

/// Files to be linked and built on a device.
#[derive(clap::Args)]
pub(crate) struct Job {
    /// The files, of any states; they may import from each other
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Tell which images are built, and show the driver's build log
    #[arg(short, long)]
    verbose: bool,
}

impl Job {
    pub(crate) fn open(&self, shell: &mut Shell) -> Outcome<Vec<CodeFile>> {
        self.files.iter().map(|path| shell.open(path)?.whole().map(code_file)).collect()
    }

    pub(crate) fn load(
        &self,
        files: &[CodeFile],
        kernel: Option<&str>,
    ) -> Outcome<KernelBundle<Executable>> {
        if log::set_logger(&Stderr).is_ok() {
            log::set_max_level(if self.verbose { LevelFilter::Debug } else { LevelFilter::Warn });
        }
        let context = Context::new(&self.device.choose(files, kernel)?);
        Ok(KernelBundle::from_files(&context, files)?)
    }

    pub(crate) fn show_log(&self, shell: &mut Shell, bundle: &KernelBundle<Executable>) {
        let log = if self.verbose { bundle.build_log() } else { String::new() };
        if !log.trim().is_empty() {
            shell.aside("build log", DIM, format_args!("\n{log}"));
        }
    }
}

pub(crate) fn code_file(input: Input) -> CodeFile {
    CodeFile::new(input.name(), input.binary)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { .. } | Error::InvalidSelector { .. } => Self::usage(error),
            _ => Self::no(error),
        }
    }
}

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("syclbin")
    }

    fn log(&self, record: &Record<'_>) {
        match record.level() {
            _ if !self.enabled(record.metadata()) => {}
            Level::Error | Level::Warn => shell::tell("warning", DOUBTFUL, record.args()),
            _ => shell::tell("note", DIM, record.args()),
        }
    }

    fn flush(&self) {}
}
