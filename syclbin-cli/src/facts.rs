//! What the reports know of an image. Whatever cannot be read counts as damage and hides nothing.

use std::cell::{Cell, RefCell};
use std::iter;

use indexmap::IndexSet;
use serde::{Serialize, Serializer};
use syclbin::payload::PayloadKind;
use syclbin::properties::{PropertySets, Requirements};
use syclbin::target::Arch;
use syclbin::{Error, ErrorKind, Image, Labels};

use crate::input::Input;
use crate::outcome::Status;
use crate::shell::Shell;
use crate::text;

/// The errors met in one file, each once.
#[derive(Default)]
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

pub(crate) struct Facts<'a> {
    pub(crate) image: Image<'a>,
    pub(crate) kind: PayloadKind,
    pub(crate) archs: Vec<Arch>,
    pub(crate) labels: Labels,
    pub(crate) properties: PropertySets<'a>,
    damage: &'a Damage,
}

impl<'a> Facts<'a> {
    pub(crate) fn read(image: Image<'a>, damage: &'a Damage) -> Self {
        let labels = damage.ok(image.labels()).unwrap_or_default();
        Self {
            // Damaged code is still for what its label says.
            archs: damage.ok(image.archs()).unwrap_or_else(|| labels.archs().collect()),
            labels,
            properties: damage.ok(image.properties()).unwrap_or_default(),
            ..Self::brief(image, damage)
        }
    }

    /// Only what costs nothing to learn again.
    pub(crate) fn brief(image: Image<'a>, damage: &'a Damage) -> Self {
        let kind = damage.ok(image.kind()).unwrap_or(PayloadKind::Unknown);
        Self {
            image,
            kind,
            archs: Vec::new(),
            labels: Labels::default(),
            properties: PropertySets::new(),
            damage,
        }
    }

    pub(crate) fn kernels(&self) -> Vec<&str> {
        self.damage.ok(self.image.kernel_names(&self.properties)).unwrap_or_default()
    }

    pub(crate) fn imports(&self) -> Vec<&str> {
        self.damage.ok(self.image.imports(&self.properties)).unwrap_or_default()
    }

    pub(crate) fn exports(&self) -> Vec<&str> {
        self.damage.ok(self.image.exports(&self.properties)).unwrap_or_default()
    }

    pub(crate) fn requirements(&self) -> Requirements {
        self.damage.ok(self.image.requirements(&self.properties)).unwrap_or_default()
    }

    /// What it asks of a device, in words.
    pub(crate) fn needs(&self) -> Vec<String> {
        let needs = self.requirements();
        let group = needs
            .sycl_work_group_size()
            .map(|size| format!("work-group {}", text::list(size).replace(", ", "x")));
        let sub_group = needs.sub_group_size.map(|size| format!("sub-group {size}"));
        needs.aspects.iter().map(ToString::to_string).chain(group).chain(sub_group).collect()
    }

    /// The first part of its triple, such as `spir64_gen`.
    pub(crate) fn short_target(&self) -> &str {
        self.labels.target.as_deref().and_then(|target| target.split('-').next()).unwrap_or("")
    }

    /// What it is for, in the fewest words: its architectures, or else its kind of code.
    pub(crate) fn audience(&self) -> Vec<String> {
        match &self.archs[..] {
            [] => vec![self.kind.to_string()],
            archs => archs.iter().map(Arch::to_string).collect(),
        }
    }

    /// The archive members and sections around it, outermost first.
    pub(crate) fn location(&self) -> Vec<&'a str> {
        let containers = iter::successors(Some(self.image.container()), |inner| inner.parent());
        let mut names: Vec<&str> = containers.filter_map(|container| container.name()).collect();
        names.reverse();
        names
    }
}
