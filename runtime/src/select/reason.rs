//! Why an image was turned down, and the error that follows when all were.

use std::fmt;

use syclbin::fit::{Doubt, Unfit};
use syclbin::link::{self, Cause};
use syclbin::names::{brief_name, display_name};

use crate::{Error, ImageRef};

/// How many missing names, and how many images that export them, a sentence spells out.
const SPELT: [usize; 2] = [12, 3];

/// Why one image was turned down, or is in doubt. It displays as a sentence about "it", the image.
#[derive(Clone, Debug)]
pub struct Reason {
    image: ImageRef,
    why: Why,
}

#[derive(Clone, Debug)]
enum Why {
    Refused(Cause<ImageRef>),
    Doubted(Doubt),
    /// What happened when it was compiled, and whether that was a refusal.
    Compiled(String, bool),
}

impl From<link::Reason<ImageRef>> for Reason {
    fn from(link::Reason { image, cause }: link::Reason<ImageRef>) -> Self {
        Self { image, why: Why::Refused(cause) }
    }
}

impl Reason {
    pub(super) fn of_doubt((image, doubt): (ImageRef, Doubt)) -> Self {
        Self { image, why: Why::Doubted(doubt) }
    }

    pub(super) fn in_file_order(reasons: Vec<link::Reason<ImageRef>>) -> Vec<Self> {
        let mut reasons = Vec::from_iter(reasons.into_iter().map(Self::from));
        reasons.sort_by(|a, b| {
            (a.image.file().name(), a.image.id()).cmp(&(b.image.file().name(), b.image.id()))
        });
        reasons
    }

    pub(crate) fn of_compiler(image: ImageRef, sentence: String, is_refusal: bool) -> Self {
        Self { image, why: Why::Compiled(sentence, is_refusal) }
    }

    pub(crate) fn doubt(&self) -> Option<&Doubt> {
        if let Why::Doubted(doubt) = &self.why { Some(doubt) } else { None }
    }

    /// The image.
    pub fn image(&self) -> &ImageRef {
        &self.image
    }

    /// Whether the image gave way to another, whatever its own merits.
    pub fn is_outranked(&self) -> bool {
        matches!(self.why, Why::Refused(Cause::Outranked(_)))
    }

    /// Whether it leaves open that the image would run.
    pub fn is_uncertain(&self) -> bool {
        match &self.why {
            Why::Refused(cause) => cause.is_uncertain(),
            Why::Doubted(_) => true,
            Why::Compiled(_, is_refusal) => !is_refusal,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.why {
            Why::Doubted(doubt) => doubt.fmt(f),
            Why::Compiled(sentence, _) => f.write_str(sentence),
            Why::Refused(Cause::Unfit(unfit)) => unfit.fmt(f),
            Why::Refused(Cause::Outranked(preference)) => preference.fmt(f),
            Why::Refused(Cause::Missing { symbols, reasons, .. }) => {
                let (named, more) = symbols.split_at(symbols.len().min(SPELT[0]));
                let more = if more.is_empty() {
                    String::new()
                } else {
                    format!(" and {} more", more.len())
                };
                write!(
                    f,
                    "it needs {}{more}, which no usable image exports",
                    Vec::from_iter(named.iter().map(|symbol| brief_name(symbol))).join(", ")
                )?;
                let exporters = reasons.iter().take(SPELT[1]).cloned().map(Self::from);
                match Vec::from_iter(exporters.map(|r| format!("image {}: {r}", r.image.id()))) {
                    exporters if exporters.is_empty() => Ok(()),
                    exporters => write!(f, " ({})", exporters.join("; ")),
                }
            }
            Why::Refused(Cause::Duplicate { symbol, images: [first, second] }) => {
                write!(f, "{} is defined twice: in {first} and in {second}", brief_name(symbol))
            }
        }
    }
}

/// The error for `what`, all of whose images were turned down. A fault of linking comes first, as
/// that image did suit the device.
pub(crate) fn refusal(what: &str, device: &dyn fmt::Display, reasons: &[Reason]) -> Error {
    let specific = reasons.iter().find_map(|reason| match &reason.why {
        Why::Refused(Cause::Missing { symbols, needed_by, reasons }) => {
            Some(Error::MissingSymbol {
                symbols: shown(symbols),
                needed_by: needed_by.to_string(),
                reasons: lines(&Reason::in_file_order(reasons.to_vec())),
            })
        }
        Why::Refused(Cause::Duplicate { symbol, images }) => Some(Error::DuplicateSymbol {
            symbol: display_name(symbol).into_owned(),
            images: images.each_ref().map(ImageRef::to_string),
        }),
        Why::Refused(Cause::Unfit(unfit)) => match &**unfit {
            Unfit::Damaged(cause) => Some(reason.image.file().unreadable(cause.clone())),
            _ => None,
        },
        Why::Refused(Cause::Outranked(_)) | Why::Doubted(_) | Why::Compiled(..) => None,
    });
    specific.unwrap_or_else(|| Error::NoUsableImage {
        what: what.to_owned(),
        device: device.to_string(),
        reasons: lines(reasons),
    })
}

fn shown(symbols: &[String]) -> Vec<String> {
    symbols.iter().map(|symbol| display_name(symbol).into_owned()).collect()
}

fn lines(reasons: &[Reason]) -> Vec<String> {
    reasons.iter().map(|reason| format!("{}: {reason}", reason.image)).collect()
}
