//! Estimates a cloud's normals by principal component analysis of each point's neighbours, after Hoppe et al.,
//! "Surface Reconstruction from Unorganized Points" (1992). Their signs are arbitrary: points are double-sided.

use glam::{Mat3A, Vec3, Vec3A};
use rayon::prelude::*;
use triptych_scene::point_spacing;

/// The number of consecutive points that share one estimate of the spacing.
const BATCH: usize = 128;
/// The number of points on each side of one, in Morton order, among which its neighbours are looked for.
const WINDOW: usize = 20;
/// A neighbour's weight falls to zero at this many spacings.
const REACH: f32 = 2.0;

/// A unit normal for each of the positions, which are in Morton order, or zero where no plane fits.
pub(super) fn estimate(positions: &[Vec3]) -> Vec<Vec3> {
    let mut normals = vec![Vec3::ZERO; positions.len()];
    normals.par_chunks_mut(BATCH).enumerate().for_each(|(batch, normals)| {
        let end = batch * BATCH + normals.len();
        let scale = (REACH * point_spacing(&positions[end.saturating_sub(BATCH)..end])).recip();
        for (index, normal) in (batch * BATCH..).zip(normals) {
            let window =
                &positions[index.saturating_sub(WINDOW)..positions.len().min(index + WINDOW + 1)];
            let offsets = window.iter().map(|&other| Vec3A::from(other - positions[index]) * scale);
            *normal = least_eigenvector(covariance(offsets));
        }
    });
    normals
}

/// The covariance of offsets, in which those that are longer than 1 have no weight.
fn covariance(offsets: impl Iterator<Item = Vec3A>) -> Mat3A {
    let outer = |a: Vec3A, b: Vec3A| Mat3A::from_cols(a * b.x, a * b.y, a * b.z);
    let (mut total, mut sum, mut moments) = (0.0, Vec3A::ZERO, Mat3A::ZERO);
    for offset in offsets {
        let weight = (1.0 - offset.length_squared()).max(0.0);
        total += weight;
        sum += offset * weight;
        moments += outer(offset * weight, offset);
    }
    moments / total - outer(sum / total, sum / total)
}

/// The eigenvector of a covariance's least eigenvalue. It is that of its adjugate's greatest, which power iteration
/// finds.
fn least_eigenvector(Mat3A { x_axis, y_axis, z_axis }: Mat3A) -> Vec3 {
    let mut power =
        Mat3A::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    for _ in 0..3 {
        power /= power.x_axis.x + power.y_axis.y + power.z_axis.z;
        power *= power;
    }
    let column = Vec3::new(power.x_axis.x, power.y_axis.y, power.z_axis.z).max_position();
    power.col(column).normalize_or_zero().into()
}
