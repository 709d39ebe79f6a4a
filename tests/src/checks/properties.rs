//! Property text, and the typed views of it.

use syclbin::Release;
use syclbin::properties::{Properties, PropertySets, Value, sets};
use syclbin::sycl::{List, State, SyclbinWriter};

use super::{Errors, containers};
use crate::rewrite::written;

/// Text that decodes is written back with the same meaning, and validation misses nothing that
/// a typed view refuses.
pub fn properties(text: &[u8]) {
    let properties = Properties::new(text);
    match properties.decode() {
        Ok(sets) => check_round_trip(&sets),
        Err(error) => {
            assert!(error.offset() < text.len() as u64);
            assert_eq!(properties.lines().find_map(Result::err), Some(error));
        }
    }
    let mut writer = SyclbinWriter::new(State::Executable);
    writer.module(text).image(List::Ir, text, b".version 8.0");
    let file = written(|out| writer.write_for(Release::V2025_3, out));
    containers::walk(&syclbin::Binary::open(file).expect("opening decodes no metadata"));
}

pub(super) fn check_round_trip(sets: &PropertySets<'_>) {
    let text = sets.to_text();
    let reread = Properties::new(&text).decode().expect("our own text");
    assert!(reread.set_names().eq(sets.set_names()));
    assert_eq!(contents(&reread), contents(sets));
    for (set, property) in sets.iter() {
        let mut words = String::new();
        property.describe(set, Release::V2026_0, &mut words);
        assert!(!words.contains(char::is_control), "{words:?}");
    }
}

fn contents<'a>(sets: &'a PropertySets<'_>) -> Vec<(&'a str, &'a str, &'a Value<'a>)> {
    sets.iter().map(|(set, property)| (set, property.key(), property.value())).collect()
}

/// Goes through every typed view, with every key that one may be asked for.
pub(super) fn read_views(sets: &PropertySets<'_>, errors: &mut Errors) {
    errors.ok(sets.spec_set_values());
    errors.ok(sets.device_globals());
    errors.ok(sets.host_pipes());
    errors.ok(sets.build_hints());
    errors.ok(sets.bfloat16_library());
    errors.ok(sets.virtual_functions_defined());
    errors.ok(sets.virtual_functions_used());
    let defaults = errors.ok(sets.spec_defaults()).flatten();
    for constant in errors.ok(sets.spec_constants()).unwrap_or_default() {
        assert!(defaults.as_ref().is_none_or(|all| constant.offset + constant.size <= all.len()));
        assert!(constant.leaves.iter().all(|leaf| leaf.offset + leaf.size <= constant.size));
    }
    if let Some(needs) = errors.ok(sets.requirements(Release::V2026_2)) {
        assert!(needs.sycl_work_group_size().is_none_or(|size| (1..=3).contains(&size.len())));
    }
    let keyed = [sets::ARGUMENT_MASKS, sets::IMPLICIT_LOCAL_ARG, sets::REGISTERED_KERNELS];
    let keys = keyed.iter().flat_map(|set| sets.set(set)).map(|property| property.key());
    let owners = sets.set(sets::PROGRAM_METADATA).filter_map(|tag| tag.key().split('@').next());
    for kernel in sets.kernel_names().chain(keys).chain(owners) {
        read_kernel(sets, kernel, errors);
    }
}

fn read_kernel(sets: &PropertySets<'_>, kernel: &str, errors: &mut Errors) {
    errors.ok(sets.kernel_limits(kernel));
    errors.ok(sets.registered_kernel(kernel));
    errors.ok(sets.implicit_local_argument(kernel));
    let arguments = errors.ok(sets.arguments(kernel, None)).flatten();
    let mask = errors.ok(sets.argument_mask(kernel)).flatten();
    if let (Some(arguments), Some(mask)) = (arguments, mask) {
        assert_eq!(arguments.len(), mask.count());
        let kept = mask.count() - mask.eliminated().count();
        assert!(arguments.iter().filter_map(|argument| argument.compiled).eq(0..kept));
    }
}
