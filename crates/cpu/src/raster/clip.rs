//! Clips a triangle to the guard band and the near plane, as `shaders/compute/setup.comp` does.
//! Few need it, so they go one at a time.

use glam::{DVec2, DVec3, Mat4, Vec2, Vec4, Vec4Swizzles};
use triptych_scene::shared::View;

use super::HALF_PIXEL;

/// The guard band's half extent, in pixels from the picture's centre. Clipping to it keeps the
/// difference of any two snapped coordinates under 2^23.
const GUARD_BAND: f32 = 16000.0;

/// The most vertices of a clipped triangle: each of the five clip planes can add one.
const MAX_CORNERS: usize = 8;

/// A convex polygon in clip space.
#[derive(Default)]
pub struct Polygon {
    corners: [Vec4; MAX_CORNERS],
    count: usize,
}

/// The guard band's half extent, in normalised device coordinates.
#[inline]
pub fn guard_band(view: &View) -> Vec2 {
    2.0 * GUARD_BAND / view.size.as_vec2()
}

/// Computes `matrix * v` in the SIMD kernels' order, so that it rounds alike on every processor.
#[inline]
pub fn transform(matrix: &Mat4, v: Vec4) -> Vec4 {
    matrix.x_axis * v.x + matrix.y_axis * v.y + matrix.z_axis * v.z + matrix.w_axis * v.w
}

impl Polygon {
    /// Clips a triangle by the algorithm of Sutherland and Hodgman (1974).
    pub fn clipped(triangle: [Vec4; 3], guard: Vec2) -> Self {
        let mut polygon = Self::default();
        triangle.into_iter().for_each(|corner| polygon.push(corner));
        let mut polygon = (polygon.clip_to_plane(|p| p.x + guard.x * p.w))
            .clip_to_plane(|p| guard.x * p.w - p.x)
            .clip_to_plane(|p| p.y + guard.y * p.w)
            .clip_to_plane(|p| guard.y * p.w - p.y)
            .clip_to_plane(|p| p.w - p.z);
        // Rounding can leave a new vertex just outside a plane, or behind an eye that is close to
        // it.
        for corner in &mut polygon.corners[..polygon.count] {
            let w = corner.w.max(corner.z);
            *corner = corner.xy().max(-guard * w).min(guard * w).extend(corner.z).extend(w);
        }
        // A polygon whose coordinates overflowed is dropped.
        let is_valid = |corner: &Vec4| corner.is_finite() && corner.w > 0.0;
        if polygon.corners().iter().all(is_valid) { polygon } else { Self::default() }
    }

    pub fn corners(&self) -> &[Vec4] {
        &self.corners[..self.count]
    }

    fn push(&mut self, corner: Vec4) {
        if self.count < MAX_CORNERS {
            self.corners[self.count] = corner;
            self.count += 1;
        }
    }

    fn clip_to_plane(&self, distance: impl Fn(Vec4) -> f32) -> Self {
        let mut kept = Self::default();
        for (index, &from) in self.corners().iter().enumerate() {
            let to = self.corners[if index + 1 == self.count { 0 } else { index + 1 }];
            let from_inside = distance(from) >= 0.0;
            if from_inside {
                kept.push(from);
            }
            if from_inside != (distance(to) >= 0.0) {
                // Interpolate from the inside out, so that both triangles at an edge get the same
                // point.
                let (inside, outside) = if from_inside { (from, to) } else { (to, from) };
                let t = distance(inside) / (distance(inside) - distance(outside));
                kept.push(inside + (outside - inside) * t);
            }
        }
        kept
    }
}

/// The plane equation of depth over subpixels. It comes from the unclipped triangle, as vertices on
/// the near plane are too imprecise to interpolate far depths from.
pub fn depth_plane(view: &View, triangle: [Vec4; 3]) -> DVec3 {
    let [a, b, c] = triangle.map(|corner| corner.xyw().as_dvec3());
    let [z_a, z_b, z_c] = triangle.map(|corner| f64::from(corner.z));
    let total = (b - a).cross(c - a);
    let plane = z_a * total + (z_b - z_a) * (c - a).cross(a) + (z_c - z_a) * a.cross(b - a);
    let determinant = total.dot(a);
    if determinant.abs() <= 1e-30 {
        return DVec3::ZERO;
    }
    let slopes = DVec2::new(plane.x, plane.y) / (view.size.as_dvec2() * f64::from(HALF_PIXEL));
    slopes.extend(plane.z - plane.x - plane.y) / determinant
}
