//! Launches that once gave a wrong result or crashed.

use std::error::Error as _;
use std::fs;

use syclbin::payload::PayloadKind;
use syclbin_runtime::{CodeFile, ErrorKind, Object};
use syclbin_tests::fixtures;

use super::*;

fn case(name: &str) -> CodeFile {
    CodeFile::from_bytes(name, fixtures::case(name)).unwrap()
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn an_opened_file_may_be_overwritten_or_truncated() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    for later in [fixtures::read("saxpy_executable.syclbin"), Vec::new()] {
        fs::write(&path, fixtures::read("iota_executable.syclbin")).unwrap();
        let bundle = KernelBundle::open(&context(), &path).unwrap();
        fs::write(&path, later).unwrap();
        check_iota(&bundle);
    }
    // SAFETY: nothing writes to a fixture.
    let mapped = unsafe { CodeFile::map(fixtures::path("iota_executable.syclbin")) }.unwrap();
    check_iota(&KernelBundle::new(&context(), &mapped).unwrap());
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn a_functions_address_is_valid_in_every_kernel_of_a_linked_bundle() {
    let context = context();
    let [host, plugin] = ["fp_host.syclbin", "fp_plugin.syclbin"]
        .map(|name| KernelBundle::<Object>::new(&context, &case(name)).unwrap());
    let linked = KernelBundle::link(&[&host, &plugin]).unwrap();
    let mut bytes = Vec::new();
    linked.draft().unwrap().force_write_for(syclbin::Release::default(), &mut bytes).unwrap();
    let saved = CodeFile::from_bytes("saved", bytes).unwrap();
    let (queue, fresh) =
        (Queue::new(&context, &cpu()).unwrap(), KernelBundle::link(&[&plugin, &host]).unwrap());
    fresh.kernel("call").unwrap();
    for bundle in [linked, fresh, KernelBundle::new(&context, &saved).unwrap()] {
        let out = queue.alloc::<i64>(MemoryKind::Device, 4).unwrap();
        let slot = queue.alloc_from(MemoryKind::Device, &[out.address(), 0]).unwrap();
        // SAFETY: the slot is two pointers, and each work-item of `call` writes its own element.
        unsafe {
            queue.launch(&bundle.kernel("publish").unwrap(), &Launch::new(1).arg(&slot)).unwrap();
            queue
                .launch(&bundle.kernel("call").unwrap(), &Launch::new(4).local(1).arg(&slot))
                .unwrap();
        }
        assert_eq!((queue.read(&out).unwrap(), programs(&bundle)), (vec![7; 4], 1));
    }
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn buffers_and_constants_have_the_types_that_the_code_records() {
    let context = context();
    let (queue, iota) = (
        Queue::new(&context, &cpu()).unwrap(),
        built(&context, "iota_input").kernel("iota").unwrap(),
    );
    let words = queue.alloc::<u32>(MemoryKind::Device, 1).unwrap();
    // SAFETY: it writes four bytes.
    let launch = |arg: Arg<'_>| unsafe { queue.launch(&iota, &Launch::new(1).arg(2_f32).arg(arg)) };
    let error = launch(Arg::from(&words)).unwrap_err().to_string();
    assert!(
        error.contains("1 is a pointer to an integer of 32 bits, but the kernel takes global f32*"),
        "{error}"
    );
    launch(Arg::from(&words).reinterpret())
        .and(launch(words.cast::<f32>().unwrap().into()))
        .unwrap();
    assert_eq!(queue.read(&words).unwrap(), [2_f32.to_bits()]);

    let bundle = built(&context, "spec_const");
    assert!(
        bundle.with_constant_value("gain", 3_f32).is_err()
            && bundle.constant::<f32>("gain").is_err()
    );
    let set =
        bundle.with_constant_value("gain", Arg::from(f32::from_bits(3)).reinterpret()).unwrap();
    assert_eq!(integers(&set.with_constant_value("flip", true).unwrap(), "SpecScalar", 2), [0, -3]);
}

#[test]
#[ignore = "needs the OpenCL CPU driver"]
fn an_error_names_its_image_and_keeps_its_cause() {
    let spirv =
        variants::open("iota_input.syclbin").binary().images().next().unwrap().stored().to_vec();
    assert_eq!(PayloadKind::of(&spirv), PayloadKind::Spirv);
    let error =
        KernelBundle::spirv(&context(), spirv, "-no-such-option").unwrap().build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build);
    assert!(
        error.to_string().starts_with("cannot build image 0 of the SPIR-V source: opencl: "),
        "{error}"
    );

    let missing = CodeFile::open(fixtures::path("absent")).unwrap_err();
    assert!(
        missing.kind() == ErrorKind::Io
            && missing.source().unwrap().to_string().contains("No such file")
    );
    let damaged = CodeFile::from_bytes("cut", fixtures::read("iota_input.syclbin")[..99].to_vec())
        .unwrap_err();
    assert!(
        damaged.kind() == ErrorKind::InvalidFile
            && damaged.source().unwrap().is::<syclbin::Error>()
    );
}
