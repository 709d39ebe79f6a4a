//! Where this driver differs from the others. Each module is for the GPU of its name.

use syclbin::payload::{Payload, PayloadKind};

use super::{BACKENDS, build_as_stored, context, open};
use crate::{Backend, Executable, KernelBundle};

/// The registers of a kernel in the first image that a bundle builds for it.
fn registers(bundle: &KernelBundle<Executable>, kernel: &str) -> u32 {
    let symbol = bundle.kernel(kernel).unwrap().symbol().to_owned();
    let image = bundle.images().into_iter().find(|it| it.kernel_names().contains(&symbol));
    let code = image.unwrap().native_code().unwrap();
    let symbols = Payload::new(&code).members().unwrap()[0].symbols().unwrap().unwrap();
    symbols.kernel(&symbol).unwrap().resources().registers.unwrap()
}

mod bmg {
    use super::*;

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn both_backends_find_every_global_by_its_name() {
        let files = ["files/dg_initial.syclbin", "cases/globals.syclbin"].map(open);
        for backend in BACKENDS {
            let mut found = Vec::new();
            for image in files.iter().flat_map(|file| file.images()) {
                let program = build_as_stored(&context(backend).1, &image).unwrap();
                let interface = image.interface();
                let is_found = |symbol: &&String| !program.globals(symbol).unwrap().is_empty();
                let symbols = interface.globals().iter().map(|global| &global.symbol);
                found.extend(symbols.filter(is_found).cloned());
                assert!(program.globals("absent").unwrap().is_empty());
            }
            found.sort();
            found.dedup();
            assert!(found.iter().any(|name| name == "_Z5start"), "{backend}: {found:?}");
            assert!(found.iter().any(|name| name.ends_with("hidden")), "{backend}: {found:?}");
            assert_eq!(found.len(), 14, "{backend}: {found:?}");
        }
    }

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn a_native_module_with_a_global_links_with_spirv_that_lacks_it() {
        let files = ["cases/gimp_aot.syclbin", "files/export.syclbin"].map(open);
        let (context, _) = context(Backend::LevelZero);
        let bundle = KernelBundle::<Executable>::from_files(&context, &files).unwrap();
        bundle.kernel("k").unwrap();
        assert_ne!(bundle.global_address("counter", &context.devices()[0]).unwrap(), 0);
    }

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn esimd_libraries_link() {
        let files = ["cases/es_imp.so", "cases/es_exp.so"].map(open);
        for backend in BACKENDS {
            let bundle = KernelBundle::<Executable>::from_files(&context(backend).0, &files);
            let bundle = bundle.unwrap();
            bundle.kernel(&bundle.kernel_names()[0]).unwrap();
        }
    }

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn the_options_of_linked_modules_reach_the_code_generator() {
        for backend in BACKENDS {
            let (context, _) = context(backend);
            for (options, count) in [("", 128), ("-ze-opt-large-register-file", 256)] {
                let [import, export] = ["import", "export"].map(|name| {
                    let file = open(&format!("files/{name}.syclbin"));
                    let code = file.images().next().unwrap().code().unwrap().to_vec();
                    KernelBundle::spirv(&context, code, options).unwrap().compile()
                });
                let linked = KernelBundle::link(&[&import, &export]).unwrap();
                assert_eq!(registers(&linked, "cubes"), count, "{backend}");
            }
        }
    }

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn ocloc_and_the_driver_compile_opencl_c() {
        let source = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }";
        for backend in BACKENDS {
            let bundle = KernelBundle::opencl_c(&context(backend).0, source, "-DVALUE=7");
            let code = bundle.build().unwrap().images()[0].native_code().unwrap();
            assert_eq!(PayloadKind::of(&code), PayloadKind::Zebin);
        }
    }

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn a_link_bears_the_options_of_opencl_c() {
        let caller = "int value(void); kernel void k(global int *out) { *out = value(); }";
        let options = "-D VALUE=7 -I . -cl-std=CL3.0 -cl-mad-enable -ze-opt-large-register-file";
        let (context, _) = context(Backend::OpenCl);
        let [caller, callee] = [caller, "int value(void) { return VALUE; }"]
            .map(|source| KernelBundle::opencl_c(&context, source, options).compile());
        assert_eq!(registers(&KernelBundle::link(&[&caller, &callee]).unwrap(), "k"), 256);
    }
}

mod pvc {
    use super::*;

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn a_librarys_register_mode_reaches_the_driver() {
        let auto = "pvc:-ze-intel-enable-auto-large-GRF-mode";
        let mut bytes = std::fs::read(super::super::fixtures().join("cases/link_opt")).unwrap();
        // The driver is free to ignore `auto`, so it becomes an option whose effect shows.
        let large = format!("{:1$}", "pvc:-ze-opt-large-register-file", auto.len());
        let places = Vec::from_iter(memchr::memmem::find_iter(&bytes, auto));
        for at in places {
            bytes[at..at + auto.len()].copy_from_slice(large.as_bytes());
        }
        let file = crate::CodeFile::from_bytes("large", bytes).unwrap();
        for backend in BACKENDS {
            let bundle = KernelBundle::<Executable>::new(&context(backend).0, &file).unwrap();
            assert_eq!(registers(&bundle, "Tiny"), 256, "{backend}");
        }
    }
}

mod dg2 {
    use super::*;
    use crate::memory::Region;
    use crate::{Error, MemoryKind};

    #[test]
    #[ignore = "needs `tests/sid`"]
    fn a_buffer_of_4_gib_is_refused_with_the_limit() {
        for backend in BACKENDS {
            for kind in [MemoryKind::Device, MemoryKind::Shared, MemoryKind::Host] {
                let error = Region::allocate(&context(backend).1, kind, 4 << 30, 1).err();
                let is_told =
                    matches!(error, Some(Error::TooLarge { limit, .. }) if limit < 4 << 30);
                assert!(is_told, "{backend}, {kind:?}: {error:?}");
            }
        }
    }
}
