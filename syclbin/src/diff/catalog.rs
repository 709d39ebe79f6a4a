//! All that a comparison needs of one file, in a few words for each symbol and target.

use std::fmt;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::Role;
use super::code::{Code, Piece};
use super::settings::{Settings, Sorted, signature};
use crate::edit::listing;
use crate::identical::Rereadable;
use crate::names::without_file_ids;
use crate::payload::{Payload, Symbols};
use crate::properties::PropertySets;
use crate::sycl::State;
use crate::target::Arch;
use crate::{Binary, Image, Release, Result, fingerprint};

/// A file's kernels and exports, ready to be compared. It holds none of the code.
#[derive(Default)]
pub struct Catalog {
    pub(super) state: Option<State>,
    pub(super) global: Settings,
    pub(super) symbols: IndexMap<(Role, Box<str>), Vec<Variant>, RandomState>,
    /// Names of targets, signatures and requirements, which repeat a great deal.
    pub(super) texts: IndexSet<Box<str>, RandomState>,
    /// By fingerprint.
    pub(super) settings: HashMap<u64, Settings>,
}

/// A symbol in one image, for one target. Texts are positions in [`Catalog::texts`].
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub(super) target: usize,
    pub(super) signature: usize,
    pub(super) requirements: usize,
    /// The fingerprints of its image's settings and of its own.
    pub(super) settings: [u64; 2],
    pub(super) code: Code,
}

impl Catalog {
    /// Reads a file of any format, in one pass over its code.
    ///
    /// # Errors
    /// The file's first damage.
    pub fn of(binary: &Binary<'_>) -> Result<Self> {
        if let Some(damage) = binary.damage().first() {
            return Err(damage.clone());
        }
        let mut catalog = Self { state: binary.state()?, ..Self::default() };
        let (mut global, mut seen) = (PropertySets::new(), HashSet::default());
        for container in binary.containers() {
            if let Some(file) =
                container.as_syclbin().filter(|_| seen.insert(container.region().bytes.as_ptr()))
            {
                global
                    .fill_from(container.locate(file.properties().and_then(|text| text.decode()))?);
            }
        }
        catalog.global = Sorted::of(&global, Release::default())?.shared;

        // Images that share a payload come together, so that it is read once.
        let mut firsts = HashMap::default();
        let mut images: Vec<_> = binary
            .distinct_images()
            .map(|image| (*firsts.entry(image.place()).or_insert(image.id()), image))
            .collect();
        images.sort_by_key(|(first, _)| *first);
        for sharers in images.chunk_by(|one, other| one.0 == other.0) {
            let first = sharers[0].1;
            let code = without_file_ids(first.read()?);
            let pieces = first.in_code(Piece::all(Payload::new(&code)))?;
            let symbols = first.in_code(Payload::new(&code).symbols())?;
            for &(_, image) in sharers {
                catalog.add(image, &pieces, symbols.as_ref())?;
            }
        }
        Ok(catalog)
    }

    fn add(
        &mut self,
        image: Image<'_>,
        pieces: &[Piece<'_>],
        code: Option<&Symbols>,
    ) -> Result<()> {
        let properties = match (image.property_text().text(), code) {
            ([], Some(code)) if image.filing().is_none() => listing(code),
            _ => image.properties()?,
        };
        let Sorted { requirements, mut shared, mut by_kernel } =
            image.locate(Sorted::of(&properties, image.release()))?;
        if image.filing().is_none() && !image.property_text().text().is_empty() {
            shared.add_options(&image.labels()?);
        }
        let (requirements, shared) = (self.text(requirements), self.keep(shared));
        let kernels = properties.kernel_names().map(|name| (Role::Kernel, name));
        let mut names =
            Vec::from_iter(kernels.chain(properties.exports().map(|name| (Role::Export, name))));
        if names.is_empty() {
            names.push((Role::Unnamed, image.kind()?.name()));
        }

        let archs = image.archs()?;
        image.in_code(fingerprint::check_arch_count(archs.len()))?;
        let mut targets = Vec::new();
        for piece in pieces {
            let member = |&(_, name): &(Role, &str)| {
                fingerprint::of((name, piece.digests.get(name.as_bytes())))
            };
            let company = names.iter().map(member).fold(0, u64::wrapping_add);
            let archs = if piece.is_member { piece.arch.as_slice() } else { &archs };
            let portable = archs.is_empty().then(|| piece.kind.to_string());
            for target in archs.iter().map(Arch::to_string).chain(portable) {
                targets.push((self.text(target), piece, company));
            }
        }

        for (role, name) in names {
            let parameters = code.and_then(|code| code.kernel(name)?.parameters());
            let signature = match role {
                Role::Kernel => image.locate(signature(&properties, name, parameters))?,
                _ => String::new(),
            };
            let signature = self.text(signature);
            let settings = [shared, self.keep(by_kernel.remove(name).unwrap_or_default())];
            let variants = self
                .symbols
                .entry((role, name.into()))
                .or_insert_with(|| Vec::with_capacity(targets.len()));
            variants.extend(targets.iter().map(|&(target, piece, company)| {
                let digest = piece.digests.get(name.as_bytes()).copied();
                let code = Code { digest, print: piece.print, company };
                Variant { target, signature, requirements, settings, code }
            }));
        }
        Ok(())
    }

    fn text(&mut self, text: String) -> usize {
        self.texts.insert_full(text.into()).0
    }

    fn keep(&mut self, settings: Settings) -> u64 {
        let print = fingerprint::of(&settings);
        self.settings.entry(print).or_insert(settings);
        print
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog").field("symbols", &self.symbols.len()).finish_non_exhaustive()
    }
}
