//! Describes a launch, and checks it before a driver sees it.

mod arg;
mod geometry;
mod number;
mod range;
mod signature;

pub use arg::Arg;
use bytemuck::Pod;
pub(crate) use geometry::Geometry;
pub(crate) use number::{Number, REINTERPRET};
pub use range::Range;
pub(crate) use signature::{Args, Offsets, Signature, parameters};
use smallvec::SmallVec;

use crate::Slice;
use crate::memory::Allocation;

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
    has_wide_ids: bool,
    /// What is among the arguments, so that a launch need not search them.
    has_local_array: bool,
    has_host_memory: bool,
}

impl<'a> Launch<'a> {
    /// A launch of this many work-items.
    #[inline]
    pub fn new(global: impl Into<Range>) -> Self {
        let (global, args) = (global.into(), SmallVec::new());
        Self {
            global,
            local: None,
            offset: None,
            scratch: 0,
            args,
            is_compiled_order: false,
            has_wide_ids: false,
            has_local_array: false,
            has_host_memory: false,
        }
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

    /// States that the code was built with `-fno-sycl-id-queries-fit-in-int`. Without that, a SYCL
    /// kernel takes every ID for an `int`, so larger ranges and offsets are refused.
    pub fn wide_ids(mut self) -> Self {
        self.has_wide_ids = true;
        self
    }

    /// The next argument of the source's signature. Give those that the compiler eliminated too.
    #[inline]
    pub fn arg(mut self, arg: impl Into<Arg<'a>>) -> Self {
        let arg = arg.into();
        self.has_local_array |= matches!(arg.0, arg::Kind::Local(_));
        self.has_host_memory |= arg.host_memory().is_some();
        self.args.push(arg);
        self
    }

    /// The next argument, a `sycl::accessor` to the first elements of `slice` in this shape. It
    /// counts as four: a pointer, two ranges and an offset.
    pub fn accessor<T: Pod>(self, slice: &'a Slice<T>, shape: impl Into<Range>) -> Self {
        let shape = shape.into();
        match shape.count().filter(|&count| count <= slice.len()) {
            Some(_) => self.arg(slice),
            None => self.arg(Arg(arg::Kind::Faulty("an accessor that is larger than its buffer"))),
        }
        .with_shape(shape)
    }

    /// The next argument, a `sycl::local_accessor<T>` of this shape. It counts as four too.
    pub fn local_accessor<T: Pod>(self, shape: impl Into<Range>) -> Self {
        let shape = shape.into();
        let count = shape.count().unwrap_or(usize::MAX);
        self.arg(Arg::local(count.saturating_mul(size_of::<T>()))).with_shape(shape)
    }

    fn with_shape(self, shape: Range) -> Self {
        let sizes: SmallVec<[usize; 3]> = shape.sizes().collect();
        let [range, offset] = [&sizes[..], &[0; 3][..sizes.len()]]
            .map(|sizes| Arg::bytes(bytemuck::cast_slice(sizes)));
        self.arg(range.clone()).arg(range).arg(offset)
    }

    /// Makes the arguments follow the compiled kernel's parameters, not the source's.
    pub fn compiled_args(mut self) -> Self {
        self.is_compiled_order = true;
        self
    }

    #[inline]
    pub(crate) fn has_local_memory(&self) -> bool {
        self.has_local_array | (self.scratch != 0)
    }

    #[inline]
    pub(crate) fn has_host_memory(&self) -> bool {
        self.has_host_memory
    }

    /// The buffers among its arguments of which the host can take slices.
    pub(crate) fn host_memory(&self) -> impl Iterator<Item = &Allocation> {
        self.args.iter().filter_map(Arg::host_memory)
    }
}
