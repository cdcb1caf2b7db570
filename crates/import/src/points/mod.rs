//! Points and lines: what they need beyond the repairs of triangles.

mod morton;
mod normals;

use glam::Vec3;
use triptych_scene::{MIN_CLOUD_POINTS, Material, MaterialIndex, Model, Primitive, Topology};

/// An upper bound on the temporary bytes that [`finish`] takes for each point.
pub(super) const SCRATCH_PER_POINT: u64 = 48;

/// Sorts the vertices of points, and gives normals to a cloud that has nothing else to show its shape by.
pub(super) fn finish(primitive: &mut Primitive) {
    morton::sort(primitive);
    let Primitive { positions, normals, colors, uvs, .. } = primitive;
    // Some programs write columns of zeros for normals.
    if normals.iter().all(|&normal| normal == Vec3::ZERO) {
        *normals = Vec::new();
    }
    if colors.is_empty()
        && uvs.iter().all(Vec::is_empty)
        && normals.is_empty()
        && positions.len() >= MIN_CLOUD_POINTS
    {
        *normals = normals::estimate(positions);
    }
}

/// Whether a primitive is drawn without light, as glTF asks for points and lines that have no normals.
pub(super) fn is_unlit(primitive: &Primitive) -> bool {
    primitive.topology != Topology::Triangles && primitive.normals.is_empty()
}

/// The material that shows the sum of another's base colour and emission.
pub(super) fn unlit(material: &Material) -> Material {
    let emissive = if material.emissive_map.is_some() { Vec3::ZERO } else { material.emissive };
    Material {
        name: material.name.clone(),
        base_color: (material.base_color.truncate() + emissive).min(Vec3::ONE).extend(1.0),
        base_color_map: material.base_color_map,
        unlit: true,
        ..Material::default()
    }
}

/// Gives each primitive that [`is_unlit`] an unlit material: a copy, if lit primitives share its own.
pub(super) fn make_unlit(Model { primitives, materials, .. }: &mut Model) {
    let mut is_lit = vec![false; materials.len()];
    primitives.iter().for_each(|primitive| is_lit[primitive.material.0] |= !is_unlit(primitive));
    let mut replacements = vec![None; materials.len()];
    for primitive in primitives.iter_mut().filter(|primitive| is_unlit(primitive)) {
        let own = primitive.material;
        primitive.material = *replacements[own.0].get_or_insert_with(|| {
            let material = unlit(&materials[own.0]);
            if is_lit[own.0] {
                materials.push(material);
                return MaterialIndex(materials.len() - 1);
            }
            materials[own.0] = material;
            own
        });
    }
}
