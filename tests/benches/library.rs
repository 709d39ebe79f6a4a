//! The library and selection on a file of 1,000 modules: `cargo bench --bench library`.

use std::hint::black_box;
use std::io;

use criterion::Criterion;
use syclbin::edit::Draft;
use syclbin::sycl::State;
use syclbin::{Binary, Release, validate};
use syclbin_runtime::{CodeFile, DeviceInfo, select};
use syclbin_tests::{fixtures, large};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut bytes = Vec::new();
    large::write(&mut bytes, State::Input, 1000, 10, 0);
    let bytes: &'static [u8] = bytes.leak();
    let open = || Binary::open(black_box(bytes)).unwrap();
    let binary = open();

    criterion.bench_function("open", |bencher| bencher.iter(open));
    criterion.bench_function("decode properties", |bencher| {
        bencher.iter(|| binary.images().filter(|image| image.properties().is_ok()).count());
    });
    criterion.bench_function("read symbols", |bencher| {
        let has_symbols = |code: &&[u8]| fixtures::symbols(code).is_ok();
        bencher.iter(|| binary.images().map(|image| image.stored()).filter(has_symbols).count());
    });
    criterion.bench_function("validate", |bencher| bencher.iter(|| validate::check(&open())));
    criterion.bench_function("convert", |bencher| {
        bencher.iter(|| Draft::of(&open()).unwrap().write_for(Release::V2026_0, io::sink()));
    });
    criterion.bench_function("select", |bencher| {
        let device = DeviceInfo::profile(&"pvc".parse().unwrap());
        bencher.iter(|| select::choose(&[CodeFile::new("large", open())], &device));
    });
    criterion.bench_function("open a linked library", |bencher| {
        let library = fixtures::read("libk_old_compress.so");
        bencher.iter(|| Binary::open(black_box(&library[..])).unwrap().images().len());
    });
    criterion.final_summary();
}
