use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use syclbin::Format;
use syclbin::edit::{Error, IrUse, Keep, Part, Pruned};
use syclbin::fit::CodeFilter;
use syclbin::names::display_name;
use syclbin::payload::PayloadKind;
use syclbin::target::Arch;

use crate::damage::Damage;
use crate::destination::{Destination, draft_of};
use crate::outcome::{Failure, Outcome, Status};
use crate::rewriting::{self, OutputFormat};
use crate::shell::{DOUBTFUL, Shell, leave_to_exit};
use crate::{filter, text};

/// Keep only some architectures or kernels, with all that they import
///
/// Portable IR stays unless --drop-ir is given. ocloc archives and CUDA fatbins lose their other
/// members. An image is never split, so kernels that share one stay together. A linked library or
/// program and an offload bundle stay what they are. Other files become a SYCLBIN.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("choice").required(true).multiple(true),
    after_help = "\
Examples:
  syclbin prune all.syclbin --keep-arch pvc --drop-ir -o pvc.syclbin
  syclbin prune libapp.so --keep-arch bmg_g21 --compress -o small/libapp.so
  syclbin prune libapp.so --keep-kernel Scale -o scale.syclbin"
)]
pub(crate) struct Prune {
    /// The file; `-` reads stdin
    file: PathBuf,
    /// Keep the code for this architecture, in any spelling; `spirv` keeps only portable code
    #[arg(long, value_name = "ARCH", value_delimiter = ',', group = "choice")]
    keep_arch: Vec<String>,
    /// Keep the images that hold this kernel
    #[arg(long, value_name = "NAME", group = "choice", value_parser = NonEmptyStringValueParser::new())]
    keep_kernel: Vec<String>,
    /// Drop SPIR-V, PTX and LLVM IR, except what a library still needs
    #[arg(long, group = "choice")]
    drop_ir: bool,
    /// Store the SYCL images of a linked library or program as zstd
    #[arg(long, group = "choice")]
    compress: bool,
    #[command(flatten)]
    format: OutputFormat,
    #[command(flatten)]
    destination: Destination,
}

/// The formats that stay what they are.
const REWRITTEN: [Format; 5] =
    [Format::ElfLinked, Format::Pe, Format::Bundle, Format::TextBundle, Format::CompressedBundle];

/// How many lost kernels are named.
const LOST_SHOWN: usize = 10;

impl Prune {
    pub(crate) fn run(self, shell: &mut Shell) -> Outcome {
        let input = shell.open(&self.file)?;
        let (name, binary) = (input.name(), &input.binary);
        let refused = |error| match error {
            Error::NoSuchKernel(_) => {
                let images: Vec<_> = binary.distinct_images().collect();
                let there = filter::kernels_there(&images, &Damage::default());
                input.no(format_args!("{error}\n{there}"))
            }
            _ => input.no(error),
        };
        let (before, after, pruned);
        if self.format.stays(&name, binary.format(), &REWRITTEN, &self.destination) {
            input.require_images()?;
            let mut rewrite = rewriting::open(&name, binary, self.compress, &self.destination)?;
            input.identify_images();
            before = rewrite.parts().len();
            pruned = rewrite.prune(&self.keep(rewrite.parts())?).map_err(refused)?;
            after = rewrite.parts().len();
            rewriting::save(shell, &name, binary, &rewrite, &self.destination)?;
        } else if self.compress {
            return Err(rewriting::not_compressible());
        } else {
            let mut draft = draft_of(&input)?;
            input.identify_large_images();
            before = draft.parts().len();
            pruned = draft.prune(&self.keep(draft.parts())?).map_err(refused)?;
            after = draft.parts().len();
            self.destination.save(shell, &mut draft, binary.release())?;
        }
        leave_to_exit(input);
        if let dropped @ 1.. = before - after {
            shell.note(format_args!(
                "dropped {} of {}",
                text::number(dropped),
                text::count(before, "image")
            ));
        }
        tell(shell, &pruned);
        Ok(Status::Yes)
    }

    fn keep(&self, parts: &[Part<'_>]) -> Outcome<Keep> {
        let is_portable =
            |name: &&String| CodeFilter::new(name).matches(PayloadKind::Spirv, &[], None).is_some();
        let mut keep = Keep::all();
        if !self.keep_arch.is_empty() {
            let native = self.keep_arch.iter().filter(|name| !is_portable(name));
            let archs = native.map(|name| arch_named(name, parts));
            keep = keep.archs(archs.collect::<Outcome<Vec<Arch>>>()?);
        }
        if !self.keep_kernel.is_empty() {
            keep = keep.kernels(&self.keep_kernel);
        }
        match self.keep_arch.iter().find(is_portable) {
            Some(name) if self.drop_ir => {
                Err(Failure::usage(format_args!("--drop-ir contradicts --keep-arch {name}")))
            }
            _ => Ok(if self.drop_ir { keep.without_ir() } else { keep }),
        }
    }
}

/// A name that we do not know means something only where the file uses it too. One that could be
/// either of two architectures, such as `12.0`, never does.
fn arch_named(name: &str, parts: &[Part<'_>]) -> Outcome<Arch> {
    let mut there = parts.iter().flat_map(Part::archs);
    name.parse().or_else(|unknown| {
        let unnamed = Arch::from_label(name).filter(|arch| arch.family().is_none());
        let labelled = unnamed.filter(|arch| there.any(|other| other == arch));
        labelled.ok_or_else(|| Failure::usage(format_args!("--keep-arch: {unknown}")))
    })
}

fn tell(shell: &mut Shell, pruned: &Pruned) {
    if pruned.other_kernels > 0 {
        let others = text::count(pruned.other_kernels, "other kernel");
        shell.note(format_args!("the images that stay also hold {others}"));
    }
    if pruned.imported_ir > 0 {
        let images = text::count(pruned.imported_ir, "image");
        shell.note(format_args!("kept {images} of IR that the other code imports from"));
    }
    for (reason, count) in &pruned.needed_ir {
        let why = match reason {
            IrUse::Constants => "its specialization constants need it".to_owned(),
            IrUse::Device(arch) => format!("{arch} has no other code"),
            IrUse::Exports => "other libraries may link with its functions".to_owned(),
            IrUse::KernelBundles => "the host code builds kernel bundles".to_owned(),
            _ => "its kernels or functions have no other code".to_owned(),
        };
        shell.note(format_args!("kept the IR of {}: {why}", text::count(*count, "image")));
    }
    for arch in &pruned.portable_only {
        shell.aside(
            "warning",
            DOUBTFUL,
            format_args!("there is no code for {arch} but portable IR"),
        );
    }
    for (arch, kernels) in &pruned.gaps {
        let kernels = text::count(*kernels, "kernel");
        shell.aside("warning", DOUBTFUL, format_args!("{arch} has no code for {kernels}"));
    }
    for symbol in pruned.lost_kernels.iter().take(LOST_SHOWN) {
        let name = display_name(symbol);
        shell.aside("warning", DOUBTFUL, format_args!("kernel {name:?} lost its last image"));
    }
    if let Some(more @ 1..) = pruned.lost_kernels.len().checked_sub(LOST_SHOWN) {
        shell.aside(
            "warning",
            DOUBTFUL,
            format_args!("so did {}", text::count(more, "more kernel")),
        );
    }
}
