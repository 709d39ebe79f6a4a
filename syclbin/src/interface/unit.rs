//! The translation unit within which a kernel's name means something.

use std::iter::successors;

use crate::payload::PayloadKind;
use crate::{Container, Format, Image};

/// A translation unit of CUDA or HIP code. Each may have a `static` kernel of the same name, so a
/// kernel is known by its unit and its symbol. It means something only while the file is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit(usize);

impl Image<'_> {
    /// The translation unit that it comes from. SYCL's and OpenMP's names hold for the whole
    /// file, so their images have none. All unregistered code counts as one unit of its own.
    pub fn unit(&self) -> Option<Unit> {
        if !self.is_registered() {
            return Some(Unit(0));
        }
        if self.filing().is_some() || self.is_in_device_link() {
            return None;
        }
        let at = |bytes: &[u8]| Unit(bytes.as_ptr().addr());
        match self.labels().ok()?.producer.as_deref() {
            Some("hip" | "hipv4" | "cuda") => {
                let is_unit = |container: &Container<'_>| {
                    use Format::{Bundle, CoffObject, ElfObject, TextBundle};
                    matches!(container.format(), Bundle | TextBundle | ElfObject | CoffObject)
                };
                let unit = successors(Some(self.container()), Container::parent).find(is_unit)?;
                Some(at(unit.region().bytes))
            }
            // nvcc writes one fatbin for each unit, and a linker joins them in one section.
            None if self.container().format() == Format::Section => {
                (self.kind() == Ok(PayloadKind::CudaFatbin)).then(|| at(self.stored()))
            }
            _ => None,
        }
    }
}
