//! Settles selection's verdicts by compiling.

use std::sync::Arc;

use indexmap::IndexMap;
use syclbin::fit::{Doubt, Verdict};
use syclbin::target::Arch;

use super::Offline;
use super::jobs::{self, Job, Subject, Target};
use crate::select::{self, Choice, Inventory, Plan, Planner, Reason, keep_worst};
use crate::{DeviceInfo, Error, ImageRef, Result};

impl Offline<'_> {
    /// As [`select::choose_as_shipped`], after compiling each image that the driver would have to.
    ///
    /// A kernel whose image the compiler refuses is unusable, and one on which it crashes is
    /// unknown. Success lifts the doubts that were about compiling.
    ///
    /// # Errors
    /// There is something to compile, and no compiler for the device.
    pub fn choose(&self, device: &DeviceInfo) -> Result<Vec<Vec<Choice>>> {
        let Some(gpus) = device.group.as_ref().map(Arch::devices) else {
            return self.choose_on(device);
        };
        let mut all = self.choose_on(&DeviceInfo::profile(&gpus[0]))?;
        for gpu in &gpus[1..] {
            keep_worst(&mut all, &gpus[0], self.choose_on(&DeviceInfo::profile(gpu))?, gpu);
        }
        Ok(all)
    }

    fn choose_on(&self, device: &DeviceInfo) -> Result<Vec<Vec<Choice>>> {
        let mut choices = select::choose_as_shipped(self.files, device);
        let inventory = Inventory::of(self.files);
        let mut planner = Planner::new(&inventory, device);
        let mut open = IndexMap::<ImageRef, (Arc<Plan>, Vec<&mut Choice>)>::new();
        for choice in choices.iter_mut().flatten() {
            let is_open = matches!(choice.verdict, Verdict::Jit | Verdict::Unknown);
            let Some(image) = choice.image.clone().filter(|_| is_open) else { continue };
            let is_all_ir = |plan: &Arc<Plan>| plan.picks.iter().all(|pick| pick.fit.is_jit());
            if let Some(plan) = planner.image(&image).ok().filter(is_all_ir) {
                open.entry(image).or_insert((plan, Vec::new())).1.push(choice);
            }
        }
        if open.is_empty() {
            return Ok(choices);
        }
        let target = &Target::of(device.clone())?;
        let jobs = Vec::from_iter(
            open.values().map(|(plan, _)| Job { target, code: Subject::Plan(plan) }),
        );
        let results = jobs::run(&jobs, &*self.progress, false);
        for ((image, (plan, choices)), result) in
            open.into_iter().zip(results.into_iter().flatten())
        {
            let failure = result.err().map(|error| judge(image, error)).transpose()?;
            for choice in choices {
                match &failure {
                    Some((verdict, reason)) => fail(choice, *verdict, reason),
                    None => confirm(choice, &plan),
                }
            }
        }
        Ok(choices)
    }
}

/// What a failure says of an image, if it is about the image at all.
fn judge(image: ImageRef, error: Error) -> Result<(Verdict, Reason)> {
    let (sentence, is_refusal) = match error {
        Error::Io { .. } => return Err(error),
        Error::Compile { breakdown, log, .. } => {
            let did = breakdown.as_deref().unwrap_or("refuses it");
            let said = gist(&log).map(|line| format!(": {line}")).unwrap_or_default();
            (format!("the compiler {did}{said}"), breakdown.is_none())
        }
        other => (format!("it could not be compiled: {other}"), false),
    };
    let verdict = if is_refusal { Verdict::Unusable } else { Verdict::Unknown };
    Ok((verdict, Reason::of_compiler(image, sentence, is_refusal)))
}

/// The start of a log, from its first error on.
fn gist(log: &str) -> Option<String> {
    const LENGTH: usize = 400;
    let lines = Vec::from_iter(log.lines().map(str::trim).filter(|line| !line.is_empty()));
    let first = lines.iter().position(|line| line.to_lowercase().contains("error")).unwrap_or(0);
    lines.first()?;
    Some(lines[first..lines.len().min(first + 2)].join(" ").chars().take(LENGTH).collect())
}

fn fail(choice: &mut Choice, verdict: Verdict, reason: &Reason) {
    // With any other doubt, it is not even sure that this image is the one that will be taken.
    let is_decided = choice.reasons.iter().filter_map(Reason::doubt).all(is_about_compiling);
    choice.verdict = if is_decided { verdict } else { Verdict::Unknown };
    if choice.verdict == Verdict::Unusable {
        choice.reasons.retain(|reason| reason.doubt().is_none());
        choice.forget_image();
    }
    choice.reasons.insert(0, reason.clone());
}

fn confirm(choice: &mut Choice, plan: &Plan) {
    let of_images = plan.picks.iter().filter_map(|pick| pick.fit.doubt.as_ref());
    if choice.reasons.iter().filter_map(Reason::doubt).chain(of_images).all(is_about_compiling) {
        choice.reasons.retain(|reason| reason.doubt().is_none());
        choice.verdict = Verdict::Jit;
    }
}

fn is_about_compiling(doubt: &Doubt) -> bool {
    matches!(doubt, Doubt::Tied(_) | Doubt::UnlistedAspect(_) | Doubt::UnlistedImport(_))
}
