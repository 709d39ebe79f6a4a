//! Where a part comes from, and what of that a SYCLBIN cannot take.

use crate::edit::{Error, Part, Result};
use crate::fit::{self, Unfit};
use crate::interface::Interface;
use crate::names::display_name;
use crate::options::BuildOptions;
use crate::payload::PayloadKind;
use crate::properties::BuildHints;

const NEEDS_LINK: &str = "it is LLVM IR, and needs the device link first";

/// Why no runtime could use this code from a SYCLBIN, as far as only its interface shows.
pub(super) fn obstacle(interface: &Interface<'_>) -> Option<Box<str>> {
    if let Some(Unfit::NeedsDeviceLink(_)) = fit::unread(interface) {
        return Some(NEEDS_LINK.into());
    }
    if let Some(global) = interface.globals().iter().find(|it| it.is_huge()) {
        let (name, size) = (display_name(&global.name), global.size);
        let why =
            format!("device global {name:?} has {size} bytes, more than a property can state");
        return Some(why.into());
    }
    let why = format!(
        "its code does not tell the size and scope of device global {:?}; \
         pack the file that it came from",
        display_name(interface.unclear_globals().next()?)
    );
    Some(why.into())
}

impl Part<'_> {
    pub(crate) fn is_built(&self) -> bool {
        self.is_built
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> String {
        self.image().map_or("the code".to_owned(), |image| format!("image {}", image.id()))
    }

    /// Whether a SYCL compiler made it for a program or library.
    pub(crate) fn is_from_linked_file(&self) -> bool {
        self.image().is_some_and(|image| {
            image.filing().is_none()
                && !image.is_unlinked()
                && !image.property_text().text().is_empty()
        })
    }

    /// The options that its image records for the driver that builds it, which a SYCLBIN cannot.
    pub fn build_options(&self) -> BuildOptions {
        let image = self.image().filter(|image| self.kind().is_ir() && image.filing().is_none());
        let labels = image.and_then(|image| image.labels().ok()).unwrap_or_default();
        let [compile, link] =
            [labels.compile_options, labels.link_options].map(Option::unwrap_or_default);
        // Every runtime adds this one for explicit SIMD.
        let embedded = self.embedded_options.as_deref().unwrap_or("").replace("-vc-codegen", "");
        BuildOptions::new(&format!("{compile} {embedded}"), &link, BuildHints::default())
    }

    pub(crate) fn options_affecting_results(&self) -> Vec<String> {
        self.build_options().affecting_results().map(str::to_owned).collect()
    }

    pub(crate) fn lost_option(&self) -> Option<String> {
        self.options_affecting_results().into_iter().next()
    }

    /// Fails for code that no runtime could use from a SYCLBIN, as writing one does. What a SYCL
    /// compiler put into a SYCLBIN or a linked file always passes.
    pub fn check_usable(&self) -> Result<()> {
        let why = match (self.kind(), &self.obstacle) {
            (_, Some(why)) => why.to_string(),
            _ if self.filing().is_some() || self.is_from_linked_file() => return Ok(()),
            (PayloadKind::LlvmBitcode | PayloadKind::LlvmText | PayloadKind::CudaLtoIr, _) => {
                NEEDS_LINK.to_owned()
            }
            (PayloadKind::OpenMpWrapper | PayloadKind::HostElf, _) => {
                "only OpenMP's runtime can load it".to_owned()
            }
            (PayloadKind::Unknown, _) if self.metadata.is_empty() => {
                "it is in no known format".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::Unusable { what: self.name(), why })
    }
}
