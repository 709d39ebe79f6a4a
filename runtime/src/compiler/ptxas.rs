//! PTX to native code for an NVIDIA GPU, through `ptxas` and `nvlink`.

use std::path::Path;
use std::process::Command;

use syclbin::fit::ranked_for_nvidia;
use syclbin::payload::{Member, Payload, PayloadKind};
use syclbin::target::Arch;

use super::process::Run;
use super::{Compiler, CompilerKind};
use crate::backend::BuildUnit;
use crate::{Error, Result};

/// A ptxas that knows `arch`.
pub(crate) fn find(arch: &Arch) -> Result<Compiler> {
    let work = arch.to_string();
    let compiler = Compiler::find(&[CompilerKind::Ptxas], &work)?;
    let run = Run::new(&compiler, &work)?;
    if run.program(Command::new(compiler.path()).args(["-arch", &work, "--version"]))?.success() {
        return Ok(compiler.clone());
    }
    let reasons = vec![format!("{compiler}: {}", run.output().trim())];
    Err(Error::NoCompiler { work: work.clone(), reasons })
}

/// Links the units, and gives their native code and the log.
pub(crate) fn compile(
    compiler: &Compiler,
    what: &str,
    arch: &Arch,
    units: &[BuildUnit<'_>],
) -> Result<(Vec<u8>, String)> {
    let run = Run::new(compiler, what)?;
    let cannot = |why: &str| run.error(Some(why.to_owned()), run.output());
    let step = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(["-arch", &arch.to_string()]).args(arguments).current_dir(run.path(""));
        let status = run.program(&mut command)?;
        if run.output().contains("Unsupported .version") {
            return Err(cannot("is older than the code"));
        }
        run.check(status, || run.output())
    };
    let mut objects = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        if !unit.options.is_empty() {
            return Err(cannot(&format!("does not take the options {}", unit.options)));
        }
        let ranked = ranked_for_nvidia(Payload::new(unit.code), PayloadKind::Ptx, Some(arch));
        let ptx = ranked.ok().and_then(|all| all.first().map(Member::bytes)?.ok());
        let [input, object] = ["ptx", "cubin"].map(|extension| format!("unit{index}.{extension}"));
        run.write(&input, ptx.ok_or_else(|| cannot("has no PTX to compile"))?)?;
        let apart: &[&str] = if units.len() > 1 { &["--compile-only"] } else { &[] };
        step(compiler.path(), &[&[&input, "-o", &object], apart].concat())?;
        objects.push(object);
    }
    if let [object] = &objects[..] {
        return Ok((run.read(object)?, run.output()));
    }
    let link = Vec::from_iter(objects.iter().map(String::as_str).chain(["-o", "linked.cubin"]));
    step(&compiler.path().with_file_name("nvlink"), &link)?;
    Ok((run.read("linked.cubin")?, run.output()))
}
