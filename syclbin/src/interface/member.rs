//! What was read of one member.

use std::sync::Arc;

use crate::payload::{Member, Payload, PayloadKind, Symbols};
use crate::target::Arch;
use crate::{Error, Limits, Result};

/// What a [`Member`] says of itself, kept without its bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemberInfo {
    /// Its format, once expanded.
    pub kind: PayloadKind,
    /// Its name in an ocloc archive, such as `64.dg2`.
    pub name: Option<Box<str>>,
    /// The architectures that it is filed under, or else those that its code names.
    pub archs: Vec<Arch>,
    /// The size of its code, once expanded.
    pub size: u64,
    /// The version of SPIR-V or PTX that it is written in.
    pub ir_version: Option<String>,
    pub(crate) spirv_version: Option<(u8, u8)>,
    /// That of an AMD code object.
    pub(crate) code_object_version: Option<u8>,
    /// The architectures that its own header allows, with a zebin's stepping.
    pub(crate) built_for: Vec<Arch>,
    /// Whether it carries the SPIR-V that it was built from.
    pub(crate) carries_spirv: bool,
    /// What is odd about code that is not damaged.
    pub(crate) oddity: Option<&'static str>,
    symbols: Result<Option<Symbols>>,
}

impl MemberInfo {
    /// A payload whose members cannot be told apart counts as one damaged member.
    pub(crate) fn all(payload: Payload<'_>, locate: impl Fn(Error) -> Error) -> Arc<[Self]> {
        let read = payload.members().and_then(|members| {
            let all = Arc::<[Self]>::from_iter(members.iter().map(|it| Self::of(it, &locate)));
            Limits::admit_unread_members(all.iter().filter(|it| it.symbols().is_none()).count())?;
            Ok(all)
        });
        read.unwrap_or_else(|error| {
            Self::damaged(payload.kind(), payload.bytes().len() as u64, locate(error))
        })
    }

    pub(crate) fn damaged(kind: PayloadKind, size: u64, error: Error) -> Arc<[Self]> {
        Arc::new([Self {
            kind,
            name: None,
            archs: Vec::new(),
            size,
            ir_version: None,
            spirv_version: None,
            code_object_version: None,
            built_for: Vec::new(),
            carries_spirv: false,
            oddity: None,
            symbols: Err(error),
        }])
    }

    fn of(member: &Member<'_>, locate: impl Fn(Error) -> Error) -> Self {
        let (allowed, symbols) = (member.archs(), member.symbols().map_err(locate));
        let ptx_version = symbols.iter().flatten().find_map(|code| code.ptx_version.clone());
        Self {
            kind: member.kind(),
            name: member.name().map(Box::from),
            archs: member.arch().map_or_else(|| allowed.clone(), |arch| vec![arch.clone()]),
            size: member.size(),
            ir_version: ptx_version.or_else(|| member.ir_version()),
            spirv_version: member.spirv_version(),
            code_object_version: member.code_object_version(),
            built_for: member.ip_version().map_or(allowed, |version| vec![Arch::stepping(version)]),
            carries_spirv: member.embedded_spirv().is_some(),
            oddity: member.oddity(),
            symbols,
        }
    }

    /// What its code defines and needs, unless it is damaged or in a form that is not read.
    pub fn symbols(&self) -> Option<&Symbols> {
        self.symbols.as_ref().ok()?.as_ref()
    }

    /// Why its code could not be read, if it is damaged.
    pub fn damage(&self) -> Option<&Error> {
        self.symbols.as_ref().err()
    }

    /// The GPUs that an Intel binary's own header names, or else its `labels`. Those fill in what
    /// a header leaves open, such as which GPU of a series it is for.
    pub(crate) fn exact_or<'s>(&'s self, labels: &'s [Arch]) -> &'s [Arch] {
        let is_exact = self.built_for.iter().any(|arch| arch.ip_version().is_some());
        if is_exact || labels.is_empty() { &self.built_for } else { labels }
    }

    /// Whether it is IR that no architecture is named for.
    pub fn is_portable(&self) -> bool {
        self.kind.is_ir() && self.archs.is_empty()
    }
}
