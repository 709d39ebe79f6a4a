//! What one kernel's code says of it.

use std::sync::Arc;

use super::{Parameter, Resources, text};

/// A kernel as it was compiled: eliminated parameters are gone, and hidden ones are there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelCode {
    pub(super) name: String,
    /// Shared, as any number of entry points can name one function.
    pub(super) parameters: Option<Arc<[Parameter]>>,
    pub(super) work_group_size: Option<[u32; 3]>,
    pub(super) sub_group_size: Option<u32>,
    pub(super) max_work_group_size: Option<u32>,
    pub(super) is_internal: bool,
    /// Boxed, as IR has none.
    pub(super) resources: Option<Box<Resources>>,
}

impl KernelCode {
    pub(super) fn new(name: &[u8], parameters: Option<Vec<Parameter>>) -> Self {
        Self {
            name: text(name),
            parameters: parameters.map(Arc::from),
            work_group_size: None,
            sub_group_size: None,
            max_work_group_size: None,
            is_internal: false,
            resources: None,
        }
    }

    /// Limits a group to as many work-items as one of these extents has.
    pub(super) fn limited_to(self, extents: Option<[u32; 3]>) -> Self {
        let max_work_group_size = extents.and_then(|[x, y, z]| x.checked_mul(y)?.checked_mul(z));
        Self { max_work_group_size, ..self }
    }

    pub(super) fn taking(self, resources: Resources) -> Self {
        Self { resources: Some(Box::new(resources)), ..self }
    }

    pub(super) fn with_code_size(self, code_size: Option<u64>) -> Self {
        let resources = Resources { code_size, ..self.resources() };
        self.taking(resources)
    }

    /// Its registers, spills, memory and size, as far as the code records them. IR records none.
    pub fn resources(&self) -> Resources {
        self.resources.as_deref().copied().unwrap_or_default()
    }

    /// Its symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a CUDA or HIP kernel that is `static` or in an unnamed namespace, so that
    /// another translation unit may have a different kernel of its name.
    pub fn is_internal(&self) -> bool {
        self.is_internal
    }

    /// Its parameters, unless the code does not describe them.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parameters.as_deref()
    }

    /// The work-group size that it must be launched with, in backend order: SYCL's last dimension
    /// comes first.
    pub fn required_work_group_size(&self) -> Option<[u32; 3]> {
        self.work_group_size
    }

    /// The sub-group size that it asks for. ESIMD kernels have none.
    pub fn required_sub_group_size(&self) -> Option<u32> {
        self.sub_group_size
    }

    /// The most work-items that a group of it may have, if the code sets a limit.
    pub fn max_work_group_size(&self) -> Option<u32> {
        self.max_work_group_size
    }
}
