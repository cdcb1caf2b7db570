//! Morphing, and then linear blend skinning, of one primitive's vertices.

use glam::{Affine3A, Mat3A, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use crate::scene::Primitive;

/// Past this, a squared distance would overflow.
const FARTHEST: f32 = 1e18;
/// The fewest vertices that are worth another thread.
const GRAIN: usize = 4096;

#[derive(Debug, Default)]
pub struct Deformer {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    tangents: Vec<Vec4>,
    pub targets: Vec<Target>,
    /// Each set has an entry for every vertex.
    pub influences: Vec<Vec<Influences>>,
}

/// What a morph target adds to the positions, the normals and the tangents of those vertices that
/// it changes.
#[derive(Debug)]
pub struct Target(pub [Vec<(u32, Vec3)>; 3]);

/// Joints and their weights, which are finite and not negative. One with no weight is 0.
pub type Influences = [(u32, f32); 4];

/// From the mesh's space to that of its placement.
pub(super) struct Joints {
    pub matrices: Vec<Affine3A>,
    /// For a vertex that no joint holds.
    pub fallback: Affine3A,
}

impl Deformer {
    /// With nothing yet that would change the primitive's shape.
    pub fn of(primitive: &Primitive) -> Self {
        let Primitive { positions, normals, tangents, .. } = primitive;
        let (positions, normals, tangents) = (positions.clone(), normals.clone(), tangents.clone());
        Self { positions, normals, tangents, ..Self::default() }
    }

    pub(super) fn apply(&self, weights: &[f32], joints: Option<&Joints>, to: &mut Primitive) {
        to.positions.clone_from(&self.positions);
        to.normals.clone_from(&self.normals);
        to.tangents.clone_from(&self.tangents);
        self.morph(weights, to);

        let matrices: Vec<_> = joints.map_or_else(Vec::new, |joints| {
            let vertices = (0..to.positions.len()).into_par_iter().with_min_len(GRAIN);
            vertices.map(|vertex| self.blend(joints, vertex)).collect()
        });
        let matrix = |vertex| matrices.get(vertex).unwrap_or(&Affine3A::IDENTITY);
        update(&mut to.positions, |vertex, position| {
            let moved = matrix(vertex).transform_point3(position);
            if moved.abs().cmple(Vec3::splat(FARTHEST)).all() { moved } else { Vec3::ZERO }
        });
        update(&mut to.normals, |vertex, normal| {
            // The cofactor matrix is the inverse transpose, but for the determinant.
            let basis @ Mat3A { x_axis: x, y_axis: y, z_axis: z } = matrix(vertex).matrix3;
            let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
            // In `f32`, the square of a tiny vector would lose its precision.
            (cofactors * normal).as_dvec3().normalize_or_zero().as_vec3() * side(basis)
        });
        update(&mut to.tangents, |vertex, tangent| {
            let basis = matrix(vertex).matrix3;
            (basis * tangent.truncate())
                .as_dvec3()
                .normalize_or(glam::DVec3::X)
                .as_vec3()
                .extend(tangent.w * side(basis))
        });
    }

    fn morph(&self, weights: &[f32], to: &mut Primitive) {
        let active = self.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0);
        for (Target([positions, normals, tangents]), &weight) in active {
            positions.iter().for_each(|&(at, by)| to.positions[at as usize] += by * weight);
            normals.iter().for_each(|&(at, by)| to.normals[at as usize] += by * weight);
            tangents
                .iter()
                .for_each(|&(at, by)| to.tangents[at as usize] += (by * weight).extend(0.0));
        }
    }

    /// Weights are made to sum to 1, which quantized ones do not quite.
    fn blend(&self, joints: &Joints, vertex: usize) -> Affine3A {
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
fn side(basis: Mat3A) -> f32 {
    if basis.determinant() < 0.0 { -1.0 } else { 1.0 }
}

fn update<T: Copy + Send>(values: &mut [T], change: impl Fn(usize, T) -> T + Sync) {
    let each = values.par_iter_mut().with_min_len(GRAIN).enumerate();
    each.for_each(|(vertex, value)| *value = change(vertex, *value));
}
