//! Why an image was turned down.

use std::fmt;
use std::sync::Arc;

use crate::fit::Unfit;

/// An image, and why it was turned down.
#[derive(Clone, Debug)]
pub struct Reason<Image> {
    /// The image.
    pub image: Image,
    /// Why.
    pub cause: Cause<Image>,
}

/// Why an image was turned down.
#[derive(Clone, Debug)]
pub enum Cause<Image> {
    /// It does not serve the device, or cannot be linked there.
    Unfit(Arc<Unfit>),
    /// It would have done, but another is better.
    Outranked(Preference),
    /// No usable image exports what it needs.
    Missing {
        /// The functions and variables.
        symbols: Arc<[String]>,
        /// The image itself, or one that it imports from.
        needed_by: Image,
        /// Why the first few images that export them were turned down.
        reasons: Arc<[Reason<Image>]>,
    },
    /// Two images define a name differently, and nothing tells which is meant.
    Duplicate {
        /// The kernel or function.
        symbol: String,
        /// The two images.
        images: [Image; 2],
    },
}

impl<Image> Cause<Image> {
    /// Whether the image might do after all, as some code could not be read.
    pub fn is_uncertain(&self) -> bool {
        match self {
            Self::Unfit(unfit) => unfit.is_uncertain(),
            Self::Missing { reasons, .. } => {
                reasons.iter().any(|reason| reason.cause.is_uncertain())
            }
            Self::Outranked(_) | Self::Duplicate { .. } => false,
        }
    }
}

impl<Image> From<Unfit> for Cause<Image> {
    fn from(unfit: Unfit) -> Self {
        Self::Unfit(Arc::new(unfit))
    }
}

/// What makes another image the better one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's sentence is right below")]
pub enum Preference {
    Native,
    Certain,
    Closer,
    Faster,
    SameFormat,
    Later,
    Equal,
}

impl fmt::Display for Preference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Native => "native code is preferred",
            Self::Certain => "code that is known to suit the device is preferred",
            Self::Closer => "code for a closer architecture is preferred",
            Self::Faster => "a faster variant is preferred",
            Self::SameFormat => "code in the importer's format is preferred",
            Self::Later => "Intel's runtime takes the last native image, whatever it is for",
            Self::Equal => "another image does as well",
        })
    }
}
