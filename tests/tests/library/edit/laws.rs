//! What must hold for any file, and any order of edits.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use syclbin::diff::{EntryKind, Status};
use syclbin::edit::{self, Draft, Error, Keep, Part};
use syclbin::size::{self, By};
use syclbin::sycl::State;
use syclbin::target::Arch;
use syclbin::{Binary, Release};
use syclbin_tests::fixtures;
use syclbin_tests::synthetic::{KERNELS, Program};

use super::{NONE, catalog, converted, differences, open, try_write, written};

/// Real files with no symbol in common, whose every image is a kernel's or is imported by one.
const UNRELATED: [&[&str]; 9] = [
    &["iota_debug", "iota_gen_fat", "iota_sm80_sm90_spir64", "iota_x86_64_spir64"],
    &["saxpy_pvc_dg2_spir64", "saxpy_cpu", "saxpy_sm90"],
    &["multi", "multi_3gpu_spir64", "multi_v2_per_kernel"],
    &["aspects", "aspects_kind7", "aspects_pvc_spir64"],
    &["dead_args", "dead_args_resaved_2026"],
    &["lambda", "lambda_sm90"],
    &["spec_const", "spec_const_cpu"],
    &["reqd_size"],
    &["bf16"],
];

static REAL: LazyLock<Vec<String>> = LazyLock::new(|| fixtures::ending_in(".syclbin"));

fn release() -> impl Strategy<Value = Release> {
    select(Release::ALL)
}

fn generated() -> impl Strategy<Value = Vec<u8>> {
    let program = |seed: Vec<u8>| Program::arbitrary(&mut Unstructured::new(&seed)).unwrap();
    prop::collection::vec(any::<u8>(), 256).prop_map(move |seed| program(seed).to_bytes())
}

fn any_file() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![select(&REAL[..]).prop_map(|name| fixtures::read(&name)), generated()]
}

fn own_release(file: &Binary<'_>) -> Release {
    Draft::of(file).unwrap().release_like(file.release().unwrap())
}

fn executable<'a>(file: &'a Binary<'_>) -> Draft<'a> {
    let mut draft = Draft::of(file).unwrap();
    draft.set_state(State::Executable);
    draft
}

fn kernels(draft: &Draft<'_>) -> BTreeSet<String> {
    let names =
        |part: &Part<'_>| Vec::from_iter(part.properties().kernel_names().map(str::to_owned));
    draft.parts().iter().flat_map(names).collect()
}

fn archs(draft: &Draft<'_>) -> BTreeSet<Arch> {
    draft.parts().iter().flat_map(|part| part.archs()).cloned().collect()
}

/// The same cases on every run, unless `PROPTEST_RNG_SEED` asks for others.
fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn converting_there_and_back_changes_nothing(bytes in any_file(), there in release()) {
        let file = Binary::open(bytes).unwrap();
        let home = own_release(&file);
        match try_write(&Draft::of(&file).unwrap(), there) {
            Ok(away) => {
                prop_assert_eq!(differences(&file, &away), NONE);
                let back = converted(&away, home);
                prop_assert_eq!(differences(&file, &back), NONE);
                prop_assert!(back.bytes() == converted(&file, home).bytes());
            }
            Err(Error::MissingAspect { aspect, .. }) => prop_assert_eq!(aspect.number(there), None),
            Err(other) => prop_assert!(false, "{other}"),
        }
    }

    #[test]
    fn pruning_a_merge_to_one_files_kernels_gives_that_file(
        groups in subsequence(&UNRELATED[..], 2..=4).prop_shuffle(),
        (variant, chosen) in any::<(Index, Index)>(),
        release in release(),
    ) {
        let files = Vec::from_iter(groups.iter().map(|group| open(&format!("{}.syclbin", variant.get(group)))));
        let merged = Draft::merge(files.iter().map(executable).enumerate()).unwrap();
        let merged = try_write(&merged, release).unwrap();
        let (wanted, mut pruned) = (executable(chosen.get(&files)), executable(&merged));
        let report = pruned.prune(&Keep::all().kernels(kernels(&wanted))).unwrap();
        prop_assert_eq!(report, Default::default());
        prop_assert_eq!(differences(&written(&wanted), &written(&pruned)), NONE);
    }

    #[test]
    fn pruning_a_merge_to_one_files_architectures_gives_that_file(
        names in subsequence(&["iota_pvc", "iota_cpu", "iota_gen_fat", "iota_sm80_sm90_spir64"][..], 2..=4).prop_shuffle(),
        chosen in any::<Index>(),
    ) {
        let files = Vec::from_iter(names.iter().map(|name| open(&format!("{name}.syclbin"))));
        let mut drafts = Vec::from_iter(files.iter().map(executable));
        drafts.iter_mut().for_each(|draft| drop(draft.prune(&Keep::all().without_ir()).unwrap()));
        let merged = written(&Draft::merge(drafts.iter().cloned().enumerate()).unwrap());
        let (wanted, mut pruned) = (chosen.get(&drafts), executable(&merged));
        pruned.prune(&Keep::all().archs(archs(wanted))).unwrap();
        prop_assert_eq!(differences(&written(wanted), &written(&pruned)), NONE);
    }

    #[test]
    fn merging_a_file_with_itself_changes_nothing(bytes in any_file()) {
        let file = Binary::open(bytes).unwrap();
        let twice = Draft::merge([0, 1].map(|name| (name, Draft::of(&file).unwrap()))).unwrap();
        let twice = try_write(&twice, own_release(&file)).unwrap();
        prop_assert_eq!(differences(&file, &twice), NONE);
    }

    #[test]
    fn pruning_only_takes_away_and_tells_of_what_is_lost(
        bytes in generated(),
        picks in prop::option::of(prop::collection::vec(any::<Index>(), 0..3)),
        names in prop::option::of(subsequence(&KERNELS[..], 1..=2)),
        drops_ir: bool,
    ) {
        let file = Binary::open(bytes).unwrap();
        let mut draft = Draft::of(&file).unwrap();
        let (there, before) = (Vec::from_iter(archs(&draft)), kernels(&draft));
        let mut keep = if drops_ir { Keep::all().without_ir() } else { Keep::all() };
        if let Some(picks) = picks.filter(|_| !there.is_empty()) {
            keep = keep.archs(picks.iter().map(|pick| pick.get(&there).clone()));
        }
        if let Some(names) = names.clone() {
            keep = keep.kernels(names);
        }
        let Ok(report) = draft.prune(&keep) else {
            prop_assert_eq!(kernels(&draft), before);
            return Ok(());
        };
        let wanted = before.iter().filter(|name| names.as_ref().is_none_or(|names| names.contains(&name.as_str())));
        let lost = BTreeSet::from_iter(wanted.filter(|name| !kernels(&draft).contains(*name)));
        prop_assert_eq!(BTreeSet::from_iter(&report.lost_kernels), lost);

        let pruned = try_write(&draft, own_release(&file)).unwrap();
        for entry in catalog(&file).compare_symbols(&catalog(&pruned)) {
            prop_assert!(entry.status != Status::Added || entry.kind == EntryKind::Unnamed, "{entry:?}");
        }
        prop_assert_eq!(edit::repairs(&pruned), []);
    }

    #[test]
    fn sizes_add_up(bytes in generated(), by in select(&[By::Arch, By::Kernel, By::Payload][..])) {
        let rows = size::breakdown(&Binary::open(&bytes).unwrap(), by).unwrap();
        prop_assert_eq!(rows.iter().map(|row| row.bytes).sum::<u64>(), bytes.len() as u64);
    }
}
