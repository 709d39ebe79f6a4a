//! What an image defines and needs, read from its code and its properties together.
//!
//! ```
//! let ptx = b".version 8.0\n.target sm_90\n.extern .func f();
//!             .entry scale(.param .f32 by) { call f; }";
//! let interface = syclbin::interface::Interface::of_code(ptx)?;
//! assert!(interface.kernels().eq(["scale"]));
//! assert!(interface.imports().eq(["f"]));
//! assert_eq!(interface.parameters("scale").unwrap()[0].to_string(), "f32");
//! # Ok::<(), syclbin::Error>(())
//! ```

mod correct;
mod index;
mod member;
mod unit;

use std::sync::Arc;

pub(crate) use correct::{is_from_compiler, kernel_names};
use foldhash::HashSet;
#[doc(hidden)]
pub use index::{NameIndex, SymbolKind};
pub use member::MemberInfo;
pub use unit::Unit;

use crate::payload::{KernelCode, Parameter, Payload, PayloadKind, Symbols};
use crate::properties::{
    Aspect, Bfloat16Library, BuildHints, DeviceGlobal, PropertySets, Requirements, SpecConstant,
    sets,
};
use crate::target::{Arch, Triple};
use crate::{Error, Release, Result};

/// The kernels, exports, imports, globals, constants and requirements of some code.
#[derive(Clone, Debug)]
pub struct Interface<'a> {
    properties: PropertySets<'a>,
    decoded: Decoded,
    pub(crate) code: CodeInfo,
    /// Whether a SYCL compiler wrote its properties, so that they list all that it imports.
    pub(crate) is_from_compiler: bool,
    /// Whether only its code names its kernels.
    pub(crate) is_bare: bool,
}

/// Some code, and what its container says of it.
#[derive(Clone, Debug)]
pub(crate) struct CodeInfo {
    pub(crate) kind: PayloadKind,
    pub(crate) archs: Vec<Arch>,
    pub(crate) members: Arc<[MemberInfo]>,
    pub(crate) target: Option<Triple>,
    /// LLVM IR that OpenMP's runtime compiles when the program starts.
    pub(crate) is_for_openmp_jit: bool,
    /// Relocatable code whose file also has what the device link made of it.
    pub(crate) has_been_linked: bool,
    pub(crate) is_in_library: bool,
}

/// The typed views of the properties.
#[derive(Clone, Debug, Default)]
struct Decoded {
    requirements: Requirements,
    hints: BuildHints,
    bfloat16: Option<Bfloat16Library>,
    globals: Vec<DeviceGlobal>,
    constants: Vec<SpecConstant>,
    defaults: Vec<u8>,
    /// The values that the constants had when a bundle was saved.
    saved_values: Option<Vec<u8>>,
    /// Sorted.
    virtual_sets_defined: Vec<String>,
    virtual_sets_used: Vec<String>,
    damage: Option<Error>,
}

impl CodeInfo {
    /// Code with no container around it.
    pub(crate) fn bare(bytes: &[u8]) -> Self {
        let payload = Payload::new(bytes);
        Self {
            kind: payload.kind(),
            archs: payload.archs().unwrap_or_default(),
            members: MemberInfo::all(payload, |error| error),
            target: None,
            is_for_openmp_jit: false,
            has_been_linked: false,
            is_in_library: false,
        }
    }
}

impl Decoded {
    /// A damaged value is left out, and hides no other.
    fn of(properties: &PropertySets<'_>, release: Release) -> Self {
        fn or_default<T: Default>(result: Result<T>, damage: &mut Option<Error>) -> T {
            result.map_err(|error| damage.get_or_insert(error)).unwrap_or_default()
        }
        let mut damage = None;
        let defaults = or_default(properties.spec_defaults(), &mut damage).unwrap_or_default();
        let saved = or_default(properties.spec_set_values(), &mut damage);
        let mut defined: Vec<String> =
            or_default(properties.virtual_functions_defined(), &mut damage);
        defined.sort_unstable();
        Self {
            requirements: or_default(properties.requirements(release), &mut damage),
            hints: or_default(properties.build_hints(), &mut damage),
            bfloat16: or_default(properties.bfloat16_library(), &mut damage),
            globals: or_default(properties.device_globals(), &mut damage),
            constants: or_default(properties.spec_constants(), &mut damage),
            saved_values: saved.filter(|saved| saved.len() == defaults.len()),
            defaults,
            virtual_sets_defined: defined,
            virtual_sets_used: or_default(properties.virtual_functions_used(), &mut damage),
            damage,
        }
    }
}

impl<'a> Interface<'a> {
    /// That of bare code. Its aspects have the numbers of the default [`Release`].
    pub fn of_code(bytes: &[u8]) -> Result<Self> {
        Self::new(Ok(PropertySets::new()), Release::default(), CodeInfo::bare(bytes), |error| error)
            .intact()
    }

    /// Whatever cannot be read becomes [damage](Self::damage).
    pub(crate) fn new(
        stored: Result<PropertySets<'a>>,
        release: Release,
        code: CodeInfo,
        locate: impl Fn(Error) -> Error,
    ) -> Self {
        let damage = stored.as_ref().err().cloned();
        let mut properties = stored.unwrap_or_default();
        let is_bare = properties.set_names().next().is_none();
        let is_from_compiler = is_from_compiler(&properties);
        correct::correct(&mut properties, &code.members, release);

        let mut decoded = Decoded::of(&properties, release);
        decoded.damage = damage.or(decoded.damage.map(locate));
        correct::add_huge_globals(&mut decoded.globals, &code.members);
        let ir = code.members.iter().filter(|member| member.kind.is_ir());
        let mut in_code = ir.filter_map(MemberInfo::symbols).flat_map(Symbols::aspects);
        // The new offload driver marks explicit SIMD only by the aspect.
        decoded.hints.esimd |= decoded.requirements.aspects.contains(&Aspect::ESIMD)
            || in_code.any(|&aspect| aspect == Aspect::ESIMD);
        Self { properties, decoded, code, is_from_compiler, is_bare }
    }

    pub(crate) fn add_damage(&mut self, damage: Option<Error>) {
        self.decoded.damage = self.decoded.damage.take().or(damage);
    }

    /// Itself, unless its properties are damaged, or the code that stands in for them.
    pub(crate) fn intact(self) -> Result<Self> {
        let in_code = self.members().iter().find_map(MemberInfo::damage).filter(|_| self.is_bare);
        match self.property_damage().or(in_code) {
            Some(error) => Err(error.clone()),
            None => Ok(self),
        }
    }

    /// Without the argument masks, which fit and link do not need and which take the most room.
    pub(crate) fn without_arguments(mut self) -> Self {
        drop(self.properties.take_set(sets::ARGUMENT_MASKS));
        self.properties.shrink_to_fit();
        self
    }

    /// A copy that no longer borrows the file.
    pub fn into_owned(self) -> Interface<'static> {
        let Self { properties, decoded, code, is_from_compiler, is_bare } = self;
        Interface { properties: properties.into_owned(), decoded, code, is_from_compiler, is_bare }
    }

    /// What could not be read of its properties and its members.
    pub fn damage(&self) -> impl Iterator<Item = &Error> {
        self.property_damage()
            .into_iter()
            .chain(self.members().iter().filter_map(MemberInfo::damage))
    }

    pub(crate) fn property_damage(&self) -> Option<&Error> {
        self.decoded.damage.as_ref()
    }

    /// Its properties as the code corrects them. False kernel names are gone, and code that no
    /// SYCL compiler described has the names, globals, constants and aspects that it shows.
    pub fn properties(&self) -> &PropertySets<'a> {
        &self.properties
    }

    /// What its code is, by content.
    pub fn kind(&self) -> PayloadKind {
        self.code.kind
    }

    /// The architectures that it has code for; none for SPIR-V.
    pub fn archs(&self) -> &[Arch] {
        &self.code.archs
    }

    /// The target that its container names.
    pub fn target(&self) -> Option<&Triple> {
        self.code.target.as_ref()
    }

    /// Whether a linked library or program registers it with Intel's SYCL runtime.
    pub fn is_in_library(&self) -> bool {
        self.code.is_in_library
    }

    /// Its pieces of code.
    pub fn members(&self) -> &[MemberInfo] {
        &self.code.members
    }

    /// Each member, with the architectures that it is for. A lone one has its image's labels.
    pub fn labelled_members(&self) -> impl Iterator<Item = (&MemberInfo, &[Arch])> + Clone {
        self.members().iter().map(|member| {
            (member, if self.kind().has_members() { &member.archs } else { self.archs() })
        })
    }

    /// Whether it is plain IR that names no architecture.
    pub fn is_portable(&self) -> bool {
        self.kind().is_ir() && self.archs().is_empty()
    }

    /// The symbols of its kernels. Not every member need hold each.
    pub fn kernels(&self) -> impl Iterator<Item = &str> + Clone {
        self.properties.kernel_names()
    }

    /// Whether this is the symbol of one of its kernels.
    pub fn has_kernel(&self, symbol: &str) -> bool {
        self.properties.get(sets::KERNEL_NAMES, symbol).is_some()
    }

    /// Those of its kernels that one member holds: all, if the member cannot be read.
    pub fn kernels_in<'s>(&'s self, member: &'s MemberInfo) -> Vec<&'s str> {
        match member.symbols() {
            // Going through the list for each of several members would be quadratic.
            Some(code) if self.is_bare || self.members().len() > 1 => {
                code.kernels().iter().map(KernelCode::name).filter(|k| self.has_kernel(k)).collect()
            }
            Some(code) => self.kernels().filter(|name| code.kernel(name).is_some()).collect(),
            None if self.is_bare => Vec::new(),
            None => self.kernels().collect(),
        }
    }

    /// Those of its kernels that none of `members` holds. One that cannot be read may hold any.
    pub fn kernels_outside<'m>(
        &self,
        members: impl IntoIterator<Item = &'m MemberInfo>,
    ) -> Vec<&str> {
        let mut held = HashSet::default();
        for member in members {
            let Some(code) = member.symbols() else { return Vec::new() };
            held.extend(code.kernels().iter().map(KernelCode::name));
        }
        self.kernels().filter(|name| !held.contains(name)).collect()
    }

    /// A kernel's compiled parameters, from the member that describes them best.
    pub fn parameters(&self, kernel: &str) -> Option<&[Parameter]> {
        let described = self.members().iter().filter_map(|member| {
            Some((member.kind.is_ir(), member.symbols()?.kernel(kernel)?.parameters()?))
        });
        // IR has the types, where machine code may have only sizes.
        described.min_by_key(|(is_ir, _)| !is_ir).map(|(_, parameters)| parameters)
    }

    /// The functions that it defines for other code.
    pub fn exports(&self) -> impl Iterator<Item = &str> + Clone {
        self.properties.exports()
    }

    /// The functions and variables that it needs from other code.
    pub fn imports(&self) -> impl Iterator<Item = &str> + Clone {
        self.properties.imports()
    }

    /// What its properties ask of a device. See also [`aspects`](Self::aspects).
    pub fn requirements(&self) -> &Requirements {
        &self.decoded.requirements
    }

    /// The aspects that its properties list, then those that only its IR shows.
    pub fn aspects(&self) -> Vec<Aspect> {
        let mut aspects = self.requirements().aspects.clone();
        if self.kind().is_ir() {
            for &aspect in self.readable().flat_map(Symbols::aspects) {
                if !aspects.contains(&aspect) {
                    aspects.push(aspect);
                }
            }
        }
        aspects
    }

    /// How it was compiled, which decides the options that build it.
    pub fn hints(&self) -> &BuildHints {
        &self.decoded.hints
    }

    /// Which bfloat16 library it is, if it is one.
    pub fn bfloat16_library(&self) -> Option<Bfloat16Library> {
        self.decoded.bfloat16
    }

    /// Its device globals.
    pub fn globals(&self) -> &[DeviceGlobal] {
        &self.decoded.globals
    }

    /// Those with `device_image_scope` that its `code` may use. Only SPIR-V shows that one is not.
    pub(crate) fn used_image_scope_globals(&self, code: &[u8]) -> Vec<&DeviceGlobal> {
        let mut globals = Vec::from_iter(self.globals().iter().filter(|global| global.image_scope));
        if !globals.is_empty() && self.kind() == PayloadKind::Spirv {
            let used = crate::payload::spirv::used_globals(code);
            globals.retain(|global| used.contains(global.name.as_bytes()));
        }
        globals
    }

    /// The device globals in its code whose size or scope neither that nor its properties give.
    pub fn unclear_globals(&self) -> impl Iterator<Item = &str> {
        let in_code = self.readable().filter(|_| !self.is_from_compiler);
        let names = in_code.flat_map(Symbols::unclear_globals).map(String::as_str);
        names.filter(|name| self.properties.get(sets::DEVICE_GLOBALS, name).is_none())
    }

    /// Its specialization constants.
    pub fn constants(&self) -> &[SpecConstant] {
        &self.decoded.constants
    }

    /// The default values of all its [constants](Self::constants), back to back.
    pub fn constant_defaults(&self) -> &[u8] {
        &self.decoded.defaults
    }

    /// Their values where the caller sets none: those that it was saved with, or the defaults.
    pub fn constant_values(&self) -> &[u8] {
        self.decoded.saved_values.as_deref().unwrap_or(&self.decoded.defaults)
    }

    /// Whether it is SPIR-V or was built from it, so that no hidden argument holds its constants.
    pub fn has_spirv_constants(&self) -> bool {
        // Intel's runtime saves what its driver built from SPIR-V under the SPIR-V's own target.
        self.hints().constants_folded
            || self.target().is_some_and(Triple::is_portable)
            || self.kind() == PayloadKind::Spirv
            || self.is_in_library() && self.ignores_constants()
    }

    /// Whether it is machine code that keeps its constants' defaults, whatever a program sets.
    pub(crate) fn ignores_constants(&self) -> bool {
        let is_folded =
            self.hints().constants_folded || self.readable().any(|it| it.takes_no_constants);
        is_folded && !self.kind().is_ir() && !self.constants().is_empty()
    }

    /// The sets of virtual functions that it defines.
    pub fn virtual_sets_defined(&self) -> &[String] {
        &self.decoded.virtual_sets_defined
    }

    pub(crate) fn defines_virtual_set(&self, set: &str) -> bool {
        self.virtual_sets_defined().binary_search_by(|name| name.as_str().cmp(set)).is_ok()
    }

    /// The sets of virtual functions that it defines or calls.
    pub fn virtual_sets(&self) -> impl Iterator<Item = &str> {
        let Decoded { virtual_sets_defined, virtual_sets_used, .. } = &self.decoded;
        virtual_sets_defined.iter().chain(virtual_sets_used).map(String::as_str)
    }

    /// What the code of each member that can be read says.
    fn readable(&self) -> impl Iterator<Item = &Symbols> {
        self.members().iter().filter_map(MemberInfo::symbols)
    }
}
