//! Writes a draft as a SYCLBIN.

use std::io::Write;

use foldhash::{HashMap, HashSet};

use super::pinning::Placed;
use crate::Release;
use crate::edit::model::{CompileTarget, Metadata};
use crate::edit::{Draft, Part, Result};
use crate::emit::Contents;
use crate::identical::Rereadable;
use crate::properties::sets;
use crate::sycl::SyclbinWriter;

impl Draft<'_> {
    /// Writes a SYCLBIN that `release` loads, in many small writes. Equal drafts give equal bytes.
    ///
    /// Aspects are renumbered, doubled mask prefixes are removed, every image is labelled and
    /// filed by its content, and native code for one architecture gets a `compile_target`
    /// unless that would shut out a device that needs it.
    ///
    /// # Errors
    /// An aspect that `release` lacks, unusable code, two kernels of one name and all that
    /// [`check_for`](Self::check_for) finds come up before anything is written. After that, only
    /// `out` can fail.
    pub fn write_for(&self, release: Release, out: impl Write) -> Result<()> {
        self.parts.iter().try_for_each(Part::check_usable)?;
        self.check_for(release)?;
        self.force_write_for(release, out)
    }

    /// As [`write_for`](Self::write_for), whatever [`check_for`](Self::check_for) finds.
    pub fn force_write_for(&self, release: Release, out: impl Write) -> Result<()> {
        self.check_kernels_stay_apart()?;
        let mut global = self.properties.clone();
        global.put(sets::GLOBAL_METADATA, "state", self.state() as u32);
        let mut writer = SyclbinWriter::with_properties(global.to_text());
        let mut shared: HashMap<_, Contents<'_>> = HashMap::default();
        for Placed { part, target } in self.placed() {
            part.check_usable()?;
            let properties = part.metadata.contents(release, target)?;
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
}
