//! Checks a launch's ranges, and finds a work-group size where the driver will not.

use syclbin::interface::Interface;
use syclbin::properties::KernelLimits;

use super::{Launch, Range};
use crate::backend::{RawKernel, RawLaunch};
use crate::{Backend, DeviceInfo};

/// The work-groups that one kernel takes on one device. Sizes are in backend order.
pub(crate) struct Limits {
    required: Option<[usize; 3]>,
    dimensions: Option<usize>,
    max_items: usize,
    max_extents: [usize; 3],
    driver_chooses: bool,
}

impl Limits {
    pub(crate) fn new(
        image: Option<&Interface<'_>>,
        own: &KernelLimits,
        kernel: &dyn RawKernel,
        device: &DeviceInfo,
    ) -> Self {
        let narrow = |sizes: [u64; 3]| sizes.map(|size| size.try_into().unwrap_or(usize::MAX));
        let needs = image.map(Interface::requirements);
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
            driver_chooses: matches!(device.backend, Some(Backend::OpenCl | Backend::LevelZero)),
        }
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
        if let Some(required) = self.required {
            let wanted = Range::from_backend(required, self.dimensions.unwrap_or(dimensions));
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
        if ends.into_iter().try_fold(1_usize, |items, end| items.checked_mul(end?)).is_none() {
            return Err(format!("the range {range} has more work-items than can be counted"));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn group(launch: Launch<'_>) -> Result<[usize; 3], String> {
        let limits = Limits {
            required: None,
            dimensions: None,
            max_items: 1024,
            max_extents: [1024, 1024, 64],
            driver_chooses: false,
        };
        limits.check(&launch).map(|raw| raw.unwrap().local.unwrap())
    }

    #[test]
    fn a_chosen_group_divides_the_range() {
        assert_eq!(group(Launch::new(1024)), Ok([256, 1, 1]));
        assert_eq!(group(Launch::new(1009)), Ok([1, 1, 1]));
        assert_eq!(group(Launch::new([100, 6, 10])), Ok([10, 6, 4]));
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
