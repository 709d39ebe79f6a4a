//! Writes a draft as a SYCLBIN or as a plain OffloadBinary.

use std::io::Write;

use foldhash::HashMap;

use super::metadata::Aim;
use super::{Draft, Part, Result};
use crate::Release;
use crate::emit::Contents;
use crate::identical::Rereadable;
use crate::offload::{EntryWriter, ImageKind, OffloadKind, OffloadWriter, Version};
use crate::payload::PayloadKind;
use crate::properties::sets;
use crate::sycl::SyclbinWriter;
use crate::target::Family;

impl Draft<'_> {
    /// Writes a SYCLBIN that `release` loads, in many small writes. Equal drafts give equal bytes.
    ///
    /// Aspects are renumbered, doubled mask prefixes are removed, every image is labelled and
    /// filed by its content, and native code for one architecture gets a `compile_target`.
    ///
    /// # Errors
    /// An aspect that `release` lacks and unusable code are found before anything is written.
    /// After that, only `out` can fail.
    pub fn write_for(&self, release: Release, out: impl Write) -> Result<()> {
        let mut global = self.properties.clone();
        global.put(sets::GLOBAL_METADATA, "state", self.state() as u32);
        let mut writer = SyclbinWriter::with_properties(global.to_text());
        let pins_nvidia = self.has_rival_nvidia_code();
        let mut shared: HashMap<_, Contents<'_>> = HashMap::default();
        for part in &self.parts {
            part.check_usable()?;
            let add = match part.kind().family() {
                Some(Family::NvidiaGpu) => pins_nvidia,
                family => family.is_some(),
            };
            let properties = part.metadata.contents(release, Aim { archs: part.archs(), add })?;
            let code = match (&part.code).place() {
                Some(place) => shared.entry(place).or_insert_with(|| part.code.contents()).clone(),
                None => part.code.contents(),
            };
            writer.push(properties).push(part.list(), Contents::of(part.image_metadata()?), code);
        }
        drop(shared);
        for metadata in &self.imageless {
            writer.push(metadata.contents(release, Aim::NONE)?);
        }
        Ok(writer.write_for(release, out)?)
    }

    /// NVIDIA code also runs on later GPUs, which a compile target would shut out. It pays only
    /// where there is a wrong image to pick.
    fn has_rival_nvidia_code(&self) -> bool {
        let nvidia =
            self.parts.iter().filter(|part| part.kind().family() == Some(Family::NvidiaGpu));
        let mut archs = nvidia.map(Part::archs);
        archs.next().is_some_and(|first| archs.any(|other| other != first))
    }

    /// Writes the code alone, as a run of version 1 OffloadBinaries: the form that every LLVM
    /// reads. That format has no place for a state or for properties.
    pub fn write_offload(&self, out: impl Write) -> Result<()> {
        let mut writer = OffloadWriter::new(Version::V1);
        for part in &self.parts {
            writer.entry(part.entry()?);
        }
        Ok(writer.write_to(out)?)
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
