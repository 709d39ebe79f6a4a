//! What liboffload would be given on AMD and Level Zero, as `tests/offload_recorder.c` records it.
#![allow(unsafe_code, reason = "the tests launch kernels, which nothing executes")]

use std::process::Command;
use std::{env, fs};

use syclbin::offload::{ImageKind, OffloadBinary};
use syclbin::payload::{ParameterKind, PayloadKind};
use syclbin_runtime::select::{self, Verdict};
use syclbin_runtime::{
    Arg, Backend, CodeFile, Context, Device, ErrorKind, Executable, KernelBundle, Launch,
    MemoryKind, Queue, Result,
};
use syclbin_tests::{fixtures, variants};

use crate::folder::Folder;
use crate::level_zero::isolated;

const AMD: u8 = 2;
const LEVEL_ZERO: u8 = 3;

/// Runs a test in a process whose liboffload is the recorder.
fn recording(version: u8, platform: u8, test: impl FnOnce(&Queue)) {
    let folder = Folder::new();
    if env::var_os("SYCLBIN_ISOLATED").is_none() {
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"])
            .arg(folder.path(&format!("libLLVMOffload.so.{version}.1")))
            .args([format!("-DVERSION={version}"), format!("-DPLATFORM={platform}")])
            .arg(fixtures::root().join("../offload_recorder.c"));
        assert!(gcc.status().unwrap().success());
    }
    isolated(&[("LD_LIBRARY_PATH", folder.path("").to_str().unwrap())], || {
        let device = Device::of(Backend::Offload).unwrap().remove(0);
        test(&Queue::new(&Context::new(&device), &device).unwrap());
    });
}

/// The calls since it was last asked.
fn calls() -> Vec<String> {
    let text = fs::read_to_string("calls").unwrap_or_default();
    fs::write("calls", "").unwrap();
    text.lines().map(str::to_owned).collect()
}

fn case(name: &str) -> CodeFile {
    variants::open(&format!("../cases/{name}"))
}

/// The recorded launch, without its first word.
fn launch(queue: &Queue, file: &CodeFile, kernel: &str, launch: &Launch<'_>) -> Result<String> {
    let bundle = KernelBundle::from_files(queue.context(), std::slice::from_ref(file))?;
    // SAFETY: nothing executes.
    unsafe { queue.launch(&bundle.kernel(kernel)?, launch) }?;
    Ok(calls().iter().find_map(|call| call.strip_prefix("launch ")).unwrap().to_owned())
}

fn with_struct() -> Launch<'static> {
    Launch::new(1).arg(Arg::pointer(0xaa)).arg(1).arg(Arg::value(&[2_i32, 3]))
}

#[test]
#[ignore = "needs gcc"]
fn amd_structs_lie_at_their_recorded_offsets() {
    recording(22, AMD, |queue| {
        let (file, out) = (case("al.hsaco"), "aa00000000000000");
        let k = launch(queue, &file, "k", &with_struct()).unwrap();
        assert_eq!(k, format!("k 1 1 0 {out}01000000020000000300000000000000"));
        let v = Launch::new(1).arg(Arg::pointer(0xaa)).arg(Arg::bytes(&[0x11; 16]));
        let (gap, value) = ("00".repeat(8), "11".repeat(16));
        assert_eq!(launch(queue, &file, "v", &v).unwrap(), format!("v 1 1 0 {out}{gap}{value}"));
    });
}

#[test]
#[ignore = "needs gcc"]
fn every_amd_kernel_gets_each_argument_where_its_metadata_says() {
    recording(22, AMD, |queue| {
        let folders = ["files", "cases"].map(|name| fs::read_dir(fixtures::root().join(name)));
        let paths = folders.into_iter().flat_map(|folder| folder.unwrap());
        let files = paths.filter_map(|path| CodeFile::open(path.unwrap().path()).ok());
        let mut checked = 0;
        for file in files {
            let images = file.binary().images().filter(|it| it.kind() == Ok(PayloadKind::Amdgpu));
            for code in images.map(|image| image.payload().unwrap().bytes().to_vec()) {
                let Ok(Some(symbols)) = fixtures::symbols(&code) else { continue };
                let bare = [CodeFile::from_bytes(file.name(), code).unwrap()];
                let choices = select::choose(&bare, queue.device().info());
                for choice in choices.iter().filter(|choice| choice.verdict == Verdict::Native) {
                    let parameters = symbols.kernel(&choice.name).unwrap().parameters().unwrap();
                    let (mut all, mut expected) = (Launch::new(1).compiled_args(), Vec::new());
                    for (byte, parameter) in (1_u8..).zip(parameters) {
                        let bytes = vec![byte; parameter.size().unwrap()];
                        all = all.arg(match parameter.kind() {
                            ParameterKind::LocalPointer => Arg::local(4),
                            ParameterKind::Pointer => Arg::pointer(usize::from_ne_bytes([byte; 8])),
                            _ => Arg::bytes(&bytes),
                        });
                        if parameter.kind() != ParameterKind::LocalPointer {
                            let text = format!("{byte:02x}").repeat(bytes.len());
                            expected.push((2 * parameter.offset().unwrap(), text));
                        }
                    }
                    let call = launch(queue, &bare[0], &choice.name, &all).unwrap();
                    let block = call.split(' ').nth(4).unwrap_or_default();
                    for (start, text) in expected {
                        assert!(block[start..].starts_with(&text), "{}: {call}", file.name());
                    }
                    checked += 1;
                }
            }
        }
        assert!(checked >= 10, "{checked}");
    });
}

#[test]
#[ignore = "needs gcc"]
fn amd_local_arguments_follow_the_kernels_own_variables() {
    recording(23, AMD, |queue| {
        let locals = Launch::new(1).arg(Arg::null()).arg(Arg::local(16)).arg(Arg::local(8)).arg(7);
        // With the kernel's 100 bytes, these 52 end at 0x98.
        let expected = "k 1 1 52 0000000000000000 80000000 90000000 07000000";
        assert_eq!(launch(queue, &case("lds.hsaco"), "k", &locals).unwrap(), expected);
    });
}

#[test]
#[ignore = "needs gcc"]
fn an_amd_kernel_is_held_to_its_own_limit() {
    recording(22, AMD, |queue| {
        let (file, wide) = (case("lb.hsaco"), Launch::new(256).arg(Arg::null()));
        assert!(launch(queue, &file, "k", &wide).unwrap().starts_with("k 4 64 "));
        let error = launch(queue, &file, "k", &wide.local(128)).unwrap_err().to_string();
        assert!(error.contains("exceed its limit of 64 work-items"), "{error}");
    });
}

#[test]
#[ignore = "needs gcc"]
fn old_amd_code_objects_are_native_only_for_other_runtimes() {
    recording(22, AMD, |queue| {
        for (name, version) in [("lds_v4.hsaco", 4), ("cov2-1.hsaco", 2)] {
            let choice = select::choose(&[case(name)], queue.device().info()).remove(0);
            assert_eq!(choice.verdict, Verdict::Unusable);
            assert!(choice.reasons[0].to_string().contains(&format!("of version {version}")));
        }
        let typical = syclbin_runtime::DeviceInfo::profile(&"gfx90a".parse().unwrap());
        assert_eq!(select::choose(&[case("lds_v4.hsaco")], &typical)[0].verdict, Verdict::Native);
    });
}

#[test]
#[ignore = "needs gcc"]
fn version_23_gets_each_argument_with_its_size() {
    recording(23, AMD, |queue| {
        let call = launch(queue, &case("al.hsaco"), "k", &with_struct()).unwrap();
        assert_eq!(call, "k 1 1 0 aa00000000000000 01000000 0200000003000000");
    });
}

fn iota(items: usize) -> Launch<'static> {
    Launch::new(items).arg(1_f32).arg(Arg::pointer(0xaa))
}

/// The kind, options and code of the one entry that the library was last given.
fn wrapped() -> (ImageKind, String, PayloadKind) {
    let bytes = fs::read("program").unwrap();
    let binary = OffloadBinary::parse(&bytes).unwrap();
    assert_eq!(binary.entries().len(), 1);
    let entry = binary.entries().next().unwrap().unwrap();
    let text = |key| String::from_utf8_lossy(entry.string(key).unwrap().unwrap()).into_owned();
    assert!(text("triple").starts_with("spirv64"));
    (entry.image_kind(), text("compile-opts"), PayloadKind::of(entry.image()))
}

#[test]
#[ignore = "needs gcc"]
fn level_zero_gets_spirv_with_its_options_and_a_zebin_wrapped() {
    recording(23, LEVEL_ZERO, |queue| {
        assert_eq!(queue.device().info().name(), "own name");
        let expected = "__sycl_kernel_iota 4 256 0 0000803f aa00000000000000";
        let run = |name| launch(queue, &variants::open(name), "iota", &iota(1024)).unwrap();
        assert_eq!(run("iota_O0.syclbin"), expected);
        assert_eq!(wrapped(), (ImageKind::SPIRV, "-ze-opt-disable".into(), PayloadKind::Spirv));
        assert_eq!(run("iota_pvc.syclbin"), expected);
        assert_eq!(wrapped(), (ImageKind::OBJECT, String::new(), PayloadKind::Zebin));
        // Nothing tells which GPU it is, so native code is never promised to run.
        let choices = select::choose(&[variants::open("iota_pvc.syclbin")], queue.device().info());
        assert_eq!(choices[0].verdict, Verdict::Unknown);

        let plain = fixtures::read("constant.spv");
        let bundle = KernelBundle::spirv(queue.context(), plain.clone(), "").unwrap();
        let bundle = bundle.build().unwrap();
        bundle.kernel(&bundle.kernel_names()[0]).unwrap();
        assert_eq!(fs::read("program").unwrap(), plain);
    });
}

#[test]
#[ignore = "needs gcc"]
fn level_zero_is_kept_from_what_its_plugin_would_get_wrong() {
    recording(23, LEVEL_ZERO, |queue| {
        let file = variants::open("iota_input.syclbin");
        let error = launch(queue, &file, "iota", &iota(512).local(512)).unwrap_err().to_string();
        assert!(error.contains("exceed its limit of 256 work-items"), "{error}");
        let esimd = KernelBundle::<Executable>::from_files(queue.context(), &[case("es1.syclbin")]);
        let esimd = esimd.unwrap();
        assert_eq!(esimd.kernel(&esimd.kernel_names()[0]).unwrap().max_work_group_size(), 16);

        let scratch = Launch::new(4).local(4).arg(Arg::null()).scratch(16);
        let local = launch(queue, &variants::open("scratch.syclbin"), "scratch_reverse", &scratch);
        assert_eq!(local.unwrap_err().kind(), ErrorKind::Unsupported);
        let timed = Queue::timed(queue.context(), queue.device());
        assert_eq!(timed.unwrap_err().kind(), ErrorKind::Unsupported);

        let [from, mut to] = [0; 2].map(|_| queue.alloc::<u8>(MemoryKind::Host, 8).unwrap());
        calls();
        queue.copy_async(&from, &mut to).unwrap();
        assert_eq!(calls(), ["sync", "copy 8"]);
    });
}

#[test]
#[ignore = "needs gcc"]
fn version_22_sends_level_zero_elsewhere() {
    recording(22, LEVEL_ZERO, |queue| {
        assert!(queue.device().info().cannot_launch().unwrap().ends_with("level_zero backend"));
        let refused = launch(queue, &variants::open("iota_input.syclbin"), "iota", &iota(1));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Unsupported);
    });
}
