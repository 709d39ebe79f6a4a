//! Ends the process tidily on a signal: no partial file stays, and a truncated input is named.

use std::sync::Once;
use std::{io, mem, ptr, thread};

use libc::{SIG_DFL, SIG_IGN, SIGBUS, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ, c_int};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use crate::outcome::{Failure, Status};
use crate::shell::{self, BAD};
use crate::{output, sources};

/// Starts the thread that handles signals, unless it runs already.
pub(crate) fn watch() -> io::Result<()> {
    static STARTED: Once = Once::new();
    let mut result = Ok(());
    STARTED.call_once(|| result = start());
    result
}

fn start() -> io::Result<()> {
    // Rust's own handler would run first, and let the next fault kill the process.
    // SAFETY: the default action is valid for every signal.
    #[allow(unsafe_code, reason = "FFI")]
    unsafe {
        libc::signal(SIGBUS, SIG_DFL)
    };
    let endings = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&end| !is_ignored(end));
    let mut signals = Signals::new(endings.chain([SIGBUS, SIGXFSZ]))?;
    // Past the limit on a file's size, the write itself fails and says why.
    let wait = move || signals.forever().find(|&signal| signal != SIGXFSZ).map(end);
    thread::Builder::new().stack_size(256 << 10).spawn(wait).map(drop)
}

/// A command that `nohup` or a shell has shielded from a signal stays so.
#[allow(unsafe_code, reason = "FFI")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == SIG_IGN
    }
}

/// A thread that has read past the end of a mapped file faults over and over until this is done.
fn end(signal: c_int) {
    let _no_more_files = output::remove_partial_files();
    if signal == SIGBUS {
        let message = match sources::check_unchanged() {
            Err(Failure::Message(_, message)) => message,
            _ => "a bus error: an input was truncated, or its disk failed".to_owned(),
        };
        shell::tell("error", BAD, message);
        low_level::exit(Status::Trouble as c_int);
    }
    // The caller must see that the signal ended us, or a shell's loop would go on.
    let _ = low_level::emulate_default_handler(signal);
}
