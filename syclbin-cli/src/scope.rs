//! The kernels and architectures that a report is about, and the kernels that a gate excuses.

use std::cell::RefCell;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use syclbin::Image;
use syclbin::fit::CodeFilter;
use syclbin::interface::MemberInfo;
use syclbin::payload::PayloadKind;
use syclbin::target::{Arch, Triple};

use crate::image_info::audience;
use crate::names::{self, Pattern};
use crate::outcome::{Failure, Outcome};
use crate::shell::Shell;
use crate::{input, text};

#[derive(clap::Args, Default)]
pub(crate) struct ScopeArgs {
    /// Only kernels whose name or symbol contains this, in any case; `*` stands for anything
    #[arg(long, value_name = "PATTERN")]
    pub(crate) kernel: Vec<Pattern>,
    /// Only code for this architecture, in any spelling; `spirv` is portable code
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    pub(crate) arch: Vec<String>,
}

/// Filters over any number of files. A value need not match in each, but must in some.
pub(crate) struct Scope {
    kernels: Patterns,
    archs: Vec<String>,
    matched_archs: RefCell<HashSet<usize>>,
    /// What the code that was met is for.
    met: RefCell<IndexSet<String>>,
}

impl From<ScopeArgs> for Scope {
    fn from(ScopeArgs { kernel, arch }: ScopeArgs) -> Self {
        let (matched_archs, met) = Default::default();
        Self { kernels: Patterns::new(kernel), archs: arch, matched_archs, met }
    }
}

impl Scope {
    pub(crate) fn is_everything(&self) -> bool {
        self.archs.is_empty() && self.kernels.all.is_empty()
    }

    pub(crate) fn archs(&self) -> &[String] {
        &self.archs
    }

    /// Each GPU that a value of `--arch` stands for, after the position of that value.
    pub(crate) fn gpus(&self) -> impl Iterator<Item = (usize, Arch)> {
        self.archs.iter().enumerate().flat_map(|(position, name)| {
            let gpus = CodeFilter::new(name).arch().map(Arch::devices).unwrap_or_default();
            gpus.into_iter().map(move |gpu| (position, gpu))
        })
    }

    /// Records that there is code for the value of `--arch` at a position.
    pub(crate) fn count_as_matched(&self, position: usize) {
        self.matched_archs.borrow_mut().insert(position);
    }

    pub(crate) fn has_kernel(&self, symbol: &str) -> bool {
        self.kernels.all.is_empty() || self.kernels.matches(symbol)
    }

    /// As [`has_kernel`](Self::has_kernel), but it does not count as a match.
    pub(crate) fn would_have_kernel(&self, symbol: &str) -> bool {
        self.kernels.all.is_empty() || names::matching(&self.kernels.all, symbol).next().is_some()
    }

    /// For each member of an image, whether it counts.
    pub(crate) fn members(&self, image: Image<'_>) -> Vec<bool> {
        let members = image.members();
        let mut counts = vec![self.archs.is_empty(); members.len()];
        if self.archs.is_empty() {
            return counts;
        }
        let target = image.labels().ok().and_then(|labels| labels.target);
        let target = target.as_deref().map(Triple::new);
        let kind = image.kind().unwrap_or(PayloadKind::Unknown);
        let archs = Vec::from_iter(members.iter().map(|member| archs_of(image, member)));
        let met =
            members.iter().zip(&archs).flat_map(|(member, archs)| audience(member.kind, archs));
        self.met.borrow_mut().extend(met);
        for (position, name) in self.archs.iter().enumerate() {
            let labelled = members.iter().zip(archs.iter().map(Vec::as_slice));
            let meant = CodeFilter::new(name).members(kind, target.as_ref(), labelled);
            if meant.contains(&true) {
                self.count_as_matched(position);
            }
            counts.iter_mut().zip(meant).for_each(|(counts, meant)| *counts |= meant);
        }
        counts
    }

    /// Fails if a value has matched nothing, as a slip would then pass for a clean report.
    pub(crate) fn require_matches(&self) -> Outcome<()> {
        self.require_matches_in("code")
    }

    /// As [`require_matches`](Self::require_matches), where `code` says which images were offered.
    pub(crate) fn require_matches_in(&self, code: &str) -> Outcome<()> {
        let (matched, met) = (self.matched_archs.borrow(), self.met.borrow());
        if let Some((_, name)) = self.archs.iter().enumerate().find(|(at, _)| !matched.contains(at))
        {
            let there = if met.is_empty() {
                "nothing".to_owned()
            } else {
                text::list(met.iter().take(200))
            };
            return Err(Failure::no(format_args!(
                "no {code} is for {name}; there is {code} for: {there}"
            )));
        }
        match self.kernels.unmatched().first() {
            Some(pattern) => Err(Failure::no(format_args!("no kernel matches {pattern}"))),
            None => Ok(()),
        }
    }
}

impl syclbin::Scope for Scope {
    fn members(&self, image: Image<'_>) -> Vec<bool> {
        self.members(image)
    }

    fn has_kernel(&self, symbol: Option<&str>) -> bool {
        symbol.map_or(self.kernels.all.is_empty(), |symbol| self.has_kernel(symbol))
    }
}

/// What a member is for. An image's labels may say more than its only member does.
pub(crate) fn archs_of(image: Image<'_>, member: &MemberInfo) -> Vec<Arch> {
    let is_plain = image.kind().is_ok_and(|kind| !kind.has_members());
    is_plain.then(|| image.archs().ok()).flatten().unwrap_or_else(|| member.archs.clone())
}

#[derive(clap::Args)]
pub(crate) struct AllowArgs {
    /// Excuse the kernels whose name or symbol contains this, in any case; `*` stands for anything
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<Pattern>,
    /// Read such patterns from a file, one to a line; a line that starts with `#` is a comment
    #[arg(long, value_name = "FILE")]
    allow_file: Vec<PathBuf>,
}

impl AllowArgs {
    pub(crate) fn read(&self) -> Outcome<Patterns> {
        let mut patterns = self.allow.clone();
        for path in &self.allow_file {
            let text = String::from_utf8(input::read_data(path)?);
            let text = text.map_err(|error| Failure::io("read", path, error))?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            patterns.extend(lines.filter(|line| !line.starts_with('#')).flat_map(str::parse));
        }
        Ok(Patterns::new(patterns))
    }
}

/// Patterns that remember what they have matched, as one symbol comes up many times.
pub(crate) struct Patterns {
    all: Vec<Pattern>,
    answers: RefCell<HashMap<String, bool>>,
    matched: RefCell<HashSet<usize>>,
}

impl Patterns {
    fn new(all: Vec<Pattern>) -> Self {
        Self { all, answers: RefCell::default(), matched: RefCell::default() }
    }

    pub(crate) fn matches(&self, symbol: &str) -> bool {
        if self.all.is_empty() {
            return false;
        }
        if let Some(&answer) = self.answers.borrow().get(symbol) {
            return answer;
        }
        let matching = Vec::from_iter(names::matching(&self.all, symbol));
        self.answers.borrow_mut().insert(symbol.to_owned(), !matching.is_empty());
        self.matched.borrow_mut().extend(&matching);
        !matching.is_empty()
    }

    fn unmatched(&self) -> Vec<&Pattern> {
        let matched = self.matched.borrow();
        self.all
            .iter()
            .enumerate()
            .filter(|(at, _)| !matched.contains(at))
            .map(|(_, it)| it)
            .collect()
    }

    /// Tells of the patterns that have excused no kernel, so that a list can be kept short.
    pub(crate) fn note_unused(&self, shell: &mut Shell) {
        if let unused @ [_, ..] = &self.unmatched()[..] {
            let patterns = text::some(unused, unused.len(), 400);
            shell.note(format_args!("no kernel needs to be allowed by {patterns}"));
        }
    }
}
