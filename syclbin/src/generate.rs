//! Values for structure-aware fuzzing. Each is one that the writers accept.

use arbitrary::{Arbitrary, Result, Unstructured};

use crate::Release;
use crate::properties::{Aspect, ByteArray, PropertySets, Value};
use crate::target::Arch;

/// Few enough that two draws are often related, and with every way of being related.
#[rustfmt::skip]
const ARCHS: [&str; 18] = [
    "pvc", "tgllp", "acm_g10", "acm_g11", "bmg_g21", "lnl_m", "40.1.0",
    "sm_80", "sm_86", "sm_90", "sm_90a",
    "gfx90a", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1100", "gfx11-generic",
    "x86_64", "sapphirerapids",
];

impl<'a> Arbitrary<'a> for Arch {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        input.choose(&ARCHS)?.parse().map_err(|_| arbitrary::Error::IncorrectFormat)
    }
}

/// Most are known; a few are not.
impl<'a> Arbitrary<'a> for Aspect {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        let release: Release = input.arbitrary()?;
        Ok(Self::from_number(input.int_in_range(0..=release.last_aspect() + 2)?, release))
    }
}

impl<'a> Arbitrary<'a> for Value<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        if input.arbitrary()? {
            return Ok(Self::Number(input.arbitrary()?));
        }
        let data: &[u8] = input.arbitrary()?;
        let bits = (data.len() as u64 * 8).saturating_sub(input.int_in_range(0..=7)?);
        Ok(ByteArray::with_bits(data, bits).into())
    }
}

/// Any names and values that property text can hold.
impl<'a> Arbitrary<'a> for PropertySets<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        let mut sets = Self::new();
        for set in input.arbitrary_iter::<(&str, Vec<(&str, Value<'_>)>)>()? {
            let (name, properties) = set?;
            // A name that the text cannot hold is refused, and so left out.
            let _ = sets.insert_set(name);
            for (key, value) in properties {
                let _ = sets.insert(name, key, value);
            }
        }
        Ok(sets)
    }
}
