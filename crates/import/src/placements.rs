//! Keeps singular transforms out of the scene.
//!
//! Authors scale by zero to hide a mesh or to flatten it. A hidden one is dropped. A flat one is
//! still visible, so it becomes a copy with the transform baked in, placed by a translation. A
//! placement that is anchored to a rig is left alone, since another pose may show it.

use std::collections::{HashMap, HashSet};
use std::mem;

use anyhow::{Result, ensure};
use glam::{DAffine3, DMat3};
use triptych_scene::transform::{cofactors, is_invertible};
use triptych_scene::{Mesh, MeshIndex, Model, Placement, Primitive, PrimitiveIndex, Topology};

use super::{Warnings, limits, tangents};

pub(super) fn make_invertible(scene: &mut Model, warnings: &Warnings) -> Result<()> {
    scene.placements.retain(|Placement { name, transform, anchor, .. }| {
        let finite = transform.to_cols_array().iter().all(|&value| (value as f32).is_finite());
        if !finite {
            warnings.add(format!("node {name:?} is left out: its transform overflows"));
        }
        finite && (anchor.is_some() || transform.matrix3 != DMat3::ZERO)
    });
    check_bake_limits(scene)?;

    let mut copies = HashMap::new();
    let mut placements = mem::take(&mut scene.placements);
    placements.retain_mut(|placement| {
        let Some(key) = bake_key(placement) else { return true };
        let DAffine3 { matrix3, translation } = placement.transform;
        let copy =
            copies.entry(key).or_insert_with(|| bake(scene, placement.mesh, matrix3, warnings));
        placement.transform = DAffine3::from_translation(translation);
        copy.map(|copy| placement.mesh = copy).is_some()
    });
    scene.placements = placements;
    drop_unplaced(scene);
    Ok(())
}

/// The mesh and the matrix bits by which placements share a copy with a singular transform baked
/// in. `None` if the transform is invertible, or the placement is anchored to a rig.
fn bake_key(placement: &Placement) -> Option<(MeshIndex, [u64; 9])> {
    let matrix = placement.transform.matrix3;
    let is_singular = placement.anchor.is_none() && !is_invertible(matrix);
    is_singular.then(|| (placement.mesh, matrix.to_cols_array().map(f64::to_bits)))
}

fn check_bake_limits(scene: &Model) -> Result<()> {
    let size = |primitive: &Primitive| primitive.triangles.len() as u64;
    let keys: HashSet<_> = scene.placements.iter().filter_map(bake_key).collect();
    let copied = keys.iter().flat_map(|(mesh, _)| &scene.meshes[mesh.0].primitives);
    let copied = copied.map(|index| &scene.primitives[index.0]);
    let all = scene.primitives.iter().chain(copied.clone());
    let (total, limit) = (all.map(size).sum::<u64>(), limits::TRIANGLES);
    ensure!(total <= limit, "flattened meshes make {total} triangles, over the limit of {limit}");
    triptych_base::memory::reserve(
        copied.map(Primitive::bytes).sum(),
        "copying its flattened meshes",
    )?;
    Ok(())
}

/// Adds a copy of `mesh` with `matrix` baked into its vertices. Returns `None` if all its triangles
/// would be degenerate.
fn bake(
    scene: &mut Model,
    mesh: MeshIndex,
    matrix: DMat3,
    warnings: &Warnings,
) -> Option<MeshIndex> {
    let Mesh { name, primitives } = scene.meshes[mesh.0].clone();
    let first = scene.primitives.len();
    for index in primitives {
        let original = &scene.primitives[index.0];
        if original.topology == Topology::Splats {
            warnings.add("splats that a scale of zero flattens are left out");
        } else if stays_visible(original, matrix) {
            scene.primitives.push(transformed(original.clone(), matrix));
        }
    }
    let primitives: Vec<_> = (first..scene.primitives.len()).map(PrimitiveIndex).collect();
    (!primitives.is_empty()).then(|| {
        scene.meshes.push(Mesh { name, primitives });
        MeshIndex(scene.meshes.len() - 1)
    })
}

/// The relative rounding error below which an `f64` result counts as an exact zero.
const RELATIVE_EPSILON: f64 = 1e-12;

/// Whether a primitive stays finite, and if it has triangles, keeps some area.
fn stays_visible(primitive: &Primitive, matrix: DMat3) -> bool {
    let points: Vec<_> = primitive.positions.iter().map(|p| matrix * p.as_dvec3()).collect();
    points.iter().all(|point| point.as_vec3().is_finite())
        && primitive.triangles.iter().any(|triangle| {
            let [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
            primitive.topology != Topology::Triangles
                || (b - a).cross(c - a).length() > RELATIVE_EPSILON * a.distance(b) * a.distance(c)
        })
}

fn transformed(mut primitive: Primitive, matrix: DMat3) -> Primitive {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    let mirrors = matrix.determinant() < -RELATIVE_EPSILON * x.length() * y.length() * z.length();
    let handedness = if mirrors { -1.0 } else { 1.0 };
    if mirrors {
        primitive.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    for position in &mut primitive.positions {
        *position = (matrix * position.as_dvec3()).as_vec3();
    }
    let normal_matrix = cofactors(matrix);
    for normal in &mut primitive.normals {
        // The square of a tiny vector is subnormal, which leaves the first length inexact.
        let direction = (normal_matrix * normal.as_dvec3()).normalize_or_zero();
        *normal = direction.normalize_or_zero().as_vec3() * handedness;
    }
    for (tangent, &normal) in primitive.tangents.iter_mut().zip(&primitive.normals) {
        let direction = (matrix * tangent.truncate().as_dvec3()).normalize_or_zero().as_vec3();
        *tangent = tangents::unit_tangent(direction.extend(tangent.w * handedness), normal);
    }
    primitive
}

fn drop_unplaced(scene: &mut Model) {
    keep_used(
        &mut scene.meshes,
        scene.placements.iter_mut().map(|placement| &mut placement.mesh.0),
    );
    let uses = scene.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives);
    keep_used(&mut scene.primitives, uses.map(|index| &mut index.0));
}

/// Keeps the items that `uses` point at, in order of first use, and renumbers the uses.
fn keep_used<'a, T: Default>(items: &mut Vec<T>, uses: impl Iterator<Item = &'a mut usize>) {
    let mut old = mem::take(items);
    let mut remap = vec![None; old.len()];
    for index in uses {
        *index = *remap[*index].get_or_insert_with(|| {
            items.push(mem::take(&mut old[*index]));
            items.len() - 1
        });
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, Vec3, dvec3};

    use super::*;
    use crate::tests::placed_triangle;

    fn made_invertible(transforms: &[DAffine3]) -> Model {
        let mut scene = placed_triangle(transforms);
        make_invertible(&mut scene, &Warnings::default()).unwrap();
        scene
    }

    fn scale(x: f64, y: f64, z: f64) -> DAffine3 {
        DAffine3::from_scale(dvec3(x, y, z))
    }

    #[test]
    fn small_large_and_mirrored_transforms_are_left_alone() {
        let transforms = [scale(1e-9, 1e-9, 1e-9), scale(1e9, 1e9, 1e9), scale(-1.0, 1e-5, 1.0)];
        let scene = made_invertible(&transforms);
        assert_eq!(
            scene.placements.iter().map(|placement| placement.transform).collect::<Vec<_>>(),
            transforms
        );
        assert_eq!(scene.primitives.len(), 1);
    }

    #[test]
    fn flattened_placements_share_one_baked_copy() {
        let flat = scale(2.0, 3.0, 0.0);
        let scene = made_invertible(&[flat, DAffine3::from_translation(DVec3::Z) * flat]);
        assert_eq!(scene.placements[1].transform, DAffine3::from_translation(DVec3::Z));
        let [copy] = &scene.primitives[..] else { panic!("{:?}", scene.primitives) };
        assert_eq!(copy.positions, [Vec3::ZERO, Vec3::X * 2.0, Vec3::Y * 3.0]);
        assert_eq!((copy.triangles[0], copy.normals[0]), ([0, 1, 2], Vec3::Z));
    }

    #[test]
    fn a_baked_mirror_image_keeps_its_front() {
        let copy = &made_invertible(&[scale(-1.0, 1.0, 1e-20)]).primitives[0];
        assert_eq!((copy.triangles[0], copy.normals[0]), ([0, 2, 1], Vec3::Z));
    }

    #[test]
    fn placements_without_area_are_dropped() {
        let rotation = DAffine3::from_axis_angle(dvec3(1.0, 2.0, 3.0).normalize(), 0.7);
        let line = rotation * scale(1.0, 0.0, 0.0) * rotation;
        let scene = made_invertible(&[DAffine3::ZERO, DAffine3::NAN, scale(1.0, 0.0, 1.0), line]);
        assert!(scene.placements.is_empty() && scene.primitives.is_empty());
    }
}
