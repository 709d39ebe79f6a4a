//! The states of a bundle, as types.

use syclbin::sycl::State;

/// SYCL C++, OpenCL C, or SPIR-V that came from no SYCL compiler.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Source;

/// Code that has yet to be compiled.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Input;

/// Code that has yet to be linked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Object;

/// Code whose kernels can be launched.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Executable;

/// A state that a SYCLBIN can have: [`Input`], [`Object`] or [`Executable`].
pub trait FileState: sealed::Sealed {
    /// That state, as a file records it.
    const STATE: State;
}

impl FileState for Input {
    const STATE: State = State::Input;
}

impl FileState for Object {
    const STATE: State = State::Object;
}

impl FileState for Executable {
    const STATE: State = State::Executable;
}

mod sealed {
    #[allow(unreachable_pub, reason = "a public trait's bound must be public")]
    pub trait Sealed {}

    impl Sealed for super::Input {}
    impl Sealed for super::Object {}
    impl Sealed for super::Executable {}
}
