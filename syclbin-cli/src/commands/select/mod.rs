mod gate;
mod matrix;
mod summary;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use syclbin::ImageId;
use syclbin::names::display_name;
use syclbin::target::Arch;
use syclbin_runtime::offline::Offline;
use syclbin_runtime::select::{self, Choice, Reason, Unchecked, Verdict};
use syclbin_runtime::{CodeFile, DeviceInfo, ImageRef};

use self::gate::{Gate, Judged, Mark};
use self::matrix::Matrix;
use crate::damage::Damage;
use crate::driver::{DeviceArgs, code_file, compile_bar};
use crate::json::{self, Stream};
use crate::outcome::{NOTHING_CHECKED, Outcome, Status};
use crate::parallel;
use crate::scope::AllowArgs;
use crate::shell::{Shell, leave_to_exit};

/// Say whether each kernel runs on a device natively, by JIT or not at all, and why
///
/// Each file gets its own report, and may import from the others. Several architectures, or the
/// files of a folder or wheel, give one table. A linked library is judged as Intel's runtime will
/// load it. The exit status is 1 if a kernel cannot run, if that is unknown, or if no file has a
/// kernel. --allow never excuses code that cannot be read.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin select libapp.so --arch bmg_g21
  syclbin select app.whl --arch pvc,bmg_g21,ptl_h
  syclbin select app.whl --arch xe2 --require-native --failing --allow-file known.txt
  syclbin select app.syclbin library.syclbin --device opencl:cpu --json")]
pub(crate) struct Select {
    /// The files, folders, wheels or zips; `-` reads stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Ask about a typical device of each architecture, family, product or PCI ID; no hardware is
    /// needed
    #[arg(long, value_name = "ARCH", value_delimiter = ',', conflicts_with = "device")]
    arch: Vec<Arch>,
    #[command(flatten)]
    device: DeviceArgs,
    /// Also exit with 1 if a kernel needs the JIT
    #[arg(long)]
    require_native: bool,
    /// Settle `jit` and `unknown` verdicts by compiling, with ocloc or ptxas
    #[arg(long)]
    compile: bool,
    #[command(flatten)]
    allow: AllowArgs,
    /// List only the kernels that fail
    #[arg(long)]
    failing: bool,
    /// List every kernel, with the reason for each image that was turned down
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each file and device
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a, Registered, Unregistered> {
    /// The input as it was given, followed by the path inside a folder, zip or thin archive.
    path: Cow<'a, str>,
    device: &'a str,
    kernels: Registered,
    /// The kernels of code that no table registers.
    unregistered: Unregistered,
    /// Whether no kernel fails, the file has no errors, and some input has a kernel.
    passes: bool,
    errors: &'a Damage,
}

#[derive(Serialize, JsonSchema)]
struct Kernel<'a> {
    /// The symbol. Code that cannot be read goes by its image, as `<image 3>`.
    name: &'a str,
    display_name: Cow<'a, str>,
    #[schemars(with = "String", extend("enum" = ["native", "jit", "unknown", "unusable"]))]
    verdict: Verdict,
    /// Whether it would fail, but `--allow` excuses it.
    allowed: bool,
    #[schemars(with = "Option<String>")]
    image: Option<ImageId>,
    /// For a series or family, a GPU with this verdict, if another has a better one.
    #[schemars(with = "Option<String>")]
    worst_on: Option<&'a Arch>,
    /// Why the verdict is unknown, and why each other image was turned down.
    reasons: Vec<String>,
    /// What the code asks for that is not known of the device.
    #[schemars(with = "Vec<String>")]
    unchecked: &'a [Unchecked],
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_, Vec<Kernel<'_>>, Vec<Kernel<'_>>>>()
}

impl Select {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let limit = if self.require_native { Verdict::Native } else { Verdict::Jit };
        let allowed = self.allow.read()?;
        let (inputs, mut status) = shell.open_all(&self.files)?;
        let named = foldhash::HashSet::from_iter(&self.files);
        let has_collections = inputs.iter().any(|input| !named.contains(&input.path));
        let (mut opened, mut files) = (Vec::new(), Vec::new());
        for input in inputs {
            let damage = Damage::of(&input);
            status = status.max(damage.report(shell, &input));
            input.identify_images();
            opened.push((input.path.clone(), damage));
            files.push(code_file(input));
        }
        if files.is_empty() {
            return Ok(status);
        }
        let devices = self.devices(&files)?;
        let choices: Vec<Vec<Vec<Choice>>> = if self.compile {
            // Each device's compilations already fill the cores.
            let offline = Offline::new(&files).progress(compile_bar());
            devices.iter().map(|(info, _)| offline.choose(info)).collect()
        } else {
            parallel::try_map(&devices, |(info, _)| Ok(select::choose_as_shipped(&files, info)))
        }?;
        let has_kernels = choices.iter().flatten().any(|file| !file.is_empty());
        let gate = Gate { limit, allowed, has_kernels };
        let judge = |files: Vec<Vec<Choice>>| {
            let files = files.into_iter().zip(&opened);
            files.map(|(choices, (_, damage))| gate.judge(choices, !damage.is_empty())).collect()
        };
        let matrix = Matrix {
            files: files.iter().map(CodeFile::name).collect(),
            devices: devices
                .iter()
                .map(|(_, name)| &**name)
                .zip(choices.into_iter().map(judge))
                .collect(),
            is_complete: status == Status::Yes,
        };
        self.print(shell, &matrix, &opened, has_collections || devices.len() > 1)?;
        gate.allowed.note_unused(shell);
        if !has_kernels && status == Status::Yes {
            shell.error(NOTHING_CHECKED);
        }
        let passes = matrix.devices.iter().flat_map(|(_, files)| files).all(Judged::passes);
        leave_to_exit(matrix);
        leave_to_exit(files);
        Ok(status.max(Status::yes_if(passes)))
    }

    fn print(
        &self,
        shell: &mut Shell,
        matrix: &Matrix<'_>,
        opened: &[(PathBuf, Damage)],
        is_many: bool,
    ) -> io::Result<()> {
        if !self.json && self.failing {
            return matrix.print_failing(shell, self.all);
        }
        if !self.json && !self.all && is_many {
            return matrix.print(shell);
        }
        let mut is_first = true;
        for (device, files) in &matrix.devices {
            for (((path, damage), file), judged) in opened.iter().zip(&matrix.files).zip(files) {
                if self.json {
                    self.print_json(shell, path, damage, device, judged)?;
                    continue;
                }
                if !std::mem::take(&mut is_first) {
                    writeln!(shell)?;
                }
                summary::print(shell, file, device, judged, self.all)?;
            }
        }
        Ok(())
    }

    /// Each device that is asked about, and what to call it.
    fn devices(&self, files: &[CodeFile]) -> Outcome<Vec<(DeviceInfo, String)>> {
        if self.arch.is_empty() {
            let device = self.device.choose(files, None)?;
            return Ok(vec![(device.info().clone(), device.to_string())]);
        }
        let archs: IndexSet<&Arch> = self.arch.iter().collect();
        Ok(archs.into_iter().map(|arch| (DeviceInfo::profile(arch), arch.to_string())).collect())
    }

    fn print_json(
        &self,
        shell: &mut Shell,
        path: &Path,
        errors: &Damage,
        device: &str,
        judged: &Judged,
    ) -> io::Result<()> {
        let [kernels, unregistered] = [true, false].map(|is_registered| {
            let listed = judged.all().filter(move |&(choice, mark)| {
                choice.is_registered == is_registered && (!self.failing || mark == Mark::Fails)
            });
            Stream::of(listed.map(Kernel::of))
        });
        let (path, passes) = (path.to_string_lossy(), judged.passes());
        json::print(shell, &Report { path, device, kernels, unregistered, passes, errors })
    }
}

impl<'a> Kernel<'a> {
    fn of((choice, mark): (&'a Choice, Mark)) -> Self {
        Self {
            name: &choice.name,
            display_name: display_name(&choice.name),
            verdict: choice.verdict,
            allowed: mark == Mark::Allowed,
            image: choice.image.as_ref().map(ImageRef::id),
            worst_on: choice.worst_on.as_ref(),
            reasons: choice.reasons.iter().map(sentence).collect(),
            unchecked: &choice.unchecked,
        }
    }
}

fn sentence(reason: &Reason) -> String {
    format!("image {}: {reason}", reason.image().id())
}
