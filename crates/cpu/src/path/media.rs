//! Nested dielectrics and dispersion: `shaders/path/media.glsl`.

use glam::Vec3A;
use triptych_scene::shared::{LayerFactors, NONE};

use crate::shade::SceneContext;

/// The stack of the materials of the volumes that a ray is in, from the innermost. `NONE` is air.
#[derive(Clone, Copy, PartialEq)]
pub struct Media([u32; 4]);

/// The media on the two sides of a surface.
#[derive(Clone, Copy)]
pub struct Boundary {
    pub before: Media,
    pub beyond: Media,
    /// Whether it lies within a volume that was entered later, and so does nothing.
    pub is_false: bool,
}

fn factors_of<'a>(context: &SceneContext<'a>, material: u32) -> Option<&'a LayerFactors> {
    (material != NONE).then(|| context.layers(material)).flatten().map(|table| &table.factors)
}

/// The index of refraction at a wavelength in nanometres, by the two-term Cauchy equation of
/// `KHR_materials_dispersion`.
fn dispersed_ior(context: &SceneContext, material: u32, wavelength: f32) -> f32 {
    factors_of(context, material).map_or(1.0, |&LayerFactors { ior, dispersion, .. }| {
        let spread = 523_655.0 / (wavelength * wavelength) - 1.5168;
        (ior + (ior - 1.0) * dispersion / 20.0 * spread).max(1.0)
    })
}

pub fn sample_wavelength(random: f32) -> f32 {
    395.0 + 300.0 * random
}

/// A wavelength's colour over its pdf. Each primary is a tent filter, so the mean is white.
pub fn spectral_weight(wavelength: f32) -> Vec3A {
    4.0 * (1.0 - (wavelength - Vec3A::new(620.0, 545.0, 470.0)).abs() / 75.0).max(Vec3A::ZERO)
}

impl Media {
    pub const AIR: Self = Self([NONE; 4]);

    /// The fraction of light that crosses `distance` of the innermost volume, by the Beer-Lambert law.
    #[inline]
    pub fn transmittance(self, context: &SceneContext, distance: f32) -> Vec3A {
        let Some(factors) = factors_of(context, self.0[0]) else { return Vec3A::ONE };
        (Vec3A::from(factors.absorption) * context.tables.scene_radius * -distance).exp()
    }

    /// The boundary of a volume that a ray has hit. A solid may have several materials, so the volume
    /// that a ray leaves is known by its index of refraction.
    pub fn boundary(self, context: &SceneContext, material: u32, is_back_face: bool) -> Boundary {
        let pushed = Self([material, self.0[0], self.0[1], self.0[2]]);
        if !is_back_face {
            return Boundary { before: self, beyond: pushed, is_false: false };
        }
        let ior_of = |material| factors_of(context, material).map(|factors| factors.ior);
        let Some(depth) = self.0.iter().position(|&inside| ior_of(inside) == ior_of(material))
        else {
            // The path began inside this volume.
            return Boundary { before: pushed, beyond: self, is_false: false };
        };
        let mut beyond = self;
        beyond.0[depth] = NONE;
        beyond.0[depth..].rotate_left(1);
        Boundary { before: self, beyond, is_false: depth > 0 }
    }
}

impl Boundary {
    /// A surface that bounds no volume.
    pub fn within(media: Media) -> Self {
        Self { before: media, beyond: media, is_false: false }
    }

    pub fn side(&self, crosses: bool) -> Media {
        if crosses { self.beyond } else { self.before }
    }

    /// The index of refraction of the volume's material, over that of what is outside it.
    pub fn relative_ior(
        &self,
        context: &SceneContext,
        material: u32,
        is_back_face: bool,
        wavelength: f32,
    ) -> f32 {
        let outside = self.side(is_back_face).0[0];
        dispersed_ior(context, material, wavelength) / dispersed_ior(context, outside, wavelength)
    }
}
