//! The typed view of what code asks of a device.

use super::{Aspect, Property, PropertySets, sets};
use crate::target::Arch;
use crate::{Limits, Release, Result};

/// What every kernel of a module asks of a device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// The features that the code uses.
    pub aspects: Vec<Aspect>,
    /// The features that the source declared with `device_has`.
    pub fixed_target: Vec<Aspect>,
    /// The only work-group size that it takes, in backend order: SYCL's (2, 4) is `[4, 2, 1]`.
    pub work_group_size: Option<[u64; 3]>,
    /// The number of dimensions in which the source gave that size.
    pub dimensions: Option<u32>,
    /// The only sub-group size that it takes.
    pub sub_group_size: Option<u32>,
    /// The architecture that it was compiled for.
    pub compile_target: Option<Arch>,
    /// The matrix shapes that it uses, each as `type,use,rows,columns`.
    pub joint_matrix: Vec<String>,
    /// The matrix products that it uses, each as `A,B,C,D,M,K,N`.
    pub joint_matrix_mad: Vec<String>,
}

impl Requirements {
    /// The required work-group size as the source wrote it.
    pub fn sycl_work_group_size(&self) -> Option<Vec<u64>> {
        let size = self.work_group_size?;
        let used = size.iter().rposition(|&extent| extent != 1).map_or(1, |last| last + 1);
        let dimensions = self.dimensions.map_or(used, |stated| (stated as usize).clamp(used, 3));
        Some(size[..dimensions].iter().rev().copied().collect())
    }
}

impl PropertySets<'_> {
    /// The `compile_target` as it is spelt.
    pub(crate) fn compile_target_text(&self) -> Option<String> {
        self.read(sets::REQUIREMENTS, "compile_target", Property::string).ok()?
    }

    /// The device requirements, with aspects numbered as in `release`.
    pub fn requirements(&self, release: Release) -> Result<Requirements> {
        let mut needs = Requirements::default();
        for property in self.set(sets::REQUIREMENTS) {
            match property.key() {
                "aspects" => needs.aspects = aspects(property, release)?,
                "fixed_target" => needs.fixed_target = aspects(property, release)?,
                "reqd_work_group_size_uint64_t" => {
                    let sizes = property.elements(u64::from_le_bytes)?;
                    needs.work_group_size = Some(three_sizes(property, sizes)?);
                }
                "reqd_work_group_size" => {
                    needs.work_group_size = Some(three_sizes(property, property.numbers()?)?);
                }
                "work_group_num_dim" => needs.dimensions = Some(property.number()?),
                "reqd_sub_group_size" => needs.sub_group_size = Some(property.number()?),
                "compile_target" => needs.compile_target = Arch::from_label(&property.string()?),
                "joint_matrix" => needs.joint_matrix = list(property, ';')?,
                "joint_matrix_mad" => needs.joint_matrix_mad = list(property, ';')?,
                _ => {}
            }
        }
        Ok(needs)
    }
}

pub(super) fn aspects(property: &Property<'_>, release: Release) -> Result<Vec<Aspect>> {
    let numbers = property.numbers()?;
    Limits::admit_aspects(numbers.len())?;
    Ok(numbers.into_iter().map(|number| Aspect::from_number(number, release)).collect())
}

pub(super) fn list(property: &Property<'_>, separator: char) -> Result<Vec<String>> {
    let text = property.string()?;
    Ok(text.split(separator).filter(|item| !item.is_empty()).map(str::to_owned).collect())
}

/// Fills up one to three sizes with ones.
pub(super) fn three_sizes<T: Copy + Into<u64>>(
    property: &Property<'_>,
    sizes: Vec<T>,
) -> Result<[u64; 3]> {
    if !(1..=3).contains(&sizes.len()) {
        return Err(property.error(format_args!("has {} dimensions, not 1 to 3", sizes.len())));
    }
    Ok(std::array::from_fn(|index| sizes.get(index).map_or(1, |&size| size.into())))
}
