//! `spec/reports.schema.json` is current, and real `--json` output has the shape that it gives.

use boon::{Compiler, Schemas};
use serde_json::Value;
use syclbin_tests::fixtures;

use crate::support::{self, Ran};

const SCHEMA: &str = include_str!("../../../spec/reports.schema.json");

/// The schema lets later versions add keys, but must know all of this version's.
fn refuse_other_keys(schema: &mut Value) {
    let Some(members) = schema.as_object_mut() else { return };
    members.values_mut().for_each(refuse_other_keys);
    if members.contains_key("required") {
        members.insert("additionalProperties".to_owned(), false.into());
    }
}

/// Holds every line that these runs of `command` printed against its schema.
fn assert_conforms(command: &str, runs: impl IntoIterator<Item = Ran>) {
    let mut schema = serde_json::from_str(SCHEMA).unwrap();
    refuse_other_keys(&mut schema);
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.add_resource("urn:reports", schema).unwrap();
    let compiled =
        compiler.compile(&format!("urn:reports#/$defs/{command}"), &mut schemas).unwrap();
    let printed = String::from_iter(runs.into_iter().map(|ran| ran.text().to_owned()));
    assert!(!printed.is_empty(), "{command} printed nothing");
    for line in printed.lines() {
        let report: Value = serde_json::from_str(line).unwrap();
        schemas.validate(&report, compiled).unwrap_or_else(|error| panic!("{error:#}\n{line}"));
    }
}

/// Runs a command line on each fixture, and on a cut file.
fn on_every_file(line: &str) -> impl Iterator<Item = Ran> {
    let whole = fixtures::read("saxpy_pvc_dg2_spir64.syclbin");
    fixtures::ending_in("").into_iter().chain(["-".to_owned()]).map(move |name| {
        let mut command = support::command(line.split(' '));
        support::run(command.args([&name, "--json"]), &whole[..whole.len() - 100])
    })
}

#[test]
fn the_file_is_what_the_report_types_give() {
    let is_current = support::syclbin("schema").exits(0).text() == SCHEMA;
    assert!(is_current, "refresh it: cargo run --bin syclbin schema > spec/reports.schema.json");
}

#[test]
fn reports_about_files_conform() {
    for line in [
        "inspect",
        "dump",
        "validate",
        "kernels",
        "size --by kernel",
        "resources",
        "diff multi.syclbin",
        "select --arch pvc",
    ] {
        assert_conforms(line.split(' ').next().unwrap(), on_every_file(line));
    }
}

#[test]
fn the_report_of_extracted_files_conforms() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = support::command(["extract", "--json", "three.offload", "-o"]);
    assert_conforms("extract", [support::run(command.arg(folder.path()), &[]).exits(0)]);
}

#[test]
fn the_report_of_missing_drivers_conforms() {
    assert_conforms("devices", [support::syclbin("devices --json")]);
}

mod opencl {
    use super::assert_conforms;
    use crate::support::syclbin;

    #[test]
    #[ignore = "needs the OpenCL CPU driver: tests/run opencl"]
    fn reports_from_a_device_conform() {
        assert_conforms("devices", [syclbin("devices --json").exits(0).prints("\"cpu\"")]);
        let launch = "run iota_input.syclbin --json --device opencl:cpu --kernel iota --global 2";
        let runs = ["2.5", "nan"].map(|start| format!("{launch} --arg f32:{start} --arg f32[2]"));
        assert_conforms("run", runs.map(|line| syclbin(&line).exits(0)));
    }
}
