//! Narrowing a report to some of a file's code.

use crate::Image;

/// The code that a [breakdown](crate::size) or a [comparison](crate::diff) is about.
pub trait Scope {
    /// For each of an image's [members](Image::members), whether it counts.
    fn members(&self, image: Image<'_>) -> Vec<bool>;

    /// Whether the kernel with this symbol counts. `None` stands for code that is no kernel's.
    fn has_kernel(&self, symbol: Option<&str>) -> bool;
}
