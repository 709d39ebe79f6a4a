//! What a driver or a compiler is given for a plan.

use std::borrow::Cow;

use syclbin::names::display_name;
use syclbin::options::Api;
use syclbin::payload::Payload;
use syclbin::target::CodeFormat;

use super::{options, variables};
use crate::backend::BuildUnit;
use crate::select::{Candidate, Constants, Plan};
use crate::{DeviceInfo, Error, Result};

/// Calls `build` with the units of `plan` and the options for their link, in the spelling of `api`.
pub(crate) fn with_units<T>(
    plan: &Plan,
    constants: &Constants,
    device: &DeviceInfo,
    api: Option<Api>,
    build: impl FnOnce(&[BuildUnit<'_>], &str) -> Result<T>,
) -> Result<T> {
    variables::check_agree(plan)?;
    let values: Vec<Vec<u8>> =
        plan.picks.iter().map(|pick| constants.laid_out(&pick.interface)).collect();
    let codes = plan.picks.iter().map(|pick| code(pick)).collect::<Result<Vec<_>>>()?;
    let (options, link_options) = options::of(plan, &device.profile, api)?;
    let images = plan.picks.iter().zip(&codes).zip(&values).zip(options);
    let mut units = Vec::from_iter(images.map(|(((pick, code), values), options)| BuildUnit {
        options,
        ..unit(pick, code, values)
    }));
    let is_spirv = units.iter().all(|unit| unit.format == CodeFormat::Spirv);
    let unified;
    if is_spirv && plan.picks.iter().filter(|pick| !pick.interface.globals().is_empty()).count() > 1
    {
        unified = syclbin::payload::spirv::unify_globals(&Vec::from_iter(
            units.iter().map(|unit| unit.code),
        ));
        units.iter_mut().zip(&unified).for_each(|(unit, code)| unit.code = code);
    }
    units.extend(plan.sources.iter().flat_map(|sources| sources.iter()).map(|text| BuildUnit {
        format: CodeFormat::OpenClC,
        code: text.source.as_bytes(),
        options: text.options.clone(),
        constants: Vec::new(),
    }));
    build(&units, &link_options)
}

/// What the driver gets of an image. It looks into an archive or a fatbin by itself, but does not
/// know OpenMP's wrapper.
fn code(Candidate { image, interface, fit }: &Candidate) -> Result<Cow<'_, [u8]>> {
    if let Some(global) = interface.unclear_globals().next() {
        return Err(Error::Invalid(format!(
            "{image} has the device global {}, but nothing records its size and scope; \
             load the file that the compiler wrote",
            display_name(global)
        )));
    }
    match &fit.members[..] {
        _ if !interface.kind().needs_unwrapping() => image.code().map(Cow::Borrowed),
        &[member] => {
            image.located(Payload::new(image.code()?).members().and_then(|all| all[member].bytes()))
        }
        _ => Err(Error::Invalid(format!("{image} wraps several modules; extract the one to run"))),
    }
}

/// A unit without its options.
fn unit<'a>(pick: &Candidate, code: &'a [u8], values: &'a [u8]) -> BuildUnit<'a> {
    let mut unit =
        BuildUnit { format: pick.fit.format, code, options: String::new(), constants: Vec::new() };
    if unit.format != CodeFormat::Spirv {
        return unit;
    }
    // A driver refuses the id of a leaf that was optimized away, so only changed ones are passed.
    let defaults = pick.interface.constant_defaults();
    for constant in pick.interface.constants() {
        for leaf in &constant.leaves {
            let start = constant.offset + leaf.offset;
            let range = start..start + leaf.size;
            let value =
                values.get(range.clone()).filter(|&value| Some(value) != defaults.get(range));
            unit.constants.extend(value.map(|value| (leaf.id, value)));
        }
    }
    unit
}
