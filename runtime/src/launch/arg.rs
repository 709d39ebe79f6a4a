//! The values that a launch passes.

use std::fmt;

use bytemuck::Pod;
use smallvec::SmallVec;

use crate::Buffer;
use crate::context::Site;

/// One argument of a [`Launch`](crate::Launch). Numbers and `&Buffer` convert into it.
#[derive(Clone)]
pub struct Arg<'a>(pub(super) Kind<'a>);

#[derive(Clone)]
pub(super) enum Kind<'a> {
    Value {
        bytes: SmallVec<[u8; 16]>,
        class: Class,
    },
    /// Only a buffer knows where it belongs.
    Pointer {
        address: usize,
        site: Option<&'a Site>,
    },
    Local(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Integer,
    Float,
    Untyped,
}

impl Arg<'_> {
    /// A struct or any other value, passed by value. Only its size is checked.
    pub fn value<T: Pod>(value: &T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// A value in the host's layout, padding included. Only its size is checked.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Kind::Value { bytes: SmallVec::from_slice(bytes), class: Class::Untyped })
    }

    /// A pointer into a buffer, from its [address](Buffer::address).
    pub fn pointer(address: usize) -> Self {
        Self(Kind::Pointer { address, site: None })
    }

    /// A null pointer.
    pub fn null() -> Self {
        Self::pointer(0)
    }

    /// This many bytes of memory for each work-group: a `work_group_memory` or a local accessor.
    pub fn local(size: usize) -> Self {
        Self(Kind::Local(size))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self(Kind::Pointer { address: buffer.address(), site: Some(&buffer.site) })
    }
}

macro_rules! from_numbers {
    ($class:ident: $($number:ty),*) => {$(
        impl From<$number> for Arg<'_> {
            fn from(number: $number) -> Self {
                let bytes = SmallVec::from_slice(&number.to_ne_bytes());
                Self(Kind::Value { bytes, class: Class::$class })
            }
        }
    )*};
}

from_numbers!(Integer: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
from_numbers!(Float: f32, f64);

impl From<bool> for Arg<'_> {
    fn from(flag: bool) -> Self {
        u8::from(flag).into()
    }
}

/// What kind of argument it is, as errors put it.
impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Value { bytes, class } => match class {
                Class::Integer => write!(f, "an integer of {} bits", bytes.len() * 8),
                Class::Float => write!(f, "a float of {} bits", bytes.len() * 8),
                Class::Untyped => write!(f, "a value of {} bytes", bytes.len()),
            },
            Kind::Pointer { .. } => f.write_str("a pointer"),
            Kind::Local(_) => f.write_str("local memory"),
        }
    }
}
