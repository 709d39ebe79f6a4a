use std::fs;
use std::path::PathBuf;

use syclbin_tests::fixtures;

use super::{paths, with_wheel, within, zipped};
use crate::folder::Folder;
use crate::support::{command, syclbin, symlink};

const REPORTS: [&str; 6] =
    ["inspect", "validate", "size", "resources", "kernels", "select --arch pvc"];

#[test]
fn each_report_takes_a_wheel_and_counts_the_files_without_code() {
    let folder = with_wheel();
    for report in REPORTS {
        let ran = within(&folder, &format!("{report} app.whl --json")).exits(0);
        let ran = ran.says("app.whl: 3 files with device code, 2 without");
        assert_eq!(
            paths(&ran),
            ["libk.so", "multi.syclbin", "third.spv"].map(|it| format!("app.whl/app/{it}"))
        );
    }
    assert_eq!(folder.names(), ["app.whl"]);
}

#[test]
fn any_command_takes_a_member_by_the_path_that_reports_give() {
    let folder = with_wheel();
    let ran = within(&folder, "extract app.whl/app/third.spv -o -").exits(0);
    assert_eq!(ran.stdout, fixtures::case("fp64-1.spv"));
    within(&folder, "extract app.whl -o -").exits(1).says("name one of the members");
    within(&folder, "prune app.whl/app/multi.syclbin --keep-arch pvc -o app.whl").exits(2);
    within(&folder, "inspect app.whl/app/absent").exits(2).says("no such member");
}

#[test]
fn a_large_member_reads_as_a_small_one_does() {
    let (folder, mut ptx) = (Folder::new(), fixtures::read("twice_sm_80.ptx"));
    ptx.extend(b"// padding\n".repeat(200_000));
    folder.write("big.zip", &zipped(&[("k.ptx", &ptx)]));
    assert_eq!(within(&folder, "extract big.zip/k.ptx -o -").exits(0).stdout, ptx);
}

#[test]
fn folders_and_zips_nest() {
    let folder = with_wheel();
    fs::create_dir_all(folder.path("out/lib")).unwrap();
    folder.write("out/lib/k.ptx", &fixtures::read("twice_sm_80.ptx"));
    folder.write("out/all.zip", &zipped(&[("app.whl", &folder.read("app.whl"))]));
    folder.write("out/notes.gz", b"\x1f\x8b\x08\0\0\0\0\0");
    let ran = within(&folder, "inspect out --json").exits(0);
    let ran = ran.says("4 files with device code, 3 without, of which 1 archive not opened");
    let last = ["out/all.zip/app.whl/app/third.spv", "out/lib/k.ptx"];
    assert_eq!(paths(&ran)[2..], last.map(PathBuf::from));
    within(&folder, "inspect out/all.zip/app.whl/app/third.spv").exits(0).prints("third");
    within(&folder, "inspect out --max-depth 2").exits(1).says("max-depth");
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn links_in_a_folder_are_followed_and_each_file_is_read_once() {
    let folder = Folder::new();
    fs::create_dir(folder.path("lib")).unwrap();
    folder.write("lib/libk.so.1", &fixtures::read("libk_old.so"));
    folder.write("outside", &fixtures::read("iota_input.syclbin"));
    for (link, target) in [
        ("libk.so", "libk.so.1"),
        ("in", "../outside"),
        ("loop", "."),
        ("gone", "absent"),
        ("self", "self"),
        ("under", "libk.so.1/x"),
    ] {
        symlink(target, folder.path("lib").join(link)).unwrap();
    }
    assert_eq!(paths(&within(&folder, "inspect lib --json").exits(0)), ["lib/in", "lib/libk.so.1"]);
}

#[test]
fn a_report_may_be_written_into_the_folder_that_it_is_about() {
    let folder = with_wheel();
    let report = fs::File::create(folder.path("report.txt")).unwrap();
    let mut validate = command(["validate", "."]);
    let ran = validate.current_dir(folder.path("")).stdout(report).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    assert!(folder.read("report.txt").ends_with(b"third.spv: valid\n"));
}

#[test]
fn kernels_lists_each_file_that_has_any_of_the_architectures() {
    let folder = with_wheel();
    let ran = within(&folder, "kernels app.whl --arch tgllp,pvc --json").exits(0);
    assert_eq!(paths(&ran), ["app.whl/app/libk.so", "app.whl/app/multi.syclbin"]);
    let ran = within(&folder, "kernels app.whl answer --arch tgllp --json").exits(0);
    assert_eq!(paths(&ran), ["app.whl/app/multi.syclbin"]);
    within(&folder, "kernels app.whl --arch pvc,sm_90").exits(1).says("no code is for sm_90");
    within(&folder, "kernels app.whl third --arch tgllp").exits(1).says("no kernel matches");
}

#[test]
fn a_thin_archive_leads_to_its_members() {
    let ran = syclbin("inspect ../cases/thin/thin-1.a").exits(0);
    ran.prints("thin-1.a(hip.o)").prints("bump");
    let folder = Folder::new();
    folder.write("thin.a", &fixtures::case("thin/thin-1.a"));
    within(&folder, "select thin.a --arch gfx90a").exits(2).says("hip.o");
    // In a zip, its paths must not lead to files on disk.
    folder.write("hip.o", &fixtures::case("thin/hip.o"));
    folder.write("thin.zip", &zipped(&[("thin.a", &folder.read("thin.a"))]));
    within(&folder, "inspect thin.zip").exits(1).says("thin archive");
}

#[test]
fn a_collection_with_no_device_code_passes_nothing() {
    let folder = Folder::new();
    fs::create_dir(folder.path("empty")).unwrap();
    folder.write(
        "pure.whl",
        &zipped(&[("a.py", b"pass\n"), ("host.o", &fixtures::read("host_only.o"))]),
    );
    folder.write("none.zip", &zipped(&[]));
    for report in REPORTS.into_iter().chain(["resources --max-spill 0"]) {
        for input in ["empty", "pure.whl", "none.zip"] {
            within(&folder, &format!("{report} {input}")).exits(1).says("holds no device code");
        }
    }
}

#[test]
fn a_damaged_member_fails_and_hides_no_other() {
    let (folder, library) = (Folder::new(), fixtures::read("libk_old.so"));
    folder
        .write("cut.whl", &zipped(&[("a.so", &library[..library.len() / 2]), ("b.so", &library)]));
    let mut flipped = zipped(&[("a.so", &library), ("b.so", &library)]);
    flipped[2000] ^= 1;
    folder.write("flipped.whl", &flipped);
    folder.write("short.whl", &flipped[..3000]);
    for wheel in ["cut.whl", "flipped.whl"] {
        within(&folder, &format!("select {wheel} --arch pvc --allow *"))
            .exits(1)
            .says("a.so")
            .prints("b.so");
    }
    within(&folder, "validate short.whl").exits(1).says("the zip is damaged");
}

#[test]
fn a_zip_expands_within_the_limits() {
    let folder = with_wheel();
    within(&folder, "inspect app.whl --max-expanded 64K").exits(1).says("max-expanded");
    // What its members hold compressed counts too.
    let fatbin = fixtures::case("spills.fatbin");
    folder.write("one.zip", &zipped(&[("a", &fatbin)]));
    let line = |limit: usize| format!("resources one.zip --max-expanded {limit}");
    within(&folder, &line(fatbin.len() + 100)).exits(1).says("max-expanded");
    within(&folder, &line(10 * fatbin.len())).exits(0);

    // The size in the directory's one record, made too small and then huge.
    let mut zip = folder.read("one.zip");
    let size = zip.windows(4).rposition(|magic| magic == b"PK\x01\x02").unwrap() + 24;
    for (claimed, problem) in [(100_u32, "cannot be expanded"), (1 << 31, "max-expanded")] {
        zip[size..][..4].copy_from_slice(&claimed.to_le_bytes());
        folder.write("lying.zip", &zip);
        within(&folder, "inspect lying.zip").exits(1).says(problem);
    }
}

#[test]
fn a_members_name_is_only_text() {
    let folder = Folder::new();
    fs::create_dir(folder.path("in")).unwrap();
    folder
        .write("in/a.zip", &zipped(&[("../../\x1b[2Jk.ptx", &fixtures::read("twice_sm_80.ptx"))]));
    within(&folder, "inspect in/a.zip").exits(0).prints(r"in/a.zip/../../\u{1b}[2Jk.ptx");
    assert_eq!(folder.names(), ["in"]);
}
