//! liboffload on a machine with no GPU.

mod recorded;

use crate::support::syclbin;

#[test]
#[ignore = "needs liboffload 22"]
fn the_library_loads_and_its_devices_get_only_their_platforms_code() {
    let report = syclbin("devices --device offload:* --json").exits(0).json();
    assert!(
        report["missing"].as_array().unwrap().iter().all(|m| m["library"].is_null()),
        "{report}"
    );
    let line = "run iota_pvc.syclbin --kernel iota --global 1 --device offload:*";
    let ran = syclbin(line).exits(1);
    let is_explained = ["no device matches", "Intel GPU code"].map(|why| ran.stderr.contains(why));
    assert!(is_explained.contains(&true), "{}", ran.stderr);
}
