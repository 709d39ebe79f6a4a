//! What the backends share to declare and call C functions.
//!
//! Declarations keep their C names and go through these macros, so that `headers.rs` can hold
//! each of them against the real headers.

use std::any::Any;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Foreign, Owner, RawEvent, RawKernel};
use crate::{Backend, Error, Result};

/// Declares constants, and lists them in `CONSTANTS` for the header test.
macro_rules! constants {
    ($($type:ty { $($name:ident = $value:expr,)+ })+) => {
        $($(pub(super) const $name: $type = $value;)+)+

        #[cfg(test)]
        pub(super) const CONSTANTS: &[(&str, i64)] = &[$($((stringify!($name), $name as i64),)+)+];
    };
}

/// Declares `STATUSES`, the names of a driver's status codes.
macro_rules! statuses {
    ($prefix:literal: $($name:ident = $value:expr,)+) => {
        const STATUSES: &[(&str, i64)] = &[$((concat!($prefix, stringify!($name)), $value),)+];
    };
}

/// Declares C structures, and lists their layouts in `LAYOUTS` for the header test. Each one's
/// default is all zeros but for the value after a field's `=`.
macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty $(= $value:expr)?,)+ })+) => {
        $(
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub(super) struct $name {
                $(pub(super) $field: $type,)+
            }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: the fields are numbers and raw pointers.
                    let zeros: Self = unsafe { std::mem::zeroed() };
                    Self { $($($field: $value,)?)+ ..zeros }
                }
            }
        )+

        #[cfg(test)]
        const LAYOUTS: &[$crate::backend::headers::Layout] = &[$((
            stringify!($name),
            size_of::<$name>(),
            &[$((stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>())),+],
        ),)+];
    };
}

/// Declares a table of functions.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $(fn $name:ident($($arg:ty),* $(,)?) -> $result:ty;)+ }) => {
        $(#[$doc])*
        pub(super) struct $table {
            $(pub(super) $name: unsafe extern "C" fn($($arg),*) -> $result,)+
        }

        impl $table {
            /// # Safety
            /// `find` gives the lasting address of the function with that name and this signature.
            pub(super) unsafe fn load<E>(
                find: impl Fn(&std::ffi::CStr) -> Result<std::ptr::NonNull<c_void>, E>,
            ) -> Result<Self, E> {
                Ok(Self {$(
                    $name: {
                        let name = concat!(stringify!($name), "\0").as_bytes();
                        let name = std::ffi::CStr::from_bytes_with_nul(name).expect("one NUL");
                        type Function = unsafe extern "C" fn($($arg),*) -> $result;
                        let address = find(name)?.as_ptr();
                        // SAFETY: the caller vouches for the address.
                        unsafe { std::mem::transmute::<*mut c_void, Function>(address) }
                    },
                )+})
            }

            #[cfg(test)]
            #[allow(dead_code, reason = "the headers lack some extensions")]
            pub(super) const SIGNATURES: &[$crate::backend::headers::Signature] =
                &[$((stringify!($name), stringify!($result), &[$(stringify!($arg)),*]),)+];
        }
    };
}

/// Calls a function of a table and turns its status into a `Result` that names it.
macro_rules! call {
    ($table:expr, $name:ident($($arg:expr),* $(,)?)) => {
        ($table.$name)($($arg),*).check(stringify!($name))
    };
}

/// As [`call`], for a function that leaves its result behind one more, last argument.
macro_rules! fetch {
    ($table:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let mut result = Default::default();
        ($table.$name)($($arg,)* &mut result as &mut _).check(stringify!($name)).map(|()| result)
    }};
}

pub(super) use {call, constants, fetch, functions, statuses, structures};

/// A driver's object, or an address that it gave out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) *mut c_void);

// SAFETY: no driver ties an object to a thread. Those that need a lock are kept behind one.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub(super) const NULL: Self = Self(ptr::null_mut());
}

/// A handle that releases itself. Declare it before the field that keeps its parent alive.
pub(super) struct Owned<Status> {
    handle: Handle,
    release: Release<Status>,
}

enum Release<Status> {
    Call(unsafe extern "C" fn(Handle) -> Status),
    Drop { _owner: Owner },
}

impl<Status> Owned<Status> {
    /// # Safety
    /// `release` ends the life of `handle`, and nothing else does.
    pub(super) unsafe fn new(
        handle: Handle,
        release: unsafe extern "C" fn(Handle) -> Status,
    ) -> Self {
        Self { handle, release: Release::Call(release) }
    }

    pub(super) fn get(&self) -> Handle {
        self.handle
    }
}

impl<Status> From<Foreign> for Owned<Status> {
    fn from(Foreign { handle, owner }: Foreign) -> Self {
        Self { handle, release: Release::Drop { _owner: owner } }
    }
}

impl<Status> Drop for Owned<Status> {
    fn drop(&mut self) {
        if let Release::Call(release) = self.release {
            // SAFETY: promised to `new`.
            unsafe { release(self.handle) };
        }
    }
}

/// The error for a status other than success, named from the backend's `STATUSES`.
#[cold]
pub(super) fn failure(
    backend: Backend,
    call: &'static str,
    code: i64,
    names: &[(&str, i64)],
) -> Error {
    let name = names.iter().find(|(_, known)| *known == code).map(|(name, _)| *name);
    Error::Driver { backend, call, code, name: name.unwrap_or("an unknown status").to_owned() }
}

/// Makes a failed call a failed build.
pub(super) fn with_log(error: Error, log: &str) -> Error {
    match error {
        Error::Driver { backend, call, name, .. } => {
            Error::Build { images: Vec::new(), backend, call, name, log: log.to_owned() }
        }
        other => other,
    }
}

/// Adds one step's messages to a build log.
pub(super) fn append_log(log: &mut String, messages: &str) {
    if !log.is_empty() && !messages.is_empty() {
        log.push('\n');
    }
    log.push_str(messages);
}

#[cold]
pub(super) fn unsupported(backend: Backend, feature: impl Into<String>) -> Error {
    Error::Unsupported { backend, feature: feature.into() }
}

/// Makes the reader's complaint about some code a failed build.
pub(super) fn unreadable(backend: Backend) -> impl Fn(syclbin::Error) -> Error {
    move |error| {
        let name = "damaged code".to_owned();
        Error::Build { images: Vec::new(), backend, call: "loading", name, log: error.to_string() }
    }
}

pub(super) fn c_string(backend: Backend, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| unsupported(backend, format!("the NUL character in {text:?}")))
}

/// The text in a driver's buffer, up to the first NUL.
pub(super) fn text(buffer: &[u8]) -> String {
    let end = memchr::memchr(0, buffer).unwrap_or(buffer.len());
    String::from_utf8_lossy(&buffer[..end]).trim().to_owned()
}

/// # Safety
/// `start` is null or a C string.
pub(super) unsafe fn text_at(start: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned())
}

/// Our locks guard driver state, which a panic on our side cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The backend's own type behind a kernel.
pub(super) fn own_kernel<Kernel: Any>(kernel: &dyn RawKernel) -> &Kernel {
    (kernel as &dyn Any).downcast_ref().expect("a queue gets only kernels of its context")
}

/// The backend's own type behind an event.
pub(super) fn own_event<Event: Any>(event: &dyn RawEvent) -> &Event {
    (event as &dyn Any).downcast_ref().expect("a queue gets only events of its backend")
}

/// Refuses another library's object unless `is_ours`.
pub(super) fn check_belongs(is_ours: bool, object: &str, parent: &str) -> Result<()> {
    let refusal = || Error::Invalid(format!("the native {object} belongs to another {parent}"));
    is_ours.then_some(()).ok_or_else(refusal)
}

/// Calls `fill` for the count, then for the items. It takes a buffer's length, the buffer, and
/// a place for the count, which also holds that length.
pub(super) fn list<T: Clone + Default>(
    fill: impl Fn(u32, *mut T, *mut u32) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = 0;
    fill(0, ptr::null_mut(), &mut count)?;
    let mut items = vec![T::default(); count as usize];
    if count > 0 {
        fill(count, items.as_mut_ptr(), &mut count)?;
    }
    items.truncate(count as usize);
    Ok(items)
}

/// Three sizes as the 32-bit numbers that GPU drivers take.
#[inline(always)]
pub(super) fn narrow(backend: Backend, what: &str, [x, y, z]: [usize; 3]) -> Result<[u32; 3]> {
    match u32::try_from(x | y | z) {
        Ok(_) => Ok([x as u32, y as u32, z as u32]),
        Err(_) => Err(unsupported(backend, format!("{what} above {}", u32::MAX))),
    }
}
