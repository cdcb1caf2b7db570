//! Metering: the exposure that suits the pixels that a model covers.

use anyhow::Result;
use glam::{Vec3, Vec4};

use super::{Background, Settings};
use crate::picture::Picture;

/// The key of Reinhard et al., "Photographic Tone Reproduction for Digital Images" (2002). It is
/// above their 0.18 because the neutral tone curve subtracts 0.04, and so shows as middle grey.
const KEY: f32 = 0.25;
/// The luminance of linear sRGB (ITU-R BT.709).
const LUMINANCE: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);
/// About how many pixels of one picture are read.
const MAX_READINGS: usize = 1 << 14;
/// With fewer covered pixels than this, a model is looked at more closely.
const MIN_READINGS: usize = 256;

/// The radiance of covered pixels, from one picture or from several frames of a sequence.
#[derive(Default)]
pub(crate) struct Meter(Vec<Vec3>);

impl Meter {
    /// Adds the view of `settings`, from a small picture that `render` draws in colour.
    pub fn measure(
        &mut self,
        settings: &Settings,
        mut render: impl FnMut(&Settings) -> Result<Picture>,
    ) -> Result<()> {
        settings.check()?;
        let mut small = Settings {
            pipeline: settings.pipelines()[0],
            background: Background::Transparent,
            denoise: false,
            frozen: None,
            triptych: None,
            keeps_floats: true,
            ..settings.clone()
        };
        small.samples = Some(if small.traces_light() { 16 } else { 1 });
        let (long_side, mut found) = (settings.size[0].max(settings.size[1]), Self::default());
        for wanted_side in [128, 512, 2048] {
            small.size = settings.size.map(|side| side.div_ceil(long_side.div_ceil(wanted_side)));
            found = Self::of(&render(&small)?, Background::Transparent);
            if found.0.len() >= MIN_READINGS || small.size == settings.size {
                break;
            }
        }
        self.0.append(&mut found.0);
        Ok(())
    }

    /// Reads a colour picture that has its floats, and was drawn over `background`.
    pub fn of(picture: &Picture, background: Background) -> Self {
        let pixels = picture.floats().unwrap_or_default().as_chunks::<4>().0;
        let behind = background.backdrop().rgba().truncate();
        let read = |stride: usize| {
            let pixels = pixels.iter().step_by(stride).map(|&pixel| Vec4::from(pixel));
            // A faint edge says little, unless the whole model is that faint.
            let min_coverage = pixels.clone().map(|pixel| pixel.w).fold(0.0, f32::max) / 2.0;
            let radiance = |pixel: Vec4| match background {
                Background::Sky => pixel.truncate(),
                _ => (pixel.truncate() - behind * (1.0 - pixel.w)) / pixel.w,
            };
            let covered = pixels.filter(|pixel| pixel.w > min_coverage && pixel.is_finite());
            covered.map(radiance).collect::<Vec<_>>()
        };
        // An odd stride does not keep to the same few columns.
        let sparse = read((pixels.len() / MAX_READINGS) | 1);
        Self(if sparse.len() < MIN_READINGS { read(1) } else { sparse })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The exposure that takes the log-average luminance, without its outer tenths, to middle grey,
    /// or less if more than a tenth of the pixels would then clip. It is rounded to 0.1 stops, so
    /// that the printed number gives the same picture. Black pixels do not count.
    pub fn stops(&self) -> f32 {
        let lit = Self(self.0.iter().copied().filter(|it| it.dot(LUMINANCE) > 1e-12).collect());
        let Some(highlight) = lit.peak_quantile(0.9) else { return 0.0 };
        let mut logs: Vec<_> = lit.0.iter().map(|it| it.dot(LUMINANCE).log2()).collect();
        logs.sort_by(f32::total_cmp);
        let middle = &logs[logs.len() / 10..logs.len() - logs.len() / 10];
        let mean = middle.iter().copied().map(f64::from).sum::<f64>() / middle.len() as f64;
        let stops = (KEY.log2() - mean as f32).min(-highlight.log2());
        // Adding zero turns -0 into +0.
        (stops.clamp(-64.0, 64.0) * 10.0).round() / 10.0 + 0.0
    }

    /// A warning, if the picture comes out washed out or black at this exposure.
    pub fn warning(&self, exposure: f32) -> Option<&'static str> {
        let exposed = |share: f32| Some(self.peak_quantile(share)? * exposure.exp2());
        if exposed(0.5)? > 2.0 || exposed(0.75)? > 8.0 {
            Some("the picture is washed out; --exposure auto chooses an exposure that suits it")
        } else if self.peak_quantile(1.0)? < 1e-6 * exposure.exp2().recip().min(1.0) {
            Some(
                "the picture is black, and no --exposure can help: the materials are black, or no light reaches them (see --env)",
            )
        } else if exposed(0.9)? < 0.03 {
            Some("the picture is nearly black; --exposure auto chooses an exposure that suits it")
        } else {
            None
        }
    }

    /// The value that this share of the pixels stay below in all of their channels.
    fn peak_quantile(&self, share: f32) -> Option<f32> {
        let mut peaks: Vec<_> = self.0.iter().map(|radiance| radiance.max_element()).collect();
        let place = (peaks.len().checked_sub(1)? as f32 * share) as usize;
        Some(*peaks.select_nth_unstable_by(place.min(self.0.len() - 1), f32::total_cmp).1)
    }
}
