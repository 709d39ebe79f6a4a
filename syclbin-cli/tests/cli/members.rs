//! `extract --members`.

use crate::folder::Folder;
use crate::support::syclbin;

fn extracted(arguments: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.make(&format!("extract --members {arguments} -o @"));
    folder.names()
}

#[test]
fn each_member_gets_a_file_of_its_own_kind() {
    assert_eq!(
        extracted("iota_gen_fat.syclbin"),
        [
            "iota_gen_fat-0.0-tgllp-iota.zebin",
            "iota_gen_fat-0.1-dg1-iota.zebin",
            "iota_gen_fat-0.2-iota.spv"
        ]
    );
    assert_eq!(extracted("iota_input.syclbin"), ["iota_input-0-spir64-iota.spv"]);
    let folder = Folder::new();
    let report = folder.make("extract --members saxpy_sm90.syclbin --json -o @").json();
    for (position, row) in report["files"].as_array().unwrap().iter().enumerate() {
        assert_eq!(row["member"], position);
        let image = &folder.inspect(row["file"].as_str().unwrap())["images"][0];
        assert_eq!(image["size"], row["size"]);
        assert!(image["payload"] == "cubin" || image["payload"] == "ptx");
    }
    assert_eq!(folder.names().len(), 2);
}

#[test]
fn filters_choose_members() {
    let hidden = "../cases/member-hidden-1.fatbin";
    assert_eq!(
        extracted(&format!("{hidden} --kernel ampere_only")),
        ["member-hidden-1-0.1-sm_80.cubin"]
    );
    assert_eq!(extracted("iota_gen_fat.syclbin --arch dg1"), ["iota_gen_fat-0.1-dg1-iota.zebin"]);
    syclbin(&format!("extract --members {hidden} --kernel ampere_only --arch sm_75 -o -"))
        .exits(1)
        .says("no member passes");
    syclbin(&format!("extract --members {hidden} -o -")).exits(2).says("2 match");
    syclbin("extract --members saxpy_sm90.syclbin --arch ptx -o -").exits(0).prints(".entry");
}
