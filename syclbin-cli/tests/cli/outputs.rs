//! What the one writer does for every command: to inputs, links, streams and attributes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::{Child, Command, Output, Stdio};

use syclbin_tests::{assemble, fixtures};

use crate::folder::Folder;
use crate::support::{command, symlink};

/// The command, run in the folder.
fn within(folder: &Folder, line: &str) -> Command {
    let mut command = command(line.split_whitespace());
    command.current_dir(folder.path("")).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn holding(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, fixture)| folder.write(name, &fixtures::read(fixture)));
    folder
}

#[track_caller]
fn fails(output: io::Result<Output>, message: &str) {
    let output = output.unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{:?}: {stderr}", output.status);
    assert!(stderr.contains(message), "{stderr}");
}

fn run_tool(folder: &Folder, tool: &str, arguments: &[&str]) {
    assert!(
        Command::new(tool).args(arguments).current_dir(folder.path("")).status().unwrap().success()
    );
}

/// Starts a command whose last input is the pipe `gate`. By the time that this returns, it has
/// opened the others, and it waits for the pipe's contents.
fn held_at_gate(folder: &Folder, line: &str) -> (Child, File) {
    run_tool(folder, "mkfifo", &["gate"]);
    let child = within(folder, line).spawn().unwrap();
    let gate = File::options().write(true).open(folder.path("gate")).unwrap();
    fs::remove_file(folder.path("gate")).unwrap();
    (child, gate)
}

fn release((child, mut gate): (Child, File), fixture: &str) -> io::Result<Output> {
    gate.write_all(&fixtures::read(fixture))?;
    drop(gate);
    child.wait_with_output()
}

#[test]
fn an_input_is_never_replaced_by_another_kind_of_file() {
    let inputs = [("l.so", "libk_old.so"), ("k", "iota_input.syclbin"), ("spv", "constant.spv")];
    let folder = holding(&inputs);
    fs::hard_link(folder.path("l.so"), folder.path("twin")).unwrap();
    for line in [
        "convert - -o l.so",
        "pack l.so -o twin",
        "pack spv -o spv",
        "pack k --format offload -o k",
    ] {
        let stdin = File::open(folder.path("l.so")).unwrap();
        fails(within(&folder, line).stdin(stdin).output(), "will not replace");
    }
    let appended = File::options().append(true).open(folder.path("k")).unwrap();
    fails(within(&folder, "convert k -o -").stdout(appended).output(), "which is an input");
    assert!(inputs.iter().all(|(name, fixture)| folder.read(name) == fixtures::read(fixture)));
}

#[test]
#[cfg_attr(windows, ignore = "needs /dev/fd")]
fn the_names_of_open_streams_are_written_as_streams() {
    let folder = holding(&[("k", "iota_input.syclbin")]);
    let converted = folder.make("convert @k -o -").stdout;
    let log = || File::options().append(true).open(folder.path("log")).unwrap();
    for name in ["/dev/stdout", "/dev/fd/1", "/dev/stdin"] {
        folder.write("log", b"before\n");
        let mut convert = within(&folder, &format!("convert k -o {name}"));
        if name == "/dev/stdin" {
            convert.stdin(log())
        } else {
            convert.stdout(log())
        };
        assert!(convert.output().unwrap().status.success());
        assert!(folder.read("log") == [b"before\n", &converted[..]].concat(), "{name}");
    }
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_owner_mode_and_extended_attributes() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let folder = holding(&[("k", "iota_input.syclbin"), ("k-0-spir64-iota.spv", "constant.spv")]);
    for (name, line) in [("k-0-spir64-iota.spv", "extract @k -o @"), ("k", "convert @k -o @k")] {
        let path = folder.path(name);
        // Only root can give a file away, and not every file system has attributes.
        let _ = (chown(&path, Some(1234), Some(5678)), xattr::set(&path, "user.note", b"kept"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o4751)).unwrap();
        let state = || {
            let (file, note) = (fs::metadata(&path).unwrap(), xattr::get(&path, "user.note").ok());
            (file.ino(), (file.uid(), file.gid(), file.mode(), note))
        };
        let before = state();
        folder.make(line);
        assert_ne!(state().0, before.0);
        assert_eq!(state().1, before.1);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn links_are_written_through_even_if_they_dangle() {
    let folder = Folder::new();
    symlink("second", folder.path("first")).unwrap();
    symlink("target", folder.path("second")).unwrap();
    symlink("loop", folder.path("loop")).unwrap();
    for name in ["iota_input", "saxpy_input"] {
        folder.make(&format!("convert {name}.syclbin -o @first"));
        folder.make(&format!("diff {name}.syclbin @target"));
    }
    assert!(folder.path("first").is_symlink() && folder.path("second").is_symlink());
    folder.syclbin("convert iota_input.syclbin -o @loop").exits(2).says("symbolic links");
    folder.syclbin("convert iota_input.syclbin -o @new/").exits(2).says("directory");
}

#[test]
#[cfg_attr(windows, ignore = "needs extended attributes")]
fn inputs_of_different_names_extract_to_different_names() {
    let long = "k".repeat(200);
    let (first, second) = (format!("a{long}.so"), format!("b{long}.so"));
    let names = [
        "k-1.so",
        "k.1.so",
        "k_1.so",
        "k,1.so",
        "k;1.so",
        "k.so",
        "k.a",
        "k.a.so",
        "k",
        "k.so.1",
        "k.so.2",
        "ядро.so",
        "核.so",
        &first,
        &second,
    ];
    let (folder, out) = (Folder::new(), Folder::new());
    // The second time, each input replaces its own file.
    for name in names.repeat(2) {
        folder.write(name, &fixtures::read("iota_input.syclbin"));
        folder.make(&format!("extract @{name} -o {}", out.path("").display()));
    }
    assert_eq!(out.names().len(), names.len());
    for start in ["ядро", "k", "k.a", "k.a.so"] {
        assert!(out.names().contains(&format!("{start}-0-spir64-iota.spv")), "{start}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs mkfifo")]
fn an_input_that_is_rewritten_meanwhile_is_an_error() {
    let folder = holding(&[("k", "iota_input.syclbin"), ("out", "multi.syclbin")]);
    for line in ["merge k gate -o out", "inspect k gate"] {
        let held = held_at_gate(&folder, line);
        File::options().append(true).open(folder.path("k")).unwrap().write_all(&[0; 8]).unwrap();
        fails(release(held, "saxpy_input.syclbin"), "k changed while it was being read");
    }
    assert!(folder.read("out") == fixtures::read("multi.syclbin"));
    assert_eq!(folder.names(), ["k", "out"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs mkfifo")]
fn a_second_merge_into_one_file_loses_no_addition() {
    let folder = holding(&[("all", "iota_input.syclbin")]);
    let held = held_at_gate(&folder, "merge all gate -o all");
    folder.make("merge @all dead_args.syclbin -o @all");
    let merged = folder.read("all");
    fails(release(held, "saxpy_input.syclbin"), "all changed while it was being read");
    assert!(folder.read("all") == merged);
}

#[test]
#[cfg_attr(windows, ignore = "needs mkfifo")]
fn a_truncated_input_ends_in_a_message() {
    let folder = holding(&[("k", "iota_input.syclbin")]);
    let held = held_at_gate(&folder, "merge k gate -o out");
    folder.write("k", &[]);
    fails(release(held, "saxpy_input.syclbin"), "k changed while it was being read");
    assert_eq!(folder.names(), ["k"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs signals")]
fn a_signal_leaves_no_partial_file() {
    let folder = holding(&[("k", "iota_input.syclbin")]);
    // The command waits for this lock with its new file written and not yet renamed.
    let lock = File::open(folder.path("k")).unwrap();
    lock.lock().unwrap();
    let mut child = within(&folder, "convert k --for 2026.0 -o k").spawn().unwrap();
    while folder.names().len() == 1 {
        assert!(child.try_wait().unwrap().is_none());
    }
    run_tool(&folder, "sh", &["-c", &format!("kill -TERM {}", child.id())]);
    assert_eq!(child.wait().unwrap().to_string(), "signal: 15 (SIGTERM)");
    assert_eq!(folder.names(), ["k"]);
    assert!(folder.read("k") == fixtures::read("iota_input.syclbin"));
}

#[test]
fn the_status_is_the_same_whether_or_not_anyone_reads() {
    let folder = holding(&[("k", "iota_input.syclbin")]);
    let kernels = String::from_iter((0..3000).map(|n| format!("kernel_{n:040}=1|1\n")));
    let properties = format!("[SYCL/kernel names]\n{kernels}");
    folder.write("large", &assemble::syclbin_of_repeats(1, &properties, b"no code"));
    folder.write("cut", &fixtures::read("aspects.syclbin")[..3000]);
    for (line, status) in [
        ("select large --arch pvc --require-native --all", 1),
        ("inspect --json large cut", 1),
        ("inspect --all large missing", 2),
        ("diff large k", 1),
        (if cfg!(windows) { "convert k -o -" } else { "convert k -o /dev/stdout" }, 0),
    ] {
        let mut child = within(&folder, line).stderr(Stdio::null()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap_or_default();
        assert_eq!(child.wait().unwrap().code(), Some(status), "{line}");
        assert_eq!(within(&folder, line).output().unwrap().status.code(), Some(status), "{line}");
    }
}

#[test]
fn run_refuses_to_save_where_a_result_would_be_lost() {
    let folder = Folder::new();
    let run = |saves: &str| {
        let mut command = within(&folder, &format!("run absent --kernel k --global 1 {saves}"));
        crate::support::run(&mut command, &[]).exits(2)
    };
    run("--save 0=out --save 1=./out").says("names ./out twice");
    run("--save 0=- --json").says("both need stdout");
    run("--save 0=nowhere/out").says("cannot write nowhere/out");
}
