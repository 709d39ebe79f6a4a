//! Measures syclbin beside Intel's tools and the raw drivers. `tests/bench` installs them and runs
//! this; words on its command line choose among `dump load first cache opencl cuda shipped audit scale`.
#![allow(unsafe_code, reason = "it calls drivers and the system")]

mod cache;
mod launches;
mod measure;
mod probes;
mod raw;

use std::process::{Command, ExitCode};
use std::{env, fs};

use measure::{Time, Usage, best_by, fastest, mean, megabytes};
use syclbin_tests::large::real_kernel;
use syclbin_tests::shapes::SHAPES;

/// Whether every target so far was reached.
struct Report(bool);

type Part = fn(&mut Report);

impl Report {
    fn row(&mut self, work: &str, ours: String, peer: String, ratio: String, reached: bool) {
        let verdict = if reached { "" } else { " **missed**" };
        println!("| {work} | {ours} | {peer} | {ratio}{verdict} |");
        self.0 &= reached;
    }

    fn faster(&mut self, work: &str, ours: f64, peer: f64, least: f64) {
        let ratio = format!("{:.1}× faster", peer / ours);
        self.row(work, Time(ours).to_string(), Time(peer).to_string(), ratio, peer / ours >= least);
    }

    /// `large` has ten times the input of `small`.
    fn scales(&mut self, work: &str, small: Command, large: Command) {
        // A short run can fit into a quiet moment where a long one cannot, so the fastest of each
        // would not compare. Both sides do equal work in a round instead.
        let [small, large] = mean(5, [(10, small), (1, large)], clear_output);
        let (time, memory) = (large.seconds / small.seconds, large.peak / small.peak);
        let shown = |usage: &Usage| format!("{}, {}", Time(usage.seconds), megabytes(usage.peak));
        let ratio = format!("{time:.1}× time, {memory:.1}× memory");
        self.row(work, shown(&large), shown(&small), ratio, time.max(memory) <= 12.0);
    }

    fn within(&mut self, work: &str, ours: f64, floor: f64, most: f64) {
        let ratio = format!("{:.3}× the time", ours / floor);
        self.row(
            work,
            Time(ours).to_string(),
            Time(floor).to_string(),
            ratio,
            ours / floor <= most,
        );
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if probes::run(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        return ExitCode::SUCCESS;
    }
    let parts: [(&str, Part); 9] = [
        ("dump", dump),
        ("load", load),
        ("first", first),
        ("cache", cache::compare),
        ("opencl", |report| launch(report, "OpenCL", "opencl:cpu")),
        ("cuda", |report| launch(report, "CUDA", "cuda:0")),
        ("shipped", shipped),
        ("audit", audit),
        ("scale", scale),
    ];
    let mut report = Report(true);
    println!("| Work | syclbin | Peer | Ratio |\n|---|---|---|---|");
    for (name, part) in parts {
        if arguments.is_empty() || arguments.iter().any(|word| word == name) {
            part(&mut report);
        }
    }
    ExitCode::from(u8::from(!report.0))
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
    report.faster("`dump`, 10,000 modules of 10 kernels", ours.seconds, peer.seconds, 10.0);
    let share = peer.peak / ours.peak;
    report.row(
        "its peak RSS",
        megabytes(ours.peak),
        megabytes(peer.peak),
        format!("1/{share:.0}"),
        share >= 8.0,
    );
}

fn load(report: &mut Report) {
    for (work, modules, padding, least) in [
        ("That file mapped to an input bundle, and its last kernel found", 10_000, 0, 10.0),
        ("The same with 1,000 modules of 1 MiB", 1000, 1 << 20, 100.0),
    ] {
        let (file, kernel) = (make("input", modules, 10, padding), real_kernel(modules - 1));
        let sides = [
            probe(&format!("load map {file}.2026 {kernel}")),
            probe(&format!("load open {file}.2026 {kernel}")),
            command("./intel", &format!("load {file}.2026")),
        ];
        let [ours, read, peer] = best_by(5, sides, || (), |usage| usage.number(0));
        report.faster(work, ours.number(0), peer.number(0), least);
        let (heap, peak) = (ours.number(1), format!("{} RSS", megabytes(peer.peak)));
        report.row("its peak heap", megabytes(heap), peak, String::new(), heap < 32e6);
        report.faster("the same, read into memory by `open`", read.number(0), peer.number(0), 0.0);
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
    report.faster(
        "Process start to first result, one kernel of 1,000 modules",
        ours.seconds,
        peer.seconds,
        10.0,
    );
    report.within(
        "the same beside the raw driver, given that one module",
        ours.seconds,
        raw.seconds,
        f64::MAX,
    );
}

fn launch(report: &mut Report, name: &str, selector: &str) {
    let [usage] = fastest(1, [probe(&format!("launch {selector}"))]);
    let rows = [
        ("Launching an empty kernel", 1.05),
        ("the same with an event", 1.1),
        ("Copying 256 MiB to the device", 1.02),
    ];
    for (row, (work, most)) in rows.into_iter().enumerate() {
        match format!("{work}, {name}") {
            work if usage.printed == "absent" => println!("| {work} | skipped: no device | | |"),
            work => report.within(&work, usage.number(2 * row), usage.number(2 * row + 1), most),
        }
    }
}

fn clear_output() {
    if fs::exists("out").unwrap() {
        fs::remove_dir_all("out").or_else(|_| fs::remove_file("out")).unwrap();
    }
}

fn shipped(report: &mut Report) {
    for (work, ours, floor) in [
        ("`inspect` on oneMKL's RNG library, beside reading it", "inspect rng.so", "read rng.so"),
        (
            "`extract` on it, beside expanding and writing",
            "extract rng.so -o out",
            "expand rng.so out",
        ),
    ] {
        let [ours, floor] =
            best_by(9, [syclbin(ours), probe(floor)], clear_output, |usage| usage.seconds);
        report.within(work, ours.seconds, floor.seconds, f64::MAX);
    }
}

fn audit(report: &mut Report) {
    // Some kernels fail on these GPUs, and a run that is timed must succeed.
    let matrix = syclbin("select vllm.whl --arch pvc,bmg_g21,ptl_h --allow *");
    let [ours, peer] = fastest(3, [matrix, command("unzip", "-tq vllm.whl")]);
    let work = "`select` on vLLM's wheel for three GPUs, beside `unzip -t`";
    report.within(work, ours.seconds, peer.seconds, 1.5);
    let sides =
        [syclbin("resources curand.so --json"), command("cuobjdump", "-res-usage curand.so")];
    let [ours, peer] = fastest(15, sides);
    report.faster(
        "`resources --json` on cuRAND, beside cuobjdump",
        ours.seconds,
        peer.seconds,
        2.0,
    );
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
        let name = line.split(' ').next().unwrap();
        // These two need code for every kernel, and the driver builds every module.
        let (modules, kernels) = match name {
            "build" => (20, 1),
            "select" => (5000, 1),
            _ => (5000, 10),
        };
        let on = |count| syclbin(&line.replace("FILE", &make("input", count, kernels, 0)));
        let work = format!("`{name}`, {} modules beside {modules}", 10 * modules);
        report.scales(&work, on(modules), on(10 * modules));
    }
    for (number, shape) in SHAPES.iter().enumerate() {
        let on = |count: usize| {
            let folder = format!("shape-{number}-{count}");
            fastest(1, [probe(&format!("make-shape {folder} {number} {count}"))]);
            let mut command = syclbin(shape.command);
            command.args(fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()));
            command
        };
        let (name, count) = (shape.command.split(' ').next().unwrap(), shape.count);
        let work = format!("`{name}`, {} {} beside {count}", 10 * count, shape.items);
        report.scales(&work, on(count), on(10 * count));
    }
}
