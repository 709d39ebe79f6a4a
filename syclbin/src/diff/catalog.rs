//! All that a comparison needs of one file, in a few words for each symbol and target.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::EntryKind;
use super::code::{CodePrint, Prints, name_print};
use super::settings::{Settings, Sorted, write_signature};
use crate::identical::Rereadable;
use crate::names::{NameTable, without_file_ids};
use crate::payload::{KernelCode, Payload, Resources, Symbols, VariablePrint};
use crate::properties::PropertySets;
use crate::scope::Scope;
use crate::sycl::State;
use crate::target::Arch;
use crate::{Binary, Image, Limits, Release, Result, fingerprint};

/// A file's kernels and exports, ready to be compared. It holds none of the code.
#[derive(Default)]
pub struct Catalog {
    pub(super) state: Option<State>,
    pub(super) global: Settings,
    /// The fingerprints of each variable that other code or the host can reach, if any of the
    /// code shows those.
    pub(super) variables: Option<BTreeMap<String, BTreeSet<VariablePrint>>>,
    /// Whether some of the code does not show its variables, and so may hold any.
    pub(super) hides_variables: bool,
    pub(super) symbols: NameTable<EntryKind>,
    /// Sorted by symbol, and then by unit.
    variants: Vec<Variant>,
    /// The symbols of the last variants, which have yet to get their numbers.
    unnumbered: Unnumbered,
    /// Where each symbol's variants start.
    starts: Vec<usize>,
    /// Names of targets, signatures and requirements, which repeat a great deal.
    texts: NameTable,
    resources: IndexSet<Resources, RandomState>,
    /// By fingerprint.
    pub(super) settings: HashMap<u64, Settings>,
}

/// A large table misses the processor's cache for each name, and the misses overlap only if the
/// names come in a row. So this many wait for their numbers together.
const NUMBERED_TOGETHER: usize = 1024;

#[derive(Default)]
struct Unnumbered {
    /// Each with its name in `text`, and the positions of its variants.
    symbols: Vec<(EntryKind, Range<usize>, Range<usize>)>,
    text: String,
}

/// A symbol in one member, for one target. Texts are numbers in [`Catalog::texts`].
#[derive(Clone, Copy)]
pub(super) struct Variant {
    /// A number in [`Catalog::symbols`].
    symbol: u32,
    /// Its translation unit, numbered from 1; 0 where names hold for the whole file.
    pub(super) unit: u32,
    pub(super) target: u32,
    pub(super) signature: u32,
    pub(super) requirements: u32,
    /// The fingerprints of its image's settings and of its own.
    pub(super) settings: [u64; 2],
    pub(super) code: CodePrint,
    /// A position in [`Catalog::resources`].
    resources: u32,
}

impl Catalog {
    /// Reads a file of any format, in one pass over its code.
    ///
    /// # Errors
    /// The file's first damage.
    pub fn of(binary: &Binary<'_>) -> Result<Self> {
        Self::within(binary, None)
    }

    /// As [`of`](Self::of), with only the members and kernels in a `scope`.
    pub fn within(binary: &Binary<'_>, scope: Option<&dyn Scope>) -> Result<Self> {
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
        let (mut firsts, mut units) = (HashMap::default(), HashMap::default());
        let mut images: Vec<_> = binary
            .distinct_images()
            .map(|image| (*firsts.entry(image.place()).or_insert(image.id()), image))
            .collect();
        images.sort_by_key(|(first, _)| *first);
        for sharers in images.chunk_by(|one, other| one.0 == other.0) {
            let first = sharers[0].1;
            let code = if first.is_compressed() { first.read_with_members() } else { first.read() };
            let code = without_file_ids(code?);
            let mut prints = first.in_code(Prints::of_members(Payload::new(&code)))?;
            for &(_, image) in sharers {
                let next = units.len() as u32 + 1;
                let unit = image.unit().map_or(0, |unit| *units.entry(unit).or_insert(next));
                catalog.add(image, unit, &mut prints, scope)?;
            }
        }
        catalog.number_symbols();
        catalog.group_variants();
        Ok(catalog)
    }

    fn number_symbols(&mut self) {
        for (kind, name, variants) in self.unnumbered.symbols.drain(..) {
            let symbol = self.symbols.insert(kind, &self.unnumbered.text[name]);
            self.variants[variants].iter_mut().for_each(|variant| variant.symbol = symbol as u32);
        }
        self.unnumbered.text.clear();
    }

    fn group_variants(&mut self) {
        let key = |variant: &Variant| (variant.symbol, variant.unit);
        // Sorting would take memory even where nothing has to move.
        if !self.variants.is_sorted_by_key(key) {
            self.variants.sort_by_key(key);
        }
        let groups = self.variants.chunk_by(|one, other| one.symbol == other.symbol);
        self.starts = Vec::with_capacity(self.symbols.len() + 1);
        self.starts.push(0);
        for group in groups {
            self.starts.push(self.starts[group[0].symbol as usize] + group.len());
        }
    }

    /// The variants of the symbol with this number. Each symbol has some.
    pub(super) fn variants(&self, symbol: usize) -> &[Variant] {
        &self.variants[self.starts[symbol]..self.starts[symbol + 1]]
    }

    /// `prints` are those of the image's members.
    fn add(
        &mut self,
        image: Image<'_>,
        unit: u32,
        prints: &mut [Prints],
        scope: Option<&dyn Scope>,
    ) -> Result<()> {
        let interface = image.passing_interface()?;
        if let Some(damage) = interface.damage().next() {
            return Err(damage.clone());
        }
        let properties = interface.properties();
        let Sorted { requirements, mut shared, mut by_kernel } =
            image.locate(Sorted::of(properties, image.release()))?;
        shared.add_options(image, &interface)?;
        let (requirements, shared) = (self.number(&requirements), self.keep(shared));
        let no_resources = self.position(Resources::default());
        let no_settings = self.keep(Settings::default());
        let kernels = interface.kernels().map(|name| (EntryKind::Kernel, name));
        let exports = interface.exports().map(|name| (EntryKind::Export, name));
        let with_print = |(kind, name)| (kind, name, name_print(str::as_bytes(name)));
        let mut names = Vec::from_iter(kernels.chain(exports).map(with_print));
        let (no_code, mut holders) = (Prints::default(), Vec::new());
        if names.is_empty() {
            names.push(with_print((EntryKind::Unnamed, interface.kind().name())));
        } else if interface.members().is_empty() {
            // An empty archive or fatbin still lists its kernels, for no target in particular.
            holders.push((self.number(interface.kind().name()), None, &no_code, 0, true));
        }
        let mut counted = scope.map(|scope| scope.members(image)).into_iter().flatten();
        for (member, prints) in interface.members().iter().zip(prints) {
            let counts = counted.next().unwrap_or(true);
            if counts && scope.is_none_or(|scope| scope.has_kernel(None)) {
                self.take_variables(prints);
            }
            let prints = &*prints;
            let print = |&(.., name): &(_, _, u64)| fingerprint::of((name, prints.digest(name)));
            let company = names.iter().map(print).fold(prints.order, u64::wrapping_add);
            let archs =
                if interface.kind().has_members() { &member.archs } else { interface.archs() };
            let portable = archs.is_empty().then(|| member.kind.name().to_owned());
            for target in archs.iter().map(Arch::to_string).chain(portable) {
                let target = self.number(&target);
                holders.push((target, member.symbols(), prints, company, counts));
            }
            image.in_code(Limits::admit_archs(holders.len()))?;
        }

        let mut signature = String::new();
        for (kind, name, name_print) in names {
            let holds = |code: Option<&Symbols>| code.is_none_or(|code| code.defines(name));
            // A symbol that is listed but that no member holds is still compared.
            let is_held = holders.len() > 1 && holders.iter().any(|&(_, code, ..)| holds(code));
            let counted = holders
                .iter()
                .filter(|&&(_, code, .., counts)| counts && (!is_held || holds(code)));
            // A scope may note what it is asked, so it hears only of kernels in members that count.
            let is_wanted = |scope: &dyn Scope| {
                counted.clone().next().is_some()
                    && scope.has_kernel((kind == EntryKind::Kernel).then_some(name))
            };
            if !scope.is_none_or(is_wanted) {
                continue;
            }
            let own = if by_kernel.is_empty() { None } else { by_kernel.remove(name) };
            let settings = [shared, own.map_or(no_settings, |own| self.keep(own))];
            let first = self.variants.len();
            for &(target, code, prints, company, _) in counted {
                let kernel = code.and_then(|code| code.kernel(name));
                let resources =
                    kernel.map_or(no_resources, |kernel| self.position(kernel.resources()));
                let parameters = kernel.and_then(KernelCode::parameters);
                signature.clear();
                if kind == EntryKind::Kernel {
                    image.locate(write_signature(properties, name, parameters, &mut signature))?;
                }
                let signature_number = self.number(&signature);
                self.variants.push(Variant {
                    symbol: 0,
                    unit,
                    target,
                    signature: signature_number,
                    requirements,
                    settings,
                    code: CodePrint {
                        digest: prints.digest(name_print),
                        print: prints.whole,
                        company,
                    },
                    resources,
                });
            }
            if self.variants.len() > first {
                let Unnumbered { symbols, text } = &mut self.unnumbered;
                symbols.push((
                    kind,
                    text.len()..text.len() + name.len(),
                    first..self.variants.len(),
                ));
                text.push_str(name);
            }
        }
        if self.unnumbered.symbols.len() >= NUMBERED_TOGETHER {
            self.number_symbols();
        }
        Ok(())
    }

    /// They are taken, so that the images which share this code do not add them again.
    fn take_variables(&mut self, prints: &mut Prints) {
        let Some(variables) = &mut prints.variables else {
            self.hides_variables = true;
            return;
        };
        let all = self.variables.get_or_insert_default();
        for (name, print) in variables.drain(..) {
            all.entry(name).or_default().insert(print);
        }
    }

    fn number(&mut self, text: &str) -> u32 {
        self.texts.insert((), text) as u32
    }

    pub(super) fn text(&self, number: u32) -> &str {
        self.texts.name(number as usize)
    }

    fn position(&mut self, resources: Resources) -> u32 {
        self.resources.insert_full(resources).0 as u32
    }

    pub(super) fn resources(&self, variant: &Variant) -> &Resources {
        &self.resources[variant.resources as usize]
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
