//! The 3D Gaussians of a primitive of splats.

use glam::Vec3;

use crate::Bounds;
use crate::shared::Gaussian;

/// The most positions that the quantiles of [`Gaussians::core_of`] are taken from.
const MAX_SAMPLES: usize = 1 << 14;

/// What each of a primitive's vertices has as a splat, beside its position. Every value is finite.
#[derive(Debug)]
pub struct Gaussians {
    pub splats: Vec<Gaussian>,
    /// Each splat's spherical harmonics above the constant one, in turn, as RGB: 0, 3, 8 or 15 of them.
    pub harmonics: Vec<Vec3>,
    /// Whether the splats were trained with Mip-Splatting's filter, which keeps their integrals.
    pub is_antialiased: bool,
    /// The bounds of the positions but for the floaters, from [`Self::core_of`].
    pub core: Bounds,
}

impl Gaussians {
    /// The number of spherical harmonics that each splat has above the constant one.
    pub fn coefficients(&self) -> usize {
        self.harmonics.len() / self.splats.len().max(1)
    }

    /// Bounds the positions that are no floaters. A floater lies outside the box of the 5th to the 95th percentile by
    /// over half of that box's longest side.
    pub fn core_of(positions: &[Vec3]) -> Bounds {
        // The golden ratio spreads the sample, whatever period the file's order has.
        let count = positions.len().min(MAX_SAMPLES);
        let index = |n: usize| match positions.len() > MAX_SAMPLES {
            true => {
                ((n as f64 * std::f64::consts::GOLDEN_RATIO).fract() * positions.len() as f64)
                    as usize
            }
            false => n,
        };
        let ranges = [0, 1, 2].map(|axis| {
            let mut values = Vec::from_iter((0..count).map(|n| positions[index(n)][axis]));
            values.sort_unstable_by(f32::total_cmp);
            [count / 20, (count - count / 20).saturating_sub(1)]
                .map(|rank| values.get(rank).copied().unwrap_or_default())
        });
        let [low, high] = [0, 1].map(|end| Vec3::from(ranges.map(|range| range[end])));
        let reach = (high / 2.0 - low / 2.0).max_element();
        let is_core =
            |point: &&Vec3| point.cmpge(low - reach).all() && point.cmple(high + reach).all();
        Bounds::of(positions.iter().filter(is_core).map(|point| point.as_dvec3()))
    }
}
