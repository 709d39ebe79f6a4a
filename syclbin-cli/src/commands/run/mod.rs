mod arguments;
mod numbers;
mod printf;
#[doc(hidden)]
pub mod syntax;

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::str::FromStr;

use arguments::Array;
use foldhash::HashSet;
use indexmap::IndexMap;
use numbers::Numbers;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use syclbin::ImageId;
use syclbin_runtime::{
    Arg, Event, Executable, ImageRef, Kernel, KernelBundle, Launch, Queue, Range,
};
use syntax::{Argument, Field, Type};

use crate::job::Job;
use crate::outcome::{Failure, Outcome, Status};
use crate::shell::Shell;
use crate::text::{self, Safe};
use crate::{json, output};

/// Build and link files, launch a kernel, and print its buffers
#[derive(clap::Args)]
#[command(after_help = "\
Arguments follow the kernel's source, eliminated ones included:
  f32:2.5        a scalar: i8 to i64, u8 to u64, f16, bf16, f32 or f64
  f32[8]:1,2     a buffer of 8; what is not given is zero
  f32[]@in.bin   a buffer from a raw file
  i32[8]+i64:2   a struct; write its padding out, as in +u8:0,0,0
  local:16       16 bytes of work-group memory
  null           a null pointer
  handler        a kernel_handler, where the file does not show it

Examples:
  syclbin run iota.syclbin --kernel iota --global 8 --arg f32:2.5 --arg 'f32[8]'
  syclbin run iota.cpp -D STEP=2 --kernel iota --global 8 --arg f32:2.5 --arg 'f32[8]'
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
    /// One argument of the kernel, as described below; repeat it for each
    #[arg(long = "arg", value_name = "ARG")]
    args: Vec<Argument>,
    /// Give only the compiled kernel's parameters, without the eliminated arguments
    #[arg(long)]
    device_args: bool,
    /// Pass numbers and buffers even where the code records another type
    #[arg(long)]
    reinterpret: bool,
    /// Allow IDs past 2^31, for code built with -fno-sycl-id-queries-fit-in-int
    #[arg(long)]
    wide_ids: bool,
    /// The size of get_work_group_scratch_memory in each work-group
    #[arg(long, value_name = "BYTES")]
    scratch: Option<usize>,
    /// Set a specialization constant
    #[arg(long, value_name = "NAME=ARG", value_parser = named(arguments::value))]
    spec: Vec<(String, Vec<Field>)>,
    /// Set a device global before the launch
    #[arg(long, value_name = "NAME=ARG", value_parser = named(arguments::value))]
    set_global: Vec<(String, Vec<Field>)>,
    /// Print a device global after the launch
    #[arg(long, value_name = "NAME=TYPE", value_parser = named(Type::from_str))]
    get_global: Vec<(String, Type)>,
    /// Write the buffer at this position, counted from 0, to a raw file instead of printing it
    #[arg(long, value_name = "N=FILE", value_parser = named(|path| Ok(PathBuf::from(path))))]
    save: Vec<(String, PathBuf)>,
    /// Launch this many times
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeat: u64,
    /// Print the device's time for each launch, in nanoseconds
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    job: Job,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, JsonSchema)]
struct Report<'a> {
    device: String,
    kernel: String,
    file: Option<String>,
    #[schemars(with = "Option<String>")]
    image: Option<ImageId>,
    /// By argument position. Later buffers in one struct are 3.1, 3.2.
    buffers: IndexMap<String, Numbers>,
    /// By name.
    globals: IndexMap<&'a str, Numbers>,
    /// With --time, the device's time for each launch.
    #[serde(skip_serializing_if = "Option::is_none")]
    times_ns: Option<Vec<u128>>,
}

pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Report<'_>>()
}

impl Report<'_> {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        self.buffers.iter().try_for_each(|(key, all)| writeln!(out, "arg{key} = {all}"))?;
        self.globals.iter().try_for_each(|(name, all)| writeln!(out, "{} = {all}", Safe(name)))?;
        if let Some(times) = &self.times_ns {
            let times = Vec::from_iter(times.iter().map(u128::to_string));
            writeln!(out, "times_ns = {}", times.join(" "))?;
        }
        Ok(())
    }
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
        let saves_to_stdout = self.save.iter().any(|(_, path)| output::is_stdout(path));
        if self.json && saves_to_stdout {
            return Err(Failure::usage("--json and `--save N=-` both need stdout"));
        }
        self.check_saves()?;
        let mut report = printf::aside_if(self.json || saves_to_stdout, || self.execute(shell))??;
        for (key, path) in &self.save {
            output::save(shell, path, |out| out.write_all(&report.buffers[key].bytes))?;
        }
        report.buffers.retain(|key, _| self.save.iter().all(|(saved, _)| saved != key));
        if self.json {
            json::print(shell, &report)?;
        } else if saves_to_stdout {
            // With stderr gone, there is nowhere left to complain.
            let _ = report.print(&mut BufWriter::new(io::stderr()));
        } else {
            report.print(shell)?;
        }
        Ok(Status::Yes)
    }

    /// Finds before the launch what would lose its results: a missing folder, or two buffers for
    /// one file.
    fn check_saves(&self) -> Outcome<()> {
        let mut files = HashSet::default();
        for (_, path) in &self.save {
            if output::real_path(path)?.is_some_and(|file| !files.insert(file)) {
                let name = text::path(path);
                return Err(Failure::usage(format_args!("--save names {name} twice")));
            }
        }
        Ok(())
    }

    /// It releases all the driver's objects, as some drivers print only then.
    fn execute(&self, shell: &mut Shell) -> Outcome<Report<'_>> {
        let files = self.job.open(shell)?;
        let (mut bundle, _) = self.job.load(shell, files, Some(&self.kernel))?;
        for (name, fields) in &self.spec {
            bundle = bundle
                .with_constant_value(name, self.arg(&Argument::Fields(fields.clone()), &[])?)?;
        }
        let kernel = bundle.kernel(&self.kernel)?;
        self.job.show_log(shell, &bundle.build_log());
        let make_queue = if self.time { Queue::timed } else { Queue::new };
        let queue = make_queue(bundle.context(), kernel.device())?;
        let arrays = self
            .args
            .iter()
            .enumerate()
            .map(|(at, argument)| arguments::arrays(&queue, at, argument));
        let arrays = arrays.collect::<Outcome<Vec<_>>>()?;
        let is_buffer = |key: &String| arrays.iter().flatten().any(|array| array.key == *key);
        if let Some((key, _)) = self.save.iter().find(|(key, _)| !is_buffer(key)) {
            return Err(Failure::usage(format!("--save: argument {key} is not a buffer")));
        }
        for (name, fields) in &self.set_global {
            queue.write_global(&bundle, name, &arguments::bytes(fields, &[]))?;
        }
        let times = self.repeat(&queue, &kernel, &self.launch(&arrays)?)?;
        let read = |Array { key, element, buffer }: Array| {
            Ok((key, Numbers { element, bytes: queue.read(&buffer)? }))
        };
        Ok(Report {
            device: kernel.device().to_string(),
            kernel: kernel.symbol().to_owned(),
            file: kernel.image().map(|image| image.file().name().to_owned()),
            image: kernel.image().map(ImageRef::id),
            globals: self.read_globals(&queue, &bundle)?,
            buffers: arrays.into_iter().flatten().map(read).collect::<Outcome<_>>()?,
            times_ns: self.time.then_some(times),
        })
    }

    fn arg<'a>(&self, argument: &Argument, arrays: &'a [Array]) -> Outcome<Arg<'a>> {
        let arg = arguments::arg(argument, arrays)?;
        Ok(if self.reinterpret { arg.reinterpret() } else { arg })
    }

    fn launch<'a>(&self, arrays: &'a [Vec<Array>]) -> Outcome<Launch<'a>> {
        let mut launch = Launch::new(self.global).scratch(self.scratch.unwrap_or(0));
        launch = self.local.into_iter().fold(launch, Launch::local);
        launch = self.offset.into_iter().fold(launch, Launch::offset);
        if self.device_args {
            launch = launch.compiled_args();
        }
        if self.wide_ids {
            launch = launch.wide_ids();
        }
        for (argument, arrays) in self.args.iter().zip(arrays) {
            launch = launch.arg(self.arg(argument, arrays)?);
        }
        Ok(launch)
    }

    /// Launches and waits, and gives the times if they were asked for.
    #[allow(unsafe_code, reason = "it calls foreign code")]
    fn repeat(&self, queue: &Queue, kernel: &Kernel, launch: &Launch<'_>) -> Outcome<Vec<u128>> {
        const MOST_EVENTS: usize = 256;
        let (mut events, mut times) = (VecDeque::<Event>::new(), Vec::new());
        for left in (0..self.repeat).rev() {
            // SAFETY: the buffers are never borrowed, and the user vouches for the kernel by
            // running it.
            unsafe {
                match self.time {
                    true => events.push_back(queue.launch_with_event(kernel, launch)?),
                    false => queue.launch(kernel, launch)?,
                }
            }
            let kept = if left == 0 { 0 } else { MOST_EVENTS };
            for event in events.drain(..events.len().saturating_sub(kept)) {
                times.push(event.duration()?.as_nanos());
            }
        }
        queue.wait()?;
        Ok(times)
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
