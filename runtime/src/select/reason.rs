//! Why an image was turned down, and the error that follows when all were.

use std::fmt;

use syclbin::names::display_name;

use crate::{Error, ImageRef};

/// Why one image was turned down. It displays as a sentence about "it", the image.
#[derive(Clone, Debug)]
pub struct Reason {
    pub(super) image: ImageRef,
    pub(super) cause: Cause,
}

#[derive(Clone, Debug)]
pub(super) enum Cause {
    Unfit(String),
    Unreadable(Error),
    Outranked(&'static str),
    /// `needed_by` is the image itself, or one that it imports from.
    Missing {
        symbols: Vec<String>,
        needed_by: ImageRef,
        reasons: Vec<Reason>,
    },
    Duplicate {
        symbol: String,
        images: [ImageRef; 2],
    },
}

impl Reason {
    /// The image.
    pub fn image(&self) -> &ImageRef {
        &self.image
    }

    /// Whether the image would have done, but another is better.
    pub fn is_outranked(&self) -> bool {
        matches!(self.cause, Cause::Outranked(_))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Unfit(why) => f.write_str(why),
            Cause::Outranked(why) => f.write_str(why),
            Cause::Unreadable(Error::Unreadable { cause, .. }) => {
                write!(f, "it is damaged: {cause}")
            }
            Cause::Unreadable(error) => error.fmt(f),
            Cause::Missing { symbols, reasons, .. } => {
                write!(f, "it needs {}, which no usable image exports", shown(symbols).join(", "))?;
                let shown = reasons.iter().take(3).map(|r| format!("image {}: {r}", r.image.id()));
                match shown.collect::<Vec<String>>().join("; ") {
                    exporters if exporters.is_empty() => Ok(()),
                    exporters => write!(f, " ({exporters})"),
                }
            }
            Cause::Duplicate { symbol, images: [first, second] } => {
                write!(f, "{} is defined twice: in {first} and in {second}", display_name(symbol))
            }
        }
    }
}

/// The error for `what`, all of whose images were turned down. A fault of linking comes first, as
/// that image did suit the device.
pub(crate) fn refusal(what: &str, device: &dyn fmt::Display, reasons: &[Reason]) -> Error {
    let specific = reasons.iter().find_map(|reason| match &reason.cause {
        Cause::Missing { symbols, needed_by, reasons } => Some(Error::MissingSymbol {
            symbols: shown(symbols),
            needed_by: needed_by.to_string(),
            reasons: lines(reasons),
        }),
        Cause::Duplicate { symbol, images } => Some(Error::DuplicateSymbol {
            symbol: display_name(symbol).into_owned(),
            images: images.each_ref().map(ImageRef::to_string),
        }),
        Cause::Unreadable(error) => Some(error.clone()),
        Cause::Unfit(_) | Cause::Outranked(_) => None,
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
