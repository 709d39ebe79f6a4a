//! Reading a real file and writing it again gives the bytes of its first writer.

use syclbin::Binary;
use syclbin::offload::OffloadBinary;
use syclbin::sycl::Syclbin;
use syclbin_tests::fixtures;
use syclbin_tests::rewrite::{self, written};

#[test]
fn syclbins_keep_their_bytes_but_for_the_uninitialised_padding() {
    for name in fixtures::ending_in(".syclbin") {
        let mut original = fixtures::read(&name);
        let binary = Binary::open(original.clone()).unwrap();
        let mut copy = Vec::new();
        for container in binary.containers() {
            let Some(file) = container.as_syclbin() else { continue };
            let writer = rewrite::syclbin(&file).unwrap();
            writer.write_for(container.release().unwrap(), &mut copy).unwrap();
            original[container.offset() as usize..][20..24].fill(0);
        }
        assert!(copy == original, "{name}");
    }
}

#[test]
fn offload_binaries_keep_their_bytes() {
    for name in [".offload", ".syclbin"].into_iter().flat_map(fixtures::ending_in) {
        let original = fixtures::read(&name);
        let copy = OffloadBinary::parse_run(&original).flat_map(|binary| {
            written(|out| rewrite::offload(&binary.unwrap()).unwrap().write_to(out))
        });
        assert!(copy.eq(original.iter().copied()), "{name}");
    }
}

#[test]
fn property_text_keeps_its_bytes() {
    for name in fixtures::ending_in(".syclbin") {
        let binary = Binary::open(fixtures::read(&name)).unwrap();
        let global = Syclbin::parse(binary.bytes()).unwrap().properties().unwrap();
        let texts =
            binary.images().flat_map(|image| [image.property_text(), image.filing().unwrap().1]);
        for text in texts.chain([global]) {
            assert!(text.decode().unwrap().to_text() == text.text(), "{name}");
        }
    }
}
