//! The alpha test's texture lookup, for the rasterizer: `shaders/lib/mask.glsl`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use glam::{Affine2, Vec2};
use triptych_scene::{Filter, FlatScene, Material, Primitive, Sampler, Texture};

use super::taps::{MipLevels, axis_texels, wrapped};
use super::texture::unpack_channel;
use crate::lanes::gather_pairs;
use crate::math::mix;

/// The inputs of a material's alpha test.
#[derive(Clone, Copy)]
pub struct AlphaTest<'a> {
    map: Option<(&'a Texture, Sampler)>,
    uv_set: usize,
    uv_transform: Affine2,
    factor: f32,
    pub cutoff: f32,
}

impl<'a> AlphaTest<'a> {
    pub fn new(scene: &'a FlatScene, material: &Material) -> Self {
        let map = material.base_color_map;
        Self {
            map: map.map(|map| (&*scene.textures[map.texture.0], map.sampler)),
            uv_set: map.map_or(0, |map| map.uv_set.into()),
            uv_transform: map.map_or(Affine2::IDENTITY, |map| map.transform),
            factor: material.base_color.w,
            cutoff: material.alpha_cutoff(),
        }
    }

    /// A vertex's base colour texture coordinates, with the UV transform applied.
    pub fn uv_at(&self, primitive: &Primitive, vertex: u32) -> Vec2 {
        let uv = primitive.uvs[self.uv_set].get(vertex as usize).copied().unwrap_or_default();
        self.uv_transform.transform_point2(uv)
    }

    /// The material's alpha at eight points. The inputs of an unused lane may hold anything.
    #[inline(always)]
    pub fn alpha<S: Simd>(&self, simd: S, uv: [f32x8<S>; 2], vertex_alpha: f32x8<S>) -> f32x8<S> {
        let mut alpha = vertex_alpha * self.factor;
        if let Some((texture, sampler)) = self.map {
            alpha *= alpha_at(simd, texture, sampler, uv[0], uv[1]);
        }
        alpha
    }
}

/// Samples the alpha of mip 0, from 0 to 1.
#[inline(always)]
fn alpha_at<S: Simd>(
    simd: S,
    texture: &Texture,
    sampler: Sampler,
    u: f32x8<S>,
    v: f32x8<S>,
) -> f32x8<S> {
    let ([width, height], [wrap_u, wrap_v]) = (MipLevels::first(simd, texture).size, sampler.wrap);
    let nearest = (sampler.mag_filter == Filter::Nearest).then_some(mask32x8::splat(simd, true));
    let x = axis_texels(wrapped(u, wrap_u), width, wrap_u, nearest);
    let y = axis_texels(wrapped(v, wrap_v), height, wrap_v, nearest);
    let crosses_seam = x.second.simd_ne(x.first + 1).any_true();
    let mut rows = [u; 2];
    for (alpha, row) in rows.iter_mut().zip([y.first * width, y.second * width]) {
        let [left, mut right] =
            gather_pairs(simd, &texture.texels, &(row + x.first).cast_unsigned());
        if crosses_seam {
            [right, _] = gather_pairs(simd, &texture.texels, &(row + x.second).cast_unsigned());
        }
        *alpha = mix(unpack_channel(left, 3), unpack_channel(right, 3), x.weight);
    }
    // Interpolating and dividing keep an opaque texture at exactly 1, for a cutoff of 1.
    mix(rows[0], rows[1], y.weight) / 255.0
}
