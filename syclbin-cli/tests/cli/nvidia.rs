//! A real NVIDIA GPU of compute capability 9.0, through CUDA and liboffload. `tests/gpu` runs these.

use syclbin::payload::PayloadKind;
use syclbin_runtime::{
    CodeFile, Context, Device, Executable, KernelBundle, Launch, MemoryKind, Queue, Selector,
};
use syclbin_tests::fixtures;

use crate::folder::Folder;
use crate::launches::{self, check_all, recorded};
use crate::support::{run, syclbin};

const BACKENDS: [&str; 2] = ["cuda:0", "offload:gpu"];

/// The launches recorded for the source of each `sm_90` file, by source signature.
fn sm90_launches() -> Vec<launches::Launch> {
    let mut all = Vec::new();
    for file in fixtures::ending_in("_sm90.syclbin") {
        let source = file.replace("_sm90", "").replace("saxpy", "saxpy_input");
        let mut launches = recorded(|name| name == source);
        assert!(!launches.is_empty(), "{file}");
        // This one passes the hidden scratch argument, which only SPIR-V has.
        launches.retain(|launch| launch.kernel != "__sycl_kernel_scratch_reverse");
        for launch in &mut launches {
            (launch.files, launch.has_device_args) = (vec![file.clone()], false);
            if source == "spec_const.syclbin" {
                launch.name_handler();
            } else if launch.kernel == "_ZTS3Sg8" {
                launch.expected = Err("it needs sub-groups of 8, and the device has 32".to_owned());
            } else if launch.kernel == "_ZTSN4demo7ReverseE" {
                let args = "local:16 u64:4 u64:4 u64:0 i32[8]:0,1,2,3,4,5,6,7 u64:8 u64:8 u64:0";
                launch.args = args.split(' ').map(str::to_owned).collect();
                launch.expected = Ok("arg4 = 3 2 1 0 7 6 5 4".to_owned());
            }
        }
        all.extend(launches);
    }
    all
}

fn device(selector: &str) -> Device {
    selector.parse::<Selector>().unwrap().device_for(&[], None).unwrap()
}

/// Fills 1,024 shared integers with their indices.
#[allow(unsafe_code, reason = "it launches a kernel")]
fn check_fills_indices(bundle: &KernelBundle<Executable>) {
    let queue = Queue::new(bundle.context(), &bundle.devices()[0]).unwrap();
    for kind in [MemoryKind::Shared, MemoryKind::Host] {
        let values = queue.alloc::<i32>(kind, 1024).unwrap();
        let launch = Launch::new(1024).arg(&values).arg(1).arg(0).compiled_args();
        // SAFETY: each work-item of `sparse` writes its own element.
        unsafe { queue.launch(&bundle.kernel("sparse").unwrap(), &launch) }.unwrap();
        queue.wait().unwrap();
        assert_eq!(values.as_slice().unwrap(), Vec::from_iter(0..1024));
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_gives_every_recorded_result() {
    check_all(&sm90_launches(), "cuda:0");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn liboffload_gives_every_recorded_result() {
    check_all(&sm90_launches(), "offload:gpu");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn both_fill_shared_memory_and_reload_their_native_code() {
    for selector in BACKENDS {
        let context = Context::new(&device(selector));
        let bundle =
            KernelBundle::open(&context, fixtures::path("dead_args_sm90.syclbin")).unwrap();
        check_fills_indices(&bundle);
        let code = bundle.images()[0].native_code().unwrap();
        assert_eq!(PayloadKind::of(&code), PayloadKind::Cubin);
        let file = CodeFile::from_bytes("cubin", code).unwrap();
        check_fills_indices(&KernelBundle::new(&context, &file).unwrap());
        println!(
            "{}: filled 1,024 integers, from the fatbin and from its cubin",
            context.devices()[0]
        );
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn both_take_a_global_offset() {
    for selector in BACKENDS {
        let line =
            "run lambda_sm90.syclbin --kernel demo::Triple --global 2 --offset 3 --arg i32[6]";
        syclbin(&format!("{line} --arg i32:1 --device {selector}"))
            .exits(0)
            .prints("= 0 0 0 1 1 0");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn ptx_is_the_fallback_and_cuda_builds_it_to_a_cubin() {
    let folder = Folder::new();
    folder.make("prune iota_sm80_sm90_spir64.syclbin --keep-arch sm_80 -o @old");
    folder.make("select @old --device cuda:0").prints("jit             1");
    folder.make("build @old --device cuda:0 -o @built");
    folder.make("select @built --device cuda:0 --require-native").prints("cubin for sm_90");
    for (selector, file) in
        BACKENDS.iter().flat_map(|selector| [(selector, "old"), (selector, "built")])
    {
        let line = format!(
            "run @{file} --kernel iota --global 2 --arg f32:1 --arg f32[2] --device {selector}"
        );
        folder.make(&line).prints("arg1 = 1 2");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_takes_more_local_memory_than_the_default_limit() {
    let line = "run local_mem_sm90.syclbin --kernel group_sum --global 4 --local 4 --device cuda:0 \
        --arg i32[4]:1,2,3,4 --arg local:100000 --arg i32[1]";
    syclbin(line).exits(0).prints("arg2 = 10");
    syclbin(&line.replace("100000", "9000000"))
        .exits(1)
        .says("bytes of local memory, and the device has");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_default_device_is_cudas() {
    let line = "run saxpy_sm90.syclbin --kernel saxpy --global 1 --arg i32:1 --arg f32:2 --arg f32[1]:3 --arg f32[1]";
    let report = syclbin(&format!("{line} --json")).exits(0).json();
    assert!(report["device"].as_str().unwrap().starts_with("cuda:0"), "{report}");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn both_give_device_globals_their_initial_values() {
    for selector in BACKENDS {
        let line = "run dg_initial_cuda.syclbin --kernel report --global 1 --arg i32[4] --repeat 2";
        let ran = syclbin(&format!("{line} --get-global own=i32 --device {selector}"));
        ran.exits(0).prints("arg0 = 41 97 2000 8\nown = 9");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_profile_agrees_with_the_driver() {
    crate::select::check_profile(&device("cuda:0"));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_times_each_launch() {
    let line = "run ../cases/work.syclbin --kernel add --global 4 --arg i32[4] --arg i32:1 --repeat 3 --time --json";
    let report = syclbin(&format!("{line} --device cuda:0")).exits(0).json();
    let times = report["times_ns"].as_array().unwrap();
    assert!(times.len() == 3 && times.iter().all(|time| time.as_u64().unwrap() > 0), "{report}");
    // Version 23 has them, and 22 does not.
    let ran = syclbin(&format!("{line} --device offload:gpu"));
    match ran.status {
        0 => assert_eq!(ran.json()["times_ns"].as_array().unwrap().len(), 3),
        _ => drop(ran.exits(1).says("does not support timestamps")),
    }
}

const PTX_START: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

const CALLER: &str = "
.extern .func (.param .b32 result) answer();
.visible .entry call(.param .u64 out) {
    .reg .b32 %value;
    .reg .b64 %out;
    .param .b32 result;
    call.uni (result), answer, ();
    ld.param.b32 %value, [result];
    ld.param.u64 %out, [out];
    st.u32 [%out], %value;
    ret;
}";

const CALLEE: &str = "
.visible .func (.param .b32 result) answer() {
    st.param.b32 [result], 42;
    ret;
}";

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_links_ptx_and_liboffload_says_that_it_cannot() {
    let folder = Folder::new();
    folder.write("caller", [PTX_START, CALLER].concat().as_bytes());
    folder.write("callee", [PTX_START, CALLEE].concat().as_bytes());
    folder.make("pack @caller @callee -o @both");
    let line = "run @both --kernel call --global 1 --arg i32[1] --device";
    folder.make(&format!("{line} cuda:0")).prints("arg0 = 42");
    folder.syclbin(&format!("{line} offload:gpu")).exits(1).says("the driver cannot do");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_takes_what_it_built_from_ptx_from_the_cache() {
    let (folder, cache) = (Folder::new(), Folder::new());
    folder.make("prune iota_sm80_sm90_spir64.syclbin --keep-arch sm_80 -o @old");
    folder.write("caller", [PTX_START, CALLER].concat().as_bytes());
    folder.write("callee", [PTX_START, CALLEE].concat().as_bytes());
    for (line, result) in [
        ("@old --kernel iota --global 2 --arg f32:1 --arg f32[2]", "arg1 = 1 2"),
        ("@caller @callee --kernel call --global 1 --arg i32[1]", "arg0 = 42"),
    ] {
        let hits = [(); 2].map(|()| {
            let mut command = folder.command(&format!("run {line} -v --device cuda:0"));
            command.env("SYCLBIN_CACHE_DIR", cache.path("")).env_remove("SYCLBIN_CACHE_SIZE");
            run(&mut command, &[]).exits(0).prints(result).stderr.contains("from the cache")
        });
        assert_eq!(hits, [false, true], "{line}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn both_place_structs_and_keep_limits_as_a_bare_cubin_records_them() {
    for selector in BACKENDS {
        let run = |rest| syclbin(&format!("run ../cases/al_sm90.cubin --device {selector} {rest}"));
        run("--kernel k --global 1 --arg i32[1] --arg i32:1 --arg i32:2,3")
            .exits(0)
            .prints("= 321");
        run("--kernel v --global 1 --arg f32[1] --arg f32:1,0,0,4").exits(0).prints("= 41");
        run("--kernel bounded --global 256 --arg i32[1]").exits(0).prints("= 64");
    }
}
