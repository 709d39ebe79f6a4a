//! Checks a launch's ranges, and finds a work-group size where the driver will not.

use std::hint::cold_path;

use syclbin::properties::{KernelLimits, Requirements};

use super::{Launch, Range};
use crate::backend::{RawKernel, RawLaunch};
use crate::context::DeviceContext;

/// The largest ID that SYCL code expects, unless it was built for more.
const MAX_INT: usize = i32::MAX as usize;

/// The work-groups that one kernel takes on one device. Sizes are in backend order.
pub(crate) struct Geometry {
    required: Option<[usize; 3]>,
    dimensions: Option<usize>,
    pub(crate) max_items: usize,
    max_extents: [usize; 3],
    driver_chooses: bool,
    is_sycl: bool,
}

impl Geometry {
    pub(crate) fn new(
        needs: Option<&Requirements>,
        own: &KernelLimits,
        kernel: &dyn RawKernel,
        context: &DeviceContext,
        is_sycl: bool,
    ) -> Self {
        let device = context.device.info();
        let narrow = |sizes: [u64; 3]| sizes.map(|size| size.try_into().unwrap_or(usize::MAX));
        let stated = own.work_group_size.or(needs.and_then(|needs| needs.work_group_size));
        let required = stated.map(narrow).or(kernel.required_work_group_size());
        let dimensions = own.dimensions.or(needs.and_then(|needs| needs.dimensions));
        let linear = own.max_linear_work_group_size.map_or(usize::MAX, |size| size as usize);
        let own_extents = own.max_work_group_size.map_or([usize::MAX; 3], narrow);
        let extents = device.profile.max_work_item_sizes.unwrap_or([usize::MAX; 3]);
        Self {
            required,
            dimensions: dimensions.filter(|_| required.is_some()).map(|count| count as usize),
            max_items: kernel.max_work_group_size().min(linear),
            max_extents: std::array::from_fn(|axis| extents[axis].min(own_extents[axis])),
            driver_chooses: context.capabilities.chooses_group_size,
            is_sycl,
        }
    }

    /// The work-group that the code demands, in `dimensions` unless it says how many it has.
    pub(crate) fn required(&self, dimensions: usize) -> Option<Range> {
        Some(Range::from_backend(self.required?, self.dimensions.unwrap_or(dimensions)))
    }

    /// Puts the ranges into `raw` in a driver's terms, and returns whether there are work-items.
    #[inline(always)]
    pub(crate) fn check(
        &self,
        launch: &Launch<'_>,
        raw: &mut RawLaunch<'_>,
    ) -> Result<bool, String> {
        let global @ [x, y, z] = launch.global.for_backend(1);
        (raw.dimensions, raw.global) = (launch.global.dimensions() as u32, global);
        let is_bare = launch.local.is_none() & launch.offset.is_none() & self.required.is_none();
        let fits = (1..=MAX_INT).contains(&x.saturating_mul(y).saturating_mul(z));
        if is_bare & fits & self.driver_chooses {
            return Ok(true);
        }
        cold_path();
        self.check_in_full(launch, raw)
    }

    #[inline(never)]
    fn check_in_full(&self, launch: &Launch<'_>, raw: &mut RawLaunch<'_>) -> Result<bool, String> {
        let (range, dimensions) = (launch.global, launch.global.dimensions());
        let differs =
            |other: &Option<Range>| other.is_some_and(|other| other.dimensions() != dimensions);
        if self.required.is_some() || differs(&launch.local) || differs(&launch.offset) {
            self.check_shape(launch)?;
        }
        let global = range.for_backend(1);
        let offset = launch.offset.map_or([0; 3], |offset| offset.for_backend(0));
        let end = |axis: usize| global[axis].saturating_add(offset[axis]);
        if global[0] == 0 || global[1] == 0 || global[2] == 0 {
            return Ok(false);
        }
        if end(0).saturating_mul(end(1)).saturating_mul(end(2)) > MAX_INT {
            self.check_ids(launch, offset)?;
        }
        raw.local = match launch.local.map(|local| local.for_backend(1)).or(self.required) {
            Some(local) => Some(self.check_group(local, range).map(|()| local)?),
            None if self.driver_chooses => None,
            None => Some(self.choose_group(global)),
        };
        raw.offset = offset;
        Ok(true)
    }

    fn check_shape(&self, launch: &Launch<'_>) -> Result<(), String> {
        let (range, dimensions) = (launch.global, launch.global.dimensions());
        for (what, other) in [("work-group size", launch.local), ("offset", launch.offset)] {
            if let Some(other) = other.filter(|other| other.dimensions() != dimensions) {
                return Err(format!(
                    "the range {range} and the {what} {other} differ in dimensions"
                ));
            }
        }
        let Some(wanted) = self.required(dimensions) else { return Ok(()) };
        if wanted.dimensions() != dimensions {
            let count = wanted.dimensions();
            return Err(format!(
                "it requires work-groups of {wanted}, so the range needs {count} dimension(s), not {range}"
            ));
        }
        match launch.local.filter(|&local| local != wanted) {
            Some(local) => Err(format!("it requires work-groups of {wanted}, not {local}")),
            None => Ok(()),
        }
    }

    /// As in Intel's runtime, the number of work-items and the end of each dimension must fit.
    #[cold]
    fn check_ids(&self, launch: &Launch<'_>, offset: [usize; 3]) -> Result<(), String> {
        let range = launch.global;
        let ends =
            range.for_backend(1).into_iter().zip(offset).map(|(size, at)| size.checked_add(at));
        if ends.clone().try_fold(1_usize, |items, end| items.checked_mul(end?)).is_none() {
            return Err(format!("the range {range} has more work-items than can be counted"));
        }
        match ends.chain([range.count()]).flatten().max() {
            Some(end) if end > MAX_INT && self.is_sycl && !launch.has_wide_ids => Err(format!(
                "its IDs run to {end}, and SYCL code takes them to fit an `int`. If it was built with \
                 -fno-sycl-id-queries-fit-in-int, say so (`Launch::wide_ids`, or `--wide-ids`)"
            )),
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_group(&self, local: [usize; 3], range: Range) -> Result<(), String> {
        let group = || Range::from_backend(local, range.dimensions());
        if range
            .for_backend(1)
            .iter()
            .zip(local)
            .any(|(&size, part)| part != 1 && !size.is_multiple_of(part))
        {
            return Err(format!("work-groups of {} do not divide the range {range}", group()));
        }
        if local.iter().product::<usize>() > self.max_items {
            let most = self.max_items;
            return Err(format!(
                "work-groups of {} exceed its limit of {most} work-items",
                group()
            ));
        }
        match local.iter().zip(self.max_extents).find(|(size, most)| *size > most) {
            Some((_, most)) => {
                Err(format!("work-groups of {} exceed a dimension's limit of {most}", group()))
            }
            None => Ok(()),
        }
    }

    /// The largest group of at most 256 that divides the range, filled along the fastest dimension.
    #[inline]
    fn choose_group(&self, global: [usize; 3]) -> [usize; 3] {
        let mut room = self.max_items.min(256);
        let mut size = |axis: usize| {
            let (whole, most) = (global[axis], room.min(self.max_extents[axis]));
            if whole == 1 {
                return 1;
            }
            let size = (2..most.min(whole) + 1)
                .rev()
                .find(|&size| whole.is_multiple_of(size))
                .unwrap_or(1);
            room /= size;
            size
        };
        [size(0), size(1), size(2)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(launch: Launch<'_>) -> Result<[usize; 3], String> {
        let geometry = Geometry {
            required: None,
            dimensions: None,
            max_items: 1024,
            max_extents: [1024, 1024, 64],
            driver_chooses: false,
            is_sycl: true,
        };
        let mut raw = RawLaunch::default();
        geometry.check(&launch, &mut raw).map(|_| raw.local.unwrap())
    }

    #[test]
    fn a_chosen_group_divides_the_range() {
        assert_eq!(group(Launch::new(1024)), Ok([256, 1, 1]));
        assert_eq!(group(Launch::new(1009)), Ok([1, 1, 1]));
        assert_eq!(group(Launch::new([100, 6, 10])), Ok([10, 6, 4]));
    }

    #[test]
    fn ids_past_int_need_the_callers_word() {
        for launch in [
            Launch::new(1 << 31),
            Launch::new([1 << 16, 1 << 15]),
            Launch::new(2).offset(MAX_INT - 1),
        ] {
            assert!(group(launch.clone()).unwrap_err().starts_with("its IDs run to 2147483648"));
            assert!(group(launch.wide_ids()).is_ok());
        }
        assert!(group(Launch::new(MAX_INT)).is_ok());
        assert!(group(Launch::new([2, 2]).offset([1 << 20, 1 << 20])).is_ok());
    }

    #[test]
    fn a_group_is_held_to_each_dimension_of_the_device() {
        let tall = Launch::new([128, 1, 1]).local([128, 1, 1]);
        assert_eq!(
            group(tall).unwrap_err(),
            "work-groups of 128x1x1 exceed a dimension's limit of 64"
        );
        assert_eq!(group(Launch::new([1, 1, 128]).local([1, 1, 128])), Ok([128, 1, 1]));
    }
}
