//! Puts blended splats over a finished picture, as `shaders/splats/composite.comp` does.

use glam::{Vec3, Vec4};
use triptych_base::srgb;
use triptych_scene::Backdrop;

/// The images that splats go over, or one band of their rows.
pub struct Film<'a> {
    /// The tone-mapped picture, as sRGB with straight alpha.
    display: &'a mut [[u8; 4]],
    /// The radiance, with the surfaces' coverage in alpha. It may be empty if there are no surfaces.
    radiance: &'a mut [[f32; 4]],
    /// Whether the radiance gets the splats too, after which it can take no more samples.
    is_final: bool,
    /// The background's display values, unless the environment map shows.
    background: Option<Vec4>,
}

/// One pixel's splats.
pub struct Layer {
    pub color: Vec3,
    /// The transmittance of those in front of the pixel's surface.
    pub in_front: f32,
    /// The opacity of the others, as a share of the pixel.
    pub behind: f32,
}

impl<'a> Film<'a> {
    pub fn new(
        display: &'a mut [[u8; 4]],
        radiance: &'a mut [[f32; 4]],
        is_final: bool,
        backdrop: Backdrop,
    ) -> Self {
        let color = backdrop.rgba();
        let background =
            (backdrop != Backdrop::Sky).then(|| color.truncate().map(srgb::encode).extend(color.w));
        Self { display, radiance, is_final, background }
    }

    pub(super) fn into_bands(self, pixels: usize) -> impl Iterator<Item = Self> {
        let Self { display, radiance, is_final, background } = self;
        let mut radiances = radiance.chunks_mut(pixels);
        display.chunks_mut(pixels).map(move |display| Self {
            display,
            radiance: radiances.next().unwrap_or_default(),
            is_final,
            background,
        })
    }

    pub(super) fn coverage(&self, pixel: usize) -> f32 {
        self.radiance.get(pixel).map_or(0.0, |radiance| radiance[3])
    }

    #[inline]
    pub(super) fn composite(&mut self, pixel: usize, Layer { color, in_front, behind }: Layer) {
        let (own, background) = (color.extend(1.0 - in_front + behind), self.background);
        // This takes and gives display values with straight alpha. The splats behind the surface replace the background.
        let over = |under: Vec4| {
            let under = (under * under.w).with_w(under.w);
            let sum = own + under * in_front - background.unwrap_or(under) * behind;
            (sum.max(Vec4::ZERO) / sum.w.max(1e-6)).with_w(sum.w)
        };
        let levels = over(Vec4::from(self.display[pixel].map(f32::from)) / 255.0) * 255.0 + 0.5;
        self.display[pixel] = levels.to_array().map(|level| level as u8);
        if let Some(stored) = self.radiance.get_mut(pixel).filter(|_| self.is_final) {
            let radiance = Vec4::from(*stored);
            let alpha = background
                .map_or(1.0, |background| background.w + (1.0 - background.w) * radiance.w);
            let result = over(
                (radiance.truncate().max(Vec3::ZERO) / alpha.max(1e-6))
                    .map(srgb::encode)
                    .extend(alpha),
            );
            let linear =
                result.truncate().map(|value| srgb::decode(value.into()) as f32) * result.w;
            *stored = linear.extend(own.w + in_front * radiance.w).into();
        }
    }
}
