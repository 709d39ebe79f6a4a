//! The files that `run` and `build` link: compiled ones, SYCL C++ and OpenCL C.

use std::fs;
use std::path::{self, Path, PathBuf};

use syclbin_runtime::{CodeFile, Context, DeviceInfo, Executable, KernelBundle, SyclSource};

use crate::driver::{DeviceArgs, code_file, start_logging};
use crate::outcome::{Failure, Outcome};
use crate::shell::{DIM, DOUBTFUL, Shell};
use crate::{sources, text};

#[derive(clap::Args)]
pub(crate) struct Job {
    /// The files, of any states, or source that ends in .cpp or .cl; they may import from each other
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Define a macro in the source
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search this folder for the source's headers
    #[arg(short = 'I', value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Give the source's compiler this argument
    #[arg(long = "option", value_name = "OPTION", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Instantiate a kernel template of the SYCL source, such as 'scale<float>'
    #[arg(long, value_name = "KERNEL")]
    register: Vec<String>,
    #[command(flatten)]
    pub(crate) device: DeviceArgs,
    /// Tell which images are built, and show the build log
    #[arg(short, long)]
    verbose: bool,
}

pub(crate) struct OpenClC {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) options: String,
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

impl Job {
    /// The files that are not source.
    pub(crate) fn open(&self, shell: &mut Shell) -> Outcome<Vec<CodeFile>> {
        start_logging(self.verbose);
        let is_source = |path: &PathBuf| ends_in(path, "cpp") || ends_in(path, "cl");
        let has_options = self.defines.len() + self.folders.len() + self.options.len() > 0;
        if has_options && !self.files.iter().any(is_source) {
            return Err(Failure::usage("-D, -I and --option need a file that ends in .cpp or .cl"));
        }
        if !self.register.is_empty() && self.ending_in("cpp").next().is_none() {
            return Err(Failure::usage("--register needs a file that ends in .cpp"));
        }
        for path in self.files.iter().filter(|path| is_source(path)) {
            // So that no output replaces it.
            sources::add_unopened(text::path(path), path)
                .map_err(|error| Failure::io("read", path, error))?;
        }
        let compiled = self.files.iter().filter(|path| !is_source(path));
        compiled.map(|path| shell.open(path)?.whole().map(code_file)).collect()
    }

    /// How many files there are, source included.
    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    /// All the code on the device that suits it, and the [opened](Self::open) `files` with those
    /// compiled from SYCL source.
    pub(crate) fn load(
        &self,
        shell: &mut Shell,
        mut files: Vec<CodeFile>,
        kernel: Option<&str>,
    ) -> Outcome<(KernelBundle<Executable>, Vec<CodeFile>)> {
        let device = self.device.choose(&files, kernel)?;
        files.extend(self.compile(shell, &[device.info()])?);
        let context = Context::new(&device);
        let bundle = |it: OpenClC| KernelBundle::opencl_c(&context, it.text, &it.options);
        let sources = Vec::from_iter(self.opencl_c()?.into_iter().map(bundle));
        Ok((KernelBundle::from_files_and_sources(&context, &files, &sources)?, files))
    }

    /// Compiles the SYCL source. Templates are instantiated in the first file.
    pub(crate) fn compile(
        &self,
        shell: &mut Shell,
        devices: &[&DeviceInfo],
    ) -> Outcome<Vec<CodeFile>> {
        let (mut files, mut registered) = (Vec::new(), self.register.iter());
        for path in self.ending_in("cpp") {
            let source =
                self.arguments()?.into_iter().fold(SyclSource::file(path), SyclSource::option);
            let source = registered.by_ref().fold(source, SyclSource::register);
            files.extend(source.compile_for(devices.iter().copied())?);
        }
        for file in files.iter().filter(|file| !self.verbose && !file.build_log().is_empty()) {
            shell.aside("warning", DOUBTFUL, format_args!("\n{}", file.build_log()));
        }
        Ok(files)
    }

    pub(crate) fn opencl_c(&self) -> Outcome<Vec<OpenClC>> {
        let read = |path: &PathBuf| {
            let bytes = fs::read(path).map_err(|error| Failure::io("read", path, error))?;
            let name = text::path(path);
            // The driver gets only text, and knows neither the file's name nor its folder.
            let text = format!(
                "#line 1 {name:?}\n{}",
                String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')
            );
            let beside = include(&path.with_file_name("."))?;
            let words = beside.into_iter().chain(self.arguments()?);
            let quoted =
                words.map(|word| if word.contains(' ') { format!("\"{word}\"") } else { word });
            Ok(OpenClC { name, text, options: Vec::from_iter(quoted).join(" ") })
        };
        self.ending_in("cl").map(read).collect()
    }

    fn ending_in(&self, extension: &str) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(move |path| ends_in(path, extension))
    }

    fn arguments(&self) -> Outcome<Vec<String>> {
        let mut all =
            Vec::from_iter(self.defines.iter().flat_map(|it| ["-D".to_owned(), it.clone()]));
        for folder in &self.folders {
            all.extend(include(folder)?);
        }
        all.extend(self.options.iter().cloned());
        Ok(all)
    }

    pub(crate) fn show_log(&self, shell: &mut Shell, log: &str) {
        if self.verbose && !log.trim().is_empty() {
            shell.aside("build log", DIM, format_args!("\n{log}"));
        }
    }
}

/// The folder is made absolute, as a compiler may run in another.
fn include(folder: &Path) -> Outcome<[String; 2]> {
    let absolute = path::absolute(folder).map_err(|error| Failure::io("search", folder, error))?;
    Ok(["-I".to_owned(), absolute.to_string_lossy().into_owned()])
}
