//! Coincident faces of opposite winding, which SketchUp and ShapeNet store for two-sided sheets.
//!
//! Drawn double-sided, the two faces would z-fight. Each is made single-sided instead, so that
//! back-face culling leaves the one that faces the camera.
//!
//! A face is identified by its *boundary hash*: the sum of an antisymmetric hash of its directed
//! edges. Inner edges cancel, so the hash does not depend on how the face was triangulated, and
//! reversing the face negates it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use anyhow::Result;
use glam::Vec3;
use rayon::prelude::*;
use triptych_base::memory;
use triptych_scene::{AlphaMode, Half, Model, Primitive, PrimitiveIndex, Topology};

use super::vertices;

/// Two consecutive triangles count as one quad if the cosine between their normals exceeds this.
const MIN_QUAD_COSINE: f32 = 0.9;

/// The number of triangles in one parallel task.
const TASK_TRIANGLES: usize = 1 << 15;

/// A range of one primitive's triangles that may form one polygon, with a hash of its outline that
/// reversing the winding negates.
#[derive(Clone)]
struct Face {
    boundary_hash: i64,
    primitive: usize,
    triangles: Range<usize>,
}

/// Makes each face single-sided that coincides with one of opposite winding, so that they do not
/// z-fight. Blended and transmissive faces are skipped unless `includes_blended`, since glTF
/// defines how two that coincide look.
pub(super) fn make_single_sided(scene: &mut Model, includes_blended: bool) -> Result<()> {
    let is_candidate = |primitive: &Primitive| {
        let material = &scene.materials[primitive.material.0];
        let is_transparent =
            material.alpha == AlphaMode::Blend || material.layers.factors.transmission > 0.0;
        let is_rigid_surface =
            primitive.deformer.is_none() && primitive.topology == Topology::Triangles;
        is_rigid_surface && (includes_blended || !is_transparent)
    };
    let candidates: Vec<_> = (scene.meshes.iter().zip(placement_hashes(scene)))
        .flat_map(|(mesh, seed)| mesh.primitives.iter().map(move |index| (index.0, seed)))
        .filter(|&(index, _)| is_candidate(&scene.primitives[index]))
        .collect();
    let has_colors_or_uvs = |&(index, _): &(usize, u64)| {
        let Primitive { colors, uvs, .. } = &scene.primitives[index];
        !(colors.is_empty() && uvs.iter().all(Vec::is_empty))
    };
    // Within one primitive of one colour, either face gives the same picture.
    let is_double_sided =
        |index: usize| scene.materials[scene.primitives[index].material.0].double_sided;
    if (candidates.len() > 1 || candidates.iter().any(has_colors_or_uvs))
        && candidates.iter().any(|&(index, _)| is_double_sided(index))
    {
        let mut marks = mark_opposite_faces(&scene.primitives, &candidates)?;
        (0..marks.len())
            .filter(|&index| !is_double_sided(index))
            .for_each(|index| marks[index].clear());
        split(scene, marks)?;
    }
    scene.primitives.iter_mut().for_each(|primitive| primitive.polygons = Vec::new());
    Ok(())
}

/// For each mesh, a hash of its placements' transforms and nodes. Coincident faces are looked for
/// only among meshes with equal hashes.
fn placement_hashes(scene: &Model) -> Vec<u64> {
    let mut hashes = vec![0_u64; scene.meshes.len()];
    for placement in &scene.placements {
        let mut hasher = DefaultHasher::new();
        let node = placement.anchor.as_ref().map(|anchor| anchor.node);
        (placement.transform.to_cols_array().map(f64::to_bits), node).hash(&mut hasher);
        hashes[placement.mesh.0] = hashes[placement.mesh.0].wrapping_add(hasher.finish());
    }
    hashes
}

/// Marks, for each primitive, the triangles that coincide with a face of opposite winding; its list
/// is empty if none does. `candidates` pairs a primitive's index with its mesh's placement hash.
fn mark_opposite_faces(
    primitives: &[Primitive],
    candidates: &[(usize, u64)],
) -> Result<Vec<Vec<bool>>> {
    const STEP: &str = "looking for faces that are stored twice";
    let bytes = |primitive: &Primitive| {
        17 * primitive.triangles.len() as u64 + 16 * primitive.positions.len() as u64
    };
    let bytes = candidates.iter().map(|&(index, _)| bytes(&primitives[index])).sum();
    let reservation = memory::reserve(bytes, STEP)?;
    let hashed: Vec<_> = (candidates.par_iter())
        .map(|&(index, seed)| (index, prefix_hashes(&primitives[index], seed)))
        .collect();
    let tasks = Vec::from_iter(hashed.iter().flat_map(|(index, sums)| {
        (0..sums.len()).step_by(TASK_TRIANGLES).map(move |first| (*index, &sums[..], first))
    }));

    // A Bloom filter with one hash function leaves few faces to sort when none are opposite.
    let bits = (32 * hashed.iter().map(|(_, sums)| sums.len()).sum::<usize>()).ilog2() + 1;
    let slot = |hash: i64| (hash.cast_unsigned() >> (64 - bits)) as usize;
    let mut filter = vec![0_u8; 1 << (bits - 3)];
    for &(index, sums, first) in &tasks {
        let slots =
            faces(index, &primitives[index], sums, first).map(|face| slot(face.boundary_hash));
        slots.for_each(|bit| filter[bit / 8] |= 1 << (bit % 8));
    }
    drop(reservation);
    let find_suspects = |&(index, sums, first): &(usize, &[i64], usize)| {
        let mut suspects = Vec::new();
        faces(index, &primitives[index], sums, first).for_each(|face| {
            let bit = slot(face.boundary_hash.wrapping_neg());
            suspects.extend((filter[bit / 8] >> (bit % 8) & 1 == 1).then_some(face));
        });
        memory::reserve(size_of_val(&suspects[..]) as u64, STEP).map(|_| suspects)
    };
    let suspects = tasks.par_iter().map(find_suspects).collect::<Result<Vec<_>, _>>()?;
    let _reservation =
        memory::reserve(suspects.iter().map(|list| size_of_val(&list[..]) as u64).sum(), STEP)?;
    let mut suspects = suspects.concat();
    suspects.par_sort_unstable_by_key(|face| face.boundary_hash.unsigned_abs());

    let mut marks = vec![Vec::new(); primitives.len()];
    let same_boundary =
        |a: &Face, b: &Face| a.boundary_hash.unsigned_abs() == b.boundary_hash.unsigned_abs();
    for group in suspects.chunk_by(same_boundary).filter(|group| group.len() > 1) {
        let sheets = || group.iter().filter(|face| is_sheet(face, &primitives[face.primitive]));
        if [1, -1].iter().all(|&sign| sheets().any(|face| face.boundary_hash.signum() == sign)) {
            for Face { primitive, triangles, .. } in sheets() {
                marks[*primitive].resize(primitives[*primitive].triangles.len(), false);
                marks[*primitive][triangles.clone()].fill(true);
            }
        }
    }
    Ok(marks)
}

/// Prefix sums of an antisymmetric hash of directed edges. Inner edges cancel, so element `n`
/// hashes the boundary of the primitive's first `n` triangles.
fn prefix_hashes(primitive: &Primitive, seed: u64) -> Vec<i64> {
    // The finalizer of SplitMix64 (Steele, Lea and Flood 2014).
    let mix = |value: u64| {
        let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        value ^ value >> 31
    };
    let hash_point = |point: &Vec3| {
        // Adding zero turns -0 into +0.
        let [x, y, z] = (point + 0.0).to_array().map(|value| u64::from(value.to_bits()));
        let hash = mix(mix(seed ^ (x << 32 | y)) ^ z);
        [hash, mix(hash)].map(u64::cast_signed)
    };
    let points: Vec<_> = primitive.positions.iter().map(hash_point).collect();
    let edge = |from: u32, to: u32| {
        let ([a, b], [c, d]) = (points[from as usize], points[to as usize]);
        a.wrapping_mul(d).wrapping_sub(b.wrapping_mul(c))
    };
    let mut sums = vec![0_i64; primitive.triangles.len() + 1];
    for (index, &[a, b, c]) in primitive.triangles.iter().enumerate() {
        let edges = [edge(a, b), edge(b, c), edge(c, a)];
        sums[index + 1] = edges.into_iter().fold(sums[index], i64::wrapping_add);
    }
    sums
}

/// The runs of triangles that may be faces, and start within [`TASK_TRIANGLES`] of `first`: each
/// triangle, each consecutive pair, and each larger polygon of the file. `sums` comes from
/// `prefix_hashes`.
fn faces(
    index: usize,
    primitive: &Primitive,
    sums: &[i64],
    first: usize,
) -> impl Iterator<Item = Face> {
    let end = first + TASK_TRIANGLES;
    let runs = move |length: usize| {
        (first..end.min(sums.len().saturating_sub(length))).map(move |start| start..start + length)
    };
    let first_polygon_from =
        |triangle: usize| primitive.polygons.partition_point(|run| (run.start as usize) < triangle);
    let polygons = primitive.polygons[first_polygon_from(first)..first_polygon_from(end)].iter();
    let polygons = polygons.map(|run| run.start as usize..run.end as usize);
    let faces = runs(1).chain(runs(2)).chain(polygons.filter(|run| run.len() > 2));
    let faces = faces.map(move |triangles| Face {
        boundary_hash: sums[triangles.end].wrapping_sub(sums[triangles.start]),
        primitive: index,
        triangles,
    });
    faces.filter(|face| face.boundary_hash != 0)
}

/// Whether a run of triangles is one real face. A pair is, only if it is a quad in the file or
/// roughly coplanar, which half of a closed tetrahedron is not.
fn is_sheet(face: &Face, primitive: &Primitive) -> bool {
    let [first, second] = primitive.triangles[face.triangles.clone()] else { return true };
    let normal = |triangle: [u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| primitive.positions[vertex as usize].as_dvec3());
        (b - a).cross(c - a).normalize_or_zero().as_vec3()
    };
    let start = face.triangles.start as u32;
    primitive.polygons.binary_search_by_key(&(start, start + 2), |run| (run.start, run.end)).is_ok()
        || normal(first).dot(normal(second)) > MIN_QUAD_COSINE
}

/// Sets `has_opposite_faces` on each primitive whose triangles are all marked in `marks`, and
/// splits a partly marked primitive into an unmarked and a marked one.
fn split(scene: &mut Model, marks: Vec<Vec<bool>>) -> Result<()> {
    let mut second_halves = vec![None; marks.len()];
    for (index, marks) in marks.iter().enumerate().filter(|(_, marks)| !marks.is_empty()) {
        if marks.iter().all(|&mark| mark) {
            scene.primitives[index].has_opposite_faces = true;
            continue;
        }
        memory::reserve(3 * scene.primitives[index].bytes(), "parting its two-faced sheets")?;
        let whole = std::mem::take(&mut scene.primitives[index]);
        second_halves[index] = Some(PrimitiveIndex(scene.primitives.len()));
        scene.primitives.push(extract_half(whole.clone(), marks, true));
        scene.primitives[index] = extract_half(whole, marks, false);
    }
    for mesh in &mut scene.meshes {
        let halves = mesh.primitives.iter().map(|&index| [Some(index), second_halves[index.0]]);
        mesh.primitives = halves.flatten().flatten().collect();
    }
    Ok(())
}

/// Keeps the triangles of `primitive` whose mark equals `is_marked`.
fn extract_half(mut primitive: Primitive, marks: &[bool], is_marked: bool) -> Primitive {
    let file_count = marks.len() as u32;
    let file_triangles =
        Vec::from_iter((0..file_count).filter(|&n| marks[n as usize] == is_marked));
    primitive.triangles = file_triangles.iter().map(|&n| primitive.triangles[n as usize]).collect();
    let used = vertices::compact(&mut primitive.triangles, primitive.positions.len());
    vertices::gather(&mut primitive, &used);
    let half = Some(Half { is_second: is_marked, file_triangles, file_count });
    Primitive { has_opposite_faces: is_marked, half, ..primitive }
}
