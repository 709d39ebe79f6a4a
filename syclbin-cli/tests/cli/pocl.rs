//! PoCL, a second OpenCL driver that executes kernels.

use std::thread;

use crate::folder::Folder;
use crate::launches::{check_all, recorded};
use crate::support::syclbin;

const CPU: &str = "opencl:cpu";

/// The launches that its device cannot run, by part of their file or kernel, and the reason given.
const REFUSED: [(&str, &str); 5] = [
    ("_cpu", "it is CPU code"),
    ("iota_x86_64.", "it is CPU code"),
    ("fp16", "it needs fp16, which the device lacks"),
    ("dg_usm", "device globals on this driver"),
    ("dg_image", "device globals on this driver"),
];

#[test]
#[ignore = "needs PoCL"]
fn every_recorded_launch_gives_its_result_or_says_what_the_device_lacks() {
    let mut launches = recorded(|_| true);
    for launch in &mut launches {
        let names = format!("{} {}", launch.files.join(" "), launch.kernel);
        if let Some((_, reason)) = REFUSED.iter().find(|(part, _)| names.contains(part)) {
            launch.expected = Err((*reason).to_owned());
        }
    }
    // Each launch is compiled anew, which takes most of a second.
    thread::scope(|scope| {
        for part in launches.chunks(launches.len().div_ceil(4)) {
            scope.spawn(|| check_all(part, CPU));
        }
    });
}

#[test]
#[ignore = "needs PoCL"]
fn only_a_kernel_that_uses_a_device_global_is_refused() {
    let run =
        |kernel| syclbin(&format!("run statics.syclbin --global 2 --arg i32[2] --kernel {kernel}"));
    run("plain").exits(0).prints("arg0 = 1 1");
    run("bump").exits(1).says("device globals on this driver, which bump");
    run("plain --get-global total=i32").exits(1).says("does not support device globals");
}

#[test]
#[ignore = "needs PoCL"]
fn build_refuses_and_writes_nothing() {
    let folder = Folder::new();
    folder.syclbin("build iota_input.syclbin -o @out").exits(1).says("native code on this driver");
    assert!(folder.names().is_empty());
}

#[test]
#[ignore = "needs PoCL"]
fn its_thousands_of_sub_group_sizes_are_one_range() {
    syclbin("devices").exits(0).prints("sub-groups  1 to 4,095\n");
}
