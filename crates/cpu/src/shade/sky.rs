//! The prefiltered environment map, laid out for SIMD lookups: `Sky` of `shaders/lib/lights.glsl`.

use std::sync::OnceLock;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use triptych_scene::sampling::{GroundLight, SkyDistribution};
use triptych_scene::{AlbedoTables, PrefilteredEnvironment, SkyPlacement};

use crate::bsdf::Albedos;
use crate::lanes::Vec3x8;
use crate::math::{atan2_turns, one_minus, sin_cos_turns};
use crate::planar::PlanarImage;

/// An environment map's images, and the tables of directional albedos that IBL needs.
pub struct SkyImages {
    /// The unfiltered environment map, and then its prefiltered specular levels.
    levels: Vec<PlanarImage>,
    diffuse: PlanarImage,
    pub albedos: Albedos,
    pub ground_light: GroundLight,
    sampler: OnceLock<Option<SkySampler>>,
}

/// A [`SkyDistribution`], with its pdfs laid out for SIMD lookups.
pub struct SkySampler {
    pub(crate) cdfs: Vec<u32>,
    pub(crate) pdfs: PlanarImage,
}

/// An environment map as it lights one picture.
#[derive(Clone, Copy)]
pub struct Sky<'a> {
    pub images: &'a SkyImages,
    pub placement: SkyPlacement,
}

impl SkyImages {
    pub fn new(environment: &PrefilteredEnvironment, tables: &AlbedoTables) -> Self {
        let PrefilteredEnvironment { radiance, glossy, diffuse } = environment;
        Self {
            levels: [radiance].into_iter().chain(glossy).map(PlanarImage::of_image).collect(),
            diffuse: PlanarImage::of_image(diffuse),
            albedos: Albedos::new(tables),
            ground_light: GroundLight::new(radiance),
            sampler: OnceLock::new(),
        }
    }

    /// The distribution for importance sampling the map, unless it is uniform. It is built on first use.
    pub fn sampler(&self) -> Option<&SkySampler> {
        let radiance = &self.levels[0];
        let sampler = self.sampler.get_or_init(|| {
            let SkyDistribution { size, cdfs, pdfs } =
                SkyDistribution::new(radiance.size(), |x, y| radiance.texel(x, y))?;
            let size = [size.x as usize, size.y as usize];
            Some(SkySampler { cdfs, pdfs: PlanarImage::new(size, 1, |cell, _| pdfs[cell]) })
        });
        sampler.as_ref()
    }
}

impl Sky<'_> {
    /// A direction's equirectangular coordinates. It may have any length.
    #[inline(always)]
    pub fn uv<S: Simd>(&self, Vec3x8([x, y, z]): Vec3x8<S>) -> [f32x8<S>; 2] {
        let (y, z) = if self.placement.z_up { (z, -y) } else { (y, z) };
        let mut u = atan2_turns(z, x) + 0.5;
        if self.placement.rotation != 0.0 {
            u += self.placement.rotation;
            u -= u.floor();
        }
        [u, atan2_turns((x * x + z * z).sqrt(), y) * 2.0]
    }

    /// The unit vector at these coordinates, and the sine of its polar angle.
    #[inline(always)]
    pub fn direction<S: Simd>(&self, [u, v]: [f32x8<S>; 2]) -> (Vec3x8<S>, f32x8<S>) {
        let [sin_phi, cos_phi] = sin_cos_turns(u - 0.5 - self.placement.rotation);
        let [sin_theta, y] = sin_cos_turns(v * 0.5);
        let (x, z) = (sin_theta * cos_phi, sin_theta * sin_phi);
        (Vec3x8(if self.placement.z_up { [x, -z, y] } else { [x, y, z] }), sin_theta)
    }

    #[inline(always)]
    pub fn radiance<S: Simd>(&self, uv: [f32x8<S>; 2]) -> Vec3x8<S> {
        self.images.levels[0].color(uv) * self.placement.intensity
    }

    /// Diffuse IBL: the irradiance over π.
    #[inline(always)]
    pub fn irradiance<S: Simd>(&self, uv: [f32x8<S>; 2]) -> Vec3x8<S> {
        self.images.diffuse.color(uv) * self.placement.intensity
    }

    /// Samples the specular levels, blending the two that each lane's roughness lies between.
    #[inline(always)]
    pub fn prefiltered<S: Simd>(&self, uv: [f32x8<S>; 2], roughness: f32x8<S>) -> Vec3x8<S> {
        let levels = &self.images.levels;
        let lod = roughness.sqrt() * (levels.len() - 1) as f32;
        let mut sum = Vec3x8::zero(lod.simd);
        let (first, last) = (lod.floor().reduce_min() as usize, lod.ceil().reduce_max() as usize);
        for (level, image) in levels.iter().enumerate().take(last.saturating_add(1)).skip(first) {
            let weight = one_minus((lod - level as f32).abs()).max(0.0);
            sum = sum + image.color(uv) * weight;
        }
        sum * self.placement.intensity
    }
}
