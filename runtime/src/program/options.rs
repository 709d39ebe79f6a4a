//! The options with which a driver builds a plan.

use std::env;

use syclbin::options::{Api, BuildOptions, Driver};
use syclbin::target::{CodeFormat, Profile};

use crate::Result;
use crate::select::{Candidate, Plan};

/// The options for each image of a plan, and those for linking them.
pub(super) fn of(
    plan: &Plan,
    profile: &Profile,
    api: Option<Api>,
) -> Result<(Vec<String>, String)> {
    let recorded = plan.picks.iter().map(|pick| recorded(pick)).collect::<Result<Vec<_>>>()?;
    let is_alone = plan.unit_count() == 1;
    let driver = api.map(|api| Driver::new(api, profile.arch.as_ref()).of_family(profile.family));
    let [compile, link] = ["COMPILE", "LINK"]
        .map(|step| env::var(format!("SYCL_PROGRAM_APPEND_{step}_OPTIONS")).unwrap_or_default());
    let spell = |(pick, options): (&Candidate, &Option<BuildOptions>)| {
        let (Some(options), given) = (options, pick.image.file().options()) else {
            return String::new();
        };
        match driver {
            Some(driver) if is_alone => join([&options.for_build(driver), given, &compile, &link]),
            Some(driver) => join([&options.for_compile(driver), given, &compile]),
            // A backend that takes no options refuses these, rather than compute something else.
            None => join(options.affecting_results().chain([given])),
        }
    };
    let each = plan.picks.iter().map(|pick| &**pick).zip(&recorded).map(spell).collect();
    // A driver that generates code at the link needs the caller's compile options there too.
    let texts = plan.sources.iter().flat_map(|texts| texts.iter()).map(|text| &*text.options);
    let given = plan.picks.iter().map(|pick| pick.image.file().options()).chain(texts);
    let given = BuildOptions::new(&join(given.chain([&*compile])), "", Default::default());
    let all = recorded.iter().flatten().chain([&given]);
    let linking = driver.map(|driver| BuildOptions::for_link(all, driver));
    Ok((each, linking.map(|own| join([&*own, &link])).unwrap_or_default()))
}

/// Only SPIR-V has any. As in Intel's runtime, the environment may replace them.
fn recorded(Candidate { image, interface, fit }: &Candidate) -> Result<Option<BuildOptions>> {
    if fit.format != CodeFormat::Spirv {
        return Ok(None);
    }
    let mut options = image.located(BuildOptions::of(image.image(), interface.properties()))?;
    if let Ok(replacement) = env::var("SYCL_PROGRAM_COMPILE_OPTIONS") {
        options.set_compile(&replacement);
    }
    if let Ok(replacement) = env::var("SYCL_PROGRAM_LINK_OPTIONS") {
        options.set_link(&replacement);
    }
    Ok(Some(options))
}

fn join<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}
