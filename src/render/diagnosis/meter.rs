//! The light meter of auto-exposure: it reads the pixels that a model covers.

use glam::{Vec3, Vec4};
use triptych_picture::Picture;

use crate::render::Background;

/// The key value of auto exposure, after Reinhard et al., "Photographic Tone Reproduction for
/// Digital Images" (2002). It is above their 0.18 because the neutral tone curve subtracts 0.04,
/// and so shows as middle grey.
const KEY: f32 = 0.25;
/// The luminance weights of linear sRGB (ITU-R BT.709).
const LUMINANCE: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);
/// The approximate number of pixels that are metered in one picture.
const MAX_METERED_PIXELS: usize = 1 << 14;
/// With fewer covered pixels than this, metering is repeated at a higher resolution.
const MIN_METERED_PIXELS: usize = 256;

/// The light meter of auto exposure: the radiance of the pixels that a model covers, in one picture
/// or in several frames of a sequence.
#[derive(Default)]
pub struct Meter(Vec<Vec3>);

impl Meter {
    /// Whether enough pixels have been metered for a steady result.
    pub fn has_enough_pixels(&self) -> bool {
        self.0.len() >= MIN_METERED_PIXELS
    }

    /// Merges in the pixels that another meter has read.
    pub fn add(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Meters a colour picture that has HDR values, and was drawn over `background`.
    pub fn of(picture: &Picture, background: Background) -> Self {
        let pixels = picture.floats().unwrap_or_default().as_chunks::<4>().0;
        let background_color = background.backdrop().rgba().truncate();
        let read = |stride: usize| {
            let pixels = pixels.iter().step_by(stride).map(|&pixel| Vec4::from(pixel));
            // Pixels of low coverage are unreliable, and are skipped unless the whole model is so
            // faint.
            let min_coverage = pixels.clone().map(|pixel| pixel.w).fold(0.0, f32::max) / 2.0;
            let radiance = |pixel: Vec4| match background {
                Background::Sky => pixel.truncate(),
                _ => (pixel.truncate() - background_color * (1.0 - pixel.w)) / pixel.w,
            };
            let covered = pixels.filter(|pixel| pixel.w > min_coverage && pixel.is_finite());
            covered.map(radiance).collect::<Vec<_>>()
        };
        // An odd stride does not keep to the same few columns.
        let sparse = read((pixels.len() / MAX_METERED_PIXELS) | 1);
        Self(if sparse.len() < MIN_METERED_PIXELS { read(1) } else { sparse })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The exposure in stops that takes the log-average luminance, trimmed by 10 % at each end, to
    /// middle grey, or less if more than a tenth of the pixels would then clip. It is rounded to
    /// 0.1 stops, so that the printed number gives the same picture. Black pixels do not count.
    pub fn stops(&self) -> f32 {
        let lit = Self(self.0.iter().copied().filter(|rgb| rgb.dot(LUMINANCE) > 1e-12).collect());
        let Some(highlight) = lit.peak_quantile(0.9) else { return 0.0 };
        let mut log_luminances: Vec<_> =
            lit.0.iter().map(|rgb| rgb.dot(LUMINANCE).log2()).collect();
        log_luminances.sort_by(f32::total_cmp);
        let trimmed = &log_luminances
            [log_luminances.len() / 10..log_luminances.len() - log_luminances.len() / 10];
        let mean = trimmed.iter().copied().map(f64::from).sum::<f64>() / trimmed.len() as f64;
        let stops = (KEY.log2() - mean as f32).min(-highlight.log2());
        // Adding zero turns -0 into +0.
        (stops.clamp(-64.0, 64.0) * 10.0).round() / 10.0 + 0.0
    }

    /// A warning, if the picture comes out washed out or black at this exposure.
    pub fn warning(&self, exposure: f32) -> Option<&'static str> {
        let exposed = |fraction: f32| Some(self.peak_quantile(fraction)? * exposure.exp2());
        if exposed(0.5)? > 2.0 || exposed(0.75)? > 8.0 {
            Some("the picture is washed out; `Renderer::meter` chooses an exposure that suits it")
        } else if self.peak_quantile(1.0)? < 1e-6 * exposure.exp2().recip().min(1.0) {
            Some(
                "the picture is black, and no `Settings::exposure` can help: the materials are black, or no light reaches them (see `Settings::sky`)",
            )
        } else if exposed(0.9)? < 0.03 {
            Some("the picture is nearly black; `Renderer::meter` chooses an exposure that suits it")
        } else {
            None
        }
    }

    /// The quantile at `fraction` of the metered pixels' largest RGB components, or `None` if there
    /// are no pixels.
    fn peak_quantile(&self, fraction: f32) -> Option<f32> {
        let mut peaks: Vec<_> = self.0.iter().map(|radiance| radiance.max_element()).collect();
        let rank = (peaks.len().checked_sub(1)? as f32 * fraction) as usize;
        Some(*peaks.select_nth_unstable_by(rank.min(self.0.len() - 1), f32::total_cmp).1)
    }
}
