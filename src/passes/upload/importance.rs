//! The CDFs with which NEE importance samples the environment map and emissive triangles.

use std::collections::HashMap;
use std::f64::consts::PI;

use anyhow::Result;
use glam::Vec3;
use triptych_base::srgb;
use triptych_scene::{FloatImage, Instance, Scene};

use crate::gpu::{StaticBuffer, Uploader};
use crate::shared::{
    Emitter, {self},
};

/// The distribution's largest size. A larger environment map shares a cell among several texels.
const MAX_SKY_CELLS: [u32; 2] = [2048, 1024];
/// The value that stands for 1 in the shaders' fixed-point CDFs.
const CDF_ONE: f64 = u32::MAX as f64;

/// The piecewise 2D distribution for importance sampling the environment map.
pub struct SkyDistribution {
    table: StaticBuffer,
    size: [u32; 2],
}

impl SkyDistribution {
    pub(super) fn new(uploader: &mut Uploader, sky: &FloatImage) -> Result<Self> {
        let size = [sky.width.min(MAX_SKY_CELLS[0]), sky.height.min(MAX_SKY_CELLS[1])];
        let is_wanted = uploader.device.features.traces_rays();
        let table = is_wanted.then(|| sky_table(sky, size)).flatten();
        let size = if table.is_some() { size } else { [0; 2] };
        Ok(Self { table: uploader.table("sky's importance", &table.unwrap_or_default())?, size })
    }

    pub fn indices(&self) -> shared::SkyDistribution {
        shared::SkyDistribution {
            table: self.table.index(),
            width: self.size[0],
            height: self.size[1],
        }
    }
}

/// The marginal CDF, the conditional CDFs and each cell's pdf; `None` for a uniform environment.
fn sky_table(sky: &FloatImage, size: [u32; 2]) -> Option<Vec<u32>> {
    let ([width, height], sky_width) = (size.map(|side| side as usize), sky.width as usize);
    let sin_theta = |row: usize| ((row as f64 + 0.5) / f64::from(sky.height) * PI).sin();
    let rows = || {
        sky.texels.chunks(sky_width).enumerate().map(|(row, texels)| (row, sin_theta(row), texels))
    };
    let light =
        rows().map(|(_, sin_theta, texels)| sin_theta * texels.iter().map(brightness).sum::<f64>());
    let mean = light.sum::<f64>()
        / rows().map(|(_, sin_theta, _)| sin_theta * sky_width as f64).sum::<f64>();

    // BSDF sampling finds even light well enough, so only what is above the mean counts (Karlík et
    // al., "MIS Compensation", 2019).
    let mut cells = vec![0.0; width * height];
    for (row, sin_theta, texels) in rows() {
        let cells = &mut cells[row * height / sky.height as usize * width..];
        for (column, texel) in texels.iter().enumerate() {
            cells[column * width / sky_width] +=
                (brightness(texel) - mean * 1.001).max(0.0) * sin_theta;
        }
    }
    let by_row: Vec<f64> = cells.chunks(width).map(|row| row.iter().sum()).collect();
    by_row.iter().any(|&sum| sum > 0.0).then(|| {
        let marginal = cdf_of(&by_row);
        let conditionals: Vec<u32> = cells.chunks(width).flat_map(cdf_of).collect();
        let pdfs = probabilities(&marginal).zip(conditionals.chunks(width)).flat_map(
            |(row_probability, cdf)| {
                probabilities(cdf).map(move |probability| {
                    (row_probability * probability * (width * height) as f64) as f32
                })
            },
        );
        let pdfs: Vec<u32> = pdfs.map(f32::to_bits).collect();
        [marginal, conditionals, pdfs].concat()
    })
}

pub struct Emitters {
    by_instance: StaticBuffer,
    cdfs: StaticBuffer,
    instance_count: u32,
}

impl Emitters {
    /// Builds the CDFs that pick an instance by its power, and then one of its triangles by area.
    pub fn new(uploader: &mut Uploader, scene: &Scene) -> Result<Self> {
        let is_emissive = |instance: &Instance| instance.material.emissive != Vec3::ZERO;
        let count = if scene.instances().any(|instance| is_emissive(&instance)) {
            scene.instance_count()
        } else {
            0
        };
        let (mut cdfs, mut by_primitive) = (vec![0; count], HashMap::new());
        let (mut emitters, mut powers) = (vec![Emitter::default(); count], vec![0.0; count]);
        for (index, instance) in
            scene.instances().enumerate().filter(|(_, instance)| is_emissive(instance))
        {
            let &mut (emitter, area) = by_primitive.entry(instance.index).or_insert_with(|| {
                let (areas, first_cdf) = (areas(scene, &instance), cdfs.len() as u32);
                cdfs.extend(cdf_of(&areas));
                let (area, triangle_count) = (areas.iter().sum::<f64>(), areas.len() as u32);
                (Emitter { pdf: (1.0 / area).min(1e30) as f32, first_cdf, triangle_count }, area)
            });
            emitters[index] = emitter;
            powers[index] = area * area_scale(&instance) * mean_emission(scene, &instance);
        }
        let instance_cdf = cdf_of(&powers);
        for (emitter, probability) in emitters.iter_mut().zip(probabilities(&instance_cdf)) {
            emitter.pdf *= probability as f32;
        }
        cdfs[..count].copy_from_slice(&instance_cdf);
        Ok(Self {
            by_instance: uploader.table("emitters", &emitters)?,
            cdfs: uploader.table("emissive triangles", &cdfs)?,
            instance_count: if powers.iter().any(|&power| power > 0.0) { count as u32 } else { 0 },
        })
    }

    pub fn indices(&self) -> shared::Emitters {
        let (by_instance, cdfs) = (self.by_instance.index(), self.cdfs.index());
        shared::Emitters { by_instance, cdfs, instance_count: self.instance_count }
    }
}

/// Each triangle's area in object space, in the clustered order.
fn areas(scene: &Scene, instance: &Instance) -> Vec<f64> {
    let chunks = scene.clustered()[instance.index.0].chunks.iter();
    let triangles = chunks.flat_map(|chunk| {
        chunk.triangles.iter().map(|corners| corners.map(|corner| chunk.vertices[corner as usize]))
    });
    let area = |corners: [u32; 3]| {
        let [a, b, c] =
            corners.map(|vertex| instance.primitive.positions[vertex as usize].as_dvec3());
        (b - a).cross(c - a).length() / 2.0
    };
    triangles.map(area).collect()
}

/// About how much the transform enlarges an area.
fn area_scale(instance: &Instance) -> f64 {
    instance.placement.transform.matrix3.determinant().abs().powf(2.0 / 3.0)
}

/// The mean emitted radiance. It is never zero, as a map's last level may round a few bright texels
/// away.
fn mean_emission(scene: &Scene, instance: &Instance) -> f64 {
    let last_level = |map: triptych_scene::Map| scene.textures[map.texture.0].levels().last();
    let texel =
        instance.material.emissive_map.and_then(last_level).map_or([255; 4], |texels| texels[0]);
    let [red, green, blue, _] = texel.map(|level| srgb::decode_level(level.max(1)));
    brightness(&(instance.material.emissive * Vec3::new(red, green, blue)))
}

fn brightness(color: &Vec3) -> f64 {
    color.as_dvec3().element_sum() / 3.0
}

/// The CDF of the weights, scaled to [`CDF_ONE`].
fn cdf_of(weights: &[f64]) -> Vec<u32> {
    let (total, mut sum) = (weights.iter().sum::<f64>(), 0.0);
    let end = |weight: &f64| {
        sum += weight;
        (sum / total * CDF_ONE).round() as u32
    };
    weights.iter().map(end).collect()
}

/// Each item's probability in a CDF, after rounding.
fn probabilities(cdf: &[u32]) -> impl Iterator<Item = f64> {
    let starts = std::iter::once(&0).chain(cdf);
    cdf.iter().zip(starts).map(|(end, start)| f64::from(end - start) / CDF_ONE)
}
