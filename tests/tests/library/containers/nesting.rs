use syclbin::{Binary, ErrorKind};
use syclbin_tests::assemble::{self, Method, archive, bundle, compressed, elf_object};
use syclbin_tests::fixtures;

use super::{PVC, codes, ids, kernels, path, salvage};

type Wrapper = fn(&[u8]) -> Vec<u8>;

const WRAPPERS: [Wrapper; 5] = [
    |inner| bundle(&[(PVC, inner)]),
    |inner| compressed(3, Method::Zstd, &bundle(&[(PVC, inner)])),
    assemble::offload_binary,
    |inner| archive(&[("odd.txt", b"x"), ("inner", inner)]),
    |inner| elf_object(&[(&format!("__CLANG_OFFLOAD_BUNDLE__{PVC}"), inner)]),
];

#[test]
fn containers_nest_in_any_order() {
    for name in ["multi_per_kernel.syclbin", "libk_old_compress.so", "lib_new.a", "libk.dll"] {
        let file = fixtures::read(name);
        let alone = Binary::open(&file).unwrap();
        for (outer, inner) in (0..WRAPPERS.len().pow(2)).map(|pair| (pair / 5, pair % 5)) {
            let nested = Binary::open(WRAPPERS[outer](&WRAPPERS[inner](&file))).unwrap();
            assert!(codes(&nested) == codes(&alone), "{name} in {inner} in {outer}");
            assert!(nested.images().map(kernels).eq(alone.images().map(kernels)));
            assert_eq!(ids(&nested), ids(&alone));
        }
    }
}

#[test]
fn an_image_and_an_error_both_give_the_path() {
    let file = fixtures::read("iota_input.syclbin");
    let nest = |file: &[u8]| {
        let packed = compressed(2, Method::Zlib, &bundle(&[(PVC, file)]));
        archive(&[("k.o", &elf_object(&[(".hip_fatbin", &packed)]))])
    };
    let expected = [
        "archive",
        r#"ELF object "k.o""#,
        r#"section ".hip_fatbin""#,
        "compressed bundle",
        "offload bundle",
        "OffloadBinary",
        "SYCLBIN",
    ];
    assert_eq!(path(Binary::open(nest(&file)).unwrap().images().next().unwrap()), expected);

    let payload_size = 80 + 56 + 32 + 24;
    let damaged = salvage(nest(&assemble::patched(file, payload_size, &[0xff; 4])));
    let [error] = damaged.damage() else { panic!("{:?}", damaged.damage()) };
    assert_eq!(
        (error.kind(), error.path()),
        (ErrorKind::OutOfBounds, &expected.map(String::from)[..])
    );
}
