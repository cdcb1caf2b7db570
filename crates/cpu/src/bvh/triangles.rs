//! The watertight ray-triangle test, on eight triangles at once: Woop, Benthin and Wald, "Watertight
//! Ray/Triangle Intersection" (2013).

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::Vec3A;

use super::node::WIDTH;

/// A leaf's triangles. An unused lane is degenerate, and so is never hit.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct TriangleBlock {
    /// For each axis, that coordinate of each of the three corners.
    pub corners: [[[f32; WIDTH]; 3]; 3],
    /// Each triangle's primitive within the BLAS, and its index there in clustered order.
    pub ids: [[u32; 2]; WIDTH],
}

/// A ray as the shear that takes it to the +Z axis.
#[derive(Clone, Copy, Default)]
pub struct Shear {
    /// The axes that become x, y and z. The last is the direction's longest.
    axes: [Axis; 3],
    origin: [f32; 3],
    factors: [f32; 3],
}

/// An index of an array of three that needs no bounds check.
#[derive(Clone, Copy, Default)]
enum Axis {
    #[default]
    X,
    Y,
    Z,
}

/// Where a ray meets the planes of a block's triangles.
#[derive(Clone, Copy)]
pub struct Crossings<S: Simd> {
    /// A bit for each triangle that the ray hits within its length.
    pub hits: u64,
    pub distance: f32x8<S>,
    /// The weights of the second and third corners, times `determinant`.
    pub weights: [f32x8<S>; 2],
    pub determinant: f32x8<S>,
}

impl<S: Simd> Crossings<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        Self { hits: 0, distance: zero, weights: [zero; 2], determinant: zero }
    }
}

impl Shear {
    #[inline(always)]
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        use Axis::{X, Y, Z};
        let lengths = direction.abs();
        let longest = lengths.cmpge(Vec3A::splat(lengths.max_element())).bitmask() | 4;
        static AXES: [[Axis; 3]; 3] = [[Y, Z, X], [Z, X, Y], [X, Y, Z]];
        let axes = &AXES[longest.trailing_zeros() as usize];
        let [x, y, z] = [axes[0] as usize, axes[1] as usize, axes[2] as usize];
        let (origin, direction) = (origin.to_array(), direction.to_array());
        let factors = Vec3A::new(direction[x], direction[y], 1.0) / direction[z];
        Self { axes: *axes, origin: [origin[x], origin[y], origin[z]], factors: factors.into() }
    }

    /// An edge's function has the same magnitude in both of its triangles, and 0 counts as inside.
    /// So no ray passes between them, provided that no multiply and add are fused.
    #[inline(always)]
    pub fn intersect<S: Simd>(&self, simd: S, block: &TriangleBlock, t_max: f32) -> Crossings<S> {
        let [mut x, mut y, mut z] = [[f32x8::splat(simd, 0.0); 3]; 3];
        for corner in 0..3 {
            let mut relative = [x[0]; 3];
            for (index, value) in relative.iter_mut().enumerate() {
                let coordinates = &block.corners[self.axes[index] as usize][corner];
                *value = f32x8::load_array_ref(simd, coordinates) - self.origin[index];
            }
            x[corner] = relative[0] - relative[2] * self.factors[0];
            y[corner] = relative[1] - relative[2] * self.factors[1];
            z[corner] = relative[2];
        }
        let u = x[2] * y[1] - y[2] * x[1];
        let v = x[0] * y[2] - y[0] * x[2];
        let w = x[1] * y[0] - y[1] * x[0];
        let is_inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        let determinant = u + v + w;
        // A degenerate triangle gives NaN, which fails both comparisons.
        let distance = (u * z[0] + v * z[1] + w * z[2]) * self.factors[2] / determinant;
        let hits = (is_inside & distance.simd_gt(0.0) & distance.simd_le(t_max)).to_bitmask();
        Crossings { hits, distance, weights: [v, w], determinant }
    }
}
