//! Values in words, by what their set and key mean.

use std::fmt::{Display, Write};

use super::module::size_and_scope;
use super::requirements::aspects;
use super::{ArgumentMask, ByteArray, Leaf, Property, Value, sets};
use crate::{Release, Result};

impl Property<'_> {
    /// Appends the value to `out` in words, given its `set` and the release that numbers its
    /// aspects. An array that is unknown or has the wrong shape appears as hexadecimal bytes.
    pub fn describe(&self, set: &str, release: Release, out: &mut String) {
        match self.value() {
            Value::Number(number) => out.push_str(itoa::Buffer::new().format(*number)),
            Value::Bytes(array) => {
                if !self.describe_known(set, release, out).unwrap_or(false) {
                    describe_unknown(array, out);
                }
            }
        }
    }

    fn describe_known(&self, set: &str, release: Release, out: &mut String) -> Result<bool> {
        let tag = || self.key().rsplit_once('@').map_or(self.key(), |(_, tag)| tag);
        match (set, self.key()) {
            (sets::ARGUMENT_MASKS, _) => describe_mask(&ArgumentMask::read(self)?, out),
            (sets::REQUIREMENTS, "aspects" | "fixed_target") => join(aspects(self, release)?, out),
            (sets::REQUIREMENTS, "reqd_work_group_size_uint64_t") => {
                join(self.elements(u64::from_le_bytes)?, out)
            }
            (sets::REQUIREMENTS | sets::PROGRAM_METADATA, _) if tag().ends_with("_size") => {
                join(self.numbers()?, out)
            }
            (sets::HOST_PIPES, _) => join(self.numbers()?, out),
            (sets::SPEC_CONSTANTS, _) => {
                join(Leaf::read_all(self)?.into_iter().map(describe_leaf), out)
            }
            (sets::SPEC_DEFAULTS | sets::SPEC_SET_VALUES, _) => hex(self.array()?, out),
            (sets::DEVICE_GLOBALS, _) => {
                let (size, image_scope) = size_and_scope(self)?;
                let scope = if image_scope { "device_image_scope" } else { "behind a pointer" };
                join([format!("{size} bytes").as_str(), scope], out);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn describe_mask(mask: &ArgumentMask, out: &mut String) {
    let mut number = itoa::Buffer::new();
    out.push_str(number.format(mask.count()));
    out.push_str(if mask.count() == 1 { " argument, " } else { " arguments, " });
    let mut separator = "eliminated: ";
    for index in mask.eliminated() {
        out.push_str(std::mem::replace(&mut separator, " "));
        out.push_str(number.format(index));
    }
    if separator != " " {
        out.push_str("none eliminated");
    }
    if mask.is_doubled() {
        out.push_str(" (size prefix doubled)");
    }
}

fn describe_leaf(leaf: Leaf) -> String {
    let name = if leaf.is_padding() { "padding".to_owned() } else { format!("id {}", leaf.id) };
    format!("{name} at {}..{}", leaf.offset, leaf.offset.saturating_add(leaf.size))
}

/// Strings have no type of their own, so printable bytes are taken for one.
fn describe_unknown(array: &ByteArray<'_>, out: &mut String) {
    let bytes: Vec<u8> = array.bytes().collect();
    let text = str::from_utf8(&bytes).ok().map(|text| text.strip_suffix('\0').unwrap_or(text));
    match text.filter(|text| array.bits().is_multiple_of(8) && !text.contains(char::is_control)) {
        Some(text) if bytes != [0] => out.push_str(text),
        _ => hex(array, out),
    }
}

fn hex(array: &ByteArray<'_>, out: &mut String) {
    for (index, byte) in array.bytes().enumerate() {
        let _ = write!(out, "{}{byte:02x}", if index == 0 { "" } else { " " });
    }
    if !array.bits().is_multiple_of(8) {
        let _ = write!(out, " ({} bits)", array.bits());
    }
}

fn join<T: Display>(items: impl IntoIterator<Item = T>, out: &mut String) {
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(out, "{}{item}", if index == 0 { "" } else { ", " });
    }
}
