//! What changed between two files, kernel by kernel.
//!
//! How a file stores things is no difference: its format and release, the order of its images,
//! their labels, compression, copies, and the build stamp in each kernel of a zebin.
//!
//! ```
//! use syclbin::Binary;
//! use syclbin::diff::{Catalog, Status, Topic};
//!
//! let old = Binary::open(b".version 8.0\n.target sm_90\n.entry scale(.param .f32 by) {}")?;
//! let new = Binary::open(b".version 8.0\n.target sm_90\n.entry scale(.param .f64 by) {}")?;
//! let (old, new) = (Catalog::of(&old)?, Catalog::of(&new)?);
//! assert!(!old.equals(&new));
//!
//! let scale = old.compare_symbols(&new).next().unwrap();
//! assert_eq!((scale.symbol, scale.status), ("scale", Status::Changed));
//! assert_eq!(scale.changes[0].topic, Topic::Arguments);
//! assert_eq!(scale.changes[0].new.as_deref(), Some("(f64)"));
//! # Ok::<(), syclbin::Error>(())
//! ```

mod catalog;
mod code;
mod compare;
mod settings;
mod units;

use std::fmt;

pub use catalog::Catalog;

use crate::payload::Resources;

/// One kernel or export of either file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Its symbol. Code that names no symbol goes by its kind. CUDA and HIP kernels of one name
    /// have an entry for each translation unit.
    pub symbol: &'a str,
    /// What it is.
    pub kind: EntryKind,
    /// What became of it.
    pub status: Status,
    /// What differs. If only one file has it: its targets, arguments and requirements there.
    pub changes: Vec<Change>,
    /// The targets on which both files have it, with different resources.
    pub resources: Vec<ResourceChange<'a>>,
}

/// A kernel's resources on one target, in the old file and in the new.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourceChange<'a> {
    /// The architecture.
    pub target: &'a str,
    /// What it took.
    pub old: Resources,
    /// What it takes.
    pub new: Resources,
}

/// One thing that differs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Change {
    /// What it is about.
    pub topic: Topic,
    /// The property's set and key, for [`Topic::Property`], or the name of a [`Topic::Variable`].
    pub key: Option<String>,
    /// What the old file has, in words, if anything. Code is not shown.
    pub old: Option<String>,
    /// What the new file has.
    pub new: Option<String>,
    /// The architectures and kinds of portable code that it holds for; none if it is not tied to any.
    pub targets: Vec<String>,
}

/// Declares an enum whose variants display and serialise as their names.
macro_rules! named {
    ($(#[$doc:meta])+ $name:ident { $($(#[$variant_doc:meta])+ $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])+ $variant,)+
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)+ })
            }
        }

        serialize_as_text!($name);
    };
}

named! {
    /// What an [`Entry`] is.
    EntryKind {
        /// A kernel.
        Kernel = "kernel",
        /// A function for other images.
        Export = "export",
        /// The images of one kind that name neither.
        Unnamed = "unnamed",
    }
}

named! {
    /// What became of an [`Entry`].
    Status {
        /// Only the new file has it.
        Added = "added",
        /// Only the old file has it.
        Removed = "removed",
        /// Both have it, but it differs.
        Changed = "changed",
        /// It is the same in both.
        Unchanged = "unchanged",
    }
}

named! {
    /// What a [`Change`] is about.
    Topic {
        /// The state of the file.
        State = "state",
        /// The number or types of the arguments, or which of them are eliminated.
        Arguments = "arguments",
        /// What is asked of a device.
        Requirements = "requirements",
        /// The architectures and kinds of portable code that there is code for.
        Targets = "targets",
        /// The code itself.
        Code = "code",
        /// Any other property, known or not.
        Property = "property",
        /// A variable that other code or the host can reach. It is `defined` on one side if only
        /// that shows it; the other is then `unknown` if it has code that does not show variables.
        /// It is `unknown` on both if its module differs and it cannot be compared alone. With no
        /// words on either side, its type, initial value or decorations differ.
        Variable = "variable",
    }
}
