//! Choosing images by architecture, kernel and ID.

use indexmap::IndexSet;
use syclbin::names::{display_name, is_named};
use syclbin::target::{Arch, Family};
use syclbin::{Image, ImageId};

use crate::facts::{Damage, Facts};
use crate::input::Input;
use crate::outcome::{Failure, Outcome};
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
    let wanted = Arch::from_label(name);
    let (mut exact, mut generic, mut there) = (Vec::new(), Vec::new(), IndexSet::new());
    for &image in images {
        let facts = Facts::read(image, damage);
        let audience = facts.audience();
        let is_wanted = |arch: &Arch| wanted.as_ref().is_some_and(|wanted| arch.matches(wanted));
        let is_name = |other: &str| other.eq_ignore_ascii_case(name);
        if facts.archs.iter().any(is_wanted)
            || is_name(facts.short_target())
            || audience.iter().any(|other| is_name(other))
        {
            exact.push(image);
        } else if let (Some(family), []) =
            (Family::of_triple(facts.short_target()), &facts.archs[..])
            && wanted.as_ref().and_then(Arch::family) == Some(family)
        {
            // An entry with no target ID serves any request of its triple.
            generic.push(image);
        }
        there.extend(audience);
    }
    let found = [exact, generic].into_iter().find(|found| !found.is_empty());
    found.ok_or_else(|| {
        format!(
            "no image is for {name}; there is code for: {}",
            text::some(&there, there.len(), 400)
        )
    })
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
