//! Checks a launch's ranges, and finds a work-group size where the driver will not.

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

    /// The launch in a driver's terms, without its arguments; `None` if it has no work-items.
    pub(crate) fn check(&self, launch: &Launch<'_>) -> Result<Option<RawLaunch<'static>>, String> {
        let (range, dimensions) = (launch.global, launch.global.dimensions());
        for (what, other) in [("work-group size", launch.local), ("offset", launch.offset)] {
            if let Some(other) = other.filter(|other| other.dimensions() != dimensions) {
                return Err(format!(
                    "the range {range} and the {what} {other} differ in dimensions"
                ));
            }
        }
        let global = range.for_backend(1);
        let offset = launch.offset.map_or([0; 3], |offset| offset.for_backend(0));
        let given = launch.local.map(|local| local.for_backend(1));
        if let Some(wanted) = self.required(dimensions) {
            if wanted.dimensions() != dimensions {
                let count = wanted.dimensions();
                return Err(format!(
                    "it requires work-groups of {wanted}, so the range needs {count} dimension(s), not {range}"
                ));
            }
            if let Some(local) = launch.local.filter(|_| given != self.required) {
                return Err(format!("it requires work-groups of {wanted}, not {local}"));
            }
        }
        if global.contains(&0) {
            return Ok(None);
        }
        let ends = global.iter().zip(offset).map(|(size, offset)| size.checked_add(offset));
        let Some(bound) = ends.into_iter().try_fold(1_usize, |items, end| items.checked_mul(end?))
        else {
            return Err(format!("the range {range} has more work-items than can be counted"));
        };
        if bound > MAX_INT && self.is_sycl && !launch.has_wide_ids {
            check_ids_fit_int(range, offset)?;
        }
        let local = match given.or(self.required) {
            Some(local) => Some(self.check_group(local, range).map(|()| local)?),
            None => (!self.driver_chooses).then(|| self.choose_group(global)),
        };
        let dimensions = dimensions as u32;
        Ok(Some(RawLaunch { dimensions, global, local, offset, shared_memory: 0, args: &[] }))
    }

    fn check_group(&self, local: [usize; 3], range: Range) -> Result<(), String> {
        let group = || Range::from_backend(local, range.dimensions());
        if range.for_backend(1).iter().zip(local).any(|(size, part)| !size.is_multiple_of(part)) {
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
    fn choose_group(&self, global: [usize; 3]) -> [usize; 3] {
        let mut room = self.max_items.min(256);
        std::array::from_fn(|axis| {
            let most = room.min(self.max_extents[axis]).min(global[axis]);
            let size =
                (1..=most).rev().find(|&size| global[axis].is_multiple_of(size)).unwrap_or(1);
            room /= size;
            size
        })
    }
}

/// As in Intel's runtime: the number of work-items, and the end of each dimension.
#[cold]
fn check_ids_fit_int(range: Range, offset: [usize; 3]) -> Result<(), String> {
    let ends = range.for_backend(1).into_iter().zip(offset).map(|(size, offset)| size + offset);
    match ends.chain(range.count()).max().filter(|&end| end > MAX_INT) {
        Some(end) => Err(format!(
            "its IDs run to {end}, and SYCL code takes them to fit an `int`. If it was built with \
             -fno-sycl-id-queries-fit-in-int, say so (`Launch::wide_ids`, or `--wide-ids`)"
        )),
        None => Ok(()),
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
        geometry.check(&launch).map(|raw| raw.unwrap().local.unwrap())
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
