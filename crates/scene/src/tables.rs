//! The instance table that `shaders/lib/scene.glsl` describes, for the GPU and CPU pipelines.

use super::{FlatInstance, FlatScene, Geometry, GeometryKey, Material, Primitive, Topology};
use crate::shared::{
    CLASS_COUNT, CLASS_DOUBLE_SIDED, CLASS_MASKED, CLUSTER_BITS, FLAG_LINES, FLAG_MIRRORED,
    FLAG_POINTS, FLAG_SPLATS, Instance, PointRun,
};

/// For each of a scene's primitives, the part of an instance's entry that does not depend on the
/// instance. Chunks, clusters and groups are numbered across all primitives.
#[derive(Default)]
pub struct InstanceTemplates(Vec<Instance>);

impl InstanceTemplates {
    pub fn new(scene: &FlatScene, keys: &[GeometryKey]) -> Self {
        let (mut first_chunk, mut first_cluster, mut first_group) = (0, 0, 0);
        let models = scene.models().iter().zip(keys);
        let geometries = models
            .flat_map(|(model, key)| model.primitives.iter().zip(model.geometries(key.has_lods)));
        let templates = geometries.map(|(primitive, geometry @ Geometry { exact, levels })| {
            let is_triangles = primitive.topology == Topology::Triangles;
            let template = Instance {
                sphere: exact.sphere,
                first_chunk,
                first_cluster,
                cluster_count: if is_triangles { exact.clusters().count() as u32 } else { 0 },
                first_group,
                group_count: levels.groups.len() as u32,
                groups_radius: levels.radius,
                ..Default::default()
            };
            first_chunk += geometry.chunks().count() as u32;
            first_cluster += geometry.clusters().count() as u32;
            first_group += template.group_count;
            template
        });
        Self(templates.collect())
    }

    /// The instance table's entries for some of the scene's instances.
    pub fn entries<'a>(
        &'a self,
        scene: &FlatScene,
        instances: impl Iterator<Item = FlatInstance<'a>>,
    ) -> impl Iterator<Item = Instance> {
        let space = scene.space();
        instances.map(move |instance| {
            let mirrored =
                if instance.transform.matrix3.determinant() < 0.0 { FLAG_MIRRORED } else { 0 };
            let topology = match instance.primitive.topology {
                Topology::Triangles => 0,
                Topology::Lines => FLAG_LINES,
                Topology::Points => FLAG_POINTS,
                Topology::Splats => FLAG_SPLATS,
            };
            Instance {
                rows: space.rows_of(&instance.transform),
                material: instance.material_index.0 as u32,
                flags: class_of(instance.primitive, instance.material) | mirrored | topology,
                ..self.0[instance.primitive_index.0]
            }
        })
    }

    /// Builds the whole instance table, in the order of [`FlatScene::instances`].
    pub fn table(&self, scene: &FlatScene) -> Vec<Instance> {
        let mut table = Vec::with_capacity(scene.instance_count());
        self.entries(scene, scene.instances()).for_each(|entry| table.push(entry));
        table
    }
}

/// The instance indices in the order in which every rasterizer draws them: by material class, and
/// then in scene order.
pub fn draw_order(instances: &[Instance]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..instances.len() as u32).collect();
    order.sort_by_key(|&index| instances[index as usize].flags % CLASS_COUNT);
    order
}

/// The instances of points and lines, and the number of their batches. `None` if a fragment's ID, which holds the
/// batch and the element in 32 bits, could not tell them apart.
pub fn point_runs(scene: &FlatScene) -> Option<(Vec<PointRun>, u32)> {
    let is_wanted = |topology| matches!(topology, Topology::Points | Topology::Lines);
    let (mut runs, mut first_batch) = (Vec::new(), 0_u32);
    if !scene.has_topology(is_wanted) {
        return Some((runs, 0));
    }
    for (instance, placed) in
        (0..).zip(scene.instances()).filter(|(_, placed)| is_wanted(placed.primitive.topology))
    {
        runs.push(PointRun { instance, first_batch });
        let batches: usize = scene
            .geometry(placed.primitive_index)
            .1
            .chunks()
            .map(|chunk| chunk.clusters.len())
            .sum();
        first_batch = first_batch
            .checked_add(batches as u32)
            .filter(|&count| count <= u32::MAX >> CLUSTER_BITS)?;
    }
    Some((runs, first_batch))
}

/// Why [`point_runs`] has none.
pub const TOO_MANY_POINTS: &str = "the scene places more than 2^25 batches of points and lines";

/// The `CLASS_` bits of a primitive: whether it is non-opaque, and whether it is double-sided.
pub fn class_of(primitive: &Primitive, material: &Material) -> u32 {
    let masked = if material.is_opaque() || primitive.topology != Topology::Triangles {
        0
    } else {
        CLASS_MASKED
    };
    masked | if primitive.is_double_sided(material) { CLASS_DOUBLE_SIDED } else { 0 }
}
