//! Choosing images by architecture, kernel and ID.

use std::iter;

use indexmap::IndexSet;
use syclbin::bundle::BundleId;
use syclbin::names::{display_name, is_named};
use syclbin::payload::PayloadKind;
use syclbin::target::{Arch, Family};
use syclbin::{Container, Format, Image, ImageId};

use crate::facts::{Damage, Facts};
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
        for (values, matching) in [(&self.arch, for_arch as Matcher), (&self.kernel, with_kernel)] {
            if values.is_empty() {
                continue;
            }
            let mut passed = Vec::new();
            for value in values {
                passed
                    .extend(matching(&images, value, damage).map_err(|problem| input.no(problem))?);
            }
            images = passed;
        }
        images.sort_by_key(Image::id);
        images.dedup_by_key(|image| image.id());
        Ok(images)
    }
}

type Matcher = for<'a> fn(&[Image<'a>], &str, &Damage) -> Result<Vec<Image<'a>>, String>;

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
    damage: &Damage,
) -> Result<Vec<Image<'a>>, String> {
    let request = Request::new(name);
    let (mut exact, mut generic, mut there) = (Vec::new(), Vec::new(), IndexSet::new());
    for &image in images {
        let facts = Facts::read(image, damage);
        if request.names(&facts) {
            exact.push(image);
        } else if request.is_served_by(&facts) {
            generic.push(image);
        }
        there.extend(facts.audience());
    }
    // An exact match wins in its own bundle only: the next one holds other kernels.
    let served: IndexSet<Option<Container<'a>>> = exact.iter().map(bundle_of).collect();
    exact.extend(generic.into_iter().filter(|image| !served.contains(&bundle_of(image))));
    if exact.is_empty() {
        let there = text::some(&there, there.len(), 400);
        return Err(format!("no image is for {name}; there is code for: {there}"));
    }
    Ok(exact)
}

/// A value of `--arch`: an architecture, a target, a kind of code, or a bundle ID that has one.
struct Request<'a> {
    name: &'a str,
    arch: Option<Arch>,
}

impl<'a> Request<'a> {
    fn new(text: &'a str) -> Self {
        let id = BundleId::parse(text)
            .ok()
            .filter(|id| Family::of_triple(id.triple()).is_some() || id.kind() == "sycl");
        let name = id.and_then(|id| id.target_id().or(id.triple().split('-').next()));
        let name = name.unwrap_or(text);
        Self { name, arch: Arch::from_label(name) }
    }

    fn names(&self, facts: &Facts<'_>) -> bool {
        let is_wanted = |arch: &Arch| self.arch.as_ref().is_some_and(|wanted| arch.matches(wanted));
        let is_name = |other: &str| !other.is_empty() && other.eq_ignore_ascii_case(self.name);
        facts.archs.iter().any(is_wanted)
            || is_name(facts.short_target())
            || facts.labels.target.as_deref().is_some_and(is_name)
            || is_name(facts.kind.name())
            || facts.kind == PayloadKind::Spirv
                && facts.labels.target.is_none()
                && is_name("spir64")
    }

    /// Whether the image names only the series of the architecture, or only its triple.
    fn is_served_by(&self, facts: &Facts<'_>) -> bool {
        let Some(wanted) = self.arch.as_ref().filter(|wanted| wanted.family().is_some()) else {
            return false;
        };
        match &facts.archs[..] {
            [] => Family::of_triple(facts.short_target()) == wanted.family(),
            archs => archs.iter().any(|series| wanted.matches(series)),
        }
    }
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
        Facts::read(*image, damage).kernels().iter().any(|kernel| is_named(kernel, name))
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
        symbols.extend(Facts::read(image, damage).kernels().into_iter().map(str::to_owned));
    }
    match symbols.len() {
        0 => "there are no kernels".to_owned(),
        total => format!(
            "the kernels are: {}",
            text::some(symbols.iter().map(|symbol| display_name(symbol)), total, 400)
        ),
    }
}
