//! Describes a launch, and checks it before a driver sees it.

mod arg;
mod geometry;
mod range;
mod signature;

pub use arg::Arg;
pub(crate) use geometry::Limits;
pub use range::Range;
pub(crate) use signature::Signature;
use smallvec::SmallVec;

/// The ranges and arguments of a kernel call. It can be launched any number of times.
///
/// ```
/// use syclbin_runtime::{Arg, Launch};
///
/// let launch = Launch::new([64, 64]).local([8, 8]).arg(2.5_f32).arg(Arg::local(256));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Launch<'a> {
    global: Range,
    local: Option<Range>,
    offset: Option<Range>,
    scratch: usize,
    args: SmallVec<[Arg<'a>; 8]>,
    is_compiled_order: bool,
}

impl<'a> Launch<'a> {
    /// A launch of this many work-items.
    pub fn new(global: impl Into<Range>) -> Self {
        let (global, args) = (global.into(), SmallVec::new());
        Self { global, local: None, offset: None, scratch: 0, args, is_compiled_order: false }
    }

    /// The size of a work-group. Without it, the kernel's required size or the driver decides.
    pub fn local(mut self, size: impl Into<Range>) -> Self {
        self.local = Some(size.into());
        self
    }

    /// The global ID of the first work-item.
    pub fn offset(mut self, offset: impl Into<Range>) -> Self {
        self.offset = Some(offset.into());
        self
    }

    /// The bytes that `get_work_group_scratch_memory` gives each work-group.
    pub fn scratch(mut self, size: usize) -> Self {
        self.scratch = size;
        self
    }

    /// The next argument of the source's signature. Give those that the compiler eliminated too,
    /// and leave out a `kernel_handler`.
    pub fn arg(mut self, arg: impl Into<Arg<'a>>) -> Self {
        self.args.push(arg.into());
        self
    }

    /// Makes the arguments follow the compiled kernel's parameters, not the source's.
    pub fn compiled_args(mut self) -> Self {
        self.is_compiled_order = true;
        self
    }
}
