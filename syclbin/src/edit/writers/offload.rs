//! Writes a draft as a plain OffloadBinary.

use std::io::Write;

use foldhash::{HashMap, HashSet};

use crate::edit::{Draft, Part, Result};
use crate::offload::{Entry, EntryWriter, ImageKind, OffloadKind, OffloadWriter, Version};
use crate::payload::PayloadKind;

/// The strings that are written from a part's labels.
const LABELS: [&[u8]; 4] = [b"triple", b"arch", b"compile-opts", b"link-opts"];

impl<'a> Draft<'a> {
    /// Writes the code alone, as a run of version 1 OffloadBinaries: the form that every LLVM
    /// reads. That format has no place for a state or for properties. An entry of another OffloadBinary
    /// keeps its flags and strings.
    ///
    /// # Errors
    /// Two kernels of one name, and what [`check_offload`](Self::check_offload) finds.
    pub fn write_offload(&self, out: impl Write) -> Result<()> {
        self.check_offload()?;
        self.force_write_offload(out)
    }

    /// As [`write_offload`](Self::write_offload), whichever properties are lost.
    pub fn force_write_offload(&self, out: impl Write) -> Result<()> {
        self.check_kernels_stay_apart()?;
        let mut writer = OffloadWriter::new(Version::V1);
        let sources = self.source_entries();
        for part in &self.parts {
            let mut entry = part.entry()?;
            let source = part.image().and_then(|image| sources.get(&image.stored().as_ptr()));
            for string in source.into_iter().flat_map(Entry::strings) {
                // Version 1 cannot hold a NUL, which only a table of symbols has.
                let (key, value) = string?;
                if !LABELS.contains(&key) && !value.contains(&0) {
                    entry = entry.string(key, value);
                }
            }
            writer.entry(entry.flags(source.map_or(0, Entry::flags)));
        }
        Ok(writer.write_to(out)?)
    }

    /// The entries of the OffloadBinaries that parts come from, by where their images start.
    fn source_entries(&self) -> HashMap<*const u8, Entry<'a>> {
        let mut seen = HashSet::default();
        let containers = self.parts.iter().filter_map(Part::image).map(|image| image.container());
        let binaries = containers
            .filter(|container| seen.insert(container.region().bytes.as_ptr()))
            .filter_map(|container| container.as_offload());
        let entries = binaries.flat_map(|binary| binary.entries().flatten());
        entries.map(|entry| (entry.image().as_ptr(), entry)).collect()
    }
}

impl Part<'_> {
    fn entry(&self) -> Result<EntryWriter<'_>> {
        let labels = self.image().map(|image| image.labels()).transpose()?.unwrap_or_default();
        let image_kind = match self.kind() {
            PayloadKind::Spirv => ImageKind::SPIRV,
            PayloadKind::LlvmBitcode | PayloadKind::LlvmText => ImageKind::BITCODE,
            PayloadKind::Ptx => ImageKind::PTX,
            PayloadKind::Cubin => ImageKind::CUBIN,
            PayloadKind::CudaFatbin => ImageKind::FATBINARY,
            PayloadKind::Unknown => labels.image_kind.unwrap_or(ImageKind::NONE),
            _ => ImageKind::OBJECT,
        };
        let offload_kind = match labels.producer.as_deref() {
            Some("openmp") => OffloadKind::OPENMP,
            Some("cuda") => OffloadKind::CUDA,
            Some("hip" | "hipv4") => OffloadKind::HIP,
            _ => OffloadKind::SYCL,
        };
        let arch = if self.archs().is_empty() { "generic".to_owned() } else { self.arch_label() };
        let mut entry = EntryWriter::of(image_kind, offload_kind, self.code.contents())
            .string("triple", self.target())
            .string("arch", arch);
        for (key, options) in
            [("compile-opts", labels.compile_options), ("link-opts", labels.link_options)]
        {
            if let Some(options) = options {
                entry = entry.string(key, options);
            }
        }
        Ok(entry)
    }
}
