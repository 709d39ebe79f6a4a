//! Reads an image's members once, and puts them together with its properties.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Format, Image};
use crate::interface::{self, CodeInfo, Interface, MemberInfo};
use crate::payload::{PayloadKind, Symbols};
use crate::properties::PropertySets;
use crate::target::Triple;
use crate::{Error, Result};

impl<'a> Image<'a> {
    /// Its pieces of code, with what each defines and needs. They are read once.
    pub fn members(&self) -> &'a [MemberInfo] {
        self.shared_members()
    }

    /// As [`read`](Self::read), for a caller that will also ask for its [`members`](Self::members)
    /// or its interface. Compressed code is then expanded only once.
    pub fn read_with_members(&self) -> Result<Cow<'a, [u8]>> {
        let code = self.read()?;
        self.cache().members.get_or_init(|| self.members_in(&code));
        Ok(code)
    }

    pub(crate) fn shared_members(&self) -> &'a Arc<[MemberInfo]> {
        self.cache().members.get_or_init(|| match self.read() {
            Ok(code) => self.members_in(&code),
            Err(error) => self.refused(error),
        })
    }

    fn members_in(&self, code: &[u8]) -> Arc<[MemberInfo]> {
        let members = MemberInfo::all(self.view(code), |error| {
            self.in_code::<()>(Err(error)).expect_err("it stays an error")
        });
        self.admit_symbols(code, &members).map_or_else(|error| self.refused(error), |()| members)
    }

    fn refused(&self, error: Error) -> Arc<[MemberInfo]> {
        MemberInfo::damaged(PayloadKind::Unknown, self.size(), error)
    }

    /// What it defines and needs, from its code and its properties together.
    ///
    /// # Errors
    /// Its properties are damaged or, if it has none, its code.
    pub fn interface(&self) -> Result<Interface<'a>> {
        self.salvage_interface().intact()
    }

    /// As much of its [interface](Self::interface) as can be read. The rest is its
    /// [damage](Interface::damage).
    pub fn salvage_interface(&self) -> Interface<'a> {
        self.interface_with(None)
    }

    /// As [`interface`](Self::interface), for one pass over a large file: where reading the members
    /// again would cost nothing of the file's budget, they are not kept.
    pub(crate) fn passing_interface(&self) -> Result<Interface<'a>> {
        let is_free = self.slot().sharers == 0
            && !self.is_compressed()
            && self.kind().is_ok_and(|kind| !kind.has_members());
        let is_read = self.cache().members.get().is_some();
        self.interface_with((is_free && !is_read).then(|| self.members_in(self.stored()))).intact()
    }

    fn interface_with(&self, members: Option<Arc<[MemberInfo]>>) -> Interface<'a> {
        let (labels, properties) = (self.labels(), self.properties());
        let damage = labels.as_ref().err().cloned();
        let labels = labels.unwrap_or_default();
        let is_described = properties.as_ref().is_ok_and(interface::is_from_compiler);
        let members = members.unwrap_or_else(|| {
            match self.admit_sharing(self.interface_size(is_described)) {
                Ok(()) => Arc::clone(self.shared_members()),
                Err(error) => self.refused(error),
            }
        });
        let is_linked = self.is_in_linked_file() && !self.is_unlinked() && self.is_registered();
        let is_from = |producer: &str| is_linked && labels.producer.as_deref() == Some(producer);
        let code = CodeInfo {
            kind: self.kind().unwrap_or(PayloadKind::Unknown),
            // Damaged code is still for what its label says.
            archs: self.archs().unwrap_or_else(|_| labels.archs().collect()),
            members,
            target: labels.target.as_deref().map(Triple::new),
            is_for_openmp_jit: is_from("openmp"),
            has_been_linked: self.has_been_linked(),
            is_in_library: is_from("sycl") && is_described && self.filing().is_none(),
        };
        let mut interface =
            Interface::new(properties, self.release(), code, |error| self.located(error));
        interface.add_damage(damage);
        interface
    }

    /// The symbols of its kernels: the true ones in its [`properties`](Self::properties), or, for
    /// an image that has no properties at all, those in its code.
    pub fn kernel_names<'p>(&self, properties: &'p PropertySets<'_>) -> Result<Vec<&'p str>>
    where
        'a: 'p,
    {
        let is_bare = properties.set_names().next().is_none();
        self.admit_sharing(self.interface_size(!is_bare))?;
        match self.members().iter().find_map(MemberInfo::damage).filter(|_| is_bare) {
            Some(damage) => Err(damage.clone()),
            None => Ok(interface::kernel_names(properties, self.members())),
        }
    }

    /// About how many bytes an interface takes from the code, which many images may share.
    fn interface_size(&self, is_described: bool) -> usize {
        let names = |code: &Symbols| -> usize {
            let kernels = code.kernels().iter().map(|kernel| kernel.name());
            let others = code.exports().iter().chain(code.imports()).map(String::as_str);
            kernels.chain(others).map(|name| size_of::<&str>() + name.len()).sum()
        };
        let all = || self.members().iter().filter_map(MemberInfo::symbols).map(names).sum();
        let names = if is_described { 0 } else { *self.cache().names_size.get_or_init(all) };
        names + size_of_val(self.members())
    }

    fn is_in_linked_file(&self) -> bool {
        matches!(self.binary.format(), Some(Format::ElfLinked | Format::Pe))
    }

    /// Whether it is relocatable code, and its file also has what the device link made of it.
    pub(crate) fn has_been_linked(&self) -> bool {
        self.is_unlinked() && !self.binary.index.device_links.is_empty()
    }

    /// Whether it goes into a device link of its file's, or came out of one. That link joins the
    /// translation units.
    pub(crate) fn is_in_device_link(&self) -> bool {
        let stored = self.slot().stored;
        self.has_been_linked()
            || self.is_unlinked() && self.is_in_linked_file()
            || self.binary.index.device_links.contains(&(stored.stream, stored.start))
    }
}
