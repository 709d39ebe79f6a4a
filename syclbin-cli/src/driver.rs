//! What the commands that reach a device share.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};
use syclbin_runtime::{CodeFile, Device, Error, Selector};

use crate::input::Input;
use crate::outcome::{Failure, Outcome};
use crate::shell::{self, DIM, DOUBTFUL};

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

/// Shows the runtime's warnings, and if `verbose` what it does.
pub(crate) fn start_logging(verbose: bool) {
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(if verbose { LevelFilter::Debug } else { LevelFilter::Warn });
    }
}

/// A bar for compilations, which draws only on a terminal, and the function that moves it.
pub(crate) fn compile_bar() -> impl Fn(usize, usize) + Sync {
    let style = ProgressStyle::with_template("compiling {wide_bar} {pos} of {len}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    move |ended, total| {
        bar.set_length(total as u64);
        bar.set_position(ended as u64);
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
