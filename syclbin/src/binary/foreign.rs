//! Says what a file is when it is not device code.

use crate::{Error, ErrorKind};

/// How much of a file is enough to call it text.
const SAMPLE: usize = 1024;

pub(super) fn refuse(bytes: &[u8]) -> Error {
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    let what = match infer::get(sample) {
        _ if bytes.is_empty() => "the file is empty".to_owned(),
        Some(kind) => format!("this is a {} file ({})", kind.extension(), kind.mime_type()),
        None if sample.iter().all(is_text) => "this is a text file".to_owned(),
        None => format!("no known format starts with {:02x?}", &sample[..sample.len().min(4)]),
    };
    Error::new(ErrorKind::UnknownFormat, 0, format_args!("not device code: {what}"))
}
