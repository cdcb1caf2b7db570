//! A mesh's polygons, with their materials, normals, UVs and colours.

use std::collections::HashMap;

use anyhow::{Context, Result};
use glam::Vec3;
use triptych_base::memory;
use ufbx::Ref;

use super::convert::{vec3, vec4};
use super::material::Library;
use crate::scene_graph::{MeshBuilder, common_uv_set};
use crate::{Warnings, appearance};

/// Reads a mesh, whose faces index into the `materials` of one of its instances.
pub(super) fn read<'a>(
    name: &str,
    mesh: &'a ufbx::Mesh,
    materials: &'a [Ref<ufbx::Material>],
    library: &mut Library<'a>,
    warnings: &Warnings,
) -> Result<MeshBuilder> {
    let _reservation = memory::reserve(24 * mesh.vertices.len() as u64, "reading its vertices")?;
    let mut builder = MeshBuilder::new(name, mesh.vertices.iter().copied().map(vec3).collect());
    if mesh.faces.is_empty() && !mesh.vertices.is_empty() {
        builder.add_all_points(library.materials.plain(false)?)?;
    }
    let (normals, colors) = (&mesh.vertex_normal, &mesh.vertex_color);
    // A colour layer that nobody painted is black.
    let has_colors = colors.values.iter().any(|&color| vec4(color).truncate().max_element() > 0.0);
    let uv_sets =
        HashMap::<_, _>::from_iter(mesh.uv_sets.iter().enumerate().map(|(n, set)| (&*set.name, n)));
    let (mut slots, mut corners) = (vec![None; materials.len() + 1], Vec::new());
    for (index, face) in mesh.faces.iter().enumerate() {
        let slot =
            mesh.face_material.get(index).map_or(0, |&slot| slot as usize).min(materials.len());
        let (material, uvs) = match (slots[slot], materials.get(slot)) {
            (Some(known), _) => known,
            (None, None) => (library.materials.plain(has_colors)?, &mesh.vertex_uv),
            (None, Some(material)) => {
                let (material, names) = library.get(material)?;
                let sets = names.iter().map(|name| uv_sets.get(name).copied().unwrap_or(0));
                let set = common_uv_set(sets, warnings).and_then(|set| mesh.uv_sets.get(set));
                (material, set.map_or(&mesh.vertex_uv, |set| &set.vertex_uv))
            }
        };
        slots[slot] = Some((material, uvs));
        corners.clear();
        for at in (face.index_begin as usize..).take(face.num_indices as usize) {
            let mut corner = builder.corner(mesh.vertex_indices[at])?;
            corner.normal = value(&normals.values, &normals.indices, at)
                .map_or(Vec3::ZERO, |normal| vec3(normal).as_vec3());
            corner.uv = value(&uvs.values, &uvs.indices, at)
                .map_or(corner.uv, |uv| appearance::uv(uv.x, uv.y));
            let color = value(&colors.values, &colors.indices, at).filter(|_| has_colors);
            corner.color = color.map_or(Vec3::ONE, |color| vec4(color).truncate().as_vec3());
            memory::push(&mut corners, corner, "corners")?;
        }
        builder.add(material, &mut corners).with_context(|| format!("face {index}"))?;
    }
    Ok(builder)
}

/// An attribute's value at a corner, if it has one there. FBX lets faces go without.
fn value<T: Copy>(values: &[T], indices: &[u32], corner: usize) -> Option<T> {
    values.get(*indices.get(corner)? as usize).copied()
}
