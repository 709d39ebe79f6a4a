//! Memory, specialization constants and device globals.

use syclbin::payload::PayloadKind;
use syclbin::properties::{ByteArray, sets};
use syclbin_runtime::{CodeFile, Error, Input};
use syclbin_tests::variants::{bare, edited, file, parts};

use super::*;

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn kernels_reach_every_kind_of_memory_directly_and_through_a_struct() {
    let context = context();
    let (queue, bundle) = (Queue::new(&context, &cpu()).unwrap(), built(&context, "struct_arg"));
    for kind in [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared] {
        let mut buffer = queue.alloc_from(kind, &[1, 2, 3, 4]).unwrap();
        queue.write(&mut buffer, &[5, 6]).unwrap();
        let launch = Launch::new(2).arg(Arg::value(&[buffer.address(), 2])).arg(9);
        // SAFETY: `strided` writes every second element.
        unsafe { queue.launch(&bundle.kernel("strided").unwrap(), &launch) }.unwrap();
        assert_eq!(queue.read(&buffer).unwrap(), [9, 6, 9, 4]);
        assert_eq!(buffer.as_slice(), (kind != MemoryKind::Device).then_some(&[9, 6, 9, 4][..]));
        assert!(queue.write(&mut buffer, &[0; 5]).is_err());
        if kind != MemoryKind::Device {
            buffer.as_mut_slice().unwrap().reverse();
            assert_eq!(queue.read(&buffer).unwrap(), [4, 9, 6, 9]);
        }
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn empty_and_absurd_sizes_are_harmless() {
    let context = context();
    let queue = Queue::new(&context, &cpu()).unwrap();
    let kernel = built(&context, "iota_input").kernel("iota").unwrap();
    assert!(results::<f32>(&context, &kernel, &[1_f32.into()], 0).is_empty());
    assert!(queue.alloc::<u64>(MemoryKind::Device, usize::MAX).is_err());
    assert!(queue.alloc::<u8>(MemoryKind::Shared, 1 << 60).is_err());
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn handles_of_another_context_are_refused() {
    let (ours, theirs) = (context(), context());
    let [queue, other] = [&ours, &theirs].map(|context| Queue::new(context, &cpu()).unwrap());
    let buffer = other.alloc::<i32>(MemoryKind::Device, 1).unwrap();
    assert!(queue.read(&buffer).is_err());
    for context in [&ours, &theirs] {
        let kernel = built(context, "multi").kernel("answer").unwrap();
        // SAFETY: the launch is refused.
        let refused = unsafe { queue.launch(&kernel, &Launch::new(1).arg(&buffer)) };
        assert!(matches!(refused, Err(Error::InvalidLaunch { .. })));
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn constants_are_set_and_reset_natively_and_by_emulation() {
    fn handled<T: bytemuck::Pod>(bundle: &KernelBundle<Executable>, kernel: &str) -> Vec<T> {
        let queue = Queue::new(bundle.context(), &cpu()).unwrap();
        let out = queue.alloc(MemoryKind::Device, 2).unwrap();
        let launch = Launch::new(2).arg(&out).arg(Arg::kernel_handler());
        // SAFETY: each work-item writes its own element.
        unsafe { queue.launch(&bundle.kernel(kernel).unwrap(), &launch) }.unwrap();
        queue.read(&out).unwrap()
    }
    for name in ["spec_const", "spec_const_cpu"] {
        let plain = built(&context(), name);
        // 0 is the default of `flip`, and 2 that of a part of `line`.
        for gain in [0, 2] {
            let set = plain.with_constant("gain", &i32::to_le_bytes(gain)).unwrap();
            assert_eq!(handled::<i32>(&set, "SpecScalar"), [0, gain], "{name}");
            let reset = set.with_constant("_Z4gain", &7_i32.to_le_bytes()).unwrap();
            assert_eq!(handled::<i32>(&reset, "SpecScalar"), [0, 7], "{name}");
        }
        // Only the last leaf differs from the default.
        let line = [1, 2, 0.25_f32.to_bits()].map(u32::to_le_bytes).concat();
        let set = plain.with_constant("line", &line).unwrap();
        assert_eq!(handled::<f32>(&set, "SpecComposite"), [100.25, 102.25], "{name}");
        let error = plain.with_constant("gain", &[0; 8]).unwrap_err().to_string();
        assert_eq!(error, "the constant gain has 4 bytes, not 8");
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn equal_constant_ids_in_linked_images_stay_apart() {
    let bytes = |words: &[u32]| ByteArray::new(&syclbin_tests::synthetic::words(words));
    let together = |part| {
        edited(part, |properties| {
            properties
                .insert(sets::VIRTUAL_FUNCTIONS, "uses-virtual-functions-set", "both")
                .unwrap();
        })
    };
    let own = edited(bare("constant.spv"), |properties| {
        properties.retain(|set, _| set != sets::SPEC_CONSTANTS);
        properties.insert(sets::SPEC_CONSTANTS, "own", bytes(&[0, 0, 4])).unwrap();
        properties.insert(sets::SPEC_DEFAULTS, "all", bytes(&[7])).unwrap();
    });
    let file = file([own, bare("spec_const.syclbin")].map(together));
    let bundle = KernelBundle::<Executable>::new(&context(), &file).unwrap();
    let bundle = bundle.with_constant("own", &[11, 0, 0, 0]).unwrap();
    let bundle = bundle.with_constant("gain", &[3, 0, 0, 0]).unwrap();
    assert_eq!(
        (integers(&bundle, "constant", 1), integers(&bundle, "SpecScalar", 2)),
        (vec![11], vec![0, 3])
    );
    assert_eq!(programs(&bundle), 1);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn saved_bundles_keep_their_constants() {
    let context = context();
    let input = load::<Input>(&context, "spec_const").with_constant("gain", &[3, 0, 0, 0]).unwrap();
    let saved = CodeFile::from_bytes("input", input.to_syclbin().unwrap()).unwrap();
    let bundle = KernelBundle::<Input>::new(&context, &saved).unwrap().build().unwrap();
    assert_eq!(integers(&bundle, "SpecScalar", 2), [0, 3]);

    let saved = CodeFile::from_bytes("executable", bundle.to_syclbin().unwrap()).unwrap();
    let native = KernelBundle::<Executable>::new(&context, &saved).unwrap();
    assert_eq!((integers(&native, "SpecScalar", 2), used_jit(&native)), (vec![0, 3], false));
    let reset = native.with_constant("gain", &[7, 0, 0, 0]).unwrap();
    assert_eq!(integers(&reset, "SpecScalar", 2), [0, 7]);
}

fn bump(bundle: &KernelBundle<Executable>, by: i32) -> i32 {
    results(bundle.context(), &bundle.kernel("bump").unwrap(), &[by.into()], 1)[0]
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn device_globals_of_both_kinds_keep_their_values_in_each_bundle() {
    for name in ["dg_usm", "dg_image"] {
        let context = context();
        let (queue, bundle) = (Queue::new(&context, &cpu()).unwrap(), built(&context, name));
        queue.write_global(&bundle, "counter", &100_i32.to_le_bytes()).unwrap();
        assert_eq!([bump(&bundle, 1), bump(&bundle, 2)], [101, 103], "{name}");
        assert_eq!(queue.read_global(&bundle, "_Z7counter").unwrap(), 103_i32.to_le_bytes());
        assert_eq!(bump(&built(&context, name), 1), 1, "{name}");
        assert!(queue.write_global(&bundle, "counter", &[0; 5]).is_err());
        let error = queue.read_global(&bundle, "countre").unwrap_err().to_string();
        assert!(error.contains("did you mean counter?"), "{error}");
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn device_globals_start_at_their_initial_values_and_modules_share_them() {
    let context = context();
    let (queue, bundle) = (Queue::new(&context, &cpu()).unwrap(), built(&context, "dg_initial"));
    let out = queue.alloc::<i32>(MemoryKind::Device, 4).unwrap();
    for (kernel, arg) in [("advance", Arg::from(1)), ("report", Arg::from(&out))] {
        // SAFETY: `report` writes four integers.
        unsafe { queue.launch(&bundle.kernel(kernel).unwrap(), &Launch::new(1).arg(arg)) }.unwrap();
    }
    assert_eq!(queue.read(&out).unwrap(), [42, 97, 2000, 7]);
    assert_eq!(queue.read_global(&bundle, "own").unwrap(), 8_i32.to_le_bytes());
    assert_eq!(programs(&bundle), 2);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn one_kernel_calls_a_virtual_function_of_an_object_that_another_made() {
    let context = context();
    let (queue, bundle) = (Queue::new(&context, &cpu()).unwrap(), built(&context, "virtual"));
    let room = queue.alloc::<u64>(MemoryKind::Shared, 1).unwrap();
    let side = queue.alloc_from(MemoryKind::Shared, &[6]).unwrap();
    let make = Launch::new(1).arg(&room);
    // SAFETY: a `Square` is one pointer, and `Measure` changes one integer.
    unsafe {
        queue.launch(&bundle.kernel("Make").unwrap(), &make).unwrap();
        queue.launch(&bundle.kernel("Measure").unwrap(), &make.arg(&side)).unwrap();
    }
    assert_eq!((queue.read(&side).unwrap(), programs(&bundle)), (vec![36], 1));
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn linked_modules_that_each_define_a_global_share_it() {
    let context = context();
    let (queue, linked) = (Queue::new(&context, &cpu()).unwrap(), built(&context, "dg_linked"));
    let saved = CodeFile::from_bytes("saved", linked.to_syclbin().unwrap()).unwrap();
    for bundle in [linked, KernelBundle::new(&context, &saved).unwrap()] {
        assert_eq!([0; 2].map(|_| integers(&bundle, "twice", 1)[0]), [1032, 1064]);
        assert_eq!(queue.read_global(&bundle, "calls").unwrap(), 4_i32.to_le_bytes());
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn static_globals_of_two_files_are_never_taken_for_one() {
    let context = context();
    let queue = Queue::new(&context, &cpu()).unwrap();
    let files = Vec::from_iter(parts("dg_linked.syclbin").into_iter().map(|part| file([part])));
    let bundle = KernelBundle::from_files(&context, &files).unwrap();
    let errors = [
        bundle.kernel("twice").err(),
        queue.read_global(&bundle, "calls").err(),
        bundle.to_syclbin().err(),
    ];
    for error in errors.map(|error| error.unwrap().to_string()) {
        assert!(error.contains("each have a static device global calls"), "{error}");
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_global_of_two_sizes_is_refused() {
    let longer = ByteArray::new(&syclbin_tests::synthetic::words(&[4096, 0]));
    let mut modules = parts("dg_initial.syclbin");
    let last = edited(modules.pop().unwrap(), |properties| {
        properties.insert(sets::DEVICE_GLOBALS, "_Z5start", longer).unwrap();
    });
    modules.push(last);
    let bundle = KernelBundle::<Executable>::new(&context(), &file(modules)).unwrap();
    bundle.kernel("advance").unwrap();
    assert!(matches!(bundle.kernel("report"), Err(Error::DuplicateSymbol { .. })));
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_constant_is_given_with_its_padding_for_every_target() {
    let all = built(&context(), "spec_aligned");
    let set = all.with_constant("wide", bytemuck::bytes_of(&[5, 0, 0, 0, 0, 0, 0, 0])).unwrap();
    for kind in [PayloadKind::Spirv, PayloadKind::OpenClCpu] {
        assert_eq!(integers(&set.filter(|image| image.kind().unwrap() == kind), "Read", 1), [5]);
    }
    let error = all.with_constant("wide", &[0; 8]).unwrap_err().to_string();
    assert_eq!(error, "the constant wide has 32 bytes, not 8");
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_twin_with_its_constants_folded_in_still_takes_a_kernel_handler() {
    // This is how the compiler describes one.
    let twin = edited(bare("spec_const_cpu.syclbin"), |properties| {
        properties.retain(|set, _| set != sets::SPEC_CONSTANTS && set != sets::SPEC_DEFAULTS);
        properties.insert(sets::MISC, "specConstsReplacedWithDefault", 1).unwrap();
    });
    let bundle = KernelBundle::<Executable>::new(&context(), &file([twin])).unwrap();
    let queue = Queue::new(bundle.context(), &cpu()).unwrap();
    let out = queue.alloc::<i32>(MemoryKind::Device, 1).unwrap();
    let kernel = bundle.kernel("SpecScalar").unwrap();
    // SAFETY: the launch is refused.
    let refused = unsafe { queue.launch(&kernel, &Launch::new(1).arg(&out)) };
    assert!(refused.unwrap_err().to_string().contains("whether argument 1 is a kernel_handler"));
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_joined_bundle_has_each_constant_that_was_set_in_any_order() {
    let plain = built(&context(), "spec_const");
    let set = plain.with_constant("gain", &3_i32.to_le_bytes()).unwrap();
    for bundles in [[&plain, &set], [&set, &plain]] {
        assert_eq!(integers(&KernelBundle::join(&bundles).unwrap(), "SpecScalar", 2), [0, 3]);
    }
}
