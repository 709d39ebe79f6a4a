//! The stored form of property sets, and its grammar.

use std::fmt::Display;
use std::{iter, str};

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::u32 as decimal;
use nom::combinator::all_consuming;
use nom::sequence::preceded;
use nom::{IResult, Parser};

use super::{ByteArray, Property, PropertySets, Value, base64};
use crate::region::Region;
use crate::{Error, ErrorKind, Result};

/// Property text, not yet decoded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Properties<'data>(Region<'data>);

/// A line of property text.
#[derive(Clone, Debug)]
pub enum Line<'data> {
    /// The name of the set that the following properties belong to.
    Set(&'data str),
    /// A key and its value.
    Property(Property<'data>),
}

impl<'data> Properties<'data> {
    /// Wraps text of any origin.
    pub fn new(text: &'data [u8]) -> Self {
        Self(Region::new(text))
    }

    pub(crate) fn at(region: Region<'data>) -> Self {
        Self(region)
    }

    pub(crate) fn region(self) -> Region<'data> {
        self.0
    }

    /// The text as it is stored.
    pub fn text(self) -> &'data [u8] {
        self.0.bytes
    }

    /// Whether `word` occurs anywhere in the text: a cheap test before decoding.
    pub fn mentions(self, word: &str) -> bool {
        memchr::memmem::find(self.0.bytes, word.as_bytes()).is_some()
    }

    /// The lines in order, without blank ones. A broken line is an error and hides no other.
    pub fn lines(self) -> impl Iterator<Item = Result<Line<'data>>> {
        let Region { bytes, start } = self.0;
        // Checking all the text at once is much faster than line by line.
        let valid: &str = str::from_utf8(bytes).unwrap_or_default();
        let mut ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
        let (mut next, mut in_set) = (0, false);
        iter::from_fn(move || {
            loop {
                let range = next..ends.next()?;
                let offset = start + range.start;
                next = range.end + 1;
                let Ok(line) =
                    valid.get(range.clone()).map_or_else(|| str::from_utf8(&bytes[range]), Ok)
                else {
                    return Some(Err(error(offset, "the line is not UTF-8")));
                };
                let line = line.strip_suffix('\r').unwrap_or(line);
                if !line.is_empty() {
                    return Some(parse_line(line, offset, &mut in_set));
                }
            }
        })
    }

    /// Decodes every line, failing at the first broken one.
    pub fn decode(self) -> Result<PropertySets<'data>> {
        PropertySets::from_lines(self.lines())
    }
}

#[cold]
fn error(offset: usize, problem: impl Display) -> Error {
    Error::new(ErrorKind::BadProperty, offset, format_args!("broken property text: {problem}"))
}

fn parse_line<'data>(line: &'data str, offset: usize, in_set: &mut bool) -> Result<Line<'data>> {
    if let Some(rest) = line.strip_prefix('[') {
        *in_set = true;
        let name = rest.rsplit_once(']').map(|(name, _)| Line::Set(name));
        return name.ok_or_else(|| error(offset, "a set's name has no closing bracket"));
    }
    // No value holds `=`, so splitting at the last one reads even a key that does.
    let Some(split @ 1..) = memchr::memrchr(b'=', line.as_bytes()) else {
        return Err(error(offset, "expected [set] or key=value"));
    };
    let (key, value) = (&line[..split], &line[split + 1..]);
    if !*in_set {
        return Err(error(offset, format_args!("{key:?} comes before any [set]")));
    }
    let value =
        parse_value(value).map_err(|problem| error(offset, format_args!("{key:?}: {problem}")))?;
    Ok(Line::Property(Property { key: key.into(), value, offset }))
}

fn parse_value(text: &str) -> Result<Value<'_>, String> {
    let number = preceded(tag("1|"), decimal).map(Some);
    let array = preceded(tag("2|"), take_while(base64::is_digit)).map(|_| None);
    let parsed: IResult<&[u8], Option<u32>, ()> =
        all_consuming(alt((number, array))).parse(text.as_bytes());
    match parsed {
        Ok((_, Some(number))) => Ok(Value::Number(number)),
        Ok((_, None)) => ByteArray::from_text(&text[2..]).map(Value::Bytes),
        Err(_) if text.starts_with("1|") => Err("expected a decimal number below 2^32".to_owned()),
        Err(_) if text.starts_with("2|") => Err("expected base64 digits".to_owned()),
        Err(_) => Err("expected 1|number or 2|base64".to_owned()),
    }
}
