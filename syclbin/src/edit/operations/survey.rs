//! What each kernel of a file gets on a device, from the runtime that loads it.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::edit::{Error, Part, Result};
use crate::fit::{Delivery, Verdict};
use crate::interface::Unit;
use crate::link::{Linked, Linker, List};
use crate::names::display_name;
use crate::target::{Arch, Profile};

type Kernel = (Option<Unit>, Box<str>);

pub(crate) struct Survey<'p> {
    pub(crate) list: List<'p>,
    /// The parts that hold each kernel, in order.
    pub(crate) holders: IndexMap<Kernel, Vec<usize>, RandomState>,
    /// Whether Intel's SYCL runtime chooses among a part's kernels.
    pub(crate) is_sycl: Vec<bool>,
}

impl<'p> Survey<'p> {
    #[cfg(feature = "host")]
    pub(crate) fn of_library(parts: &'p [Part<'_>]) -> Result<Self> {
        Self::of(parts, true)
    }

    pub(super) fn of_syclbin(parts: &'p [Part<'_>]) -> Result<Self> {
        Self::of(parts, false)
    }

    fn of(parts: &'p [Part<'_>], is_library: bool) -> Result<Self> {
        let mut interfaces = parts.iter().map(Part::interface).collect::<Result<Vec<_>>>()?;
        // A part does not know what it will be written into.
        interfaces
            .iter_mut()
            .for_each(|it| it.code.is_in_library = is_library && it.is_from_compiler);
        let mut holders = IndexMap::<_, Vec<_>, _>::default();
        for (position, (part, interface)) in parts.iter().zip(&interfaces).enumerate() {
            let unit = part.image().and_then(|image| image.unit());
            interface
                .kernels()
                .for_each(|it| holders.entry((unit, it.into())).or_default().push(position));
        }
        let is_sycl = |part: &Part<'_>| {
            let labels = part.image().and_then(|image| image.labels().ok());
            labels.is_some_and(|labels| labels.producer.as_deref() == Some("sycl"))
        };
        let is_sycl = parts.iter().map(|part| is_library && is_sycl(part)).collect();
        let delivery = if is_library { Delivery::AsStored } else { Delivery::Checked };
        Ok(Self { list: List::new(interfaces, delivery), holders, is_sycl })
    }

    #[cfg(feature = "host")]
    pub(crate) fn interface(&self, part: usize) -> &crate::interface::Interface<'p> {
        &self.list.images()[part]
    }

    pub(crate) fn linker(&self, device: Profile) -> Linker<'p, &List<'p>> {
        Linker::new(&self.list, device)
    }

    /// What a kernel runs from on the linker's device, if it runs there.
    pub(crate) fn choose(
        &self,
        linker: &mut Linker<'p, &List<'p>>,
        kernel: &Kernel,
    ) -> Option<Linked<'p, usize>> {
        let holders = self.holders.get(kernel)?.clone();
        match holders.iter().all(|&part| self.is_sycl[part]) {
            true => linker.kernel_in_library(&kernel.1, holders).0,
            false => linker.kernel(&kernel.1, holders).0,
        }
    }

    /// Fails if one of the `devices` fares worse than `before` with a kernel whose symbol
    /// `counts`, and whose old verdict is no worse than `worst`.
    pub(crate) fn check_no_worse(
        &self,
        before: &Survey<'_>,
        devices: impl IntoIterator<Item = Arch>,
        counts: impl Fn(&str) -> bool,
        worst: Verdict,
    ) -> Result<()> {
        for arch in devices {
            let profile = Profile::typical(&arch);
            let (mut old, mut new) = (before.linker(profile.clone()), self.linker(profile));
            for kernel in before.holders.keys().filter(|(_, symbol)| counts(symbol)) {
                let was =
                    before.choose(&mut old, kernel).map_or(Verdict::Unusable, |it| it.verdict);
                if was > worst {
                    continue;
                }
                let is = self.choose(&mut new, kernel).map_or(Verdict::Unusable, |it| it.verdict);
                if is > was {
                    let kernel = display_name(&kernel.1).into_owned();
                    return Err(Error::Worse { kernel, arch, verdicts: [was, is] });
                }
            }
        }
        Ok(())
    }
}
