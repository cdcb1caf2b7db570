//! The any-hit test: `accepts_hit` of `shaders/path/shared.glsl`.

use glam::Vec3A;
use triptych_scene::shared::{
    LAYER_MAP_TRANSMISSION, LayerTable, MATERIAL_BLENDED, MATERIAL_TRANSMITS, MAX_CLEAR_ROUGHNESS,
    Material,
};

use super::point::Point;
use super::sampler::{hash, to_unit_float};
use crate::bvh::Intersection;
use crate::shade::SceneContext;

/// The glass that a ray goes straight through.
#[derive(Clone, Copy, PartialEq)]
pub enum Glass {
    None,
    /// Thin walls that are nearly smooth.
    Clear,
    All,
}

#[derive(Clone, Copy)]
pub struct RayPayload {
    /// What the glass along the ray lets through.
    pub transmittance: glam::Vec3,
    seed: u32,
    passes: Glass,
}

/// The opacity at a point: 0 or 1 by the alpha cutoff, unless the material blends.
#[inline(always)]
pub fn opacity_at(context: &SceneContext, material: &Material, point: &Point) -> f32 {
    let is_blended = material.flags & MATERIAL_BLENDED != 0;
    if !is_blended && material.alpha_cutoff <= 0.0 {
        return 1.0;
    }
    let alpha =
        material.base_color.w * point.color().w * point.texel(context, &material.base_color_map).w;
    if is_blended { alpha } else { f32::from(alpha >= material.alpha_cutoff) }
}

/// Schlick's approximation of the Fresnel term, with an F90 of 1.
pub fn fresnel_schlick(f0: f32, cosine: f32) -> f32 {
    f0 + (1.0 - f0) * (1.0 - cosine.abs().min(1.0)).powi(5)
}

impl RayPayload {
    #[inline(always)]
    pub fn new(seed: u32, passes: Glass) -> Self {
        Self { transmittance: glam::Vec3::ONE, seed, passes }
    }

    /// Whether a ray stops at a surface. Blended surfaces use stochastic transparency, hashed so that
    /// the result does not depend on the order of the hits.
    pub fn accepts_hit(
        &mut self,
        context: &SceneContext,
        hit: &Intersection,
        direction: Vec3A,
    ) -> bool {
        let point = Point::new(context, hit.ids, hit.barycentrics);
        let material = context.material(point.instance.material);
        let random = hash(hash(self.seed.wrapping_add(hit.ids[0])).wrapping_add(hit.ids[1]));
        if to_unit_float(random) >= opacity_at(context, material, &point) {
            return false;
        }
        let is_passed = self.passes != Glass::None && material.flags & MATERIAL_TRANSMITS != 0;
        let Some(LayerTable { factors, maps, .. }) =
            context.layers(point.instance.material).filter(|_| is_passed)
        else {
            return true;
        };
        let packed = point.texel(context, &material.metallic_roughness_map);
        let is_clear =
            factors.thickness == 0.0 && material.roughness * packed.y <= MAX_CLEAR_ROUGHNESS;
        if self.passes == Glass::Clear && !is_clear {
            return true;
        }
        let f0 = ((factors.ior - 1.0) / (factors.ior + 1.0)).powi(2);
        let fresnel = factors.specular * fresnel_schlick(f0, point.plane_normal().dot(direction));
        let transmission =
            factors.transmission * point.texel(context, &maps[LAYER_MAP_TRANSMISSION as usize]).x;
        let color = material.base_color * point.texel(context, &material.base_color_map);
        self.transmittance *= color.truncate()
            * transmission
            * (1.0 - material.metallic * packed.z)
            * (1.0 - fresnel);
        self.transmittance.max_element() <= 0.0
    }
}
