//! Applies morph targets, and then linear blend skinning, to one primitive's vertices.

use glam::{Affine3A, Mat3A, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use crate::shared::MAX_COORDINATE;

/// The minimum number of vertices in a parallel task.
const MIN_TASK_VERTICES: usize = 4096;

/// A primitive's undeformed vertices, with its morph targets and skin weights.
#[derive(Debug, Default)]
pub struct Deformer {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<Vec4>,
    pub targets: Vec<MorphTarget>,
    /// The sets of joints and weights. Each set has an entry for every vertex.
    pub influences: Vec<Vec<Influences>>,
}

/// A morph target's sparse position, normal and tangent deltas, each with its vertex index.
#[derive(Debug)]
pub struct MorphTarget(pub [Vec<(u32, Vec3)>; 3]);

/// A vertex's joints and weights. Weights are finite and not negative; an unweighted joint is 0.
pub type Influences = [(u32, f32); 4];

/// The skinning matrices, from the mesh's space to that of its placement.
pub struct JointMatrices {
    pub matrices: Vec<Affine3A>,
    /// The skinning matrix for a vertex whose joint weights are all zero.
    pub fallback: Affine3A,
}

/// The attributes of a primitive that a pose overwrites.
pub(super) struct Vertices<'a> {
    pub positions: &'a mut Vec<Vec3>,
    pub normals: &'a mut Vec<Vec3>,
    pub tangents: &'a mut Vec<Vec4>,
}

impl Deformer {
    /// Captures a primitive's vertices, with no morph targets or skin weights yet.
    pub fn of(positions: &[Vec3], normals: &[Vec3], tangents: &[Vec4]) -> Self {
        let (positions, normals, tangents) = (positions.into(), normals.into(), tangents.into());
        Self { positions, normals, tangents, ..Self::default() }
    }

    pub(super) fn apply(
        &self,
        weights: &[f32],
        joints: Option<&JointMatrices>,
        vertices: &mut Vertices,
    ) {
        vertices.positions.clone_from(&self.positions);
        vertices.normals.clone_from(&self.normals);
        vertices.tangents.clone_from(&self.tangents);
        self.morph(weights, vertices);

        let matrices: Vec<_> = joints.map_or_else(Vec::new, |joints| {
            let indices =
                (0..vertices.positions.len()).into_par_iter().with_min_len(MIN_TASK_VERTICES);
            indices.map(|vertex| self.blend(joints, vertex)).collect()
        });
        let matrix = |vertex| matrices.get(vertex).unwrap_or(&Affine3A::IDENTITY);
        update(vertices.positions, |vertex, position| {
            let moved = matrix(vertex).transform_point3(position);
            if moved.abs().cmple(Vec3::splat(MAX_COORDINATE)).all() { moved } else { Vec3::ZERO }
        });
        update(vertices.normals, |vertex, normal| {
            // Normals use the cofactor matrix: the inverse transpose times the determinant.
            let basis @ Mat3A { x_axis: x, y_axis: y, z_axis: z } = matrix(vertex).matrix3;
            let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
            // In `f32`, the square of a tiny vector would lose its precision.
            (cofactors * normal).as_dvec3().normalize_or_zero().as_vec3() * handedness(basis)
        });
        update(vertices.tangents, |vertex, tangent| {
            let basis = matrix(vertex).matrix3;
            (basis * tangent.truncate())
                .as_dvec3()
                .normalize_or(glam::DVec3::X)
                .as_vec3()
                .extend(tangent.w * handedness(basis))
        });
    }

    fn morph(&self, weights: &[f32], vertices: &mut Vertices) {
        let active = self.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0);
        for (MorphTarget([positions, normals, tangents]), &weight) in active {
            positions
                .iter()
                .for_each(|&(vertex, delta)| vertices.positions[vertex as usize] += delta * weight);
            normals
                .iter()
                .for_each(|&(vertex, delta)| vertices.normals[vertex as usize] += delta * weight);
            tangents.iter().for_each(|&(vertex, delta)| {
                vertices.tangents[vertex as usize] += (delta * weight).extend(0.0)
            });
        }
    }

    /// Blends a vertex's joint matrices. Weights are renormalized: quantized ones do not sum to 1.
    fn blend(&self, joints: &JointMatrices, vertex: usize) -> Affine3A {
        let (mut basis, mut translation, mut total) = (Mat3A::ZERO, Vec3A::ZERO, 0.0);
        for (joint, weight) in self.influences.iter().flat_map(|set| set[vertex]) {
            if weight > 0.0 {
                let matrix = &joints.matrices[joint as usize];
                basis += matrix.matrix3 * weight;
                translation += matrix.translation * weight;
                total += weight;
            }
        }
        match total > 0.0 {
            true => Affine3A { matrix3: basis / total, translation: translation / total },
            false => joints.fallback,
        }
    }
}

/// -1 for a matrix that mirrors, and otherwise 1.
fn handedness(basis: Mat3A) -> f32 {
    if basis.determinant() < 0.0 { -1.0 } else { 1.0 }
}

fn update<T: Copy + Send>(values: &mut [T], change: impl Fn(usize, T) -> T + Sync) {
    let indexed = values.par_iter_mut().with_min_len(MIN_TASK_VERTICES).enumerate();
    indexed.for_each(|(vertex, value)| *value = change(vertex, *value));
}
