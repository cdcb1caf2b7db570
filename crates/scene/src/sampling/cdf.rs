//! Fixed-point CDFs, which the shaders and the CPU sample alike.

use glam::Vec3;

/// The value that stands for 1 in a CDF.
const CDF_ONE: f64 = u32::MAX as f64;

/// The mean of the three channels, by which light is importance sampled.
pub fn brightness(color: &Vec3) -> f64 {
    color.as_dvec3().element_sum() / 3.0
}

/// The CDF of the weights, scaled to [`CDF_ONE`].
pub fn cdf_of(weights: &[f64]) -> Vec<u32> {
    let (total, mut sum) = (weights.iter().sum::<f64>(), 0.0);
    let end = |weight: &f64| {
        sum += weight;
        (sum / total * CDF_ONE).round() as u32
    };
    weights.iter().map(end).collect()
}

/// Each item's probability in a CDF, after rounding.
pub fn probabilities(cdf: &[u32]) -> impl Iterator<Item = f64> {
    let starts = std::iter::once(&0).chain(cdf);
    cdf.iter().zip(starts).map(|(end, start)| f64::from(end - start) / CDF_ONE)
}

/// `sample_cdf` of `shaders/path/lights.glsl`, for several CDFs of `count` items that start at
/// `firsts`. It picks an item from each, and remaps each random number to [0, 1) for reuse. The binary
/// searches run in step and without a branch, so that their loads overlap.
#[inline(always)]
pub fn sample_cdfs<const N: usize>(
    cdfs: &[u32],
    firsts: [u32; N],
    count: u32,
    random: &mut [f32; N],
) -> [u32; N] {
    let targets = random.map(|random| (random * 4_294_967_296.0) as u32);
    let (mut picked, mut length) = ([0; N], count);
    while length > 1 {
        let half = length / 2;
        for lane in 0..N {
            let end = cdfs[(firsts[lane] + picked[lane] + half - 1) as usize];
            picked[lane] += std::hint::select_unpredictable(end <= targets[lane], half, 0);
        }
        length -= half;
    }
    for lane in 0..N {
        let index = (firsts[lane] + picked[lane]) as usize;
        let start = if picked[lane] == 0 { 0 } else { cdfs[index - 1] };
        let within = (targets[lane] - start) as f32 / (cdfs[index] - start).max(1) as f32;
        random[lane] = within.min(0.999_999_94);
    }
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_picked_by_their_weights_and_the_random_number_is_remapped() {
        let cdfs = [vec![7], cdf_of(&[0.0, 1.0, 0.0, 2.0, 1.0, 0.0])].concat();
        let mut random = [0.0, 0.125, 0.5, 0.875, 0.999_999_94];
        assert_eq!(sample_cdfs(&cdfs, [1; 5], 6, &mut random), [1, 1, 3, 4, 4]);
        for (remapped, expected) in random.into_iter().zip([0.0, 0.5, 0.5, 0.5, 1.0]) {
            assert!((remapped - expected).abs() < 1e-6, "{random:?}");
        }
    }
}
