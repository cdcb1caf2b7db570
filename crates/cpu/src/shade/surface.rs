//! The material at each hit, with every map applied: `shaders/lib/surface.glsl`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::Vec3;
use triptych_scene::shared::{self, LayerTable, Map, Material};

use super::ViewContext;
use super::hits::{Hits, interpolate};
use super::texture::{ALPHA, GREEN_BLUE, RED, RGB, TextureSampler};
use super::tile::{Run, Tile};
use super::triangle::{AttributeSet, Triangles};
use crate::bsdf::{Frame, LayerTexels, Layers, Surface};
use crate::lanes::{Column, Vec3x8, packets, set_bits};
use crate::math::one_minus;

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
    /// The samples of the layer maps, by role. It is empty until a material has one.
    layer_texels: Vec<[Column; 3]>,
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

    /// All that a material's maps and layers need.
    pub fn of_material(context: &ViewContext, index: u32) -> Self {
        let material = context.material(index);
        let Material { metallic_roughness_map, occlusion_map, emissive_map, .. } = material;
        let core = Self::default()
            .with_base_color(context, index)
            .with_normal(material)
            .with_map(metallic_roughness_map)
            .with_map(occlusion_map)
            .with_map(emissive_map);
        let Some(LayerTable { factors, maps, .. }) = context.layers(index) else { return core };
        let has_coat_normals = maps[shared::LAYER_MAP_COAT_NORMAL as usize].is_present();
        let tangent = core.tangent || has_coat_normals || factors.anisotropy > 0.0;
        maps.iter().fold(Self { tangent, volume_scale: true, ..core }, Self::with_map)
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
        let (position, material) = (!context.tables.lights.is_empty(), runs[0].material);
        let attributes = AttributeSet { position, ..AttributeSet::of_material(context, material) };
        self.reconstruct_hits(simd, context, tile, runs, attributes);
        sample_maps(simd, context, material, self);
        let map = &context.material(material).occlusion_map;
        self.sampler.sample::<S, RED>(simd, context, &self.hits, map, &mut self.occlusion);
    }

    /// The core material at the eight hits from `index`.
    #[inline(always)]
    pub fn surface<S: Simd>(&self, simd: S, material: &Material, index: usize) -> Surface<S> {
        let [roughness, metallic] = self.roughness_metallic(simd, material, index);
        let normal = Vec3x8::load(simd, &self.shading_normal, index);
        Surface { base_color: self.base_color(simd, material, index), normal, metallic, roughness }
    }

    /// The material's layers at the eight hits from `index`.
    #[inline(always)]
    pub fn layers<'a, S: Simd>(
        &self,
        simd: S,
        table: &'a LayerTable,
        index: usize,
    ) -> Layers<'a, S> {
        let (hits, zero) = (&self.hits, Vec3x8::zero(simd));
        let fallback = Vec3x8::load(simd, &self.shading_normal, index);
        let normal = Vec3x8::load(simd, &hits.normal, index).normalize_or(fallback);
        let mut frame = Frame([zero, zero, normal]);
        if hits.attributes.tangent {
            let tangent = Vec3x8::load(simd, &hits.tangent, index).normalize_or(zero);
            let (bitangent, is_flipped) =
                (normal.cross(tangent), hits.tangent[3].load(simd, index).simd_lt(0.0));
            frame = Frame([tangent, Vec3x8::select(is_flipped, -bitangent, bitangent), normal]);
        }
        let texels =
            PacketTexels { simd, columns: &self.layer_texels, present: table.present, index };
        Layers::at(simd, &table.factors, &texels, &frame)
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

/// The samples of a material's layer maps at the eight hits from `index`.
struct PacketTexels<'a, S> {
    simd: S,
    columns: &'a [[Column; 3]],
    present: u32,
    index: usize,
}

impl<S: Simd> LayerTexels<S> for PacketTexels<'_, S> {
    #[inline(always)]
    fn texel(&self, role: u32) -> Option<Vec3x8<S>> {
        if self.present >> role & 1 == 0 {
            return None;
        }
        Some(Vec3x8::load(self.simd, &self.columns[role as usize], self.index))
    }
}

/// Samples every map of the BSDF and of emission, at hits that have [`AttributeSet::of_material`].
#[simd]
#[inline(never)]
pub fn sample_maps<S: Simd>(simd: S, context: &ViewContext, index: u32, group: &mut MaterialGroup) {
    const IN_ALPHA: [u32; 3] = [
        shared::LAYER_MAP_SPECULAR,
        shared::LAYER_MAP_SHEEN_ROUGHNESS,
        shared::LAYER_MAP_DIFFUSE_TRANSMISSION,
    ];
    let material = context.material(index);
    group.sampler.invalidate();
    group.sample_base_color(simd, context, material);
    shading_normals(simd, context, material, group);
    let MaterialGroup { hits, sampler, metallic_roughness, emissive, layer_texels, .. } = group;
    let map = &material.metallic_roughness_map;
    sampler.sample::<S, GREEN_BLUE>(simd, context, hits, map, metallic_roughness);
    sampler.sample::<S, RGB>(simd, context, hits, &material.emissive_map, emissive);
    let Some(LayerTable { maps, present, .. }) = context.layers(index) else { return };
    for role in set_bits(u64::from(*present)) {
        layer_texels.resize_with(maps.len(), Default::default);
        let (map, texels) = (&maps[role], &mut layer_texels[role]);
        match IN_ALPHA.contains(&(role as u32)) {
            true => sampler.sample::<S, ALPHA>(simd, context, hits, map, texels),
            false => sampler.sample::<S, RGB>(simd, context, hits, map, texels),
        }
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
    let (backwards, zero) = (Vec3x8::splat(simd, -context.view.forward), Vec3x8::zero(simd));
    for index in packets(hits.count) {
        let mut normal = Vec3x8::load(simd, &hits.normal, index).normalize_or(backwards);
        if material.normal_map.is_present() {
            let tangent = Vec3x8::load(simd, &hits.tangent, index).normalize_or(zero);
            let [x, y, z] = (Vec3x8::load(simd, normal_texels, index) * 2.0 - 1.0).0;
            let y = hits.tangent[3].load(simd, index).simd_lt(0.0).select(-y, y);
            let tangential = tangent * x + normal.cross(tangent) * y;
            normal = (tangential * material.normal_scale + normal * z).normalize_or(normal);
        }
        normal.store(&mut group.shading_normal, index);
    }
}
