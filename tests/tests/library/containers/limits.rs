use syclbin::{Binary, ErrorKind, Limits};
use syclbin_tests::assemble::{self, Method, bundle, compressed, patched, words};
use syclbin_tests::fixtures;

use super::{PVC, salvage};

fn is_refused(file: &[u8], limits: Limits) -> bool {
    let binary = Binary::salvage(file, limits);
    assert!(binary.damage().iter().all(|error| error.kind() == ErrorKind::LimitExceeded));
    !binary.damage().is_empty()
}

fn nested(depth: usize, wrap: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    (0..depth).fold(b"code".to_vec(), |inner, _| wrap(&inner))
}

#[test]
fn nesting_stops_at_the_depth_that_is_set() {
    let limits = Limits::default();
    assert!(!is_refused(&nested(16, assemble::offload_binary), limits));
    assert!(is_refused(&nested(17, assemble::offload_binary), limits));
    assert!(!is_refused(&nested(17, assemble::offload_binary), limits.with_depth(17)));
}

#[test]
fn no_setting_lets_nesting_overflow_the_stack() {
    let section = format!("__CLANG_OFFLOAD_BUNDLE__{PVC}");
    for file in [
        nested(2000, assemble::offload_binary),
        nested(2000, |inner| assemble::archive(&[("a", inner)])),
        nested(2000, |inner| assemble::elf_object(&[(&section, inner)])),
    ] {
        assert!(is_refused(
            &file,
            Limits::default().with_depth(u32::MAX).with_reused_size(u64::MAX)
        ));
    }
}

#[test]
fn the_streams_of_a_file_share_one_limit() {
    let plain = bundle(&[(PVC, &[7; 1000])]);
    let run = compressed(3, Method::Zstd, &plain).repeat(3);
    let limit = |size: usize| Limits::default().with_expanded_size(size as u64);
    assert!(!is_refused(&run, limit(3 * plain.len())));
    assert!(is_refused(&run, limit(3 * plain.len() - 1)));

    let library = fixtures::read("libk_old_compress.so");
    let size = Binary::open(&library).unwrap().images().map(|image| image.size() as usize).sum();
    assert!(!is_refused(&library, limit(size)));
    assert!(is_refused(&library, limit(size - 1)));
}

#[test]
fn a_size_past_the_limit_is_refused_before_the_stream_is_read() {
    let header = &compressed(3, Method::Zstd, &[])[..32];
    assert!(is_refused(&patched(header.to_vec(), 8, &words(&[32, 1 << 40])), Limits::default()));
}

#[test]
fn compressed_images_are_expanded_only_when_they_are_read() {
    let mut library = fixtures::read("libk_old_compress.so");
    let first = Binary::open(&library).unwrap().images().next().unwrap().offset() as usize;
    library[first + 16..first + 64].fill(0xff);
    let binary = Binary::open(library).unwrap();
    let read =
        Vec::from_iter(binary.images().map(|image| image.read().map_err(|e| e.kind()).err()));
    assert_eq!(read, [Some(ErrorKind::BadCompression), None, None]);
}

#[test]
fn modules_that_point_at_one_blob_are_repeats() {
    let code = vec![1; 1 << 20];
    let binary =
        salvage(assemble::syclbin_of_repeats(50_000, "[SYCL/kernel names]\nk=1|1\n", &code));
    assert_eq!(binary.damage(), []);
    assert_eq!((binary.images().len(), binary.distinct_images().count()), (50_000, 1));
}

#[test]
fn entries_that_multiply_through_nesting_are_refused() {
    // Each level's 16 entries all point at the next level: 16^12 images in 12 KiB.
    let file = nested(12, |inner| {
        let mut entries = [(PVC, &[][..]); 16];
        entries[15].1 = inner;
        let outer = bundle(&entries);
        let range = words(&[outer.len() - inner.len(), inner.len()]);
        (0..16).fold(outer, |outer, entry| patched(outer, 32 + entry * (24 + PVC.len()), &range))
    });
    assert!(is_refused(&file, Limits::default().with_reused_size(1 << 20)));
}

#[test]
fn the_kernels_in_shared_code_are_not_listed_for_any_number_of_images() {
    let kernels = (0..100).map(|number| format!(".entry k{number}() {{}}\n"));
    let ptx = format!(".version 8.0\n.target sm_90\n{}", String::from_iter(kernels));
    let ids = Vec::from_iter((1000..1100).map(|number| format!("hip-a-b-c--{number}")));
    let mut entries = Vec::from_iter(ids.iter().map(|id| (id.as_str(), &[][..])));
    entries[99].1 = ptx.as_bytes();
    let file = bundle(&entries);
    let range = words(&[file.len() - ptx.len(), ptx.len()]);
    let file = (0..100).fold(file, |file, n| patched(file, 32 + n * (24 + ids[0].len()), &range));

    let listing_images = |limit| {
        let binary = Binary::salvage(&file, Limits::default().with_reused_size(limit));
        binary.images().filter(|image| image.kernel_names(&Default::default()).is_ok()).count()
    };
    assert_eq!([1 << 20, 1 << 10].map(listing_images), [100, 1]);
}

#[test]
fn a_name_that_every_image_would_repeat_is_cut() {
    let name = format!(".llvm.offloading{}", "x".repeat(1 << 16));
    let binary = salvage(assemble::elf_object(&[(&name, &fixtures::read("one.offload"))]));
    let kept = binary.containers().find_map(|container| container.name()).unwrap();
    assert_eq!(kept, format!("{}…", &name[..1024]));
}
