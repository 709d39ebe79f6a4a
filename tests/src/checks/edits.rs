//! Converting, comparing, merging and pruning.

use std::collections::BTreeSet;

use arbitrary::Arbitrary;
use syclbin::diff::Catalog;
use syclbin::edit::{self, Draft, Keep, Part, Pruned};
use syclbin::offload::OffloadBinary;
use syclbin::size::{self, By};
use syclbin::sycl::State;
use syclbin::target::Arch;
use syclbin::validate::{self, Code, Severity};
use syclbin::{Binary, Image, Limits, Release, Scope};

use super::{containers, generated};
use crate::synthetic::{KERNELS, Program};

/// The warnings that writing a draft removes, listed apart from the library's own table.
const MENDED: [Code; 7] = [
    Code::NativeFiledAsIr,
    Code::IrFiledAsNative,
    Code::WrongImageKind,
    Code::WrongTarget,
    Code::WrongArch,
    Code::DoubledMaskPrefix,
    Code::IgnoredSyclbin,
];

/// Half of the members and about half of the kernels.
struct EveryOther;

impl Scope for EveryOther {
    fn members(&self, image: Image<'_>) -> Vec<bool> {
        (0..image.members().len()).map(|position| position % 2 == 0).collect()
    }

    fn has_kernel(&self, symbol: Option<&str>) -> bool {
        symbol.is_none_or(|symbol| symbol.len() % 2 == 0)
    }
}

/// Any file's parts add up to its size. One that validates is either refused, or converted to one
/// that validates too.
pub fn conversions(bytes: &[u8]) {
    let binary = Binary::salvage(bytes, containers::limits());
    let is_valid = validate::check(&binary).iter().all(|found| found.severity() != Severity::Error);
    let by = [By::Arch, By::Kernel, By::Payload, By::Family][bytes.len() / 8 % 4];
    let scope = (bytes.len() / 32).is_multiple_of(4).then_some(&EveryOther as &dyn Scope);
    if let Ok(rows) = size::breakdown_within(&binary, by, scope) {
        let total = rows.iter().map(|row| row.bytes).sum::<u64>();
        assert!(total == bytes.len() as u64 || scope.is_some() && total < bytes.len() as u64);
        assert!(rows.iter().all(|row| row.debug.max(row.duplicate) <= row.bytes), "{rows:?}");
    }
    assert!(Catalog::within(&binary, scope).iter().all(|catalog| catalog.equals(catalog)));
    if let Ok(part) = Part::from_code(bytes) {
        let mut packed = Draft::new(State::Executable);
        packed.push(part);
        let mut file = Vec::new();
        if packed.force_write_for(Release::V2026_0, &mut file).is_ok() {
            let file = Binary::open(file).expect("our own output");
            assert_eq!(kernels(&Draft::of(&file).expect("our own output")), kernels(&packed));
        }
    }
    let Ok(draft) = Draft::of(&binary) else { return };
    let mut plain = Vec::new();
    let _ = draft.check_offload();
    if draft.force_write_offload(&mut plain).is_ok() && !plain.is_empty() {
        let entries = OffloadBinary::parse_run(&plain).flatten().flat_map(|one| one.entries());
        let code = draft.parts().iter().map(|part| part.code().ok());
        assert!(entries.map(|entry| entry.ok().map(|entry| entry.image().into())).eq(code));
    }
    if is_valid {
        let (mut draft, release) = (draft, Release::ALL[bytes.len() / 8 % Release::ALL.len()]);
        let before = kernels(&draft);
        if draft.adapt_to(release).is_ok() {
            assert_eq!(kernels(&draft), before);
        }
        if let Some(copy) = write(&draft, release)
            && let [Ok(old), Ok(new)] = [&binary, &copy].map(Catalog::of)
        {
            assert_eq!(old.equals(&new), new.equals(&old));
        }
    } else {
        let _ = draft.write_for(Release::V2026_0, std::io::sink());
    }
}

/// Writes a sound draft, and holds the file against it. `None` if it is refused.
fn write(draft: &Draft<'_>, release: Release) -> Option<Binary<'static>> {
    let mut bytes = Vec::new();
    if let Err(error) = draft.force_write_for(release, &mut bytes) {
        assert!(bytes.is_empty(), "half a file was written before: {error}");
        return None;
    }
    let file = Binary::salvage(bytes, Limits::default());
    for finding in validate::check(&file) {
        let is_mended = MENDED.contains(&finding.code());
        assert!(finding.severity() != Severity::Error && !is_mended, "{finding}");
    }
    assert_eq!(file.state(), Ok(Some(draft.state())));
    assert_eq!(edit::repairs(&file), []);
    check_release_rules(draft, release, &file);
    Some(file)
}

/// The writer and `validate --for` agree on what `release` can use.
fn check_release_rules(draft: &Draft<'_>, release: Release, file: &Binary<'_>) {
    let findings = validate::check_release(file, release);
    match draft.check_for(release) {
        Err(edit::Error::Release { .. }) => assert!(!findings.is_empty()),
        Ok(()) if validate::check(file).is_empty() => {
            assert!(validate::loadable_by(file).contains(&release), "{findings:?}");
        }
        _ => {}
    }
}

#[derive(Arbitrary, Debug)]
struct Edits {
    release: Release,
    wanted: Wanted,
    programs: [Program; 2],
}

#[derive(Arbitrary, Debug)]
struct Wanted {
    archs: Option<[Arch; 2]>,
    kernel: Option<u8>,
    drops_ir: bool,
}

/// Converting keeps what a file means, merging keeps every kernel, and pruning loses none
/// without saying so. Doing any of them again changes nothing.
pub fn edits(bytes: &[u8]) {
    let Some(Edits { release, wanted, programs }) = generated(bytes) else { return };
    let files = programs.map(|program| Binary::open(program.to_bytes()).expect("our own output"));
    let drafts = files.each_ref().map(|file| Draft::of(file).expect("a sound file"));
    let own = drafts[0].release_like(files[0].release().expect("an envelope"));
    let copy = write(&drafts[0], own).expect("a file's own release has all its aspects");
    assert!(is_same(&files[0], &copy));
    compare(&files, &drafts);
    convert(&drafts[0], release);
    prune(&drafts[0], &wanted, release);
    if let Some(merged) = merge(&drafts) {
        prune(&merged, &wanted, release);
    }
}

fn is_same(old: &Binary<'_>, new: &Binary<'_>) -> bool {
    let [old, new] = [old, new].map(|file| Catalog::of(file).expect("a sound file"));
    assert_eq!(old.equals(&new), new.equals(&old));
    old.equals(&new)
}

/// The order of images is no difference, and other kernels are one.
fn compare(files: &[Binary<'_>; 2], drafts: &[Draft<'_>; 2]) {
    assert!(!is_same(&files[0], &files[1]) || kernels(&drafts[0]) == kernels(&drafts[1]));
    let mut reversed = drafts[1].clone();
    reversed.parts_mut().reverse();
    let own = reversed.release_like(files[1].release().expect("an envelope"));
    let reversed = write(&reversed, own).expect("a copy");
    assert!(is_same(&files[1], &reversed));
}

fn convert(draft: &Draft<'_>, release: Release) {
    let Some(file) = write(draft, release) else { return };
    let reread = Draft::of(&file).expect("our own output");
    assert_eq!(meanings(&reread), meanings(draft));
    assert_eq!(edit::repairs(&file), []);
    assert!(write(&reread, release).is_some_and(|again| again.bytes() == file.bytes()));
}

fn merge<'a>([first, second]: &[Draft<'a>; 2]) -> Option<Draft<'a>> {
    let join = |a: &Draft<'a>, b: &Draft<'a>| Draft::merge([("a", a.clone()), ("b", b.clone())]);
    let twice = join(first, first).expect("a file does not clash with itself");
    assert_eq!(kernels(&twice), kernels(first));
    assert!(twice.parts().len() <= first.parts().len());

    let merged = join(first, second).ok()?;
    assert_eq!(kernels(&merged), &kernels(first) | &kernels(second));
    assert_eq!(join(&merged, second).map(|again| meanings(&again)).ok(), Some(meanings(&merged)));
    Some(merged)
}

fn prune(draft: &Draft<'_>, wanted: &Wanted, release: Release) {
    let kernel = wanted.kernel.map(|index| KERNELS[usize::from(index) % KERNELS.len()]);
    let mut keep = if wanted.drops_ir { Keep::all().without_ir() } else { Keep::all() };
    keep = wanted.archs.iter().cloned().fold(keep, Keep::archs);
    keep = kernel.iter().fold(keep, |keep, name| keep.kernels([*name]));

    let mut pruned = draft.clone();
    let Ok(report) = pruned.prune(&keep) else {
        return assert_eq!(meanings(&pruned), meanings(draft));
    };
    check_losses([draft, &pruned], kernel, &report);

    let Some(file) = write(&pruned, release) else { return };
    let mut reread = Draft::of(&file).expect("our own output");
    let once = meanings(&reread);
    assert_eq!(once, meanings(&pruned));
    if let Ok(report) = reread.prune(&keep) {
        check_losses([&pruned, &reread], kernel, &report);
        // Equally good exporters are ordered by their bytes, which pruning changes. So one that
        // stayed only for an import may give way to another, and take its kernels along.
        assert!(kernels(&reread) == kernels(&pruned) || exports_a_name_twice(&pruned));
    }
}

/// The report names just the kernels that are gone: all of them, or the one that was `wanted`.
fn check_losses(drafts: [&Draft<'_>; 2], wanted: Option<&str>, report: &Pruned) {
    let [before, after] = drafts.map(kernels);
    assert!(after.is_subset(&before));
    let lost = before.difference(&after).filter(|name| wanted.is_none_or(|kept| kept == *name));
    assert_eq!(BTreeSet::from_iter(lost), BTreeSet::from_iter(&report.lost_kernels));
}

fn exports_a_name_twice(draft: &Draft<'_>) -> bool {
    let properties = Vec::from_iter(draft.parts().iter().map(Part::properties));
    let mut seen = BTreeSet::new();
    properties.iter().flat_map(|sets| sets.exports()).any(|name| !seen.insert(name))
}

fn kernels(draft: &Draft<'_>) -> BTreeSet<String> {
    let names =
        |part: &Part<'_>| Vec::from_iter(part.properties().kernel_names().map(str::to_owned));
    draft.parts().iter().flat_map(names).collect()
}

/// For each part, all that a loader goes by.
fn meanings(draft: &Draft<'_>) -> Vec<(String, Vec<u8>)> {
    let meaning = |part: &Part<'_>| {
        let sets = part.properties();
        let needs = sets.requirements(part.release()).expect("sound requirements");
        let kernels = sets.kernel_names().map(|name| (name, sets.arguments(name, None)));
        let links = [Vec::from_iter(sets.exports()), Vec::from_iter(sets.imports())];
        let facts =
            (part.archs(), needs.aspects, needs.sub_group_size, Vec::from_iter(kernels), links);
        (format!("{facts:?}"), part.code().expect("sound code").into_owned())
    };
    draft.parts().iter().map(meaning).collect()
}
