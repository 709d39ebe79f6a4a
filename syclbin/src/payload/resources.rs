//! What a compiled kernel takes of a GPU.

/// The figures that a compiler recorded for one kernel. Sizes are bytes, and `None` means that the
/// code does not record the figure.
///
/// Vendors count differently. On Intel GPUs, registers, spills and private memory are those of a
/// hardware thread, which runs a whole sub-group. On NVIDIA and AMD GPUs they are one work-item's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Resources {
    /// Intel's GRF count, NVIDIA's registers, or AMD's vector registers.
    pub registers: Option<u32>,
    /// The work-items that one hardware thread runs. Intel's explicit SIMD kernels have 1.
    pub simd: Option<u32>,
    /// The memory for values that did not fit in registers. A cubin does not tell it from the rest
    /// of its `private` memory. On AMD GPUs it is 4 bytes for each spilled vector register.
    pub spill: Option<u32>,
    /// Private memory, or the stack. On NVIDIA and AMD GPUs it includes the spills.
    pub private: Option<u32>,
    /// Whether its stack can grow past `private` as it runs.
    pub has_dynamic_stack: bool,
    /// The work-group memory that the code declares. A launch may add more.
    pub local: Option<u32>,
    /// Its instructions, without functions that it shares with other kernels.
    pub code_size: Option<u64>,
}
