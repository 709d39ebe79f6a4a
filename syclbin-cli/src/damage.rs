//! The errors that a report meets in one file. They are told at its end, and hide nothing else.

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use syclbin::{Error, ErrorKind};

use crate::input::Input;
use crate::outcome::Status;
use crate::shell::Shell;
use crate::text;

/// The errors met in one file, each once.
#[derive(Default, JsonSchema)]
#[schemars(with = "Vec<String>")]
pub(crate) struct Damage {
    errors: RefCell<IndexSet<String>>,
    past_limit: Cell<bool>,
}

impl Damage {
    const SHOWN: usize = 5;

    /// Starts with what opening the file found.
    pub(crate) fn of(input: &Input) -> Self {
        let damage = Self::default();
        input.binary.damage().iter().for_each(|error| damage.add(error));
        damage
    }

    pub(crate) fn add(&self, error: &Error) {
        self.past_limit.update(|past| past || error.kind() == ErrorKind::LimitExceeded);
        self.errors.borrow_mut().insert(error.to_string());
    }

    /// Adds an error that the report has found itself.
    pub(crate) fn add_message(&self, message: String) {
        self.errors.borrow_mut().insert(message);
    }

    /// Adds what another thread has met.
    pub(crate) fn append(&self, other: Self) {
        self.past_limit.update(|past| past || other.is_past_limit());
        self.errors.borrow_mut().extend(other.errors.into_inner());
    }

    /// The value, if there is one.
    pub(crate) fn ok<T>(&self, result: syclbin::Result<T>) -> Option<T> {
        result.map_err(|error| self.add(&error)).ok()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.errors.borrow().is_empty()
    }

    pub(crate) fn is_past_limit(&self) -> bool {
        self.past_limit.get()
    }

    /// Tells of the errors, and gives the status that they call for.
    pub(crate) fn report(&self, shell: &mut Shell, input: &Input) -> Status {
        let errors = self.errors.borrow();
        for error in errors.iter().take(Self::SHOWN) {
            shell.error(format_args!("{}: {error}", input.name()));
        }
        if let Some(more @ 1..) = errors.len().checked_sub(Self::SHOWN) {
            shell
                .note(format_args!("`syclbin validate` lists {}", text::count(more, "more error")));
        }
        if self.is_past_limit() {
            shell.note(
                "--max-depth, --max-expanded, --max-reused and --max-entries change the limits",
            );
        }
        Status::yes_if(errors.is_empty())
    }
}

impl Serialize for Damage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.errors.borrow().iter())
    }
}
