//! Drops the code that is not wanted.

mod choice;
mod coverage;
mod cut;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use self::choice::Choice;
use super::survey::Survey;
use crate::edit::{Draft, Error, Part, Result};
use crate::fit::{Delivery, Verdict};
use crate::link::List;
use crate::names;
use crate::target::Arch;

/// What [`Draft::prune`] keeps. At first that is everything.
#[derive(Clone, Debug, Default)]
pub struct Keep {
    pub(crate) archs: Option<Vec<Arch>>,
    pub(crate) kernels: Option<Vec<String>>,
    pub(crate) drops_ir: bool,
}

impl Keep {
    /// Everything.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only portable IR and the code for these architectures. Where a kernel has none for one of
    /// them, code for another that runs there stays instead.
    #[must_use]
    pub fn archs(self, archs: impl IntoIterator<Item = Arch>) -> Self {
        Self { archs: Some(archs.into_iter().collect()), ..self }
    }

    /// Only the parts that hold kernels with these [names](names::is_named). A linked file that is
    /// rewritten also keeps the kernels that SYCL's headers may launch for them, and the functions
    /// that its SYCL images export.
    #[must_use]
    pub fn kernels(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { kernels: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// No SPIR-V, PTX or LLVM IR, unless it is the only source of an import.
    #[must_use]
    pub fn without_ir(self) -> Self {
        Self { drops_ir: true, ..self }
    }

    /// The symbols of the kernels that are to stay, unless all are.
    pub(crate) fn wanted<'l>(
        &self,
        parts: &'l List<'_>,
        destination: Destination<'_>,
    ) -> Result<Option<HashSet<&'l str>>> {
        let Some(queries) = &self.kernels else { return Ok(None) };
        let kernels = HashSet::from_iter(parts.images().iter().flat_map(|part| part.kernels()));
        let mut wanted = named(&kernels, queries, destination)?;
        if let Destination::Back(_) = destination {
            wanted.extend(names::from_headers(&kernels, &wanted));
        }
        Ok(Some(wanted))
    }
}

/// What [`Draft::prune`] did that may come as a surprise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// The symbols of the kernels that were to be kept, but have lost their last image.
    pub lost_kernels: Vec<String>,
    /// How many kernels that were not asked for stay, as an image cannot be split.
    pub other_kernels: usize,
    /// How many images of IR that was to be dropped stay, as other code imports from them.
    pub imported_ir: usize,
    /// The architectures that were to be kept, but have only portable IR.
    pub portable_only: Vec<Arch>,
    /// The GPUs that were to be kept but have no code for some of the kernels that stay, each with
    /// the number of those.
    pub gaps: Vec<(Arch, usize)>,
    /// How many images of a library keep IR that was to be dropped, for each reason.
    pub needed_ir: Vec<(IrUse, usize)>,
}

/// Why a library cannot do without some IR.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IrUse {
    /// Its machine code would ignore the values that a program gives specialization constants.
    Constants,
    /// A device for which the library keeps code compiles it.
    Device(Arch),
    /// Nothing else holds one of its kernels or functions.
    OnlyCode,
    /// It exports functions, and Intel's runtime links other files' SPIR-V only with SPIR-V.
    Exports,
    /// The host code calls `sycl::build`, `compile` or `link`, which start from SPIR-V.
    KernelBundles,
}

/// Where the parts that stay are going.
#[derive(Clone, Copy)]
pub(crate) enum Destination<'a> {
    /// Into a SYCLBIN, which labels them anew.
    Syclbin,
    /// Back under their labels. Those at these positions keep their IR.
    #[cfg_attr(not(feature = "host"), expect(dead_code))]
    Back(&'a HashSet<usize>),
}

impl Draft<'_> {
    /// Leaves what `keep` asks for, with all that it imports. ocloc archives and CUDA fatbins
    /// lose their other members.
    ///
    /// # Errors
    /// A kernel that is not there, an architecture that no code would be left for or that would
    /// be served worse, and a result with no parts. The draft is then as it was.
    pub fn prune(&mut self, keep: &Keep) -> Result<Pruned> {
        let (parts, pruned) = pruned(&self.parts, keep, Destination::Syclbin)?;
        self.parts = parts;
        if keep.kernels.is_some() {
            self.imageless.clear();
        }
        Ok(pruned)
    }
}

pub(crate) fn pruned<'a>(
    parts: &[Part<'a>],
    keep: &Keep,
    destination: Destination<'_>,
) -> Result<(Vec<Part<'a>>, Pruned)> {
    let interfaces = parts
        .iter()
        .map(|part| Ok(Arc::new(part.interface()?.without_arguments())))
        .collect::<Result<Vec<_>>>()?;
    let list = List::new(interfaces, Delivery::Repacked);
    let wanted = keep.wanted(&list, destination)?;
    let is_wanted = |name: &str| wanted.as_ref().is_none_or(|wanted| wanted.contains(name));

    let units =
        Vec::from_iter(parts.iter().map(|part| part.image().and_then(|image| image.unit())));
    let needs_ir =
        |part| matches!(destination, Destination::Back(needed) if needed.contains(&part));
    let drops_ir = (0..parts.len()).map(|part| keep.drops_ir && !needs_ir(part)).collect();
    let mut choice = Choice::new(&list, units, drops_ir);
    match &keep.archs {
        Some(archs) => choice.keep_archs(archs),
        None => choice.keep_all(),
    }
    let is_root = |part| match wanted {
        None => choice.stays(part),
        Some(_) => choice.kernels(part).into_iter().any(|(_, name)| is_wanted(name)),
    };
    let mut roots = Vec::from_iter((0..parts.len()).map(is_root));
    if wanted.is_some() && matches!(destination, Destination::Back(_)) {
        add_exporters(&list, &choice, &mut roots);
    }
    let imported_ir = choice.keep_reachable(keep.archs.as_deref(), roots);
    let archs = keep.archs.as_deref().unwrap_or_default();
    let portable_only = coverage::portable_only(&list, &mut choice, archs)?;
    if !(0..parts.len()).any(|part| choice.stays(part)) {
        return Err(Error::NothingLeft);
    }

    let other_kernels = wanted.as_ref().map_or(0, |wanted| {
        HashSet::from_iter(choice.all_kernels().filter(|(_, name)| !wanted.contains(name))).len()
    });
    let gaps = coverage::gaps(&mut choice, archs, is_wanted);
    let lost_kernels =
        choice.lost_kernels().filter(|name| is_wanted(name)).map(str::to_owned).collect();
    let left = cut::cut(parts, &list, &choice, destination)?;
    // Each part keeps its best code, but a member that is filed anew, or IR that has left its
    // archive, can change what the others are linked with.
    if matches!(destination, Destination::Syclbin) && !archs.is_empty() && list.can_link() {
        let worst = if keep.drops_ir { Verdict::Native } else { Verdict::Jit };
        let (before, after) = (Survey::of_syclbin(parts)?, Survey::of_syclbin(&left)?);
        after.check_no_worse(&before, archs.iter().flat_map(Arch::devices), is_wanted, worst)?;
    }
    Ok((
        left,
        Pruned {
            lost_kernels,
            other_kernels,
            imported_ir,
            portable_only,
            gaps,
            needed_ir: Vec::new(),
        },
    ))
}

/// Other files may import a SYCL library's exports, so each keeps one image for each target. They
/// bring their own bfloat16 libraries.
fn add_exporters(parts: &List<'_>, choice: &Choice<'_, '_>, roots: &mut [bool]) {
    let mut order = Vec::from_iter((0..roots.len()).filter(|&part| choice.stays(part)));
    order.sort_by_key(|&part| !roots[part]);
    let mut held = HashSet::default();
    for part in order {
        let image = &parts.images()[part];
        if image.is_from_compiler && image.bfloat16_library().is_none() {
            let before = held.len();
            held.extend(image.exports().map(|name| (name, image.kind(), image.archs())));
            roots[part] |= held.len() > before;
        }
    }
}

/// The symbols of the kernels that a user means by `queries`.
fn named<'l>(
    kernels: &HashSet<&'l str>,
    queries: &[String],
    destination: Destination<'_>,
) -> Result<HashSet<&'l str>> {
    let mut found = HashMap::from_iter(queries.iter().map(|name| (names::squeezed(name), false)));
    let mut wanted = HashSet::default();
    for &symbol in kernels {
        // A program knows a reduction only by the name that it gave.
        let owner =
            matches!(destination, Destination::Back(_)).then(|| names::Owner::of(symbol)).flatten();
        for spelling in names::spellings(symbol).chain(owner.map(|owner| owner.name)) {
            if let Some(found) = found.get_mut(&spelling) {
                *found = true;
                wanted.insert(symbol);
            }
        }
    }
    match queries.iter().find(|name| !found[&names::squeezed(name)]) {
        Some(name) => Err(Error::NoSuchKernel(name.clone())),
        None => Ok(wanted),
    }
}
