mod arguments;
mod numbers;
mod syntax;

use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;

use arguments::Array;
use indexmap::IndexMap;
use numbers::Numbers;
use serde::Serialize;
use syclbin::ImageId;
use syclbin_runtime::{Executable, ImageRef, KernelBundle, Launch, Queue, Range};
use syntax::{Argument, Type};

use crate::driver::Job;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::Shell;
use crate::text::Safe;
use crate::{json, output};

/// Build and link files, launch a kernel, and print its buffers
#[derive(clap::Args)]
#[command(after_help = "\
Arguments follow the kernel's source, eliminated ones included:
  f32:2.5        a scalar: i8 to i64, u8 to u64, f16, f32 or f64
  f32[8]:1,2     a buffer of 8; what is not given is zero
  f32[]@in.bin   a buffer from a raw file
  i32[8]+i64:2   a struct; write its padding out, as in +u8:0,0,0
  local:16       16 bytes of work-group memory
  null           a null pointer

Examples:
  syclbin run iota.syclbin --kernel iota --global 8 --arg f32:2.5 --arg 'f32[8]'
  syclbin run app.syclbin lib.syclbin --kernel grid --global 2x6 --local 1x3 --arg 'i32[12]'
  syclbin run libk.so --kernel Scale --global 4096 --arg 'f32[]@in.bin' --save 0=out.bin")]
pub(crate) struct Run {
    /// The kernel's plain, raw or demangled name
    #[arg(long, value_name = "NAME")]
    kernel: String,
    /// The number of work-items, such as 1024 or 2x3; the last varies fastest
    #[arg(long, value_name = "RANGE", value_parser = range)]
    global: Range,
    /// The size of a work-group
    #[arg(long, value_name = "RANGE", value_parser = range)]
    local: Option<Range>,
    /// The global ID of the first work-item
    #[arg(long, value_name = "RANGE", value_parser = range)]
    offset: Option<Range>,
    /// The next argument
    #[arg(long = "arg", value_name = "ARG")]
    args: Vec<Argument>,
    /// Take the arguments as the compiled kernel's parameters
    #[arg(long)]
    device_args: bool,
    /// The scratch memory of each work-group
    #[arg(long, value_name = "BYTES")]
    scratch: Option<usize>,
    /// Set a specialization constant
    #[arg(long, value_name = "NAME=ARG", value_parser = named(arguments::value))]
    spec: Vec<(String, Vec<u8>)>,
    /// Set a device global before the launch
    #[arg(long, value_name = "NAME=ARG", value_parser = named(arguments::value))]
    set_global: Vec<(String, Vec<u8>)>,
    /// Print a device global after the launch
    #[arg(long, value_name = "NAME=TYPE", value_parser = named(Type::from_str))]
    get_global: Vec<(String, Type)>,
    /// Write the buffer at this position, counted from 0, to a raw file instead of printing it
    #[arg(long, value_name = "N=FILE", value_parser = named(|path| Ok(PathBuf::from(path))))]
    save: Vec<(String, PathBuf)>,
    /// Launch this many times
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeat: u64,
    #[command(flatten)]
    job: Job,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    device: String,
    kernel: &'a str,
    file: Option<&'a str>,
    image: Option<ImageId>,
    buffers: IndexMap<String, Numbers>,
    globals: IndexMap<&'a str, Numbers>,
}

fn range(text: &str) -> Result<Range, String> {
    Range::try_from(&syntax::sizes(text)?[..]).map_err(|error| error.to_string())
}

fn named<T>(
    value: fn(&str) -> Result<T, String>,
) -> impl Fn(&str) -> Result<(String, T), String> + Clone {
    move |text| {
        let (name, rest) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
        Ok((name.to_owned(), value(rest)?))
    }
}

impl Run {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let mut bundle = self.job.load(&self.job.open(shell)?, Some(&self.kernel))?;
        for (name, value) in &self.spec {
            bundle = bundle.with_constant(name, value)?;
        }
        let kernel = bundle.kernel(&self.kernel)?;
        self.job.show_log(shell, &bundle);
        let queue = Queue::new(bundle.context(), kernel.device())?;
        let (launch, arrays) = self.prepare(&queue)?;
        for (name, value) in &self.set_global {
            queue.write_global(&bundle, name, value)?;
        }
        for _ in 0..self.repeat {
            // SAFETY: the buffers outlive the launch and are never borrowed. The user vouches for
            // the kernel by running it.
            #[allow(unsafe_code, reason = "it calls foreign code")]
            unsafe { queue.launch(&kernel, &launch) }?;
        }
        queue.wait()?;

        let report = Report {
            device: kernel.device().to_string(),
            kernel: kernel.symbol(),
            file: kernel.image().map(|image| image.file().name()),
            image: kernel.image().map(ImageRef::id),
            globals: self.read_globals(&queue, &bundle)?,
            buffers: self.read_buffers(shell, &queue, arrays)?,
        };
        if self.json {
            json::print(shell, &report)?;
            return Ok(Status::Yes);
        }
        report.buffers.iter().try_for_each(|(key, all)| writeln!(shell, "arg{key} = {all}"))?;
        report
            .globals
            .iter()
            .try_for_each(|(name, all)| writeln!(shell, "{} = {all}", Safe(name)))?;
        Ok(Status::Yes)
    }

    fn prepare(&self, queue: &Queue) -> Outcome<(Launch<'static>, Vec<Array>)> {
        let mut launch = Launch::new(self.global).scratch(self.scratch.unwrap_or(0));
        launch = self.local.into_iter().fold(launch, Launch::local);
        launch = self.offset.into_iter().fold(launch, Launch::offset);
        if self.device_args {
            launch = launch.compiled_args();
        }
        let mut arrays = Vec::new();
        for (position, argument) in self.args.iter().enumerate() {
            launch = launch.arg(arguments::place(queue, position, argument, &mut arrays)?);
        }
        match self.save.iter().find(|(key, _)| arrays.iter().all(|array| array.key != *key)) {
            Some((key, _)) => {
                Err(Failure::usage(format!("--save: argument {key} is not a buffer")))
            }
            None => Ok((launch, arrays)),
        }
    }

    /// Saves the buffers that have a file, and returns the others.
    fn read_buffers(
        &self,
        shell: &mut Shell,
        queue: &Queue,
        arrays: Vec<Array>,
    ) -> Outcome<IndexMap<String, Numbers>> {
        let mut shown = IndexMap::new();
        for Array { key, element, buffer } in arrays {
            let bytes = queue.read(&buffer)?;
            let mut paths = self.save.iter().filter(|(saved, _)| *saved == key).peekable();
            if paths.peek().is_none() {
                shown.insert(key.clone(), Numbers { element, bytes });
                continue;
            }
            paths
                .try_for_each(|(_, path)| output::save(shell, path, |out| out.write_all(&bytes)))?;
        }
        Ok(shown)
    }

    fn read_globals(
        &self,
        queue: &Queue,
        bundle: &KernelBundle<Executable>,
    ) -> Outcome<IndexMap<&str, Numbers>> {
        let mut globals = IndexMap::new();
        for (name, element) in &self.get_global {
            let bytes = queue.read_global(bundle, name)?;
            if !bytes.len().is_multiple_of(element.size()) {
                let (size, each) = (bytes.len(), element.size());
                return Err(Failure::no(format!(
                    "{name} has {size} bytes, not a multiple of {each}"
                )));
            }
            globals.insert(name.as_str(), Numbers { element: *element, bytes });
        }
        Ok(globals)
    }
}
