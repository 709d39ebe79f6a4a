//! What selection hands to a build: images that suit a device and each other.

use std::sync::Arc;

use syclbin::link::Candidate;

use super::Sources;
use crate::ImageRef;

/// An image that suits a device.
pub(crate) type Pick = Candidate<'static, ImageRef>;

/// The inputs of one program. The image that was asked for comes first.
pub(crate) struct Plan {
    pub(crate) picks: Vec<Arc<Pick>>,
    pub(crate) sources: Vec<Sources>,
    /// Whether it is the sources that were asked for, and not the first image.
    pub(super) is_for_sources: bool,
}

impl Plan {
    pub(crate) fn root(&self) -> Option<&Pick> {
        self.picks.first().filter(|_| !self.is_for_sources).map(|pick| &**pick)
    }
}
