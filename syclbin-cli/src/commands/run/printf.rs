//! Keeps what a kernel prints out of output that a program reads.

use std::io;

/// Runs `work`, with the process's stdout leading to stderr if `is_wanted`. Drivers print a
/// kernel's `printf` there themselves, and all of it is out when this returns.
#[cfg(unix)]
#[allow(unsafe_code, reason = "it calls the C library")]
pub(super) fn aside_if<T>(is_wanted: bool, work: impl FnOnce() -> T) -> io::Result<T> {
    use std::os::fd::{AsFd, AsRawFd, RawFd};

    let lead_to = |target: RawFd| {
        // SAFETY: both descriptors are open, and null stands for all of C's streams.
        let status = unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::dup2(target, libc::STDOUT_FILENO)
        };
        if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    let stdout = io::stdout().as_fd().try_clone_to_owned()?;
    lead_to(if is_wanted { libc::STDERR_FILENO } else { libc::STDOUT_FILENO })?;
    let outcome = work();
    lead_to(stdout.as_raw_fd()).map(|()| outcome)
}

#[cfg(not(unix))]
pub(super) fn aside_if<T>(_: bool, work: impl FnOnce() -> T) -> io::Result<T> {
    Ok(work())
}
