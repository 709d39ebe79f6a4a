//! Measures syclbin beside Intel's tools and the raw drivers. `tests/bench` installs them and runs
//! this; words on its command line choose among the parts in `main`.
#![allow(unsafe_code, reason = "it calls drivers and the system")]

mod cache;
mod launches;
mod measure;
mod probes;
mod raw;
mod report;

use std::process::{Command, ExitCode};
use std::{env, fs};

use measure::{Usage, best_by, fastest, mean, median_pair, once};
use report::Report;
use syclbin_tests::large::real_kernel;
use syclbin_tests::shapes::SHAPES;

type Part = fn(&mut Report);

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if probes::run(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        return ExitCode::SUCCESS;
    }
    let parts: [(&str, Part); 10] = [
        ("dump", dump),
        ("load", load),
        ("first", first),
        ("cache", cache::compare),
        ("opencl", |report| launch(report, "OpenCL", "opencl:cpu")),
        ("cuda", |report| launch(report, "CUDA", "cuda:0")),
        ("shipped", shipped),
        ("audit", audit),
        ("earlier", earlier),
        ("scale", scale),
    ];
    let mut report = Report::default();
    for (name, part) in parts {
        if arguments.is_empty() || arguments.iter().any(|word| word == name) {
            part(&mut report);
        }
    }
    ExitCode::from(u8::from(report.misses > 0))
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run tests/bench"))
}

/// A command line whose words hold no spaces. Files are named relative to the current folder.
fn command(program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
    let mut command = Command::new(program);
    command.args(line.split_whitespace());
    command
}

fn probe(line: &str) -> Command {
    command(env::current_exe().unwrap(), line)
}

fn syclbin(line: &str) -> Command {
    command(setting("SYCLBIN_COMMAND"), line)
}

/// Makes a file, and its twin for the 2026 runtime with `.2026` after its name.
fn make(state: &str, modules: usize, kernels: usize, padding: usize) -> String {
    let name = format!("{state}-{modules}-{kernels}-{padding}");
    if !fs::exists(&name).unwrap() {
        fastest(1, [probe(&format!("make {name} {state} {modules} {kernels} {padding}"))]);
        fastest(1, [syclbin(&format!("convert {name} --for 2026.2 -o {name}.2026"))]);
    }
    name
}

fn dump(report: &mut Report) {
    let file = make("input", 10_000, 10, 0);
    let mut peer = command(setting("SYCLBIN_PEER_DUMP"), &file);
    peer.env_remove("LD_LIBRARY_PATH");
    let [ours, peer] = fastest(9, [syclbin(&format!("dump {file}")), peer]);
    let names = ["`dump`, 10,000 modules of 10 kernels", "`syclbin-dump`"];
    report.faster(names, [ours.seconds, peer.seconds], Some(20.0));
    report.smaller(["Its peak RSS", ""], [ours.peak, peer.peak], 16.0);
}

fn load(report: &mut Report) {
    let load_probe = |line: &str| command(setting("SYCLBIN_LOAD_PROBE"), line);
    for (work, modules, padding, least) in [
        ("That file mapped to an input bundle, and one kernel found", 10_000, 0, 10.0),
        ("1,000 modules of 1 MiB, mapped", 1000, 1 << 20, 100.0),
    ] {
        let (file, kernel) = (make("input", modules, 10, padding), real_kernel(modules - 1));
        let sides = [
            load_probe(&format!("map {file}.2026 {kernel}")),
            load_probe(&format!("open {file}.2026 {kernel}")),
            command("./intel", &format!("load {file}.2026")),
        ];
        let [ours, read, peer] = best_by(5, sides, || (), |usage| usage.number(0));
        report.faster([work, "`get_kernel_bundle`"], [ours.number(0), peer.number(0)], Some(least));
        report.below("Its peak heap", ours.number(1), 32e6);
        report.faster(["The same, read by `open`", ""], [read.number(0), peer.number(0)], None);
    }
}

fn first(report: &mut Report) {
    let (file, kernel) = (make("executable", 1000, 1, 0), real_kernel(999));
    fastest(1, [syclbin(&format!("extract {file} --id 999 -o module"))]);
    let module = fs::read_dir("module").unwrap().next().unwrap().unwrap().path();
    let sides =
        [format!("first {file}.2026 {kernel}"), format!("first-raw {} {kernel}", module.display())];
    let [ours, raw] = fastest(25, sides.map(|line| probe(&line)));
    let [peer] = fastest(1, [command("./intel", &format!("first {file}.2026 {kernel}"))]);
    assert_eq!([&ours, &raw, &peer].map(|usage| usage.number(0)), [9.5; 3]);
    let names = ["Process start to first result, one kernel of 1,000 modules", "Intel's runtime"];
    report.faster(names, [ours.seconds, peer.seconds], Some(10.0));
    report.within(["", "OpenCL, given that one module"], [ours.seconds, raw.seconds], None);
}

fn launch(report: &mut Report, name: &str, selector: &str) {
    // A ratio differs by up to 2% either way from one process to the next.
    let runs: [Usage; 7] = std::array::from_fn(|_| once(&mut probe(&format!("launch {selector}"))));
    let rows = [
        ("Launching an empty kernel", 1.05),
        ("The same with an event", 1.1),
        ("Copying 256 MiB to the device", 1.02),
    ];
    for (row, (work, most)) in rows.into_iter().enumerate() {
        let work = format!("{work}, {name}");
        if runs[0].printed == "absent" {
            return report.skipped(&work);
        }
        let mut times = runs.each_ref().map(|run| [run.number(2 * row), run.number(2 * row + 1)]);
        report.within([&work, "Raw calls"], median_pair(&mut times), Some(most));
    }
}

fn clear_output() {
    if fs::exists("out").unwrap() {
        fs::remove_dir_all("out").or_else(|_| fs::remove_file("out")).unwrap();
    }
}

fn shipped(report: &mut Report) {
    for (names, ours, floor) in [
        (
            ["`inspect` on oneMKL's RNG library, 84 MB", "Reading it"],
            "inspect rng.so",
            "read rng.so",
        ),
        (
            ["`extract` on it", "Expanding and writing on one thread"],
            "extract rng.so -o out",
            "expand rng.so out",
        ),
    ] {
        let [ours, floor] =
            best_by(9, [syclbin(ours), probe(floor)], clear_output, |usage| usage.seconds);
        report.within(names, [ours.seconds, floor.seconds], None);
    }
    let [usage] = mean(3, [(1, syclbin("inspect attention.so"))], || ());
    report.below("Peak RSS of `inspect` on vLLM's attention library, 330 MB", usage.peak, 150e6);
}

fn audit(report: &mut Report) {
    // Some kernels fail on these GPUs, and a run that is timed must succeed.
    let matrix = syclbin("select vllm.whl --arch pvc,bmg_g21,ptl_h --allow *");
    let [ours, peer] = fastest(3, [matrix, command("unzip", "-tq vllm.whl")]);
    let names = ["`select` on vLLM's wheel for three GPUs", "`unzip -t`"];
    report.within(names, [ours.seconds, peer.seconds], Some(1.5));
    let sides =
        [syclbin("resources curand.so --json"), command("cuobjdump", "-res-usage curand.so")];
    let [ours, peer] = fastest(15, sides);
    let names = ["`resources --json` on cuRAND", "`cuobjdump -res-usage`"];
    report.faster(names, [ours.seconds, peer.seconds], Some(2.0));
}

fn earlier(report: &mut Report) {
    let file = make("input", 50_000, 10, 0);
    for line in ["kernels FILE", "diff FILE FILE.2026", "merge FILE FILE.2026 -o out"] {
        let (name, line) = (command_name(line), line.replace("FILE", &file));
        let sides = [syclbin(&line), command(setting("SYCLBIN_EARLIER_COMMAND"), &line)];
        let [ours, earlier] = best_by(7, sides, clear_output, |usage| usage.seconds);
        let work = format!("`{name}`, 50,000 modules of 10 kernels");
        report.faster([&work, "syclbin at `4cb1fac`"], [ours.seconds, earlier.seconds], Some(3.0));
    }
}

fn command_name(line: &str) -> &str {
    line.split(' ').next().unwrap()
}

/// Measures a command `on` a `count` of items, and on ten times as many.
fn grow(report: &mut Report, line: &str, count: usize, items: &str, on: impl Fn(usize) -> Command) {
    // A short run can fit into a quiet moment where a long one cannot, so the fastest of each
    // would not compare. Both sides do equal work in a round instead. It takes many rounds, as a
    // shared machine's speed drifts by more than the target's margin.
    let usages = mean(10, [(10, on(count)), (1, on(10 * count))], clear_output);
    let count = match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", count / 1000, count % 1000),
    };
    report.scales(command_name(line), &format!("{count} {items}"), usages);
}

fn scale(report: &mut Report) {
    let run = format!("run FILE --kernel {} --global 8 --arg f32:1 --arg f32[8]", real_kernel(0));
    for line in [
        "inspect FILE",
        "dump FILE",
        "validate FILE",
        "kernels FILE",
        "extract FILE -o out",
        "select FILE --arch pvc",
        &run,
        "build FILE -o out",
        "size FILE --by kernel",
        "resources FILE",
        "diff FILE FILE.2026",
        "pack FILE -o out",
        "merge FILE FILE.2026 -o out",
        "prune FILE --keep-arch pvc -o out",
        "convert FILE --for 2026.2 -o out",
    ] {
        // These two need code for every kernel, and the driver builds every module.
        let (modules, kernels) = match command_name(line) {
            "build" => (20, 1),
            "select" => (5000, 1),
            _ => (5000, 10),
        };
        let on = |count| syclbin(&line.replace("FILE", &make("input", count, kernels, 0)));
        grow(report, line, modules, "modules", on);
    }
    for (number, shape) in SHAPES.iter().enumerate() {
        let on = |count: usize| {
            let folder = format!("shape-{number}-{count}");
            fastest(1, [probe(&format!("make-shape {folder} {number} {count}"))]);
            let mut command = syclbin(shape.command);
            command.args(fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()));
            command
        };
        grow(report, shape.command, shape.count, shape.items, on);
    }
}
