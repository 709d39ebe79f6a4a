//! The names of the known property sets.

/// A SYCLBIN's `state`.
pub const GLOBAL_METADATA: &str = "SYCLBIN/global metadata";
/// An IR module's `type` and `target`.
pub const IR_METADATA: &str = "SYCLBIN/ir module metadata";
/// A native image's `arch` and `target`.
pub const NATIVE_METADATA: &str = "SYCLBIN/native device code image metadata";

/// The symbols of a module's kernels.
pub const KERNEL_NAMES: &str = "SYCL/kernel names";
/// Each kernel's eliminated arguments.
pub const ARGUMENT_MASKS: &str = "SYCL/kernel param opt";
/// The index of each kernel's hidden local-memory argument.
pub const IMPLICIT_LOCAL_ARG: &str = "SYCL/implicit local arg";
/// The kernels that need scratch memory.
pub const DYNAMIC_LOCAL_MEMORY: &str = "SYCL/work group dynamic local mem";
/// The kernels that call `assert`.
pub const ASSERT_USED: &str = "SYCL/assert used";
/// Kernel symbols by their spelling in the source.
pub const REGISTERED_KERNELS: &str = "SYCL/registered kernels";
/// Limits of kernels and symbols of variables, under `name@tag` keys.
pub const PROGRAM_METADATA: &str = "SYCL/program metadata";

/// The scalar leaves of each specialization constant.
pub const SPEC_CONSTANTS: &str = "SYCL/specialization constants";
/// The default values of all specialization constants, under the key `all`.
pub const SPEC_DEFAULTS: &str = "SYCL/specialization constants default values";
/// The values that a user gave them, under the key `all`.
pub const SPEC_SET_VALUES: &str = "SYCL/specialization constants set values";

/// The size and scope of each device global.
pub const DEVICE_GLOBALS: &str = "SYCL/device globals";
/// The element size of each host pipe.
pub const HOST_PIPES: &str = "SYCL/host pipes";
/// The functions that a module defines for others.
pub const EXPORTS: &str = "SYCL/exported symbols";
/// The functions that it needs from others.
pub const IMPORTS: &str = "SYCL/imported symbols";
/// The sets of virtual functions that it defines or uses.
pub const VIRTUAL_FUNCTIONS: &str = "SYCL/virtual functions";
/// Which device library it is.
pub const DEVICELIB_METADATA: &str = "SYCL/devicelib metadata";
/// The fallback libraries that it needs. oneAPI 2026 has dropped this set.
pub const DEVICELIB_MASK: &str = "SYCL/devicelib req mask";
/// What it asks of a device.
pub const REQUIREMENTS: &str = "SYCL/device requirements";
/// How it was compiled.
pub const MISC: &str = "SYCL/misc properties";

/// A set that only a SYCL compiler writes. Text that has it lists every export and import.
pub(crate) const COMPILER_MARK: &str = MISC;
