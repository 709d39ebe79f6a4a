//! Intel's real GPU driver in capture mode, which builds code and takes launches but runs nothing.

use std::process::Command;
use std::{env, fs, thread};

use syclbin::payload::{Payload, PayloadKind};
use syclbin::properties::{ByteArray, sets};
use syclbin_runtime::{
    Backend, CodeFile, Context, Device, ErrorKind, Executable, KernelBundle, Launch, LinkMode,
    MemoryKind, Object, Queue,
};
use syclbin_tests::{fixtures, synthetic, variants};

use crate::folder::Folder;
use crate::select::check_profile;
use crate::support::{Ran, command, run};

const PVC: [(&str, &str); 3] = [
    ("ProductFamilyOverride", "pvc"),
    ("ForceDeviceId", "0x0bd5"),
    ("CreateMultipleSubDevices", "2"),
];

/// The driver reads its environment once and litters the current folder, so a test that loads it
/// runs again in a process of its own.
pub(crate) fn isolated(variables: &[(&str, &str)], test: impl FnOnce()) {
    if env::var_os("SYCLBIN_ISOLATED").is_some() {
        return test();
    }
    let (folder, name) = (Folder::new(), thread::current().name().unwrap().to_owned());
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--ignored", "--exact", &name]).current_dir(folder.path(""));
    run(again.env("SYCLBIN_ISOLATED", "1").envs(variables.iter().copied()), &[])
        .exits(0)
        .prints("1 passed");
}

/// Runs the command on the fixtures that `line` names, and returns the calls that were recorded.
fn captured(line: &str, variables: &[(&str, &str)]) -> (Ran, Vec<String>) {
    let folder = Folder::new();
    let path =
        |word: &str| if word.ends_with(".syclbin") { fixtures::path(word) } else { word.into() };
    let mut command = command(line.split_whitespace().map(path));
    command.current_dir(folder.path("")).envs(variables.iter().copied());
    command.env("ONEAPI_DEVICE_SELECTOR", "level_zero:0").env("SYCLBIN_ZE_RECORD", "calls");
    let ran = run(&mut command, &[]);
    let calls = fs::read_to_string(folder.path("calls")).unwrap_or_default();
    (ran, calls.lines().map(str::to_owned).collect())
}

fn context() -> Context {
    Context::new(&Device::of(Backend::LevelZero).unwrap()[0])
}

fn load(context: &Context, name: &str) -> KernelBundle<Executable> {
    KernelBundle::from_files(context, &[CodeFile::open(fixtures::path(name)).unwrap()]).unwrap()
}

/// Checks that the first image's native code is a zebin, from which the kernel loads again.
fn check_reloads(bundle: &KernelBundle<Executable>, kernel: &str) {
    let code = bundle.images()[0].native_code().unwrap();
    assert_eq!(PayloadKind::of(&code), PayloadKind::Zebin);
    let file = CodeFile::from_bytes("zebin", code).unwrap();
    let again = KernelBundle::<Executable>::new(bundle.context(), &file).unwrap();
    again.kernel(kernel).unwrap();
    assert!(!again.build_log().contains("recompiled"), "{}", again.build_log());
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn a_syclbin_and_both_kinds_of_source_build_to_a_zebin_that_reloads() {
    isolated(&[], || {
        let context = context();
        let bundle = load(&context, "iota_plain_spirv.syclbin");
        check_reloads(&bundle, "iota");
        let spirv = bundle.images()[0].stored().unwrap().image().stored().to_vec();
        check_reloads(&KernelBundle::spirv(&context, spirv, "").unwrap().build().unwrap(), "iota");
        let source = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
        check_reloads(
            &KernelBundle::opencl_c(&context, source, "-DVALUE=7").build().unwrap(),
            "fill",
        );
        let broken = KernelBundle::opencl_c(&context, source, "").build().unwrap_err();
        assert!(broken.to_string().contains("VALUE"), "{broken}");
    });
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn a_sub_device_returns_native_code() {
    isolated(&PVC, || {
        let context = context();
        let parts = context.devices()[0].sub_devices().unwrap();
        assert_eq!(parts.len(), 2);
        let code =
            load(&context, "iota_plain_spirv.syclbin").images()[0].native_code_for(&parts[1]);
        assert_eq!(Payload::new(&code.unwrap()).archs().unwrap(), ["pvc".parse().unwrap()]);
    });
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn objects_link_and_an_importer_alone_names_what_it_lacks() {
    isolated(&[], || {
        let context = context();
        let open = |name| KernelBundle::<Object>::open(&context, fixtures::path(name)).unwrap();
        let (import, export) =
            (open("import_plain_spirv.syclbin"), open("export_plain_spirv.syclbin"));
        KernelBundle::link(&[&import, &export]).unwrap().kernel("cubes").unwrap();
        let alone = KernelBundle::link(&[&import]).unwrap_err().to_string();
        assert!(alone.contains("needs cube(int), plus_one"), "{alone}");

        // For OpenCL C, it is the driver's log that names it.
        let source = "int absent(void); kernel void k(global int *out) { *out = absent(); }";
        let error = KernelBundle::opencl_c(&context, source, "").build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Build && error.to_string().contains("absent"),
            "{error}"
        );
    });
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn native_objects_link_dynamically() {
    // On pvc the driver links modules, but in capture mode it makes no kernels.
    let line = "run import_pvc_dg2.syclbin export_pvc_dg2_lib.syclbin --kernel cubes --global 1 -v";
    let (ran, _) = captured(line, &PVC);
    ran.says("import_pvc_dg2.syclbin for")
        .says("export_pvc_dg2_lib.syclbin for")
        .says("zeKernelCreate");
    let (ran, _) = captured(&line.replace("_lib", ""), &PVC);
    ran.exits(1).says("its code does not define it");
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn each_gpu_gets_its_own_image_and_nothing_is_recompiled() {
    for (variables, arch) in [(&[][..], "tgllp"), (&PVC[..], "pvc")] {
        let (ran, _) = captured("select multi_3gpu_spir64.syclbin --require-native", variables);
        assert_eq!(ran.exits(0).text().matches(&format!("zebin for {arch}")).count(), 4);
        let (ran, _) = captured("build multi_3gpu_spir64.syclbin -o out --verbose", variables);
        let ran = ran.exits(0);
        assert_eq!(ran.stderr.matches("building image").count(), 4, "{}", ran.stderr);
        assert!(!ran.stderr.contains("recompiled"), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn a_launch_reaches_the_driver_in_its_own_terms() {
    let line = "run dead_args_plain_spirv.syclbin --kernel sparse --global 4x6 --local 2x3 --offset 1x5 \
        --arg i32:99 --arg i32[64] --arg null --arg i32:3 --arg i64:77 --arg i32:5";
    let (ran, calls) = captured(line, &[]);
    ran.exits(0);
    let arguments: Vec<&String> =
        calls.iter().filter(|call| call.starts_with("argument")).collect();
    assert!(arguments[0].starts_with("argument 0 8 ") && !arguments[0].ends_with("00000000000"));
    assert_eq!(arguments[1..], ["argument 1 4 03000000", "argument 2 4 05000000"]);
    for call in ["group_size 3 2 1", "offset 5 1 0", "launch __sycl_kernel_sparse 2 2 1"] {
        assert!(calls.iter().any(|recorded| recorded == call), "{call} is not in {calls:?}");
    }
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn a_specialization_constant_changes_the_machine_code() {
    isolated(&[], || {
        let bytes = |words: &[u32]| ByteArray::new(&synthetic::words(words));
        let file =
            variants::file([variants::edited(variants::bare("constant.spv"), |properties| {
                properties.retain(|set, _| set != sets::SPEC_CONSTANTS);
                properties.insert(sets::SPEC_CONSTANTS, "gain", bytes(&[0, 0, 4])).unwrap();
                properties.insert(sets::SPEC_DEFAULTS, "all", bytes(&[7])).unwrap();
            })]);
        let bundle = KernelBundle::from_files(&context(), &[file]).unwrap();
        let code = |gain: i32| {
            let bundle = bundle.with_constant("gain", &gain.to_le_bytes()).unwrap();
            bundle.images()[0].native_code().unwrap().to_vec()
        };
        let holds = |code: &[u8]| code.windows(4).any(|word| word == 0x1234_5679_i32.to_le_bytes());
        assert!(holds(&code(0x1234_5679)) && !holds(&code(7)));
    });
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn only_spirv_that_the_driver_fails_on_is_refused() {
    // It declares 1.2, and builds 1.3.
    let (folder, mut code) = (Folder::new(), fixtures::read("constant.spv"));
    code[5] = 3;
    folder.write("newer", &code);
    captured(&format!("build {} -o out", folder.path("newer").display()), &[]).0.exits(0);
    let (ran, _) = captured("build iota_input.syclbin -o out", &[]);
    ran.exits(1).says("it is SPIR-V 1.4, and this driver fails or crashes");
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn a_wait_on_the_queue_waits_on_the_list_which_makes_the_driver_print() {
    isolated(&[("SYCLBIN_ZE_RECORD", "calls")], || {
        let context = context();
        let queue = Queue::new(&context, &context.devices()[0]).unwrap();
        queue.wait().unwrap();
        assert_eq!(fs::read_to_string("calls").unwrap(), "synchronize\n");
    });
}

#[test]
#[ignore = "needs Intel's GPU and CPU drivers"]
fn an_image_is_built_for_the_device_that_can_run_it_though_another_comes_first() {
    isolated(&[], || {
        let devices =
            [Backend::OpenCl, Backend::LevelZero].map(|b| Device::of(b).unwrap().remove(0));
        let context = Context::with_devices(&devices).unwrap();
        let for_gpus = variants::edited(variants::bare("iota_plain_spirv.syclbin"), |properties| {
            let gpu = ByteArray::new(&synthetic::words(&[2]));
            properties.insert(sets::REQUIREMENTS, "aspects", gpu).unwrap();
        });
        let file = variants::file([for_gpus, variants::bare("saxpy_cpu.syclbin")]);
        let bundle = KernelBundle::<Executable>::new(&context, &file).unwrap();
        let images = bundle.images();
        assert_eq!([images[0].devices(), images[1].devices()], [&devices[1..], &devices[..1]]);
        assert_eq!(PayloadKind::of(&images[0].native_code().unwrap()), PayloadKind::Zebin);
        assert!(images[0].native_code_for(&devices[0]).is_err());
        assert_eq!(bundle.kernel("iota").unwrap().device(), &devices[1]);
        assert_eq!(Device::best_for(&[variants::open("saxpy_cpu.syclbin")]).unwrap(), devices[0]);
    });
}

#[test]
#[ignore = "needs Intel's GPU driver"]
#[allow(unsafe_code, reason = "it launches a kernel, and shares handles")]
fn the_driver_takes_events_copies_fills_and_shared_handles() {
    isolated(&[("SYCLBIN_ZE_RECORD", "calls")], || {
        let context = context();
        let (device, kernel) = (
            &context.devices()[0],
            load(&context, "iota_plain_spirv.syclbin").kernel("iota").unwrap(),
        );
        let (first, second) =
            (Queue::timed(&context, device).unwrap(), Queue::new(&context, device).unwrap());
        let [mut from, mut to] = [0; 2].map(|_| first.alloc::<f32>(MemoryKind::Device, 8).unwrap());
        assert!(
            device.info().max_allocation().is_some() && device.info().compute_units().is_some()
        );
        let _ = fs::remove_file("calls");
        first.fill_async(&mut from.view_mut(2..).unwrap(), 1.5).unwrap();
        let copied = second.copy_async(&from.view(..3).unwrap(), &mut to).unwrap();
        // SAFETY: each handle outlives its use, and nothing is executed.
        let launched = unsafe {
            let shared =
                Context::from_native(device, context.native_handle(device).unwrap(), ()).unwrap();
            let queue =
                Queue::from_native(&shared, device, second.native_handle().unwrap(), ()).unwrap();
            let same = syclbin_runtime::Kernel::from_native(
                &shared,
                device,
                "iota",
                kernel.native_handle(),
                (),
            )
            .unwrap();
            let pointer = syclbin_runtime::Arg::pointer(to.address());
            queue.launch(&same, &Launch::new(4).local(4).arg(1_f32).arg(pointer)).unwrap();
            first.launch_with_event(&kernel, &Launch::new(8).local(4).arg(1_f32).arg(&to)).unwrap()
        };
        copied.wait().and(launched.wait()).unwrap();
        let calls = fs::read_to_string("calls").unwrap();
        let commands = calls.lines().filter(|call| {
            !["argument", "group", "synchronize"].iter().any(|it| call.starts_with(it))
        });
        let launches = ["launch __sycl_kernel_iota 1 1 1", "launch __sycl_kernel_iota 2 1 1"];
        assert_eq!(
            Vec::from_iter(commands),
            [&["fill 24 4", "wait 1", "copy 12"][..], &launches].concat()
        );
        // More events than one pool holds.
        Vec::from_iter((0..200).map(|_| first.event().unwrap())).last().unwrap().wait().unwrap();
    });
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn the_link_mode_chooses_between_native_objects_and_ir() {
    isolated(&PVC, || {
        let context = context();
        let open = |name: &str| {
            KernelBundle::<Object>::open(&context, fixtures::path(&format!("{name}.syclbin")))
                .unwrap()
        };
        let [import, native_import, export, native_export] =
            ["import_plain_spirv", "import_pvc_dg2", "export_plain_spirv", "export_pvc_dg2_lib"]
                .map(open);
        // On pvc the driver links modules, but in capture mode it makes no kernels.
        let built = |objects: &[&KernelBundle<Object>], mode| {
            let linked = KernelBundle::link_with(objects, mode).unwrap();
            let images = linked.linked_images("cubes", &context.devices()[0]).unwrap();
            linked
                .kernel("cubes")
                .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Driver, "{error}"))
                .ok();
            Vec::from_iter(images.iter().map(|image| image.image().kind().unwrap().is_ir()))
        };
        let (all, ir_importer) = (
            [&import, &native_import, &export, &native_export],
            [&import, &export, &native_export],
        );
        assert_eq!(built(&all, LinkMode::Matching), [false, false]);
        assert_eq!(built(&all, LinkMode::Optimized), [true, true]);
        assert_eq!(built(&ir_importer, LinkMode::Matching), [true, true]);
        assert_eq!(built(&ir_importer, LinkMode::Fast), [true, false]);
    });
}

/// Runs the first image of the fixture `name`, with code that the driver can build.
fn captured_plain(name: &str, rest: &str) -> (Ran, Vec<String>) {
    let code = fixtures::read(&format!("{name}_plain.spv"));
    let part = variants::bare(&format!("{name}.syclbin")).with_code(code, None).unwrap();
    let folder = Folder::new();
    folder.write("plain", variants::file([part]).binary().bytes());
    captured(&format!("run {} {rest}", folder.path("plain").display()), &[])
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn scratch_memory_and_a_required_size_reach_the_driver() {
    let line = "--kernel scratch_reverse --global 8 --arg i32[8] --scratch 48";
    let (ran, calls) = captured_plain("scratch", line);
    ran.exits(0);
    assert!(calls.contains(&"argument 1 48 null".to_owned()), "{calls:?}");
    let (ran, calls) = captured_plain("reqd_size", "--kernel Wg2x4 --global 2x8 --arg i32[16]");
    ran.exits(0);
    assert!(calls.contains(&"group_size 4 2 1".to_owned()), "{calls:?}");
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn the_driver_finds_device_globals_of_both_kinds() {
    for name in ["dg_usm", "dg_image"] {
        let line = "--kernel bump --global 1 --arg i32:5 --arg i32[1] --set-global counter=i32:1";
        let (ran, _) = captured_plain(name, &format!("{line} --get-global counter=i32"));
        ran.exits(0).prints("counter = ");
    }
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn the_profile_of_tgllp_agrees_with_the_driver() {
    isolated(&[], || check_profile(&context().devices()[0]));
}

#[test]
#[ignore = "needs Intel's GPU driver"]
fn the_profile_of_pvc_agrees_with_the_driver() {
    isolated(&PVC, || check_profile(&context().devices()[0]));
}
