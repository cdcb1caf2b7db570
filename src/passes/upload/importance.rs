//! The tables from which the path tracer picks bright parts of the sky, and emissive triangles.

use std::collections::HashMap;
use std::f64::consts::PI;

use anyhow::Result;
use glam::Vec3;

use crate::gpu::{StaticBuffer, Uploader};
use crate::scene::{FloatImage, Instance, Scene, srgb};
use crate::shared::{self, Emitter};

/// A larger sky shares a cell among several texels.
const MAX_SKY_CELLS: [u32; 2] = [2048, 1024];
/// 2³², as the shaders' running sums have it.
const WHOLE: f64 = u32::MAX as f64;

pub struct SkyMap {
    table: StaticBuffer,
    size: [u32; 2],
}

impl SkyMap {
    pub(super) fn new(uploader: &mut Uploader, sky: &FloatImage) -> Result<Self> {
        let size = [sky.width.min(MAX_SKY_CELLS[0]), sky.height.min(MAX_SKY_CELLS[1])];
        let is_wanted = uploader.device.features.traces_rays();
        let table = is_wanted.then(|| sky_table(sky, size)).flatten();
        let size = if table.is_some() { size } else { [0; 2] };
        Ok(Self { table: uploader.table("sky's importance", &table.unwrap_or_default())?, size })
    }

    pub fn indices(&self) -> shared::SkyMap {
        shared::SkyMap { table: self.table.index(), width: self.size[0], height: self.size[1] }
    }
}

/// `None` for a sky that is the same all over.
fn sky_table(sky: &FloatImage, size: [u32; 2]) -> Option<Vec<u32>> {
    let ([width, height], across) = (size.map(|side| side as usize), sky.width as usize);
    let ring = |row: usize| ((row as f64 + 0.5) / f64::from(sky.height) * PI).sin();
    let rows =
        || sky.texels.chunks(across).enumerate().map(|(row, texels)| (row, ring(row), texels));
    let light = rows().map(|(_, ring, texels)| ring * texels.iter().map(brightness).sum::<f64>());
    let accumulation =
        light.sum::<f64>() / rows().map(|(_, ring, _)| ring * across as f64).sum::<f64>();

    // Sampling the material finds even light well enough, so only what is above the mean counts
    // (Karlík et al., "MIS Compensation", 2019).
    let mut cells = vec![0.0; width * height];
    for (row, ring, texels) in rows() {
        let cells = &mut cells[row * height / sky.height as usize * width..];
        for (column, texel) in texels.iter().enumerate() {
            cells[column * width / across] +=
                (brightness(texel) - accumulation * 1.001).max(0.0) * ring;
        }
    }
    let by_row: Vec<f64> = cells.chunks(width).map(|row| row.iter().sum()).collect();
    by_row.iter().any(|&sum| sum > 0.0).then(|| {
        let down = running_sums(&by_row);
        let along: Vec<u32> = cells.chunks(width).flat_map(running_sums).collect();
        let densities = chances(&down).zip(along.chunks(width)).flat_map(|(of_row, sums)| {
            chances(sums).map(move |chance| (of_row * chance * (width * height) as f64) as f32)
        });
        let densities: Vec<u32> = densities.map(f32::to_bits).collect();
        [down, along, densities].concat()
    })
}

pub struct Emitters {
    by_instance: StaticBuffer,
    sums: StaticBuffer,
    instance_count: u32,
}

impl Emitters {
    /// An instance is picked by its power, and then one of its triangles by area.
    pub fn new(uploader: &mut Uploader, scene: &Scene) -> Result<Self> {
        let glows = |instance: &Instance| instance.material.emissive != Vec3::ZERO;
        let count =
            if scene.instances().any(|it| glows(&it)) { scene.instances().count() } else { 0 };
        let (mut sums, mut by_primitive) = (vec![0; count], HashMap::new());
        let (mut emitters, mut powers) = (vec![Emitter::default(); count], vec![0.0; count]);
        for (index, instance) in scene.instances().enumerate().filter(|(_, it)| glows(it)) {
            let &mut (emitter, area) = by_primitive.entry(instance.index).or_insert_with(|| {
                let (areas, first_sum) = (areas(scene, &instance), sums.len() as u32);
                sums.extend(running_sums(&areas));
                let (area, triangle_count) = (areas.iter().sum::<f64>(), areas.len() as u32);
                (
                    Emitter { density: (1.0 / area).min(1e30) as f32, first_sum, triangle_count },
                    area,
                )
            });
            emitters[index] = emitter;
            powers[index] = area * stretch(&instance) * glow(scene, &instance);
        }
        let of_instances = running_sums(&powers);
        for (emitter, chance) in emitters.iter_mut().zip(chances(&of_instances)) {
            emitter.density *= chance as f32;
        }
        sums[..count].copy_from_slice(&of_instances);
        Ok(Self {
            by_instance: uploader.table("emitters", &emitters)?,
            sums: uploader.table("emissive triangles", &sums)?,
            instance_count: if powers.iter().any(|&power| power > 0.0) { count as u32 } else { 0 },
        })
    }

    pub fn indices(&self) -> shared::Emitters {
        let (by_instance, sums) = (self.by_instance.index(), self.sums.index());
        shared::Emitters { by_instance, sums, instance_count: self.instance_count }
    }
}

/// In object space, and in the clustered order.
fn areas(scene: &Scene, instance: &Instance) -> Vec<f64> {
    let chunks = scene.clustered()[instance.index.0].chunks.iter();
    let triangles = chunks.flat_map(|chunk| {
        chunk.triangles.iter().map(|corners| corners.map(|corner| chunk.vertices[corner as usize]))
    });
    let area = |corners: [u32; 3]| {
        let [a, b, c] = corners.map(|it| instance.primitive.positions[it as usize].as_dvec3());
        (b - a).cross(c - a).length() / 2.0
    };
    triangles.map(area).collect()
}

/// About how much the transform enlarges an area.
fn stretch(instance: &Instance) -> f64 {
    instance.placement.transform.matrix3.determinant().abs().powf(2.0 / 3.0)
}

/// The mean radiance. It is never zero, as a map's last level may round a few bright texels away.
fn glow(scene: &Scene, instance: &Instance) -> f64 {
    let last_level = |map: crate::scene::Map| scene.textures[map.texture.0].levels().last();
    let texel = instance.material.emissive_map.and_then(last_level).map_or([255; 4], |it| it[0]);
    let [red, green, blue, _] = texel.map(|level| srgb::decode_level(level.max(1)));
    brightness(&(instance.material.emissive * Vec3::new(red, green, blue)))
}

fn brightness(color: &Vec3) -> f64 {
    color.as_dvec3().element_sum() / 3.0
}

/// Where each weight's share of the whole ends.
fn running_sums(weights: &[f64]) -> Vec<u32> {
    let (total, mut sum) = (weights.iter().sum::<f64>(), 0.0);
    let end = |weight: &f64| {
        sum += weight;
        (sum / total * WHOLE).round() as u32
    };
    weights.iter().map(end).collect()
}

/// What rounding has made of the weights.
fn chances(sums: &[u32]) -> impl Iterator<Item = f64> {
    let starts = std::iter::once(&0).chain(sums);
    sums.iter().zip(starts).map(|(end, start)| f64::from(end - start) / WHOLE)
}
