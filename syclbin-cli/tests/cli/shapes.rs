//! The inputs of the benchmark's scaling rows are sound, so that it times no refusal.

use std::fs;

use syclbin_tests::shapes::SHAPES;

use crate::support::{command, run};

#[test]
fn each_command_succeeds_on_its_shape_and_each_item_has_a_kernel() {
    for shape in SHAPES {
        let folder = tempfile::tempdir().unwrap();
        let paths = Vec::from_iter((shape.files)(30).iter().enumerate().map(|(number, file)| {
            let path = folder.path().join(number.to_string());
            fs::write(&path, file).unwrap();
            path
        }));
        run(command(shape.command.split(' ')).args(&paths), b"").exits(0);
        let kernels = paths.iter().map(|path| {
            let report = run(command(["kernels", "--json"]).arg(path), b"").exits(0).json();
            report["kernels"].as_array().unwrap().len()
        });
        assert_eq!(kernels.sum::<usize>(), 30, "{}", shape.items);
    }
}
