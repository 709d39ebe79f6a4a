//! Asks the `clGet*Info` functions, which all answer the same way.

use std::ffi::c_void;
use std::ptr;

use bytemuck::Pod;

use crate::Result;
use crate::backend::ffi::{self, Handle};

/// The bytes of a property.
pub(super) struct Answer(Vec<u8>);

/// Asks a `clGet*Info` function, given its arguments up to the property's key.
macro_rules! ask {
    ($table:expr, $name:ident($($arg:expr),+)) => {
        $crate::backend::opencl::query::Answer::fetch(|size, buffer, needed| {
            $crate::backend::ffi::call!($table, $name($($arg,)+ size, buffer, needed))
        })
    };
}

pub(super) use ask;

impl Answer {
    pub(super) fn fetch(
        get: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>,
    ) -> Result<Self> {
        let mut size = 0;
        get(0, ptr::null_mut(), &mut size)?;
        let mut bytes = vec![0_u8; size];
        if size > 0 {
            get(size, bytes.as_mut_ptr().cast(), ptr::null_mut())?;
        }
        Ok(Self(bytes))
    }

    pub(super) fn text(self) -> String {
        ffi::text(&self.0)
    }

    pub(super) fn numbers<T: Pod>(self) -> Vec<T> {
        self.0.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// Where a handle is in a list of them.
    pub(super) fn position_of(self, handle: Handle) -> Option<usize> {
        self.numbers::<usize>().iter().position(|&listed| listed == handle.0.addr())
    }

    /// The first number, or zero.
    pub(super) fn number<T: Pod>(self) -> T {
        self.0.get(..size_of::<T>()).map_or(T::zeroed(), bytemuck::pod_read_unaligned)
    }
}
