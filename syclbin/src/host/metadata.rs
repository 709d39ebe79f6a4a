//! Turns the structures that describe a registered image into labels and property text.

use foldhash::HashSet;

use super::Memory;
use super::descriptor::Record;
use crate::properties::{TextWriter, sets};
use crate::region::Region;
use crate::{ErrorKind, Labels, Result};

/// Words in each kind of record.
pub(crate) const PROPERTY_SET: usize = 3;
const PROPERTY: usize = 4;
const OLD_ENTRY: usize = 4;
const NEW_ENTRY: usize = 7;

pub(crate) const TYPE_NUMBER: u32 = 1;
pub(crate) const TYPE_BYTES: u32 = 2;
const TYPE_STRING: u32 = 3;
/// The bit count at the start of a byte array.
const PREFIX_SIZE: u64 = 8;

/// What the property sets say that the rest of the description depends on.
#[derive(Default)]
struct Seen<'data> {
    has_kernel_names: bool,
    exports: HashSet<&'data [u8]>,
    compile_target: Option<&'data [u8]>,
}

impl<'data> Record<'data> {
    /// Writes the image's properties and kernel names to `text`, and returns its labels.
    pub(crate) fn describe(
        &self,
        memory: &mut Memory<'data>,
        text: &mut TextWriter<'_>,
    ) -> Result<Labels> {
        let seen = self.write_sets(memory, text)?;
        if !seen.has_kernel_names {
            // The entries name exported functions too.
            let names = self.entry_names(memory)?.into_iter();
            let kernels = names.filter(|name| !seen.exports.contains(name));
            text.kernel_names(kernels, self.stored)?;
        }
        let [target, compile_options, link_options] = self.strings.map(|address| {
            memory.string(address, self.stored, "an image's target or options").map(Labels::text)
        });
        let compile_options = compile_options?;
        let arch = seen.compile_target.and_then(Labels::text);
        Ok(Labels {
            target: target?,
            arch: arch.or_else(|| device_option(compile_options.as_deref()?)),
            producer: Some("sycl".to_owned()),
            compile_options,
            link_options: link_options?,
            image_kind: None,
        })
    }

    fn write_sets(
        &self,
        memory: &mut Memory<'data>,
        text: &mut TextWriter<'_>,
    ) -> Result<Seen<'data>> {
        let mut seen = Seen::default();
        let table = memory.table(&self.property_sets, self.stored, "an image's property sets")?;
        for (at, words) in table.records(PROPERTY_SET)? {
            let set = memory.string(words[0], at, "a property set's name")?;
            text.set(set, at)?;
            seen.has_kernel_names |= set == sets::KERNEL_NAMES.as_bytes();
            let properties = memory.table(&(words[1]..words[2]), at, "a set's properties")?;
            for (at, words) in properties.records(PROPERTY)? {
                let key = memory.string(words[0], at, "a property's name")?;
                let data = write_property(memory, text, key, at, words)?;
                if set == sets::EXPORTS.as_bytes() {
                    seen.exports.insert(key);
                } else if key == b"compile_target" && set == sets::REQUIREMENTS.as_bytes() {
                    seen.compile_target = Some(data);
                }
            }
        }
        Ok(seen)
    }

    fn entry_names(&self, memory: &mut Memory<'data>) -> Result<Vec<&'data [u8]>> {
        let table = memory.table(&self.entries, self.stored, "an image's entries")?;
        let (length, name) = entry_layout(&table.words);
        let entries = table.records(length)?;
        entries.map(|(at, words)| memory.string(words[name], at, "a kernel's name")).collect()
    }
}

/// The number of words in each of these entries, and which of them points at its name.
pub(crate) fn entry_layout(table: &[u64]) -> (usize, usize) {
    // The new form has its version and kind where the old one has the name.
    match *table {
        [0, header, 0, name, ..] if name != 0 && header & !0xffff_0000 == 1 => (NEW_ENTRY, 3),
        _ => (OLD_ENTRY, 1),
    }
}

/// Returns the property's data, if it has any beside its record.
fn write_property<'data>(
    memory: &mut Memory<'data>,
    text: &mut TextWriter<'_>,
    key: &[u8],
    at: Region<'_>,
    words: &[u64],
) -> Result<&'data [u8]> {
    let (address, kind, size) = (words[1], words[2] as u32, words[3]);
    match kind {
        TYPE_NUMBER => text.number(key, size as u32, at).map(|()| &[][..]),
        TYPE_BYTES => {
            let stored =
                memory.range(&(address..address.wrapping_add(size)), at, "a property's value")?;
            text.bytes(key, memory.budget.visit(stored)?.bytes, at)?;
            Ok(stored.tail(PREFIX_SIZE).bytes)
        }
        TYPE_STRING => {
            let data = memory.string(address, at, "a property's value")?;
            text.bytes(key, &[&(data.len() as u64 * 8).to_le_bytes(), data].concat(), at)?;
            Ok(data)
        }
        _ => Err(at.error(
            ErrorKind::BadProperty,
            0,
            format_args!("property type {kind} is not known"),
        )),
    }
}

/// The GPUs that ocloc was asked to compile for.
fn device_option(options: &str) -> Option<String> {
    let devices = options.split_whitespace().skip_while(|&word| word != "-device").nth(1)?;
    Some(devices.trim_matches(['"', '\'']).to_owned())
}
