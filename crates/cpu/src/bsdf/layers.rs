//! The BSDF's inputs: the core material, and the layers of `shaders/lib/layers.glsl`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use glam::Vec3;
use triptych_scene::shared::{self, LayerFactors};

use super::optics::Frame;
use crate::lanes::Vec3x8;

/// The geometry at eight points.
#[derive(Clone, Copy)]
pub struct Hit<S: Simd> {
    pub wo: Vec3x8<S>,
    /// The triangle's normal, on the side of `wo`. Only the path tracer reads it.
    pub geometric_normal: Vec3x8<S>,
    pub is_back_face: mask32x8<S>,
}

/// The core material at eight points, with every map applied.
#[derive(Clone, Copy)]
pub struct Surface<S: Simd> {
    pub base_color: Vec3x8<S>,
    pub normal: Vec3x8<S>,
    pub metallic: f32x8<S>,
    pub roughness: f32x8<S>,
}

/// The samples of a material's layer maps at eight points.
pub trait LayerTexels<S: Simd> {
    /// The colour of the map with this `LAYER_MAP_` role, or its alpha in red if that is what the
    /// role uses. `None` if the material has no such map.
    fn texel(&self, role: u32) -> Option<Vec3x8<S>>;
}

/// A material's layers at eight points, with every map applied.
#[derive(Clone, Copy)]
pub struct Layers<'a, S: Simd> {
    /// The factors before any map, which say which layers there are.
    pub factors: &'a LayerFactors,
    pub specular: f32x8<S>,
    pub specular_color: Vec3x8<S>,
    /// For a volume, the index of refraction relative to what is outside it.
    pub ior: f32x8<S>,
    pub transmission: f32x8<S>,
    pub thickness: f32x8<S>,
    pub diffuse_transmission: f32x8<S>,
    pub diffuse_transmission_color: Vec3x8<S>,
    pub coat: f32x8<S>,
    pub coat_roughness: f32x8<S>,
    pub coat_normal: Vec3x8<S>,
    pub sheen_color: Vec3x8<S>,
    pub sheen_roughness: f32x8<S>,
    pub anisotropy: f32x8<S>,
    pub anisotropy_direction: Vec3x8<S>,
    pub iridescence: f32x8<S>,
    pub film_thickness: f32x8<S>,
}

impl<'a, S: Simd> Layers<'a, S> {
    /// Applies the maps. `frame` is the TBN matrix on the side of `wo`, which need not be orthonormal.
    #[inline(always)]
    pub fn at(
        simd: S,
        factors: &'a LayerFactors,
        maps: &impl LayerTexels<S>,
        frame: &Frame<S>,
    ) -> Self {
        let white = Vec3x8::splat(simd, Vec3::ONE);
        macro_rules! texel {
            ($role:ident) => {
                maps.texel(shared::$role).unwrap_or(white)
            };
        }
        let mut coat_normal = frame.0[2];
        if let Some(texel) = maps.texel(shared::LAYER_MAP_COAT_NORMAL) {
            let ([x, y, z], scale) = ((texel * 2.0 - 1.0).0, factors.coat_normal_scale);
            coat_normal = frame.world(Vec3x8([x * scale, y * scale, z])).normalize_or(coat_normal);
        }
        let rotation = factors.anisotropy_direction;
        let mut direction = Vec3x8::splat(simd, rotation.extend(0.0));
        if let Some(texel) = maps.texel(shared::LAYER_MAP_ANISOTROPY) {
            let [x, y, _] = (texel * 2.0 - 1.0).0;
            direction = direction * x + Vec3x8::splat(simd, rotation.perp().extend(0.0)) * y;
        }
        let film_range = factors.film_thickness - factors.film_min_thickness;
        Self {
            factors,
            specular: texel!(LAYER_MAP_SPECULAR).0[0] * factors.specular,
            specular_color: texel!(LAYER_MAP_SPECULAR_COLOR)
                * Vec3x8::splat(simd, factors.specular_color),
            ior: f32x8::splat(simd, factors.ior),
            transmission: texel!(LAYER_MAP_TRANSMISSION).0[0].min(1.0) * factors.transmission,
            thickness: texel!(LAYER_MAP_THICKNESS).0[1] * factors.thickness,
            diffuse_transmission: texel!(LAYER_MAP_DIFFUSE_TRANSMISSION).0[0].min(1.0)
                * factors.diffuse_transmission,
            diffuse_transmission_color: texel!(LAYER_MAP_DIFFUSE_TRANSMISSION_COLOR)
                * Vec3x8::splat(simd, factors.diffuse_transmission_color),
            coat: texel!(LAYER_MAP_COAT).0[0] * factors.coat,
            coat_roughness: texel!(LAYER_MAP_COAT_ROUGHNESS).0[1].min(1.0) * factors.coat_roughness,
            coat_normal,
            sheen_color: texel!(LAYER_MAP_SHEEN_COLOR) * Vec3x8::splat(simd, factors.sheen_color),
            sheen_roughness: texel!(LAYER_MAP_SHEEN_ROUGHNESS).0[0].min(1.0)
                * factors.sheen_roughness,
            anisotropy: texel!(LAYER_MAP_ANISOTROPY).0[2] * factors.anisotropy,
            anisotropy_direction: frame.world(direction),
            iridescence: texel!(LAYER_MAP_IRIDESCENCE).0[0] * factors.iridescence,
            film_thickness: texel!(LAYER_MAP_FILM_THICKNESS).0[1] * film_range
                + factors.film_min_thickness,
        }
    }

    /// Whether the surface is the boundary of a volume, and not a thin wall.
    pub fn bounds_volume(&self) -> bool {
        self.factors.transmission > 0.0 && self.factors.thickness > 0.0
    }
}
