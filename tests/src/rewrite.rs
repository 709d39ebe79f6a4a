//! Copies files from the readers to the writers, field by field.

use syclbin::Result;
use syclbin::offload::{EntryWriter, OffloadBinary, OffloadWriter};
use syclbin::sycl::{List, Syclbin, SyclbinWriter};

/// A writer that holds all that `file` does, with metadata as it is stored.
pub fn syclbin<'data>(file: &Syclbin<'data>) -> Result<SyclbinWriter<'data>> {
    let mut writer = SyclbinWriter::with_properties(file.properties()?.text());
    for module in file.modules() {
        let module = module?;
        let copy = writer.module(module.properties()?.text());
        for list in List::ALL {
            for image in module.images(list) {
                let image = image?;
                copy.image(list, image.properties()?.text(), image.payload()?);
            }
        }
    }
    Ok(writer)
}

/// A writer that holds all that `binary` does.
pub fn offload<'data>(binary: &OffloadBinary<'data>) -> Result<OffloadWriter<'data>> {
    let mut writer = OffloadWriter::new(binary.version());
    for entry in binary.entries() {
        let entry = entry?;
        let mut copy = EntryWriter::new(entry.image_kind(), entry.offload_kind(), entry.image());
        for string in entry.strings() {
            let (key, value) = string?;
            copy = copy.string(key, value);
        }
        writer.entry(copy.flags(entry.flags()));
    }
    Ok(writer)
}

/// The bytes that `write` puts out.
pub fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("writing to memory");
    bytes
}
