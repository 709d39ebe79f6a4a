//! The values that a launch passes.

use std::fmt;

use bytemuck::Pod;
use half::{bf16, f16};
use smallvec::SmallVec;

use super::Number;
use crate::memory::Allocation;
use crate::native::NativeHandle;
use crate::{Buffer, MemoryKind, Slice, View, ViewMut};

/// One argument of a [`Launch`](crate::Launch). Numbers, buffers and views convert into it, and
/// are checked against the type that the code records.
#[derive(Clone)]
pub struct Arg<'a>(pub(super) Kind<'a>);

#[derive(Clone)]
pub(super) enum Kind<'a> {
    Value {
        bytes: SmallVec<[u8; 16]>,
        number: Option<Number>,
    },
    /// Only a buffer knows where it belongs, and what it holds.
    Pointer {
        address: usize,
        memory: Option<&'a Allocation>,
        element: Option<Number>,
    },
    MemoryObject(usize),
    Local(usize),
    Handler,
    /// What is wrong with it, which the launch reports.
    Faulty(&'static str),
}

impl<'a> Arg<'a> {
    /// A struct or any other value, passed by value. Only its size is checked.
    pub fn value<T: Pod>(value: &T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// A value in the host's layout, padding included. Only its size is checked.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Kind::Value { bytes: SmallVec::from_slice(bytes), number: None })
    }

    /// A pointer to anything: a buffer's [address](Slice::address), or another library's memory.
    pub fn pointer(address: usize) -> Self {
        Self(Kind::Pointer { address, memory: None, element: None })
    }

    /// A null pointer.
    pub fn null() -> Self {
        Self::pointer(0)
    }

    /// An OpenCL `cl_mem` of the queue's context, where the kernel takes a pointer.
    pub fn memory_object(handle: NativeHandle) -> Self {
        Self(Kind::MemoryObject(handle.expose_provenance()))
    }

    /// This many bytes of memory for each work-group: a `work_group_memory` or a local accessor.
    pub fn local(size: usize) -> Self {
        Self(Kind::Local(size))
    }

    /// A `kernel_handler`, which gives the kernel its specialization constants. It may be left out
    /// only where the file shows that the kernel takes one.
    pub fn kernel_handler() -> Self {
        Self(Kind::Handler)
    }

    /// The same number or buffer without its type, so that the kernel may take it as another.
    #[must_use]
    pub fn reinterpret(mut self) -> Self {
        if let Kind::Value { number: recorded, .. } | Kind::Pointer { element: recorded, .. } =
            &mut self.0
        {
            *recorded = None;
        }
        self
    }

    /// Its bytes and type, if it is passed by value.
    pub(crate) fn as_value(&self) -> Option<(&[u8], Option<Number>)> {
        match &self.0 {
            Kind::Value { bytes, number } => Some((bytes, *number)),
            _ => None,
        }
    }

    /// Its buffer, if the host can take slices of that.
    #[inline]
    pub(super) fn host_memory(&self) -> Option<&Allocation> {
        match self.0 {
            Kind::Pointer { memory, .. } => memory.filter(|it| it.kind != MemoryKind::Device),
            _ => None,
        }
    }

    fn buffer<T: Pod>(slice: &Slice<T>, memory: &'a Allocation) -> Self {
        let address = slice.region.address;
        Self(Kind::Pointer { address, memory: Some(memory), element: Number::of::<T>() })
    }
}

impl<'a, T: Pod> From<&'a Slice<T>> for Arg<'a> {
    fn from(slice: &'a Slice<T>) -> Self {
        Self::buffer(slice, &slice.region.allocation)
    }
}

impl<'a, T: Pod> From<View<'a, T>> for Arg<'a> {
    fn from(view: View<'a, T>) -> Self {
        Self::buffer(&view, view.allocation)
    }
}

macro_rules! from_slices {
    ($($owner:ty),*) => {$(
        impl<'a, T: Pod> From<&'a $owner> for Arg<'a> {
            fn from(owner: &'a $owner) -> Self {
                Self::from(&**owner)
            }
        }
    )*};
}

from_slices!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Arg<'_> {
            #[inline]
            fn from(number: $number) -> Self {
                let bytes = SmallVec::from_slice(&number.to_ne_bytes());
                Self(Kind::Value { bytes, number: Number::of::<$number>() })
            }
        }
    )*};
}

from_numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f16, bf16, f32, f64);

impl From<bool> for Arg<'_> {
    fn from(flag: bool) -> Self {
        u8::from(flag).into()
    }
}

/// What kind of argument it is, as errors put it.
impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Value { number: Some(number), .. } => write!(f, "{number}"),
            Kind::Value { bytes, .. } => write!(f, "a value of {} bytes", bytes.len()),
            Kind::Pointer { element: Some(element), .. } => write!(f, "a pointer to {element}"),
            Kind::Pointer { .. } => f.write_str("a pointer"),
            Kind::MemoryObject(_) => f.write_str("a memory object"),
            Kind::Local(_) => f.write_str("local memory"),
            Kind::Handler => f.write_str("a kernel_handler"),
            Kind::Faulty(what) => f.write_str(what),
        }
    }
}
