//! Sizes in one to three dimensions.

use std::fmt;

use crate::Error;

/// One to three sizes in SYCL's order, where the last varies fastest. It displays as `2x3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// In the drivers' order, which is the reverse, and then zeros.
    reversed: [usize; 3],
    dimensions: usize,
}

impl Range {
    #[inline]
    fn of(sizes: &[usize]) -> Self {
        let mut reversed = [0; 3];
        reversed.iter_mut().zip(sizes.iter().rev()).for_each(|(slot, size)| *slot = *size);
        Self { reversed, dimensions: sizes.len() }
    }

    /// Sizes in the drivers' order, shown with at least this many dimensions.
    pub(super) fn from_backend(mut reversed: [usize; 3], dimensions: usize) -> Self {
        let used = reversed.iter().rposition(|&size| size != 1).map_or(1, |last| last + 1);
        let dimensions = dimensions.clamp(used, 3);
        reversed[dimensions..].fill(0);
        Self { reversed, dimensions }
    }

    /// Its sizes, in SYCL's order.
    pub fn sizes(self) -> impl Iterator<Item = usize> {
        self.reversed.into_iter().take(self.dimensions).rev()
    }

    /// The product of its sizes, unless that overflows.
    pub(super) fn count(self) -> Option<usize> {
        self.sizes().try_fold(1, usize::checked_mul)
    }

    pub(super) fn dimensions(self) -> usize {
        self.dimensions
    }

    /// In the drivers' order, with `unused` for the dimensions that it lacks.
    #[inline]
    pub(super) fn for_backend(self, unused: usize) -> [usize; 3] {
        let size =
            |axis: usize| self.reversed[axis] | (unused * usize::from(axis >= self.dimensions));
        [size(0), size(1), size(2)]
    }
}

impl From<usize> for Range {
    #[inline]
    fn from(size: usize) -> Self {
        Self::of(&[size])
    }
}

impl<const N: usize> From<[usize; N]> for Range {
    fn from(sizes: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a range has 1 to 3 dimensions") };
        Self::of(&sizes)
    }
}

impl TryFrom<&[usize]> for Range {
    type Error = Error;

    fn try_from(sizes: &[usize]) -> Result<Self, Error> {
        match sizes.len() {
            1..=3 => Ok(Self::of(sizes)),
            count => Err(Error::Invalid(format!("a range has 1 to 3 dimensions, not {count}"))),
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = self.sizes().map(|size| size.to_string());
        f.pad(&sizes.collect::<Vec<_>>().join("x"))
    }
}
