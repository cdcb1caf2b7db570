//! The material at each hit, with every map applied: `shaders/lib/surface.glsl`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::Vec3;
use triptych_scene::shared::{Map, Material};

use super::ViewContext;
use super::hits::{Hits, interpolate};
use super::lanes::{Column, Vec3x8, packets};
use super::math::one_minus;
use super::texture::{GREEN_BLUE, RED, RGB, TextureSampler};
use super::tile::{Run, Tile};
use super::triangle::{AttributeSet, Triangles};

/// The pixels of a tile that show one material, and their intermediate shading results.
#[derive(Default)]
pub struct MaterialGroup {
    pub hits: Hits,
    /// The unit shading normals, valid after [`shading_normals`].
    pub shading_normal: [Column; 3],
    triangles: Triangles,
    sampler: TextureSampler,
    /// The filtered samples of each of the material's maps.
    base_color: [Column; 3],
    metallic_roughness: [Column; 3],
    normal_texels: [Column; 3],
    occlusion: [Column; 3],
    emissive: [Column; 3],
}

impl AttributeSet {
    /// Adds the texture coordinates that a map is read with.
    pub fn with_map(mut self, map: &Map) -> Self {
        self.uvs[map.uv_set as usize] |= map.is_present();
        self
    }

    pub fn with_base_color(self, context: &ViewContext, material: u32) -> Self {
        let color = context.tables.has_vertex_colors[material as usize];
        Self { color, ..self }.with_map(&context.material(material).base_color_map)
    }

    pub fn with_normal(self, material: &Material) -> Self {
        let tangent = material.normal_map.is_present();
        Self { normal: true, tangent, ..self }.with_map(&material.normal_map)
    }
}

impl MaterialGroup {
    #[inline(always)]
    pub fn reconstruct_hits<S: Simd>(
        &mut self,
        simd: S,
        context: &ViewContext,
        tile: Tile,
        runs: &[Run],
        attributes: AttributeSet,
    ) {
        self.triangles.set_up(context, runs, attributes);
        self.hits.attributes = attributes;
        interpolate(simd, context.view, tile, runs, &self.triangles, &mut self.hits);
        self.sampler.invalidate();
    }

    /// Interpolates the hits, and samples every map that lighting needs.
    #[inline(always)]
    pub fn find_surfaces<S: Simd>(
        &mut self,
        simd: S,
        context: &ViewContext,
        tile: Tile,
        runs: &[Run],
    ) {
        let material = context.material(runs[0].material);
        let Material { metallic_roughness_map, occlusion_map, emissive_map, .. } = material;
        let attributes =
            AttributeSet { position: !context.tables.lights.is_empty(), ..Default::default() }
                .with_base_color(context, runs[0].material)
                .with_normal(material)
                .with_map(metallic_roughness_map)
                .with_map(occlusion_map)
                .with_map(emissive_map);
        self.reconstruct_hits(simd, context, tile, runs, attributes);
        self.sample_base_color(simd, context, material);
        shading_normals(simd, context, material, self);
        let Self { hits, sampler, metallic_roughness, .. } = self;
        sampler.sample::<S, GREEN_BLUE>(
            simd,
            context,
            hits,
            metallic_roughness_map,
            metallic_roughness,
        );
        sampler.sample::<S, RED>(simd, context, hits, occlusion_map, &mut self.occlusion);
        sampler.sample::<S, RGB>(simd, context, hits, emissive_map, &mut self.emissive);
    }

    #[inline(always)]
    pub fn sample_base_color<S: Simd>(
        &mut self,
        simd: S,
        context: &ViewContext,
        material: &Material,
    ) {
        let map = &material.base_color_map;
        self.sampler.sample::<S, RGB>(simd, context, &self.hits, map, &mut self.base_color);
    }

    #[inline(always)]
    pub fn base_color<S: Simd>(&self, simd: S, material: &Material, index: usize) -> Vec3x8<S> {
        let factor = material.base_color.truncate();
        let color = apply_map(simd, factor, &material.base_color_map, &self.base_color, index);
        if self.hits.attributes.color {
            color * Vec3x8::load(simd, &self.hits.color, index)
        } else {
            color
        }
    }

    #[inline(always)]
    pub fn roughness_metallic<S: Simd>(
        &self,
        simd: S,
        material: &Material,
        index: usize,
    ) -> [f32x8<S>; 2] {
        let factor = Vec3::new(0.0, material.roughness, material.metallic);
        let map = &material.metallic_roughness_map;
        let [_, roughness, metallic] =
            apply_map(simd, factor, map, &self.metallic_roughness, index).0;
        // Filtering may round to a little over 1.
        [roughness.min(1.0), metallic.min(1.0)]
    }

    #[inline(always)]
    pub fn occlusion<S: Simd>(&self, simd: S, material: &Material, index: usize) -> f32x8<S> {
        let [occlusion, ..] =
            apply_map(simd, Vec3::ONE, &material.occlusion_map, &self.occlusion, index).0;
        one_minus(one_minus(occlusion) * material.occlusion_strength)
    }

    #[inline(always)]
    pub fn emissive<S: Simd>(&self, simd: S, material: &Material, index: usize) -> Vec3x8<S> {
        apply_map(simd, material.emissive, &material.emissive_map, &self.emissive, index)
    }
}

#[inline(always)]
fn apply_map<S: Simd>(
    simd: S,
    factor: Vec3,
    map: &Map,
    rgb: &[Column; 3],
    index: usize,
) -> Vec3x8<S> {
    let factor = Vec3x8::splat(simd, factor);
    if map.is_present() { factor * Vec3x8::load(simd, rgb, index) } else { factor }
}

/// Computes the shading normals, with the normal map applied: `normal_at` of the shaders.
#[simd]
pub fn shading_normals<S: Simd>(
    simd: S,
    context: &ViewContext,
    material: &Material,
    group: &mut MaterialGroup,
) {
    let MaterialGroup { hits, sampler, normal_texels, .. } = group;
    sampler.sample::<S, RGB>(simd, context, hits, &material.normal_map, normal_texels);
    let (backwards, zero) =
        (Vec3x8::splat(simd, -context.view.forward), Vec3x8::splat(simd, Vec3::ZERO));
    for index in packets(hits.count) {
        let mut normal = Vec3x8::load(simd, &hits.normal, index).normalize_or(backwards);
        if hits.attributes.tangent {
            let tangent = Vec3x8::load(simd, &hits.tangent, index).normalize_or(zero);
            let [x, y, z] = (Vec3x8::load(simd, normal_texels, index) * 2.0 - 1.0).0;
            let y = hits.tangent[3].load(simd, index).simd_lt(0.0).select(-y, y);
            let tangential = tangent * x + normal.cross(tangent) * y;
            normal = (tangential * material.normal_scale + normal * z).normalize_or(normal);
        }
        normal.store(&mut group.shading_normal, index);
    }
}
