//! Writes a draft as a SYCLBIN.

use std::io::Write;

use foldhash::{HashMap, HashSet};

use crate::Release;
use crate::edit::model::{CompileTarget, Metadata};
use crate::edit::{Draft, Part, Result};
use crate::emit::Contents;
use crate::identical::Rereadable;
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
            let properties =
                part.metadata.contents(release, CompileTarget { archs: part.archs(), add })?;
            let code = match (&part.code).place() {
                Some(place) => shared.entry(place).or_insert_with(|| part.code.contents()).clone(),
                None => part.code.contents(),
            };
            writer.push(properties).push(part.list(), Contents::of(part.image_metadata()?), code);
        }
        drop(shared);
        for metadata in &self.imageless {
            writer.push(metadata.contents(release, CompileTarget::NONE)?);
        }
        Ok(writer.write_for(release, out)?)
    }

    /// The release to write for, to keep the form that [`Binary::release`](crate::Binary::release)
    /// found: `form` itself, or the first later one of that form that has all the draft's aspects.
    pub fn release_like(&self, form: Release) -> Release {
        let modules = self.parts.iter().map(|part| &part.metadata).chain(&self.imageless);
        let aspects = HashSet::from_iter(modules.flat_map(Metadata::aspects));
        let fits = |&release: &Release| {
            release >= form
                && release.has_2026_aspects() == form.has_2026_aspects()
                && aspects.iter().all(|aspect| aspect.number(release).is_some())
        };
        Release::ALL.iter().copied().find(fits).unwrap_or(form)
    }

    /// NVIDIA code also runs on later GPUs, which a compile target would shut out. It pays only
    /// where there is a wrong image to pick.
    fn has_rival_nvidia_code(&self) -> bool {
        let nvidia =
            self.parts.iter().filter(|part| part.kind().family() == Some(Family::NvidiaGpu));
        let mut archs = nvidia.map(Part::archs);
        archs.next().is_some_and(|first| archs.any(|other| other != first))
    }
}
