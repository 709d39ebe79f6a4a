//! Generated SYCLBINs whose modules share a few symbols, with the mistakes of real toolchains.

use arbitrary::{Arbitrary, Result, Unstructured};
use syclbin::Release;
use syclbin::properties::{Aspect, ByteArray, PropertySets, Value, sets};
use syclbin::sycl::{List, State, SyclbinWriter};
use syclbin::target::{Arch, Family};

use super::code::{self, Outline};
use super::{spirv, words};
use crate::rewrite::written;

/// The kernels that a [`Program`] may have.
pub const KERNELS: [&str; 3] = ["__sycl_kernel_fill", "_ZTS5Scale", "plain"];
const FUNCTIONS: [&str; 2] = ["_Z5twicef", "helper"];

/// A SYCLBIN that validates without errors, though seldom without warnings.
#[derive(Arbitrary, Clone, Debug)]
pub struct Program {
    /// Its state.
    pub state: State,
    /// The release whose envelope and aspect numbers it has.
    pub release: Release,
    /// Its abstract modules.
    #[arbitrary(with = up_to::<6, Module>)]
    pub modules: Vec<Module>,
}

#[derive(Arbitrary, Clone, Debug)]
pub struct Module {
    /// One bit for each of `KERNELS`, then of `FUNCTIONS` as exports, then as imports. The last
    /// has it call a set of virtual functions or, if it has no kernel, define that.
    symbols: u8,
    format: Format,
    revision: bool,
    #[arbitrary(with = up_to::<2, Aspect>)]
    aspects: Vec<Aspect>,
    eliminated: Option<u8>,
    sub_group_size: Option<bool>,
    mistake: Option<Mistake>,
}

#[derive(Arbitrary, Clone, Debug)]
enum Format {
    Spirv,
    Native(Arch),
    /// PTX, an archive or a fatbin, for as many of these as are of the first one's family.
    Collection([Arch; 3], bool),
}

#[derive(Arbitrary, Clone, Debug, PartialEq)]
enum Mistake {
    List(List),
    Arch(Arch),
    Target(Arch),
    DoubledMask,
    NoImage,
    UnevenMembers,
}

fn up_to<'a, const MOST: usize, T: Arbitrary<'a>>(input: &mut Unstructured<'a>) -> Result<Vec<T>> {
    (0..input.int_in_range(0..=MOST)?).map(|_| input.arbitrary()).collect()
}

impl Program {
    /// Moves all its machine code to two architectures, so that their devices have much to choose
    /// from. Each bit of `uneven` makes one module's members differ in their kernels.
    pub fn crowd(&mut self, [first, second]: [&Arch; 2], uneven: u8) {
        for (position, module) in self.modules.iter_mut().enumerate() {
            match &mut module.format {
                Format::Spirv => {}
                Format::Native(arch) => {
                    arch.clone_from(if &*arch < second { first } else { second })
                }
                Format::Collection(archs, _) => *archs = [first, second, first].map(Arch::clone),
            }
            if uneven >> position & 1 == 1 {
                module.mistake = Some(Mistake::UnevenMembers);
            }
        }
    }

    /// The file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_bytes_with(|_, _| {})
    }

    /// The file, after `edit` has seen the position and the properties of each module.
    pub fn to_bytes_with(&self, edit: impl Fn(usize, &mut PropertySets<'static>)) -> Vec<u8> {
        let mut writer = SyclbinWriter::new(self.state);
        for (position, module) in self.modules.iter().enumerate() {
            let mut properties = module.properties(self.release);
            edit(position, &mut properties);
            let copy = writer.module(properties.to_text());
            if module.mistake != Some(Mistake::NoImage) {
                let (list, labels) = module.filing();
                copy.image(list, labels.to_text(), module.code());
            }
        }
        written(|out| writer.write_for(self.release, out))
    }
}

impl Module {
    fn contents(&self) -> Outline<'static> {
        let chosen = |names: &[&'static str], bits: u8| -> Vec<&'static str> {
            (0..names.len()).filter(|bit| bits >> bit & 1 == 1).map(|bit| names[bit]).collect()
        };
        Outline {
            kernels: chosen(&KERNELS, self.symbols),
            exports: chosen(&FUNCTIONS, self.symbols >> 3),
            imports: chosen(&FUNCTIONS, self.symbols >> 5 & !(self.symbols >> 3)),
            revision: self.revision.into(),
            is_uneven: self.mistake == Some(Mistake::UnevenMembers),
        }
    }

    fn archs(&self) -> Vec<Arch> {
        match &self.format {
            Format::Spirv => Vec::new(),
            Format::Native(arch) => vec![arch.clone()],
            Format::Collection(all @ [first, ..], _) => {
                let joins = matches!(first.family(), Some(Family::IntelGpu | Family::NvidiaGpu));
                let mut archs = all[..if joins { 3 } else { 1 }].to_vec();
                archs.retain(|arch| arch.family() == first.family());
                archs.sort();
                archs.dedup();
                archs
            }
        }
    }

    fn code(&self) -> Vec<u8> {
        let (archs, contents) = (self.archs(), self.contents());
        let Some(first) = archs.first() else { return spirv::module(&contents) };
        match (&self.format, first.family(), archs.len()) {
            (Format::Collection(_, true), Some(Family::NvidiaGpu), 1) => {
                code::ptx(first, &contents)
            }
            (Format::Collection(_, with_ir), Some(Family::NvidiaGpu), _) => {
                code::fatbin(&archs, *with_ir, &contents)
            }
            (Format::Collection(_, with_ir), Some(Family::IntelGpu), _) => {
                code::ocloc_archive(&archs, *with_ir, &contents)
            }
            _ => code::native(first, &contents),
        }
    }

    fn filing(&self) -> (List, PropertySets<'static>) {
        let archs = self.archs();
        let mut list = if archs.is_empty() { List::Ir } else { List::Native };
        let mut family = archs.first().and_then(Arch::family);
        let mut arch = Vec::from_iter(archs.iter().map(Arch::to_string)).join(",");
        match &self.mistake {
            Some(Mistake::List(wrong)) => list = *wrong,
            Some(Mistake::Arch(wrong)) => arch = wrong.to_string(),
            Some(Mistake::Target(wrong)) => family = wrong.family(),
            _ => {}
        }
        let mut labels = PropertySets::new();
        let target = family.map_or("spir64-unknown-unknown", Family::triple);
        let first =
            if list == List::Ir { ("type", Value::Number(0)) } else { ("arch", (&*arch).into()) };
        for (key, value) in [first, ("target", target.into())] {
            labels.insert(list.metadata_set(), key, value).expect("a plain name");
        }
        (list, labels)
    }

    fn properties(&self, release: Release) -> PropertySets<'static> {
        let Outline { kernels, exports, imports, .. } = self.contents();
        let mut sets = PropertySets::new();
        let mut put =
            |set, key, value: Value<'static>| sets.insert(set, key, value).expect("a plain name");
        for (set, names) in
            [(sets::KERNEL_NAMES, &kernels), (sets::EXPORTS, &exports), (sets::IMPORTS, &imports)]
        {
            names.iter().for_each(|name| put(set, *name, 1.into()));
        }
        let aspects =
            Vec::from_iter(self.aspects.iter().filter_map(|aspect| aspect.number(release)));
        put(sets::REQUIREMENTS, "aspects", ByteArray::new(&words(&aspects)).into());
        if self.symbols >> 7 == 1 {
            let key = if kernels.is_empty() {
                "virtual-functions-set"
            } else {
                "uses-virtual-functions-set"
            };
            put(sets::VIRTUAL_FUNCTIONS, key, "_ZTSv".into());
        }
        if let Some(is_wide) = self.sub_group_size {
            put(sets::REQUIREMENTS, "reqd_sub_group_size", (16 << u32::from(is_wide)).into());
        }
        if let (Some(kernel), Some(bits)) = (kernels.first(), self.eliminated) {
            let mask = match self.mistake {
                Some(Mistake::DoubledMask) => ByteArray::new(&[8, 0, 0, 0, 0, 0, 0, 0, bits]),
                _ => ByteArray::new(&[bits]),
            };
            put(sets::ARGUMENT_MASKS, kernel, mask.into());
        }
        sets
    }
}
