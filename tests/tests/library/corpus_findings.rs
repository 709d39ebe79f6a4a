//! Each defect of a real file draws its warning, and sound files draw none.

use syclbin::validate::{self, Code};
use syclbin::{Binary, Release};
use syclbin_tests::fixtures;

/// The defects that `fixtures/README.md` describes and the bytes reveal.
fn known_defects(name: &str) -> &'static [Code] {
    match name.trim_end_matches(".syclbin") {
        "concatenated" => &[Code::IgnoredSyclbin],
        "dead_args_resaved_2026" => &[Code::DoubledMaskPrefix; 3],
        "export_pvc" => &[Code::ExportWithoutCode],
        "export_pvc_dg2" => &[Code::ExportWithoutCode; 2],
        "import_executable" => &[Code::UnresolvedImport],
        "iota_gen_fat" => &[Code::WrongArch],
        "iota_sm80_sm90_spir64" => &[Code::IrFiledAsNative; 2],
        "iota_x86_64" | "iota_x86_64_spir64" | "spec_aligned" => &[Code::NativeFiledAsIr],
        _ => &[],
    }
}

#[test]
fn real_files_draw_exactly_their_known_warnings() {
    for name in [".syclbin", ".offload"].into_iter().flat_map(fixtures::ending_in) {
        let findings = validate::check(&Binary::open(fixtures::read(&name)).unwrap());
        let codes = Vec::from_iter(findings.iter().map(|finding| finding.code()));
        assert_eq!(codes, known_defects(&name), "{name}: {findings:#?}");
    }
}

#[test]
fn real_files_load_in_the_releases_that_take_their_envelope() {
    for name in [".syclbin", ".offload"].into_iter().flat_map(fixtures::ending_in) {
        let expected = match name.trim_end_matches(".syclbin") {
            "aspects_kind7" => &Release::ALL[1..],
            "dead_args_resaved_2026" => &[Release::V2026_2],
            "import_executable" | "iota_x86_64" | "iota_x86_64_spir64" | "spec_aligned" => &[],
            "bf16" | "concatenated" => &[],
            // That release cannot link native code.
            "export_pvc" | "export_pvc_dg2" | "export_pvc_dg2_lib" | "import_pvc_dg2" => &[],
            _ if name.ends_with(".offload") => &[],
            _ => &[Release::V2025_3],
        };
        let binary = Binary::open(fixtures::read(&name)).unwrap();
        assert_eq!(validate::loadable_by(&binary), expected, "{name}");
        let fails_at_launch = name.contains("resaved")
            || binary.images().any(|image| {
                image.interface().unwrap().globals().iter().any(|global| !global.image_scope)
            });
        for release in Release::ALL {
            let refusals = validate::check_release(&binary, *release);
            let is_usable = expected.contains(release) && !fails_at_launch;
            assert_eq!(refusals.is_empty(), is_usable, "{name} in {release}");
            assert!(refusals.iter().all(|finding| finding.code() == Code::RefusedByRelease));
        }
    }
}
