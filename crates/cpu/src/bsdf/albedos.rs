//! The look-up tables of directional albedos.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use triptych_scene::AlbedoTables;
use triptych_scene::shared::GLASS_SLICES;

use crate::math::{clamp, mix};
use crate::planar::{BilinearTap, PlanarImage};

pub struct Albedos {
    opaque: PlanarImage,
    glass: PlanarImage,
    size: f32,
}

impl Albedos {
    pub fn new(AlbedoTables { opaque, glass }: &AlbedoTables) -> Self {
        let size = opaque.width as f32;
        Self { opaque: PlanarImage::of_image(opaque), glass: PlanarImage::of_image(glass), size }
    }

    /// The split sum's scale and bias: GGX's albedo is `f0 * scale + f90 * bias`.
    #[inline(always)]
    pub fn ggx_at<S: Simd>(&self, n_dot_v: f32x8<S>, roughness: f32x8<S>) -> [f32x8<S>; 2] {
        let tap = self.tap(n_dot_v, roughness);
        [self.opaque.fetch(0, &tap), self.opaque.fetch(1, &tap)]
    }

    /// The albedo of white sheen.
    #[inline(always)]
    pub fn sheen_at<S: Simd>(&self, n_dot_v: f32x8<S>, roughness: f32x8<S>) -> f32x8<S> {
        self.opaque.fetch(2, &self.tap(n_dot_v, roughness))
    }

    /// The albedo of a volume's boundary under single scattering, reflected and refracted.
    #[inline(always)]
    pub fn glass_albedo_at<S: Simd>(
        &self,
        n_dot_v: f32x8<S>,
        roughness: f32x8<S>,
        eta: f32x8<S>,
    ) -> f32x8<S> {
        let slice = ((eta - 1.0).abs() / (eta + 1.0)).sqrt() * (GLASS_SLICES - 1) as f32;
        let first = slice.floor().min((GLASS_SLICES - 2) as f32);
        let [x, y] = self.entry(n_dot_v, roughness);
        let mut losses = [slice; 2];
        for (loss, slice) in losses.iter_mut().zip([first, first + 1.0]) {
            let tap = self.glass.tap(x, y + slice * self.size);
            *loss = eta.simd_gt(1.0).select(self.glass.fetch(0, &tap), self.glass.fetch(1, &tap));
        }
        1.0 - mix(losses[0], losses[1], slice - first)
    }

    #[inline(always)]
    fn tap<S: Simd>(&self, n_dot_v: f32x8<S>, roughness: f32x8<S>) -> BilinearTap<S> {
        let [x, y] = self.entry(n_dot_v, roughness);
        self.opaque.tap(x, y)
    }

    #[inline(always)]
    fn entry<S: Simd>(&self, n_dot_v: f32x8<S>, roughness: f32x8<S>) -> [f32x8<S>; 2] {
        let last = self.size - 1.0;
        [clamp(n_dot_v, 0.0, 1.0).sqrt() * last + 1.0, roughness * last + 1.0]
    }
}
