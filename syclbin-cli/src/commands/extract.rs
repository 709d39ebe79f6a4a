use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use syclbin::names::family;
use syclbin::{Image, ImageId};

use crate::facts::{Damage, Facts};
use crate::filter::Filter;
use crate::input::Input;
use crate::outcome::{Failure, Outcome};
use crate::shell::Shell;
use crate::{json, output, parallel, text};

/// Write each image to a file of its own, decompressed
///
/// A file is named after the input, the image's ID, its architecture, and its kernel if it has
/// just one. Images that point at the same bytes share a file.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  syclbin extract kernels.syclbin -o code
  syclbin extract libapp.so --arch pvc --kernel Scale -o code
  syclbin extract kernels.syclbin --id 0 -o - | spirv-dis")]
pub(crate) struct Extract {
    /// The file; `-` reads stdin
    file: PathBuf,
    /// The folder to write to; `-` writes a single image to stdout
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// Print the list of files as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    path: Cow<'a, str>,
    files: Vec<Row<'a>>,
    errors: &'a Damage,
}

#[derive(Serialize)]
struct Row<'a> {
    id: ImageId,
    file: Cow<'a, str>,
    size: u64,
}

/// The longest part of a file name, which keeps the whole below every file system's limit.
const LONGEST_PART: usize = 48;

impl Extract {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let input = shell.search(&self.file)?;
        let damage = Damage::of(&input);
        let images = self.filter.choose(shell, &input, &damage)?;
        if output::is_stdout(&self.output) {
            self.to_stdout(shell, &input, &images)?;
        } else {
            self.to_folder(shell, &input, &images, &damage)?;
        }
        Ok(damage.report(shell, &input))
    }

    fn to_stdout(&self, shell: &mut Shell, input: &Input, images: &[Image<'_>]) -> Outcome<()> {
        if self.json {
            return Err(Failure::usage("--json and `-o -` both need stdout"));
        }
        let [image] = images else {
            let ids = text::some(images.iter().map(Image::id), images.len(), 60);
            return Err(Failure::usage(format_args!(
                "`-o -` takes one image, but {} match ({ids}); choose with --id, --arch or --kernel",
                images.len()
            )));
        };
        let code = image.read().map_err(|error| input.no(error))?;
        output::save(shell, &self.output, |out| out.write_all(&code))
    }

    fn to_folder(
        &self,
        shell: &mut Shell,
        input: &Input,
        images: &[Image<'_>],
        damage: &Damage,
    ) -> Outcome<()> {
        fs::create_dir_all(&self.output)
            .map_err(|error| Failure::io("create", &self.output, error))?;
        let mut owners: HashMap<*const [u8], usize> = HashMap::default();
        let mut jobs: Vec<Image<'_>> = Vec::new();
        for &image in images {
            owners.entry(image.stored()).or_insert_with(|| {
                jobs.push(image);
                jobs.len() - 1
            });
        }
        let results = self.write_all(input, &jobs)?;
        let written: Vec<Option<PathBuf>> =
            results.into_iter().map(|result| damage.ok(result)).collect();
        if !self.json {
            let mut paths = written.iter().flatten();
            return Ok(paths.try_for_each(|path| writeln!(shell, "{}", text::path(path)))?);
        }
        let row = |image: &Image<'_>| {
            let file =
                written[owners[&(image.stored() as *const [u8])]].as_ref()?.to_string_lossy();
            Some(Row { id: image.id(), file, size: image.size() })
        };
        let files = images.iter().filter_map(row).collect();
        Ok(json::print(
            shell,
            &Report { path: input.path.to_string_lossy(), files, errors: damage },
        )?)
    }

    /// Expands and writes on several threads. A damaged image stops nothing; a failed write does.
    fn write_all(
        &self,
        input: &Input,
        images: &[Image<'_>],
    ) -> Outcome<Vec<syclbin::Result<PathBuf>>> {
        let folder = self
            .output
            .canonicalize()
            .map_err(|error| Failure::io("write", &self.output, error))?;
        let progress = progress_bar(images.iter().map(Image::size).fold(0, u64::saturating_add));
        let written = parallel::try_map(images, |&image| {
            self.write(input, &folder, image).inspect(|_| progress.inc(image.size()))
        });
        progress.finish_and_clear();
        written
    }

    fn write(
        &self,
        input: &Input,
        folder: &Path,
        image: Image<'_>,
    ) -> Outcome<syclbin::Result<PathBuf>> {
        let code = match image.read() {
            Ok(code) => code,
            Err(damage) => return Ok(Err(damage)),
        };
        let damage = Damage::default();
        let name = file_name(&input.path, &Facts::read(image, &damage));
        let path = self.output.join(&name);
        output::create(&path, &folder.join(name), &code)?;
        Ok(Ok(path))
    }
}

/// It draws only on a terminal.
fn progress_bar(bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("extracting {wide_bar} {bytes} of {total_bytes}");
    ProgressBar::new(bytes).with_style(style.expect("the template is valid"))
}

fn file_name(input: &Path, facts: &Facts<'_>) -> String {
    let archs =
        facts.archs.iter().map(|arch| arch.to_string().replace('-', "_off").replace('+', "_on"));
    let audience =
        if facts.archs.is_empty() { facts.short_target().to_owned() } else { text::list(archs) };
    let kernel = match facts.kernels()[..] {
        [only] => family(only).into_owned(),
        _ => String::new(),
    };
    let parts =
        [stem(input), facts.image.id().to_string(), plain_name(&audience), plain_name(&kernel)];
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    format!("{}.{}", parts.join("-"), facts.kind.extension())
}

/// The input's name without its extension. Where that will not do as it is, a checksum keeps it
/// apart from other names.
fn stem(input: &Path) -> String {
    let is_version = |end: &OsStr| end.as_encoded_bytes().iter().all(u8::is_ascii_digit);
    let stem = match input.extension() {
        _ if input == "-" => Some(OsStr::new("stdin")),
        Some(extension) if is_version(extension) => input.file_name(),
        _ => input.file_stem(),
    };
    let stem = stem.unwrap_or_default();
    let is_plain = |stem: &&str| {
        stem.len() <= 2 * LONGEST_PART
            && !stem.starts_with(['.', '-'])
            && stem.chars().all(|c| c.is_alphanumeric() || "_-.+".contains(c))
    };
    stem.to_str().filter(is_plain).map(str::to_owned).unwrap_or_else(|| {
        let checksum = crc32fast::hash(stem.as_encoded_bytes());
        format!("{}_{checksum:08x}", plain_name(&stem.to_string_lossy()))
    })
}

/// Letters and digits, with `_` for each run of anything else.
fn plain_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<&str> = words.collect();
    // Namespaces say less than the name after them.
    let mut length = 0;
    let fitting = words.iter().rev().take_while(|word| {
        length += word.len() + 1;
        length <= LONGEST_PART
    });
    let mut name = words.split_off(words.len().saturating_sub(fitting.count().max(1))).join("_");
    name.truncate(LONGEST_PART);
    name
}
