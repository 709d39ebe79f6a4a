//! The command's surroundings: stdout for results, stderr for all else.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, StdoutLock, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use syclbin::Limits;

use crate::input::Input;
use crate::input::collection::{self, Counts, Found};
use crate::outcome::{Failure, Outcome, Status};
use crate::sources;
use crate::text::{self, Safe};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Writing to it writes to stdout.
pub(crate) struct Shell {
    out: BufWriter<Stdout>,
    colour: bool,
    limits: Limits,
}

impl Shell {
    pub(crate) fn new(limits: Limits) -> Self {
        let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        let out = BufWriter::with_capacity(64 << 10, Stdout(Some(io::stdout().lock())));
        Self { out, colour, limits }
    }

    /// Makes more room in the pipe that stdout may be, so that a long report waits for its reader
    /// less often.
    pub(crate) fn widen_pipe(&self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};
            const SIZE: usize = 256 << 10;
            if fcntl_getpipe_size(io::stdout()).is_ok_and(|size| size < SIZE) {
                let _ = fcntl_setpipe_size(io::stdout(), SIZE);
            }
        }
    }

    /// Opens a file, damaged or not.
    pub(crate) fn open(&mut self, path: &Path) -> Outcome<Input> {
        Input::open(path, self.limits)
    }

    /// Opens a file for a report, which also tells of the code that no table registers.
    pub(crate) fn search(&mut self, path: &Path) -> Outcome<Input> {
        self.open(path).map(Input::searched)
    }

    /// Reports on each file, and on each with device code in a folder, zip or thin archive. One
    /// that fails hides no other, and the worst status wins.
    pub(crate) fn each(
        &mut self,
        paths: &[PathBuf],
        mut report: impl FnMut(&mut Self, &Input) -> Outcome,
    ) -> Outcome {
        let mut last = None;
        let outcome = self.take_each(paths, |shell, input| report(shell, last.insert(input)));
        leave_to_exit(last);
        outcome
    }

    /// The files that [`each`](Self::each) would report on and that have device code, and the
    /// status that the others call for.
    pub(crate) fn open_all(&mut self, paths: &[PathBuf]) -> Outcome<(Vec<Input>, Status)> {
        let mut inputs = Vec::new();
        let status = self.take_each(paths, |_, input| {
            input.require_images()?;
            inputs.push(input);
            Ok(Status::Yes)
        })?;
        Ok((inputs, status))
    }

    /// As [`each`](Self::each), where `report` may keep the file.
    pub(crate) fn take_each(
        &mut self,
        paths: &[PathBuf],
        mut report: impl FnMut(&mut Self, Input) -> Outcome,
    ) -> Outcome {
        let mut worst = Status::Yes;
        collection::walk(paths, self.limits, &mut |found| {
            let outcome = match found {
                Found::Input(input) => report(self, *input),
                Found::Failure(failure) => Err(failure),
                Found::Collection(counts) => self.count(counts),
            };
            worst = worst.max(*outcome.as_ref().unwrap_or(&Status::Yes));
            worst = self.worst(worst, outcome.map(drop))?;
            Ok(())
        })?;
        Ok(worst)
    }

    /// Tells what a collection held. One without any device code must not pass for a clean one.
    fn count(&mut self, Counts { name, inputs, failed, without_code, packed }: Counts) -> Outcome {
        let packed = match packed {
            0 => String::new(),
            _ => format!(", of which {} not opened", text::count(packed, "archive")),
        };
        if inputs + failed == 0 {
            let files = text::count(without_code, "file");
            return Err(Failure::no(format_args!(
                "{name}: holds no device code in {files}{packed}"
            )));
        }
        let (inputs, others) = (text::count(inputs, "file"), text::number(without_code));
        self.note(format_args!("{name}: {inputs} with device code, {others} without{packed}"));
        Ok(Status::Yes)
    }

    /// Tells of a failure that need not end the command, and adds it to `status`.
    pub(crate) fn worst(&mut self, status: Status, outcome: Outcome<()>) -> Outcome {
        match outcome {
            Ok(()) => Ok(status),
            Err(Failure::Message(own, message)) => {
                self.error(message);
                Ok(status.max(own))
            }
            Err(stdout) => Err(stdout),
        }
    }

    /// The columns that a kernel's name may fill on a line of its own. Only a terminal has a limit.
    pub(crate) fn room_for_names(&self) -> Option<usize> {
        io::stdout().is_terminal().then(|| self.width())
    }

    /// The columns that a report may fill: the terminal's, or 80.
    pub(crate) fn width(&self) -> usize {
        let size = terminal_size::terminal_size_of(io::stdout());
        size.map_or(80, |(width, _)| usize::from(width.0).max(40))
    }

    /// `text` in `style`, if stdout shows colours.
    pub(crate) fn paint<T: Display>(&self, style: Style, text: T) -> impl Display + use<T> {
        let style = self.shown(style);
        fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
    }

    /// `style` if stdout shows colours, and otherwise none.
    pub(crate) fn shown(&self, style: Style) -> Style {
        if self.colour { style } else { Style::new() }
    }

    pub(crate) fn error(&mut self, message: impl Display) {
        self.aside("error", BAD, message);
    }

    pub(crate) fn note(&mut self, message: impl Display) {
        self.aside("note", BOLD, message);
    }

    pub(crate) fn aside(&mut self, label: &str, style: Style, message: impl Display) {
        // Keeps the streams in order. If stdout is broken, the next write says so.
        let _ = self.out.flush();
        tell(label, style, message);
    }

    /// Ends the output, and tells of any failure. An input that has changed explains any other.
    pub(crate) fn finish(mut self, outcome: Outcome) -> Status {
        let outcome = sources::check_unchanged().and(outcome);
        match outcome.and_then(|status| Ok(self.out.flush().map(|()| status)?)) {
            Ok(status) => status,
            Err(Failure::Stdout(error)) => {
                self.error(format_args!("cannot write to stdout: {error}"));
                Status::Trouble
            }
            Err(Failure::Message(status, message)) => {
                self.error(message);
                status
            }
        }
    }
}

/// For what a command has built and needs no more. The end of the process frees it all at once,
/// where dropping it piece by piece can take a tenth of the command's time.
pub(crate) fn leave_to_exit<T>(value: T) {
    std::mem::forget(value);
}

/// Writes to stderr. Later lines are indented, so no text from a file can pose as a message.
pub(crate) fn tell(label: &str, style: Style, message: impl Display) {
    let message = message.to_string();
    let lines = message.trim_end().lines().map(|line| Safe(line).to_string());
    let body = lines.collect::<Vec<String>>().join("\n  ");
    // With stderr gone, there is nowhere left to complain.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {body}");
}

impl Write for Shell {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Stdout, until its reader has gone. What is written after that is dropped, so that every
/// command runs to its end and exits as it would have.
struct Stdout(Option<StdoutLock<'static>>);

impl Stdout {
    fn attempt<T>(
        &mut self,
        unread: T,
        action: impl FnOnce(&mut StdoutLock<'static>) -> io::Result<T>,
    ) -> io::Result<T> {
        match self.0.as_mut().map(action) {
            Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => self.0 = None,
            Some(result) => return result,
            None => {}
        }
        Ok(unread)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |out| out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), Write::flush)
    }
}
