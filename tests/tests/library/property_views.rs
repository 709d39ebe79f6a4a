//! The typed view of each known set. `corpus` holds the common ones against real files too.

use syclbin::Release;
use syclbin::payload::Payload;
use syclbin::properties::{Aspect, ByteArray, PropertySets, Supplier, Value, sets};
use syclbin_tests::synthetic::words;

pub(crate) fn array(numbers: &[u32]) -> Value<'static> {
    ByteArray::new(&words(numbers)).into()
}

pub(crate) fn of<const N: usize>(
    rows: [(&'static str, &'static str, Value<'static>); N],
) -> PropertySets<'static> {
    let mut all = PropertySets::new();
    rows.into_iter().for_each(|(set, key, value)| all.insert(set, key, value).unwrap());
    all
}

#[test]
fn kernels_have_their_own_entries() {
    let all = of([
        (sets::KERNEL_NAMES, "k", 1.into()),
        (sets::IMPLICIT_LOCAL_ARG, "k", 2.into()),
        (sets::IMPLICIT_LOCAL_ARG, "none", u32::MAX.into()),
        (sets::DYNAMIC_LOCAL_MEMORY, "k", 1.into()),
        (sets::ASSERT_USED, "k", 1.into()),
        (sets::REGISTERED_KERNELS, "fill<int>", "k\0".into()),
    ]);
    assert!(all.kernel_names().eq(["k"]));
    assert_eq!(
        ["k", "none"].map(|name| all.implicit_local_argument(name)),
        [Ok(Some(2)), Ok(None)]
    );
    assert_eq!(["k", "none"].map(|name| all.needs_scratch(name)), [true, false]);
    assert_eq!(["k", "none"].map(|name| all.uses_assert(name)), [true, false]);
    assert_eq!(all.registered_kernel("fill<int>").unwrap().unwrap(), "k");
    assert_eq!(all.argument_mask("k"), Ok(None));
}

#[test]
fn a_mask_is_seen_through_any_number_of_prefixes() {
    let sound = ByteArray::with_bits(&[0b0000_0101, 0b10], 10);
    let mut stored = sound.clone();
    for saves in 0..3 {
        let mask = of([(sets::ARGUMENT_MASKS, "k", stored.clone().into())]).argument_mask("k");
        let mask = mask.unwrap().unwrap();
        assert!(mask.eliminated().eq([0, 2, 9]) && !mask.is_eliminated(10));
        assert_eq!((mask.to_array(), mask.is_doubled()), (sound.clone(), saves > 0));
        stored = ByteArray::new(&Vec::from_iter(
            stored.bits().to_le_bytes().into_iter().chain(stored.bytes()),
        ));
    }
}

#[test]
fn hidden_arguments_get_their_roles() {
    let all = of([
        (sets::ARGUMENT_MASKS, "k", ByteArray::with_bits(&[0b0001], 4).into()),
        (sets::IMPLICIT_LOCAL_ARG, "k", 2.into()),
        (sets::SPEC_CONSTANTS, "c", array(&[0, 0, 4])),
    ]);
    let suppliers = |second: &str| {
        let ptx =
            format!(".version 8.0 .entry k(.param .f32 a, .param {second} b, .param .u64 c) {{}}");
        let code = Payload::new(ptx.as_bytes()).members().unwrap()[0].symbols().unwrap().unwrap();
        let arguments = all.arguments("k", code.kernels()[0].parameters()).unwrap().unwrap();
        assert!(arguments.iter().map(|found| found.compiled).eq([None, Some(0), Some(1), Some(2)]));
        Vec::from_iter(arguments.iter().map(|found| found.supplier))
    };
    assert_eq!(
        suppliers(".u64"),
        [Supplier::Caller, Supplier::Caller, Supplier::MaybeConstants, Supplier::Scratch]
    );
    assert_eq!(
        suppliers(".f32"),
        [Supplier::Caller, Supplier::Caller, Supplier::Caller, Supplier::Scratch]
    );
    assert_eq!(all.arguments("other", None), Ok(None));
}

#[test]
fn constants_follow_their_ids_and_count_trailing_padding() {
    let mut all = of([
        (sets::SPEC_CONSTANTS, "short", array(&[2, 0, 2])),
        (sets::SPEC_CONSTANTS, "pair", array(&[0, 0, 8, 1, 8, 1, u32::MAX, 9, 7])),
        (sets::SPEC_DEFAULTS, "all", ByteArray::new(&[1; 18]).into()),
        (sets::SPEC_SET_VALUES, "all", ByteArray::new(&[2; 18]).into()),
    ]);
    let constants = all.spec_constants().unwrap();
    let layout =
        constants.iter().map(|found| (&*found.name, found.offset, found.size, found.leaves.len()));
    assert_eq!(Vec::from_iter(layout), [("pair", 0, 16, 2), ("short", 16, 2, 1)]);
    assert_eq!(all.spec_defaults(), Ok(Some(vec![1; 18])));
    assert_eq!(all.spec_set_values(), Ok(Some(vec![2; 18])));

    all.insert(sets::SPEC_DEFAULTS, "all", ByteArray::new(&[1; 17])).unwrap();
    assert!(all.spec_constants().unwrap_err().message().contains("ends at byte 18 of 17"));
}

#[test]
fn variables_and_functions_are_listed() {
    let all = of([
        (sets::DEVICE_GLOBALS, "a", array(&[4, 1])),
        (sets::DEVICE_GLOBALS, "b", array(&[16, 0])),
        (sets::PROGRAM_METADATA, "b@global_id_mapping", "_ZL1b".into()),
        (sets::HOST_PIPES, "pipe", array(&[8])),
        (sets::EXPORTS, "out", 1.into()),
        (sets::IMPORTS, "in", 1.into()),
        (sets::VIRTUAL_FUNCTIONS, "virtual-functions-set", "_ZTSv".into()),
        (sets::VIRTUAL_FUNCTIONS, "uses-virtual-functions-set", "x,y".into()),
    ]);
    let globals = all.device_globals().unwrap();
    let globals = globals.iter().map(|found| (&*found.symbol, found.size, found.image_scope));
    assert_eq!(Vec::from_iter(globals), [("a", 4, true), ("_ZL1b", 16, false)]);
    assert_eq!(all.host_pipes().unwrap(), [("pipe", 8)]);
    assert!(all.exports().eq(["out"]) && all.imports().eq(["in"]));
    assert_eq!(all.virtual_functions_defined().unwrap(), ["_ZTSv"]);
    assert_eq!(all.virtual_functions_used().unwrap(), ["x", "y"]);
}

#[test]
fn every_requirement_is_read() {
    let all = of([
        (sets::REQUIREMENTS, "aspects", array(&[6, 28])),
        (sets::REQUIREMENTS, "fixed_target", array(&[2])),
        (sets::REQUIREMENTS, "reqd_work_group_size_uint64_t", array(&[8, 0, 1, 0, 1, 0])),
        (sets::REQUIREMENTS, "work_group_num_dim", 2.into()),
        (sets::REQUIREMENTS, "reqd_sub_group_size", array(&[16])),
        (sets::REQUIREMENTS, "compile_target", "intel_gpu_acm_g10".into()),
        (sets::REQUIREMENTS, "joint_matrix", "a,b;c,d".into()),
        (sets::REQUIREMENTS, "joint_matrix_mad", "e".into()),
        (sets::REQUIREMENTS, "from_the_future", 1.into()),
    ]);
    let needs = all.requirements(Release::V2025_3).unwrap();
    assert_eq!(format!("{:?} {:?}", needs.aspects, needs.fixed_target), "[fp64, atomic64] [gpu]");
    assert_eq!(needs.work_group_size, Some([8, 1, 1]));
    assert_eq!(needs.sycl_work_group_size().unwrap(), [1, 8]);
    assert_eq!(needs.sub_group_size, Some(16));
    assert_eq!(needs.compile_target, "dg2-g10".parse().ok());
    assert_eq!([needs.joint_matrix, needs.joint_matrix_mad], [&["a,b", "c,d"][..], &["e"]]);

    let old = of([(sets::REQUIREMENTS, "reqd_work_group_size", array(&[8, 4]))]);
    assert_eq!(old.requirements(Release::V2025_3).unwrap().sycl_work_group_size().unwrap(), [4, 8]);
}

#[test]
fn program_metadata_gives_a_kernel_its_limits() {
    let all = of([
        (sets::PROGRAM_METADATA, "k@reqd_work_group_size", array(&[8, 4])),
        (sets::PROGRAM_METADATA, "k@max_work_group_size", array(&[64, 8, 2])),
        (sets::PROGRAM_METADATA, "k@max_linear_work_group_size", 256.into()),
        (sets::PROGRAM_METADATA, "k@reqd_sub_group_size", 32.into()),
        (sets::PROGRAM_METADATA, "k@work_group_num_dim", 2.into()),
    ]);
    let limits = all.kernel_limits("k").unwrap();
    assert_eq!(
        [limits.work_group_size, limits.max_work_group_size],
        [Some([8, 4, 1]), Some([64, 8, 2])]
    );
    let numbers = [limits.max_linear_work_group_size, limits.sub_group_size, limits.dimensions];
    assert_eq!(numbers, [256, 32, 2].map(Some));
    assert_eq!(all.kernel_limits("other"), Ok(Default::default()));
}

#[test]
fn build_hints_are_read() {
    let mut all = of([
        (sets::MISC, "isEsimdImage", 1.into()),
        (sets::MISC, "specConstsReplacedWithDefault", 1.into()),
        (sets::MISC, "sycl-register-alloc-mode", 2.into()),
        (sets::MISC, "idQueriesRange", 2.into()),
        (sets::MISC, "sanUsed", "asan\0".into()),
        (sets::DEVICELIB_MASK, "DeviceLibReqMask", 5.into()),
    ]);
    let hints = all.build_hints().unwrap();
    assert!(hints.esimd && hints.constants_folded && hints.opt_level.is_none());
    assert_eq!(
        [hints.register_file_size, hints.id_range, hints.devicelib_mask],
        [256, 2, 5].map(Some)
    );
    assert_eq!(hints.sanitizer.unwrap(), "asan");
    all.insert(sets::MISC, "sycl-grf-size", 128).unwrap();
    assert_eq!(all.build_hints().unwrap().register_file_size, Some(128));
}

#[test]
fn values_are_described_in_words() {
    for (set, key, value, expected) in [
        ("other", "k", 7.into(), "7"),
        ("other", "k", "pvc".into(), "pvc"),
        ("other", "k", "\x1b[2J".into(), "1b 5b 32 4a"),
        ("other", "k", ByteArray::with_bits(&[5], 3).into(), "05 (3 bits)"),
        (sets::REQUIREMENTS, "aspects", array(&[5, 500]), "fp16, aspect_500"),
        (sets::REQUIREMENTS, "aspects", ByteArray::new(&[5]).into(), "05"),
        (sets::PROGRAM_METADATA, "k@max_work_group_size", array(&[8, 4]), "8, 4"),
        (sets::DEVICE_GLOBALS, "g", array(&[4, 1]), "4 bytes, device_image_scope"),
        (
            sets::SPEC_CONSTANTS,
            "c",
            array(&[1, 0, 1, u32::MAX, 1, 3]),
            "id 1 at 0..1, padding at 1..4",
        ),
        (
            sets::ARGUMENT_MASKS,
            "k",
            ByteArray::with_bits(&[5], 4).into(),
            "4 arguments, eliminated: 0 2",
        ),
    ] {
        let mut words = String::new();
        of([(set, key, value)]).get(set, key).unwrap().describe(set, Release::V2026_0, &mut words);
        assert_eq!(words, expected);
    }
}

#[test]
fn aspects_have_their_names_under_both_numberings() {
    for (name, old, new) in [
        ("fp64", Some(6), Some(6)),
        ("ext_intel_mem_channel", Some(25), None),
        ("atomic64", Some(28), Some(27)),
        ("ext_intel_device_info_uuid", Some(29), Some(28)),
        ("ext_intel_matrix", Some(58), Some(53)),
        ("ext_oneapi_ipc_event", None, Some(99)),
    ] {
        let aspect = Aspect::from_name(name).unwrap();
        for (release, number) in [(Release::V2025_3, old), (Release::V2026_2, new)] {
            assert_eq!(aspect.number(release), number, "{name} in {release}");
            assert!(number.is_none_or(|number| Aspect::from_number(number, release) == aspect));
        }
    }
    assert_eq!(Aspect::from_name("ext_oneapi_ipc_event").unwrap().number(Release::V2026_1), None);
}

#[test]
fn an_unknown_aspect_keeps_its_number_only_within_its_numbering() {
    let unknown = Aspect::from_number(500, Release::V2026_0);
    assert_eq!((unknown.name(), unknown.to_string()), (None, "aspect_500".to_owned()));
    assert_eq!([Release::V2025_3, Release::V2026_2].map(|r| unknown.number(r)), [None, Some(500)]);
}

mod intel_runtime {
    use std::{env, fs};

    use super::{Aspect, Release};

    #[test]
    #[ignore = "needs the headers of Intel's SYCL runtimes: tests/run intel_runtime"]
    fn aspect_numbers_are_those_in_intels_headers() {
        let tools = env::var("SYCLBIN_TOOLS").unwrap();
        for release in [Release::V2025_3, Release::V2026_2] {
            let read = |name| {
                fs::read_to_string(format!("{tools}/sycl-{release}/include/sycl/info/{name}"))
            };
            let text =
                read("aspects.def").unwrap() + &read("aspects_deprecated.def").unwrap_or_default();
            let mut listed = 0;
            for definition in text
                .split("__SYCL_ASPECT")
                .filter(|text| text.starts_with('(') || text.starts_with("_DEPRECATED("))
            {
                let mut fields = definition.split(['(', ',', ')']).skip(1).map(str::trim);
                let (name, Ok(number)) = (fields.next().unwrap(), fields.next().unwrap().parse())
                else {
                    continue;
                };
                assert_eq!(Aspect::from_number(number, release).name(), Some(name), "{release}");
                listed += 1;
            }
            let known = (0..200).filter_map(|number| Aspect::from_number(number, release).name());
            assert_eq!(known.count(), listed, "{release}");
        }
    }
}
