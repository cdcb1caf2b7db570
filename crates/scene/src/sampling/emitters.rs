//! The CDFs with which NEE importance samples emissive triangles.

use std::collections::HashMap;

use glam::Vec3;
use triptych_base::memory::OutOfMemory;
use triptych_base::srgb;

use super::cdf::{brightness, cdf_of, probabilities};
use crate::shared::Emitter;
use crate::{FlatInstance, FlatScene, InstanceChanges, Map, MemoryFootprint, Snapshot};

/// The distribution for sampling emissive triangles.
#[derive(Default)]
pub struct Emitters {
    pub by_instance: Vec<Emitter>,
    /// The CDF over all instances, and then one over each emissive primitive's triangles.
    pub cdfs: Vec<u32>,
    /// The number of instances, or 0 if none is emissive.
    pub instance_count: u32,
    snapshot: Snapshot,
}

impl Emitters {
    /// Builds the CDFs anew if an edit has touched an emitter, and returns whether it has.
    pub fn sync(&mut self, scene: &FlatScene) -> Result<bool, OutOfMemory> {
        if self.snapshot.is_current(scene) {
            return Ok(false);
        }
        let changes = self.snapshot.advance(scene);
        let emits =
            |&object: &usize| scene.instances_of(object).any(|instance| is_emissive(&instance));
        if let InstanceChanges::Moved(objects) = &changes.instances
            && !changes.materials
            && !objects.iter().any(emits)
        {
            return Ok(false);
        }
        *self = Self::default();
        let mut snapshot = Snapshot::default();
        let footprint = MemoryFootprint { triangle: 8, instance: 32, ..Default::default() };
        let _reservation = scene.reserve(&snapshot.advance(scene), footprint, "tracing")?;
        *self = Self::new(scene, snapshot);
        Ok(true)
    }

    /// Builds the CDFs that pick an instance by its power, and then one of its triangles by area.
    fn new(scene: &FlatScene, snapshot: Snapshot) -> Self {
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
            let &mut (emitter, area) =
                by_primitive.entry(instance.primitive_index).or_insert_with(|| {
                    let (areas, first_cdf) = (areas(scene, &instance), cdfs.len() as u32);
                    cdfs.extend(cdf_of(&areas));
                    let (area, triangle_count) = (areas.iter().sum::<f64>(), areas.len() as u32);
                    (
                        Emitter { pdf: (1.0 / area).min(1e30) as f32, first_cdf, triangle_count },
                        area,
                    )
                });
            emitters[index] = emitter;
            powers[index] = area * area_scale(&instance) * mean_emission(scene, &instance);
        }
        let instance_cdf = cdf_of(&powers);
        for (emitter, probability) in emitters.iter_mut().zip(probabilities(&instance_cdf)) {
            emitter.pdf *= probability as f32;
        }
        cdfs[..count].copy_from_slice(&instance_cdf);
        let instance_count = if powers.iter().any(|&power| power > 0.0) { count as u32 } else { 0 };
        Self { by_instance: emitters, cdfs, instance_count, snapshot }
    }
}

fn is_emissive(instance: &FlatInstance) -> bool {
    instance.material.emissive != Vec3::ZERO
}

/// Each triangle's area in object space, in the clustered order.
fn areas(scene: &FlatScene, instance: &FlatInstance) -> Vec<f64> {
    let chunks = scene.geometry(instance.primitive_index).1.exact.chunks.iter();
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
fn area_scale(instance: &FlatInstance) -> f64 {
    instance.transform.matrix3.determinant().abs().powf(2.0 / 3.0)
}

/// The mean emitted radiance. It is never zero, as a map's last level may round a few bright texels
/// away.
fn mean_emission(scene: &FlatScene, instance: &FlatInstance) -> f64 {
    let last_level = |map: Map| scene.textures[map.texture.0].levels().last();
    let texel =
        instance.material.emissive_map.and_then(last_level).map_or([255; 4], |texels| texels[0]);
    let [red, green, blue, _] = texel.map(|level| srgb::decode_level(level.max(1)));
    brightness(&(instance.material.emissive * Vec3::new(red, green, blue)))
}
