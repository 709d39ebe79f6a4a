//! What writing a file again puts right.

use std::fmt;

use crate::Binary;
use crate::validate::{self, Code};

/// The warnings that no written draft has, each with a noun to count and the rest of a phrase.
const MENDED: [(Code, &str, &str); 7] = [
    (Code::NativeFiledAsIr, "IR module", "of machine code, now filed as native"),
    (Code::IrFiledAsNative, "native image", "of SPIR-V, now filed as IR"),
    (Code::WrongImageKind, "image", "with the wrong type"),
    (Code::WrongTarget, "image", "with the wrong target"),
    (Code::WrongArch, "image", "with a wrong or incomplete arch"),
    (Code::DoubledMaskPrefix, "argument mask", "with a doubled size prefix"),
    (Code::IgnoredSyclbin, "appended SYCLBIN", "merged into the first"),
];

/// One kind of fault that a [`Draft`](crate::edit::Draft) mends. It displays as a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repair {
    row: usize,
    count: usize,
}

/// The warnings of [`validate::check`] that are gone once a draft of the file is written.
pub fn repairs(binary: &Binary<'_>) -> Vec<Repair> {
    let findings = validate::check_description(binary);
    let count = |code: Code| findings.iter().filter(|finding| finding.code() == code).count();
    let all =
        MENDED.iter().enumerate().map(|(row, (code, ..))| Repair { row, count: count(*code) });
    all.filter(|repair| repair.count > 0).collect()
}

impl Repair {
    /// The warning that it removes.
    pub fn code(&self) -> Code {
        MENDED[self.row].0
    }

    /// How often the file has it.
    pub fn count(&self) -> usize {
        self.count
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, noun, what) = MENDED[self.row];
        write!(f, "{} {noun}{} {what}", self.count, if self.count == 1 { "" } else { "s" })
    }
}
