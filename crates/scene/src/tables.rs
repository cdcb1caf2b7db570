//! The instance table that `shaders/lib/scene.glsl` describes, for the GPU and CPU pipelines.

use glam::Vec4;

use super::{Bounds, Geometry, Material, Placement, Primitive, Scene};
use crate::shared::{CLASS_COUNT, CLASS_DOUBLE_SIDED, CLASS_MASKED, FLAG_MIRRORED, Instance};

/// Builds the table in the order of [`Scene::instances`]. Chunks, clusters and groups are numbered
/// across all primitives.
pub fn instance_table(scene: &Scene, with_lods: bool) -> Vec<Instance> {
    let (mut first_chunk, mut first_cluster, mut first_group) = (0, 0, 0);
    let by_primitive: Vec<_> = (scene.geometries(with_lods))
        .map(|geometry @ Geometry { exact, levels }| {
            let template = Instance {
                sphere: exact.sphere,
                first_chunk,
                first_cluster,
                cluster_count: exact.clusters().count() as u32,
                first_group,
                group_count: levels.groups.len() as u32,
                groups_radius: levels.radius,
                ..Default::default()
            };
            first_chunk += geometry.chunks().count() as u32;
            first_cluster += geometry.clusters().count() as u32;
            first_group += template.group_count;
            template
        })
        .collect();
    let placed = scene.instances().map(|instance| {
        let mirrored = instance.placement.transform.matrix3.determinant() < 0.0;
        Instance {
            rows: rows_of(instance.placement, &scene.bounds),
            material: instance.primitive.material.0 as u32,
            flags: class_of(instance.primitive, instance.material)
                | if mirrored { FLAG_MIRRORED } else { 0 },
            ..by_primitive[instance.index.0]
        }
    });
    let mut table = Vec::with_capacity(scene.instance_count());
    table.extend(placed);
    table
}

/// The order in which every rasterizer draws instances: by class, and then in scene order.
pub fn draw_order(instances: &[Instance]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..instances.len() as u32).collect();
    order.sort_by_key(|&index| instances[index as usize].flags % CLASS_COUNT);
    order
}

/// The `CLASS_` bits of a primitive: whether it is non-opaque, and whether it is double-sided.
pub fn class_of(primitive: &Primitive, material: &Material) -> u32 {
    let masked = if material.is_opaque() { 0 } else { CLASS_MASKED };
    masked | if primitive.is_double_sided(material) { CLASS_DOUBLE_SIDED } else { 0 }
}

/// The rows of the object-to-scene-space matrix, recentred in `f64` before rounding to `f32`.
pub fn rows_of(placement: &Placement, bounds: &Bounds) -> [Vec4; 3] {
    let (basis, origin) =
        (placement.transform.matrix3, placement.transform.translation - bounds.centre());
    std::array::from_fn(|row| (basis.row(row).extend(origin[row]) / bounds.radius()).as_vec4())
}
