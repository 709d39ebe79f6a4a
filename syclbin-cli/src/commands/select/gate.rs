//! Which kernels fail a file on a device.

use syclbin::interface::MemberInfo;
use syclbin_runtime::select::{Choice, Reason, Verdict};

use crate::scope::Patterns;

pub(super) struct Gate {
    /// The worst verdict that passes.
    pub(super) limit: Verdict,
    pub(super) allowed: Patterns,
    /// Whether any of the files has a kernel, or code that may hide one.
    pub(super) has_kernels: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Passes,
    /// It would fail, but the user has excused it.
    Allowed,
    Fails,
    /// A program loads unregistered code only where it sees fit, so beside other kernels that
    /// fails nothing.
    Ungated,
}

/// One file's choices on one device, each with its mark.
pub(super) struct Judged {
    pub(super) choices: Vec<Choice>,
    marks: Vec<Mark>,
    /// Damage may hide kernels, so it fails the file.
    pub(super) is_damaged: bool,
    /// Whether neither it nor another file has anything to check, which fails them all.
    pub(super) is_unchecked: bool,
}

impl Gate {
    pub(super) fn judge(&self, choices: Vec<Choice>, is_damaged: bool) -> Judged {
        let has_registered = choices.iter().any(|choice| choice.is_registered);
        let mark = |choice: &Choice| match choice {
            Choice { is_registered: false, is_kernel: true, .. } if has_registered => Mark::Ungated,
            _ if choice.verdict <= self.limit => Mark::Passes,
            _ if was_read(choice) && self.allowed.matches(&choice.name) => Mark::Allowed,
            _ => Mark::Fails,
        };
        let marks = choices.iter().map(mark).collect();
        Judged { marks, choices, is_damaged, is_unchecked: !self.has_kernels }
    }
}

/// A pattern excuses what is known of a kernel, and never code that is damaged or was not read.
fn was_read(choice: &Choice) -> bool {
    let mut images = choice.reasons.iter().map(Reason::image).chain(&choice.image);
    choice.is_kernel
        && images.all(|image| {
            let members = image.image().members();
            members.iter().all(|member| member.damage().is_none())
                && members.iter().filter_map(MemberInfo::symbols).next().is_some()
        })
}

impl Judged {
    pub(super) fn all(&self) -> impl Iterator<Item = (&Choice, Mark)> + Clone {
        self.choices.iter().zip(self.marks.iter().copied())
    }

    pub(super) fn marked(&self, mark: Mark) -> impl Iterator<Item = &Choice> + Clone {
        self.all().filter(move |(_, own)| *own == mark).map(|(choice, _)| choice)
    }

    pub(super) fn passes(&self) -> bool {
        !self.is_damaged && !self.is_unchecked && !self.marks.contains(&Mark::Fails)
    }
}
