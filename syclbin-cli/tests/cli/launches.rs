//! The launches recorded in `expected.json`, as `syclbin run` takes them.

use serde_json::Value;
use syclbin_tests::fixtures;

use crate::support::{Ran, command, run};

#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub(crate) files: Vec<String>,
    pub(crate) kernel: String,
    pub(crate) args: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) has_device_args: bool,
    /// What is printed, or a part of the error.
    pub(crate) expected: Result<String, String>,
}

const IOTA: &str = "arg1 = 2.5 3.5 4.5 5.5 6.5 7.5 8.5 9.5";

/// What is right where Intel's runtime failed and no answer is recorded, by part of the command.
const CORRECTIONS: [(&str, Result<&str, &str>); 16] = [
    ("blas6negate", Ok("arg0 = -1 2 -3 4")),
    ("demo6Triple", Ok("arg0 = 1 4 7 10 13 16 19 22")),
    ("scratch_reverse", Ok("arg0 = 4 3 2 1 8 7 6 5")),
    ("dg_image", Ok("arg1 = 105\ncounter = 105")),
    ("iota_x86_64", Ok(IOTA)),
    ("concatenated", Ok("arg2 = 1 2 3 4 5 6 7 8\narg3 = 12 24 36 48 60 72 70 80")),
    ("two_sources", Err("no kernel is named \"iota\"")),
    ("gpu_only", Err("it needs gpu, which the device lacks")),
    ("iota_pvc", Err("it is Intel GPU code for pvc")),
    ("Wg4", Err("it requires work-groups of 4, not 2")),
    ("Wg2x4", Err("it requires work-groups of 2x4, not 4x2")),
    ("export.syclbin,object:export_partial", Err("cube(int) is defined twice")),
    ("export_partial", Err("image 0 of import.syclbin needs plus_one, which no usable image")),
    ("import_executable", Err("needs cube(int), plus_one")),
    ("import.syclbin cubes", Err("needs cube(int), plus_one")),
    ("", Err("this failure has no correction")),
];

fn strings(list: &Value) -> Vec<String> {
    let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
    list.as_array().into_iter().flatten().map(text).collect()
}

/// The launches of the files whose names `wanted` accepts.
pub(crate) fn recorded(wanted: impl Fn(&str) -> bool) -> Vec<Launch> {
    let files = fixtures::expected();
    let runs = files.iter().filter(|(name, _)| wanted(name));
    let runs = runs.flat_map(|(_, file)| file["runs"].as_array().into_iter().flatten());
    runs.filter(|run| run["kernel"] != "-").map(Launch::read).collect()
}

impl Launch {
    fn read(run: &Value) -> Self {
        let size = |key: &str| format!("--{key}={}", strings(&run[key]).join("x"));
        let mut flags = vec![size("global"), size("local")];
        for option in strings(&run["options"]).iter().filter(|option| *option != "via=interop") {
            let option = option.replace("set=", "set-global=").replace("get=", "get-global=");
            flags.push(format!("--{option}"));
        }
        let line = run["command"].as_str().unwrap();
        let (_, correction) = CORRECTIONS.iter().find(|(part, _)| line.contains(part)).unwrap();
        let answer = run["output"].as_str().or(run["single_source_output"].as_str());
        let expected = answer.map_or(*correction, Ok);
        Self {
            files: strings(&run["files"]),
            kernel: run["kernel"].as_str().unwrap().to_owned(),
            args: strings(&run["args"]),
            flags,
            has_device_args: run["args_are"] == "device signature",
            expected: expected.map(str::to_owned).map_err(str::to_owned),
        }
    }

    /// For machine code whose file does not show that the kernel takes a `kernel_handler`.
    pub(crate) fn name_handler(&mut self) {
        self.args.push("handler".to_owned());
    }

    pub(crate) fn line(&self, device: &str) -> Vec<String> {
        let mut line = vec!["run".to_owned(), format!("--kernel={}", self.kernel)];
        line.extend(self.files.iter().chain(&self.flags).cloned());
        line.extend(self.args.iter().map(|arg| format!("--arg={arg}")));
        line.extend(self.has_device_args.then(|| "--device-args".to_owned()));
        line.push(format!("--device={device}"));
        line
    }

    /// Runs it, and returns the command line with what went wrong, if anything did.
    pub(crate) fn fault(&self, device: &str) -> Option<String> {
        let line = self.line(device);
        let ran: Ran = run(&mut command(&line), &[]);
        let is_right = match &self.expected {
            Ok(output) => ran.status == 0 && ran.text().trim_end() == output.trim_end(),
            Err(message) => ran.status == 1 && ran.stderr.contains(message),
        };
        let (line, expected) = (line.join(" "), &self.expected);
        (!is_right)
            .then(|| format!("{line}\n  expected {expected:?}\n  {}{}", ran.text(), ran.stderr))
    }
}

/// Fails with every launch that goes wrong.
#[track_caller]
pub(crate) fn check_all(launches: &[Launch], device: &str) {
    assert!(!launches.is_empty());
    let faults: Vec<String> = launches.iter().filter_map(|launch| launch.fault(device)).collect();
    assert!(
        faults.is_empty(),
        "{} of {} launches:\n{}",
        faults.len(),
        launches.len(),
        faults.join("\n")
    );
    println!("{device}: {} launches gave their recorded results", launches.len());
}
