//! One sample of a map on mip 0, for the tests that a ray makes on its way: `texel_at` of
//! `shaders/path/shared.glsl`.

use std::sync::LazyLock;

use glam::{Vec2, Vec4};
use triptych_base::srgb;
use triptych_scene::shared::Map;
use triptych_scene::{ColorSpace, Filter, Wrap};

use super::context::SceneContext;

static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|level| srgb::decode_level(level as u8)));

impl SceneContext<'_> {
    /// A map's linear RGBA at a point of its UV set, or white without a map.
    pub(crate) fn texel_at(&self, map: &Map, uv: Vec2) -> Vec4 {
        let Some((texture, sampler)) = self.tables.binding(self.scene, map) else {
            return Vec4::ONE;
        };
        let uv = map.uv_transform().transform_point2(uv);
        let is_nearest = sampler.mag_filter == Filter::Nearest;
        let ([left, right], across) = axis_texels(uv.x, texture.width, sampler.wrap[0], is_nearest);
        let ([upper, lower], down) = axis_texels(uv.y, texture.height, sampler.wrap[1], is_nearest);
        let decode = (texture.color_space == ColorSpace::Srgb).then(|| &*LINEAR_FROM_SRGB);
        let texel = |x: usize, y: usize| {
            let levels = texture.texels[y * texture.width as usize + x].to_ne_bytes();
            let linear = Vec4::from(levels.map(f32::from)) / 255.0;
            decode.map_or(linear, |table| {
                Vec4::from(levels.map(|level| table[usize::from(level)])).with_w(linear.w)
            })
        };
        // This form of interpolation keeps an opaque texture at exactly 1.
        let mix = |from: Vec4, to: Vec4, t: f32| from + (to - from) * t;
        let row = |y| mix(texel(left, y), texel(right, y), across);
        mix(row(upper), row(lower), down)
    }
}

/// The two texels that a coordinate falls between, and the weight of the second.
fn axis_texels(coordinate: f32, size: u32, wrap: Wrap, is_nearest: bool) -> ([usize; 2], f32) {
    let position = coordinate * size as f32 - if is_nearest { 0.0 } else { 0.5 };
    let truncated = position.clamp(-1e9, 1e9) as i32;
    let (first, size) = (truncated - i32::from(truncated as f32 > position), size as i32);
    let wrapped = |texel: i32| match wrap {
        _ if (0..size).contains(&texel) => texel,
        Wrap::Repeat => texel.rem_euclid(size),
        Wrap::Mirror => texel.rem_euclid(2 * size).min((-1 - texel).rem_euclid(2 * size)),
        Wrap::Clamp => texel.clamp(0, size - 1),
    };
    #[expect(clippy::manual_clamp, reason = "`clamp` would pass a NaN on")]
    let weight = if is_nearest { 0.0 } else { (position - first as f32).min(1.0).max(0.0) };
    ([wrapped(first) as usize, wrapped(first + 1) as usize], weight)
}
