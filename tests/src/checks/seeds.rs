//! First inputs for the fuzz targets, taken from the fixtures.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use syclbin::offload::{EntryWriter, ImageKind, OffloadKind, OffloadWriter, Version};
use syclbin::{Binary, Format, Image};

use crate::assemble::{self, Method};
use crate::fixtures;
use crate::rewrite::written;
use crate::synthetic::{spirv, words};

/// Larger inputs slow a campaign down and show it nothing new.
const LARGEST: usize = 64 << 10;

fn files() -> impl Iterator<Item = Binary<'static>> {
    let names = fixtures::ending_in("").into_iter();
    names.map(|name| Binary::open(fixtures::read(&name)).expect("a sound fixture"))
}

fn distinct(inputs: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Vec<Vec<u8>> {
    let inputs = inputs.into_iter().map(Into::into).filter(|input| input.len() <= LARGEST);
    BTreeSet::from_iter(inputs).into_iter().collect()
}

fn of_images(take: impl Fn(Image<'_>) -> Option<Vec<Vec<u8>>>) -> Vec<Vec<u8>> {
    distinct(files().flat_map(|file| Vec::from_iter(file.images().filter_map(&take).flatten())))
}

fn is_host_file(file: &Binary<'_>) -> bool {
    use Format::{Archive, CoffObject, ElfLinked, ElfObject, Pe};
    matches!(file.format(), Some(Archive | CoffObject | ElfLinked | ElfObject | Pe))
}

pub(super) fn containers() -> Vec<Vec<u8>> {
    let bundle = assemble::bundle(&[("sycl-spir64-unknown-unknown", &spirv::header())]);
    let others =
        [Method::Zlib, Method::Zstd].map(|method| assemble::compressed(1, method, &bundle));
    let real = files().filter(|file| !is_host_file(file)).map(|file| file.bytes().to_vec());
    distinct(real.chain(others).chain([with_symbols()]))
}

/// Entries that list their kernels, in both forms.
fn with_symbols() -> Vec<u8> {
    let mut writer = OffloadWriter::new(Version::V2);
    for symbols in [b"a\nb".to_vec(), [words(&[1, 12, 1]), b"k\0".to_vec()].concat()] {
        let entry = EntryWriter::new(ImageKind::SPIRV, OffloadKind::SYCL, spirv::header());
        writer.entry(entry.string("symbols", symbols));
    }
    written(|out| writer.write_to(out))
}

pub(super) fn host_files() -> Vec<Vec<u8>> {
    let [bitcode, fatbin, bundle] =
        ["twice_sm_80.bc", "twice_cuda13.fatbin", "hip_compress.hipfb"].map(fixtures::read);
    let object = assemble::elf_object(&[(".nv_fatbin", &fatbin), (".hip_fatbin", &bundle)]);
    let archive = assemble::archive(&[("a.o", &object), ("b.bc", &bitcode)]);
    let real = files().filter(is_host_file).map(|file| file.bytes().to_vec());
    let cases = [
        "lto-cuda.o",
        "lto-embedded-1.o",
        "lto-thin-hip.o",
        "lto-asm.o",
        "gcc-lto-asm.o",
        "gcc-offload.o",
        "gcc-nvptx.so",
        "hostlink-1.so",
        "hostlink-omp.so",
        "layers-1.so",
    ];
    let mut data =
        Vec::from(["saxpy_bmg_g21.zebin", "saxpy_ocloc26.ar", "fp64-1.spv"].map(fixtures::case));
    data.extend([
        fatbin,
        bundle,
        fixtures::read("one.offload"),
        fixtures::read("mixed_plain.bundle"),
    ]);
    let unregistered = data.iter().map(|data| assemble::elf_with_data(data));
    distinct(real.chain([object, archive]).chain(cases.map(fixtures::case)).chain(unregistered))
}

/// The cases whose code is in a form that no other fixture has.
const PAYLOAD_CASES: [&str; 15] = [
    "al.hsaco",
    "cov2-1.hsaco",
    "es1.syclbin",
    "features_stored.spv",
    "features_tied.spv",
    "fp_host.syclbin",
    "gimp_aot.syclbin",
    "globals.syclbin",
    "ltoir-1.fatbin",
    "matrix.syclbin",
    "omp-host-1",
    "omp-llvm-spirv-1",
    "omp_icx_aot.elf",
    "rdc2.fatbin",
    "v1_no_ir.zebin",
];

pub(super) fn payloads() -> Vec<Vec<u8>> {
    let cases = PAYLOAD_CASES.map(|name| Binary::open(fixtures::case(name)).expect("a sound case"));
    let mut inputs = Vec::new();
    for file in files().chain(cases) {
        for payload in file.images().filter_map(|image| image.payload().ok()) {
            let members = payload.members().unwrap_or_default();
            inputs.extend(members.iter().filter_map(|member| Some(member.bytes().ok()?.to_vec())));
            inputs.push(payload.bytes().to_vec());
        }
    }
    distinct(inputs)
}

pub(super) fn properties() -> Vec<Vec<u8>> {
    of_images(|image| {
        let labels = image.filing().map(|(_, labels)| labels);
        Some(labels.into_iter().chain([image.property_text()]).map(|t| t.text().to_vec()).collect())
    })
}

pub(super) fn names() -> Vec<Vec<u8>> {
    of_images(|image| {
        let sets = image.properties().ok()?;
        Some(sets.iter().map(|(_, property)| property.key().into()).collect())
    })
}

pub(super) fn bundle_ids() -> Vec<Vec<u8>> {
    distinct([
        "host-x86_64-unknown-linux-gnu-",
        "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+\nhip-amdgcn-amd-amdhsa-gfx90a:sramecc-:xnack+",
        "openmp-nvptx64-nvidia-cuda--sm_80",
        "sycl-spir64_gen-unknown-unknown-pvc\nsycl-spir64_gen-unknown-unknown",
    ])
}

pub(super) fn architectures() -> Vec<Vec<u8>> {
    distinct([
        "intel_gpu_pvc\n12.60.7",
        "dg2\ndg2-g11",
        "nvidia_gpu_sm_90a\ncompute_90",
        "amd_gpu_gfx90a:xnack-\ngfx90a:sramecc+",
        "gfx10-3-generic\ngfx1030",
        "intel_cpu_spr\nx86_64",
    ])
}

/// Bytes without a pattern, for the targets that turn them into a structure.
pub(super) fn noise() -> Vec<Vec<u8>> {
    let block = |seed: u8, index: u8| Sha256::digest([seed, index]);
    (0..64).map(|seed| (0..=seed / 4).flat_map(|index| block(seed, index)).collect()).collect()
}

pub(super) fn selectors() -> Vec<Vec<u8>> {
    distinct(["opencl:cpu", "level_zero:0.*,gpu.1.2;cuda:*;!cuda:1;", "!*:fpga", "hip:0;offload:*"])
}

pub(super) fn launch_arguments() -> Vec<Vec<u8>> {
    distinct([
        "2x3x4",
        "local:16",
        "f32:2.5",
        // Rounding to f64 first would make this a tie, and round it the wrong way.
        "f32:1.00000017881393432617187499",
        "f16[8]:1,-inf,1e+3,nan",
        "i8:-128,0xff+null+u64[2]+f64[]@a+b.bin",
    ])
}
