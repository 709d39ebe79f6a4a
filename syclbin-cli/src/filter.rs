//! Choosing images by architecture, kernel and ID.

use std::iter;

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use syclbin::fit::{CodeFilter, Match};
use syclbin::interface::{MemberInfo, Unit};
use syclbin::names::{display_name, is_named};
use syclbin::{Container, Format, Image, ImageId};

use crate::damage::Damage;
use crate::image_info::ImageInfo;
use crate::input::Input;
use crate::outcome::{Failure, Outcome};
use crate::shell::Shell;
use crate::text;

/// An image must pass each kind of filter that is given, by any of its values.
#[derive(clap::Args, Default)]
pub(crate) struct Filter {
    /// Only code for this architecture, in any spelling; `spirv` is portable code
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    pub(crate) arch: Vec<String>,
    /// Only images that hold this kernel
    #[arg(long, value_name = "NAME")]
    pub(crate) kernel: Vec<String>,
    /// Whether members are wanted, and not whole images.
    #[arg(skip)]
    pub(crate) by_members: bool,
    /// Whether a value may match nothing, as in one of the files of a folder or wheel.
    #[arg(skip)]
    pub(crate) allows_misses: bool,
    /// Only the image with this ID, as `inspect --all` lists it
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub(crate) id: Vec<ImageId>,
}

impl Filter {
    /// As [`apply`](Self::apply). Damage may be why nothing matches, so a failure tells of it first.
    pub(crate) fn choose<'a>(
        &self,
        shell: &mut Shell,
        input: &'a Input,
        damage: &Damage,
    ) -> Outcome<Vec<Image<'a>>> {
        input.require_images()?;
        self.apply(input, damage).inspect_err(|_| {
            damage.report(shell, input);
        })
    }

    /// The images that pass. A value that matches nothing is a failure that lists what is there.
    pub(crate) fn apply<'a>(&self, input: &'a Input, damage: &Damage) -> Outcome<Vec<Image<'a>>> {
        input.require_images()?;
        let mut images: Vec<Image<'a>> = if self.id.is_empty() {
            input.binary.distinct_images().collect()
        } else {
            self.id.iter().map(|&id| with_id(input, id)).collect::<Outcome<_>>()?
        };
        let for_arch =
            |images: &[Image<'a>], name: &str| for_arch(images, name, self.by_members, damage);
        let with_kernel = |images: &[Image<'a>], name: &str| with_kernel(images, name, damage);
        for (values, matching) in
            [(&self.arch, &for_arch as &Matcher<'_, 'a>), (&self.kernel, &with_kernel)]
        {
            if values.is_empty() {
                continue;
            }
            let mut passed = Vec::new();
            for value in values {
                match matching(&images, value) {
                    Ok(found) => passed.extend(found),
                    Err(_) if self.allows_misses => {}
                    Err(problem) => return Err(input.no(problem)),
                }
            }
            images = passed;
        }
        images.sort_by_key(Image::id);
        images.dedup_by_key(|image| image.id());
        Ok(images)
    }

    /// The positions of the members of an image that pass.
    pub(crate) fn members(&self, info: &ImageInfo<'_>) -> Vec<usize> {
        let (interface, target) = (info.interface(), info.target());
        let meant = |name: &String| {
            CodeFilter::new(name).members(info.kind, target.as_ref(), info.members())
        };
        let by_arch = Vec::from_iter(self.arch.iter().map(meant));
        let is_wanted = |kernel: &&str| self.kernel.iter().any(|name| is_named(kernel, name));
        let passes = |&(position, member): &(usize, &MemberInfo)| {
            (by_arch.is_empty() || by_arch.iter().any(|meant| meant[position]))
                && (self.kernel.is_empty() || interface.kernels_in(member).iter().any(is_wanted))
        };
        interface
            .members()
            .iter()
            .enumerate()
            .filter(passes)
            .map(|(position, _)| position)
            .collect()
    }
}

type Matcher<'f, 'a> = dyn Fn(&[Image<'a>], &str) -> Result<Vec<Image<'a>>, String> + 'f;

fn with_id(input: &Input, id: ImageId) -> Result<Image<'_>, Failure> {
    input.binary.image(id).ok_or_else(|| {
        let last = input.binary.images().last().map(|image| image.id());
        let there =
            last.map_or("there is none".to_owned(), |last| format!("the IDs are 0 to {last}"));
        input.no(format_args!("no image has the ID {id}; {there}"))
    })
}

fn for_arch<'a>(
    images: &[Image<'a>],
    name: &str,
    by_members: bool,
    damage: &Damage,
) -> Result<Vec<Image<'a>>, String> {
    let request = CodeFilter::new(name);
    let (mut exact, mut generic, mut there) = (Vec::new(), Vec::new(), IndexSet::new());
    for &image in images {
        let info = ImageInfo::read(image, damage);
        // A kind of code also finds the archives and fatbins that have such a member.
        let by_member = || {
            let members = info.kind.has_members().then(|| info.members()).into_iter().flatten();
            members.filter_map(|(member, _)| request.matches(member.kind, &[], None)).min()
        };
        let whole = request.matches(info.kind, &info.archs, info.target().as_ref());
        match whole.or_else(|| by_members.then(by_member)?) {
            Some(Match::Exact) => exact.push(image),
            Some(Match::General) => generic.push(image),
            None => {}
        }
        there.extend(info.audience());
    }
    // Exact matches stand in for a general one of their own bundle, if they hold all that it does.
    let contested = IndexSet::<_>::from_iter(generic.iter().map(bundle_of));
    let mut served = IndexMap::<_, HashSet<_>>::new();
    for image in exact.iter().filter(|image| contested.contains(&bundle_of(image))) {
        served.entry(bundle_of(image)).or_default().extend(symbols_of(*image, &request, damage));
    }
    exact.extend(generic.into_iter().filter(|image| {
        let held = served.get(&bundle_of(image));
        held.is_none_or(|held| !symbols_of(*image, &request, damage).is_subset(held))
    }));
    if exact.is_empty() {
        let there = text::some(&there, there.len(), 400);
        return Err(format!("no image is for {name}; there is code for: {there}"));
    }
    Ok(exact)
}

/// The kernels in the members of an image that `request` means, and the image's exports.
fn symbols_of(
    image: Image<'_>,
    request: &CodeFilter<'_>,
    damage: &Damage,
) -> HashSet<(Option<Unit>, String)> {
    let info = ImageInfo::read(image, damage);
    let (interface, unit) = (info.interface(), image.unit());
    let meant = request.members(info.kind, info.target().as_ref(), info.members());
    let members = interface.members().iter().zip(meant).filter(|(_, is_meant)| *is_meant);
    let kernels = members.flat_map(|(member, _)| interface.kernels_in(member));
    kernels.chain(interface.exports()).map(|symbol| (unit, symbol.to_owned())).collect()
}

/// The container whose images are alternatives to one another. Sections and the OffloadBinaries
/// of a run hold one alternative each.
fn bundle_of<'a>(image: &Image<'a>) -> Option<Container<'a>> {
    iter::successors(Some(image.container()), Container::parent)
        .find(|container| !matches!(container.format(), Format::Section | Format::OffloadBinary))
}

fn with_kernel<'a>(
    images: &[Image<'a>],
    name: &str,
    damage: &Damage,
) -> Result<Vec<Image<'a>>, String> {
    let holds = |image: &Image<'_>| {
        ImageInfo::read(*image, damage).kernels().iter().any(|kernel| is_named(kernel, name))
    };
    let found: Vec<Image<'a>> = images.iter().copied().filter(holds).collect();
    if found.is_empty() {
        return Err(format!(
            "no image holds a kernel named {name:?}; {}",
            kernels_there(images, damage)
        ));
    }
    Ok(found)
}

/// For a message about a kernel that was not found.
pub(crate) fn kernels_there(images: &[Image<'_>], damage: &Damage) -> String {
    let mut symbols: IndexSet<String> = IndexSet::new();
    for &image in images {
        symbols.extend(ImageInfo::read(image, damage).kernels().into_iter().map(str::to_owned));
    }
    match symbols.len() {
        0 => "there are no kernels".to_owned(),
        total => format!(
            "the kernels are: {}",
            text::some(symbols.iter().map(|symbol| display_name(symbol)), total, 400)
        ),
    }
}
