//! The conventions of appearance that every format but glTF shares: UVs, vertex colours and the default material.

use glam::{Vec2, Vec3, Vec4};
use triptych_base::srgb;
use triptych_scene::Material;

/// Converts a file's UV, whose v runs up the image, to glTF's, whose v runs down.
pub(super) fn uv(u: f64, v: f64) -> Vec2 {
    Vec2::new(u as f32, (1.0 - v) as f32)
}

/// Divides colours by 255 if any channel reaches 2, since some files write floats from 0 to 255.
pub(super) fn rescale_colors(colors: &mut [Vec3]) {
    if colors.iter().any(|color| color.max_element() >= 2.0) {
        colors.iter_mut().for_each(|color| *color /= 255.0);
    }
}

/// Converts an sRGB vertex colour to opaque linear RGBA.
pub(super) fn to_linear(color: Vec3) -> Vec4 {
    color.map(|level| srgb::decode(level.into()) as f32).extend(1.0)
}

/// The material of surfaces that name none: rough plastic, white so that vertex colours tint it.
pub fn plain_material() -> Material {
    Material { metallic: 0.0, roughness: 0.6, double_sided: true, ..Material::default() }
}

/// [`plain_material`], made grey unless the surface has colours of its own.
pub(super) fn default_material(has_colors: bool) -> Material {
    let grey = if has_colors { 1.0 } else { 0.5 };
    Material { base_color: Vec4::new(grey, grey, grey, 1.0), ..plain_material() }
}
