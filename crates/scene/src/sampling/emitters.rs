//! The area lights that NEE samples: emissive triangles, in runs under a light BVH.

use std::collections::HashMap;
use std::f32::consts::FRAC_PI_2;

use glam::{DVec3, Vec3};
use triptych_base::memory::OutOfMemory;
use triptych_base::srgb;

use super::cdf::{brightness, cdf_of};
use super::light_bvh::{EmissionCone, LightBounds, LightBvh};
use crate::shared::{Emitter, InstanceEmitters};
use crate::transform::cofactors;
use crate::{
    Bounds, FlatInstance, FlatScene, InstanceChanges, Map, MemoryFootprint, SceneSpace, Snapshot,
};

/// A primitive is one light if its area is at least this fraction of its squared diagonal, as that of a
/// bulb or a panel is. A sparser one, such as a string of bulbs, is cut into runs of triangles.
const COMPACT_AREA: f64 = 0.35;
/// The number of runs that the instances of sparse primitives share among them.
const MAX_RUNS: usize = 1 << 15;
/// The angle in radians within which triangles count as facing one way.
const FLAT_ANGLE: f64 = 1e-3;

/// The distribution for sampling emissive triangles. It is empty if nothing is emissive.
#[derive(Default)]
pub struct Emitters {
    pub table: Vec<Emitter>,
    pub bvh: LightBvh,
    pub by_instance: Vec<InstanceEmitters>,
    /// The CDF of each run's triangles. Instances of one primitive share them.
    pub cdfs: Vec<u32>,
    snapshot: Snapshot,
}

/// Consecutive triangles of a primitive, in object space.
struct Run {
    emitter: Emitter,
    bounds: Bounds,
    area: f64,
    /// The normal, if all the triangles have the same.
    normal: Option<DVec3>,
}

impl Emitters {
    /// Builds the distribution anew if an edit has touched an emitter, and returns whether it has.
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
        let footprint = MemoryFootprint { triangle: 8, instance: 256, ..Default::default() };
        let _reservation = scene.reserve(&snapshot.advance(scene), footprint, "tracing")?;
        *self = Self::new(scene, snapshot);
        Ok(true)
    }

    /// The emitter that holds a triangle of an emissive instance.
    #[inline]
    pub fn of_triangle(&self, [instance, triangle]: [u32; 2]) -> &Emitter {
        let InstanceEmitters { first, run_length } = self.by_instance[instance as usize];
        &self.table[(first + triangle / run_length) as usize]
    }

    fn new(scene: &FlatScene, snapshot: Snapshot) -> Self {
        let mut emitters = Self { snapshot, ..Self::default() };
        let emissive =
            || (0..).zip(scene.instances()).filter(|(_, instance)| is_emissive(instance));
        let Some(max_runs) = MAX_RUNS.checked_div(emissive().count()) else { return emitters };
        emitters.by_instance = vec![InstanceEmitters::default(); scene.instance_count()];
        let (mut by_primitive, mut bounds, space) = (HashMap::new(), Vec::new(), scene.space());
        for (index, instance) in emissive() {
            let runs = by_primitive
                .entry(instance.primitive_index)
                .or_insert_with(|| runs_of(scene, &instance, max_runs.max(1), &mut emitters.cdfs));
            emitters.by_instance[index as usize] = InstanceEmitters {
                first: emitters.table.len() as u32,
                run_length: runs[0].emitter.triangle_count,
            };
            let radiance = mean_emission(scene, &instance);
            emitters
                .table
                .extend(runs.iter().map(|run| Emitter { instance: index, ..run.emitter }));
            bounds.extend(runs.iter().map(|run| run.placed(&instance, &space, radiance)));
        }
        emitters.bvh = LightBvh::new(&bounds);
        emitters.bvh.leaves().for_each(|(emitter, leaf)| emitters.table[emitter].leaf = leaf);
        emitters
    }
}

fn is_emissive(instance: &FlatInstance) -> bool {
    instance.material.emissive != Vec3::ZERO
        && instance.primitive.topology == crate::Topology::Triangles
}

/// Cuts a primitive into runs in the clustered order, which keeps each together, and appends their CDFs.
fn runs_of(
    scene: &FlatScene,
    instance: &FlatInstance,
    max_runs: usize,
    cdfs: &mut Vec<u32>,
) -> Vec<Run> {
    let (primitive, geometry) = scene.geometry(instance.primitive_index);
    let corners = |triangle: usize| {
        let vertices = geometry.corners(triangle as u32);
        vertices.map(|vertex| primitive.positions[vertex as usize].as_dvec3())
    };
    let area_vector = |triangle: usize| {
        let [a, b, c] = corners(triangle);
        (b - a).cross(c - a) / 2.0
    };
    let count = primitive.triangles.len();
    let areas: Vec<_> = (0..count).map(|triangle| area_vector(triangle).length()).collect();
    let diagonal = 2.0 * Bounds::of(primitive.positions.iter().map(|at| at.as_dvec3())).radius();
    let is_compact = areas.iter().sum::<f64>() >= COMPACT_AREA * diagonal * diagonal;
    let length = if is_compact { count } else { count.div_ceil(max_runs) };

    let run = |(first, areas): (usize, &[f64])| {
        let (triangles, area) = (first..first + areas.len(), areas.iter().sum::<f64>());
        let emitter = Emitter {
            first_triangle: first as u32,
            triangle_count: areas.len() as u32,
            first_cdf: cdfs.len() as u32,
            inverse_area: (1.0 / area).min(1e30) as f32,
            ..Default::default()
        };
        cdfs.extend(cdf_of(areas));
        let mut normals = triangles.clone().filter_map(|index| area_vector(index).try_normalize());
        let normal = normals.next();
        let normal =
            normal.filter(|&first| normals.all(|other| other.distance(first) < FLAT_ANGLE));
        Run { emitter, bounds: Bounds::of(triangles.flat_map(corners)), area, normal }
    };
    (0..).step_by(length).zip(areas.chunks(length)).map(run).collect()
}

impl Run {
    /// The bounds of the run's light in one instance, whose mean radiance is given.
    fn placed(&self, instance: &FlatInstance, space: &SceneSpace, radiance: f64) -> LightBounds {
        let (matrix, Bounds { min, max }) =
            (instance.transform.matrix3, self.bounds.transformed(&instance.transform));
        let is_double_sided = instance.primitive.is_double_sided(instance.material);
        // The cofactor matrix takes a normal to world space, and scales it as it does an area.
        let normal = self.normal.map(|own| cofactors(matrix) * own * matrix.determinant().signum());
        let area_scale = normal.map_or(matrix.determinant().abs().powf(2.0 / 3.0), DVec3::length);
        let cone = normal.filter(|_| !is_double_sided).map(|normal| EmissionCone {
            axis: -normal.normalize_or_zero().as_vec3(),
            half_angle: FRAC_PI_2 + 10.0 * FLAT_ANGLE as f32,
            slope: 1.0,
        });
        // On average, a quarter of a convex surface's area faces any one way.
        let facing = match (normal, is_double_sided) {
            (None, _) => 0.25,
            (Some(_), true) => 0.5,
            (Some(_), false) => 1.0,
        };
        LightBounds {
            min: space.point(min).as_vec3(),
            max: space.point(max).as_vec3(),
            intensity: radiance * self.area * area_scale * facing,
            cone,
            inverse_range: 0.0,
        }
    }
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
