//! Corrects an image's properties by what its code shows.

use foldhash::HashSet;

use super::MemberInfo;
use crate::Release;
use crate::names::OFFSET_SUFFIX;
use crate::payload::{KernelCode, Symbols};
use crate::properties::{ByteArray, DeviceGlobal, PropertySets, sets};

/// The size of the argument in which a kernel's twin takes the global offset.
const OFFSET_SIZE: usize = 12;

/// Whether a SYCL compiler wrote these. Other tools give at most lists of names.
pub(crate) fn is_from_compiler(properties: &PropertySets<'_>) -> bool {
    properties
        .set_names()
        .any(|set| ![sets::KERNEL_NAMES, sets::EXPORTS, sets::IMPORTS].contains(&set))
}

pub(super) fn correct(properties: &mut PropertySets<'_>, members: &[MemberInfo], release: Release) {
    let code = Vec::from_iter(members.iter().filter_map(MemberInfo::symbols));
    let (is_bare, is_complete) =
        (properties.set_names().next().is_none(), is_from_compiler(properties));
    if is_bare && code.is_empty() {
        return;
    }
    let kernels = kernel_names(properties, members);
    if is_bare || !kernels.iter().copied().eq(properties.kernel_names()) {
        let kernels = Vec::from_iter(kernels.into_iter().map(str::to_owned));
        properties.retain(|set, _| set != sets::KERNEL_NAMES);
        properties.insert_set(sets::KERNEL_NAMES).expect("the name is valid");
        kernels.into_iter().for_each(|name| properties.put(sets::KERNEL_NAMES, name, 1));
    }
    if !is_complete {
        add_linkage(properties, &code);
        add_globals(properties, &code);
        // What holds for one member of several is left to each device's fit.
        if let ([only], [code]) = (members, &code[..])
            && only.kind.is_ir()
        {
            add_constants(properties, code);
            add_aspects(properties, code, release);
        }
    }
}

/// The symbols of an image's kernels: the true ones among those that its properties list or, if
/// it has none at all, those of all its members.
pub(crate) fn kernel_names<'a>(
    properties: &'a PropertySets<'_>,
    members: &'a [MemberInfo],
) -> Vec<&'a str> {
    let code = || members.iter().filter_map(MemberInfo::symbols);
    let mut names: Vec<&str> = if properties.set_names().next().is_none() {
        let own = |code: &'a Symbols| code.kernels().iter().filter(|k| !is_offset_twin(k, code));
        code().flat_map(own).map(KernelCode::name).collect()
    } else {
        // Most lists are right as they are, and most can be seen to be so from one member.
        let is_true = |code: &Symbols, name: &str| {
            code.kernel(name).is_some()
                || members.len() == 1 && without_rtc_prefix(name).is_none() && !code.defines(name)
        };
        if code().any(|code| properties.kernel_names().all(|name| is_true(code, name))) {
            return properties.kernel_names().collect();
        }
        let kernels = HashSet::from_iter(code().flat_map(Symbols::kernels).map(KernelCode::name));
        let defined = HashSet::from_iter(code().flat_map(Symbols::definitions));
        let is_kernel = |name: &str| kernels.contains(name);
        // oneAPI 2026's kernel compiler lists each kernel twice, and library functions too.
        let plain = |name: &'a str| without_rtc_prefix(name).filter(|_| !is_kernel(name));
        let is_function = |name: &str| !is_kernel(name) && defined.contains(name);
        let listed = properties.kernel_names().map(|name| plain(name).unwrap_or(name));
        listed.filter(|name| !is_function(name)).collect()
    };
    let mut seen = HashSet::default();
    names.retain(|name| seen.insert(*name));
    names
}

/// `name` without the `rtc_0$` before it.
pub(super) fn without_rtc_prefix(name: &str) -> Option<&str> {
    let (number, plain) = name.strip_prefix("rtc_")?.split_once('$')?;
    number.parse::<u32>().is_ok().then_some(plain)
}

/// Whether it is the variant of another kernel that takes a global offset, and not a kernel whose
/// name merely looks like that.
fn is_offset_twin(kernel: &KernelCode, code: &Symbols) -> bool {
    let base = kernel.name().strip_suffix(OFFSET_SUFFIX).and_then(|base| code.kernel(base));
    base.is_some_and(|base| match (base.parameters(), kernel.parameters()) {
        (Some(plain), Some([same @ .., offset])) => {
            same.len() == plain.len() && offset.size() == Some(OFFSET_SIZE)
        }
        (Some(_), Some([])) => false,
        _ => true,
    })
}

fn add_linkage(properties: &mut PropertySets<'_>, code: &[&Symbols]) {
    for code in code {
        // The compiler links the device library into each module that uses it, still exported.
        let is_library = |name: &str| {
            !code.kernels().is_empty()
                && (name.starts_with("__") || code.defines(&format!("__devicelib_{name}")))
        };
        for export in code.exports().iter().filter(|name| !is_library(name)) {
            properties.put(sets::EXPORTS, export.clone(), 1);
        }
        let imports = code.imports().iter().chain(code.library_imports());
        imports.for_each(|name| properties.put(sets::IMPORTS, name.clone(), 1));
    }
}

fn add_globals(properties: &mut PropertySets<'_>, code: &[&Symbols]) {
    for global in code.iter().flat_map(|code| code.globals()) {
        let Ok(size) = u32::try_from(global.size) else { continue };
        let record = numbers([size, global.image_scope.into()]);
        properties.put(sets::DEVICE_GLOBALS, global.name.clone(), record);
        let mapping = format!("{}@global_id_mapping", global.name);
        properties.put(sets::PROGRAM_METADATA, mapping, &*global.symbol);
    }
}

/// A property has 32 bits for a global's size, so for a larger one only the code is right.
pub(super) fn add_huge_globals(globals: &mut Vec<DeviceGlobal>, members: &[MemberInfo]) {
    let in_code = members.iter().filter_map(MemberInfo::symbols).flat_map(Symbols::globals);
    let mut names = HashSet::default();
    let huge = in_code.filter(|it| it.is_huge() && names.insert(&it.name));
    let huge = Vec::from_iter(huge.cloned());
    globals.retain(|listed| !names.contains(&listed.name));
    globals.extend(huge);
}

/// The code has lost the constants' names, so each scalar is called by its ID.
fn add_constants(properties: &mut PropertySets<'_>, code: &Symbols) {
    let mut defaults = Vec::new();
    for constant in code.constants() {
        let leaf = numbers([constant.id, 0, constant.size as u32]);
        properties.put(sets::SPEC_CONSTANTS, format!("constant_{}", constant.id), leaf);
        defaults.extend(&constant.default);
    }
    if !defaults.is_empty() {
        properties.put(sets::SPEC_DEFAULTS, "all", ByteArray::new(&defaults));
    }
}

fn add_aspects(properties: &mut PropertySets<'_>, code: &Symbols, release: Release) {
    if !code.aspects().is_empty() {
        let aspects = code.aspects().iter().filter_map(|aspect| aspect.number(release));
        properties.put(sets::REQUIREMENTS, "aspects", numbers(aspects));
    }
}

fn numbers(numbers: impl IntoIterator<Item = u32>) -> ByteArray<'static> {
    ByteArray::new(&Vec::from_iter(numbers.into_iter().flat_map(u32::to_le_bytes)))
}
