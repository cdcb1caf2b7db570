//! The user's own limits on a difference, in place of the rules of `verdict`.

use anyhow::{Result, ensure};

use super::Difference;
use super::verdict::Fault;

/// Limits within which two pictures count as the same. If either is set, they replace the rules of [`Difference`],
/// except that sizes, NaNs and infinities must still match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Thresholds {
    /// The largest [mean FLIP error](Difference::mean_flip), from 0 to 1.
    pub max_flip: Option<f64>,
    /// The largest percentage of [pixels that differ visibly](Difference::differing_pixels).
    pub max_differing: Option<f64>,
}

impl Thresholds {
    pub(crate) fn check(&self) -> Result<()> {
        for (field, value, max) in
            [("max_flip", self.max_flip, 1.0), ("max_differing", self.max_differing, 100.0)]
        {
            let value = value.unwrap_or_default();
            ensure!(
                (0.0..=max).contains(&value),
                "`Thresholds::{field}` {value}: it must be from 0 to {max}"
            );
        }
        Ok(())
    }

    pub(crate) fn judge(&self, mut difference: Difference) -> Difference {
        let is_absolute =
            matches!(difference.fault, Some(Fault::Size(_) | Fault::NonFinite { .. }));
        if !is_absolute && *self != Self::default() {
            let (flip, percent) = (
                difference.mean_flip,
                100.0 * difference.differing as f64 / difference.grid.len() as f64,
            );
            let by_flip = self
                .max_flip
                .filter(|&max| f64::from(flip) > max)
                .map(|max| Fault::OverFlip { flip, max });
            let by_pixels = self.max_differing.filter(|&max| percent > max);
            difference.fault =
                by_flip.or(by_pixels.map(|max| Fault::OverDiffering { percent, max }));
        }
        difference
    }
}
