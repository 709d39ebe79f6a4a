//! One kernel's code as text, or how a vendor's tool makes that text.

use super::intel::{disassembly, legacy, zebin};
use super::nvidia::{cubin, ptx};
use super::{Member, PayloadKind, spirv, text};
use crate::elf::Elf;
use crate::region::Region;
use crate::{ErrorKind, Result};

/// The way to one kernel's code as text.
#[derive(Clone, Debug)]
pub enum Listing {
    /// The code is text already.
    Text(String),
    /// Any of these tools can make it, the best first.
    Tools(Vec<Disassembler>),
}

/// A vendor's tool, and what to give it. It is to run in an empty folder that holds its input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Disassembler {
    /// The name of its program.
    pub program: &'static str,
    /// Where users get it, in words.
    pub source: &'static str,
    /// The contents of the file [`INPUT`](Self::INPUT).
    pub input: Vec<u8>,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The file that it writes the text to, if not stdout.
    pub output: Option<&'static str>,
    /// The function to pick out, where the tool prints a whole module of LLVM IR.
    function: Option<String>,
}

impl Disassembler {
    /// The name of the file that the arguments refer to.
    pub const INPUT: &'static str = "code";

    pub(super) fn new(
        program: &'static str,
        source: &'static str,
        input: Vec<u8>,
        options: &[&str],
    ) -> Self {
        let arguments = options.iter().chain([&Self::INPUT]).map(|&word| word.to_owned()).collect();
        Self { program, source, input, arguments, output: None, function: None }
    }

    /// The kernel's part of what the tool wrote. `None` if that has no code.
    pub fn excerpt<'a>(&self, written: &'a str) -> Option<&'a str> {
        match &self.function {
            Some(name) => llvm_function(written, name),
            None => Some(written.trim_matches('\n')).filter(|text| !text.is_empty()),
        }
    }
}

impl Member<'_> {
    /// How to show the code of the kernel with this symbol. SPIR-V comes with all that the kernel
    /// uses; other code comes without the functions that it calls.
    ///
    /// # Errors
    /// The member is damaged, lacks the kernel, or is in a form that no tool prints.
    pub fn listing(&self, kernel: &str) -> Result<Listing> {
        self.with_code(|code| {
            let listing = self.listing_in(code, kernel)?;
            listing.ok_or_else(|| {
                let message = format_args!("the {} code lacks the kernel {kernel:?}", self.kind);
                code.error(ErrorKind::Malformed, 0, message)
            })
        })
    }

    fn listing_in(&self, code: Region<'_>, kernel: &str) -> Result<Option<Listing>> {
        let tool = |tool| Listing::Tools(vec![tool]);
        let intel = |instructions: Region<'_>, notes| {
            Listing::Tools(disassembly::tools(instructions.bytes, notes, self.archs().first()))
        };
        let objdump = |object: Region<'_>, option: &str| {
            let symbol = format!("--disassemble-symbols={kernel}");
            tool(Disassembler::new("llvm-objdump", "LLVM", object.bytes.into(), &[option, &symbol]))
        };
        Ok(match self.kind {
            PayloadKind::Ptx => ptx::kernel_text(code.bytes, kernel).map(text).map(Listing::Text),
            PayloadKind::LlvmText => {
                llvm_function(&text(code.bytes), kernel).map(|it| Listing::Text(it.to_owned()))
            }
            PayloadKind::LlvmBitcode => Some(tool(Disassembler {
                function: Some(kernel.to_owned()),
                ..Disassembler::new("llvm-dis", "LLVM", code.bytes.into(), &["-o", "-"])
            })),
            PayloadKind::Spirv => spirv::excerpt(code, kernel).map(|module| {
                tool(Disassembler::new("spirv-dis", "SPIRV-Tools", module, &["--no-color"]))
            }),
            PayloadKind::Zebin => {
                let notes = Elf::parse(code)?.named(zebin::NOTES)?;
                zebin::instructions(code, kernel)?.map(|it| intel(it, notes))
            }
            PayloadKind::IntelLegacy => {
                legacy::instructions(code, kernel)?.map(|it| intel(it, None))
            }
            PayloadKind::Cubin => cubin::symbol_index(code, kernel)?.map(|index| {
                let options = ["--print-code", "--cuda-function-index", &index.to_string()];
                tool(Disassembler::new("nvdisasm", "the CUDA toolkit", code.bytes.into(), &options))
            }),
            PayloadKind::Amdgpu => {
                let processor = self.arch().map(|arch| format!("--mcpu={}", arch.processor()));
                Some(objdump(code, processor.as_deref().unwrap_or("--print-imm-hex")))
            }
            PayloadKind::HostElf => Some(objdump(code, "--no-show-raw-insn")),
            PayloadKind::OpenClCpu => {
                Elf::parse(code)?.named(".ocl.obj")?.map(|it| objdump(it, "--no-show-raw-insn"))
            }
            kind => {
                let message = format_args!("no disassembler is known for {kind} code");
                return Err(code.error(ErrorKind::Unsupported, 0, message));
            }
        })
    }
}

/// A function's definition in LLVM's text, where only its last line starts with a brace.
fn llvm_function<'a>(module: &'a str, name: &str) -> Option<&'a str> {
    let spellings = [format!("@{name}("), format!("@\"{name}\"(")];
    let mut starts = module.match_indices("\ndefine ").map(|(at, _)| &module[at + 1..]);
    let function = starts.find(|rest| {
        let line = rest.lines().next().unwrap_or_default();
        spellings.iter().any(|name| line.contains(name))
    })?;
    Some(&function[..function.find("\n}")? + 2])
}
