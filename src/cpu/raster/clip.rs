//! Clips a triangle to the guard band and the near plane, as `shaders/compute/setup.comp` does.
//! Few need it, so they go one at a time.

use glam::{DVec2, DVec3, Mat4, Vec2, Vec4, Vec4Swizzles};

use super::HALF_PIXEL;
use crate::shared::View;

/// Triangles are clipped this many pixels from the picture's centre, which keeps the difference of
/// any two snapped coordinates under 2^23.
const GUARD_BAND: f32 = 16000.0;

/// Each of the five planes can add a corner.
const MAX_CORNERS: usize = 8;

/// A convex polygon in clip space.
#[derive(Default)]
pub struct Polygon {
    corners: [Vec4; MAX_CORNERS],
    count: usize,
}

/// In normalised device coordinates.
#[inline]
pub fn guard_band(view: &View) -> Vec2 {
    2.0 * GUARD_BAND / view.size.as_vec2()
}

/// A product that is rounded in one order on every processor, and in the kernels' own.
#[inline]
pub fn times(matrix: &Mat4, v: Vec4) -> Vec4 {
    matrix.x_axis * v.x + matrix.y_axis * v.y + matrix.z_axis * v.z + matrix.w_axis * v.w
}

impl Polygon {
    /// What is left of a triangle, after Sutherland and Hodgman (1974).
    pub fn clipped(triangle: [Vec4; 3], guard: Vec2) -> Self {
        let mut polygon = Self::default();
        triangle.into_iter().for_each(|corner| polygon.push(corner));
        let mut polygon = (polygon.above(|it| it.x + guard.x * it.w))
            .above(|it| guard.x * it.w - it.x)
            .above(|it| it.y + guard.y * it.w)
            .above(|it| guard.y * it.w - it.y)
            .above(|it| it.w - it.z);
        // Rounding can leave a cut just outside a plane, or behind an eye that is close to it.
        for corner in &mut polygon.corners[..polygon.count] {
            let w = corner.w.max(corner.z);
            *corner = corner.xy().max(-guard * w).min(guard * w).extend(corner.z).extend(w);
        }
        // Coordinates that overflowed have no place on the screen.
        let is_sound = |corner: &Vec4| corner.is_finite() && corner.w > 0.0;
        if polygon.corners().iter().all(is_sound) { polygon } else { Self::default() }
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

    fn above(&self, height: impl Fn(Vec4) -> f32) -> Self {
        let mut kept = Self::default();
        for (index, &from) in self.corners().iter().enumerate() {
            let to = self.corners[if index + 1 == self.count { 0 } else { index + 1 }];
            let from_inside = height(from) >= 0.0;
            if from_inside {
                kept.push(from);
            }
            if from_inside != (height(to) >= 0.0) {
                // Always from the inside out, so that both triangles at an edge cut it at one point.
                let (inside, outside) = if from_inside { (from, to) } else { (to, from) };
                let share = height(inside) / (height(inside) - height(outside));
                kept.push(inside + (outside - inside) * share);
            }
        }
        kept
    }
}

/// Depth as a plane over subpixels. It comes from the whole triangle, as a cut at the near plane is
/// too coarse to interpolate far depths from.
pub fn depth_plane(view: &View, triangle: [Vec4; 3]) -> DVec3 {
    let [a, b, c] = triangle.map(|corner| corner.xyw().as_dvec3());
    let [at_a, at_b, at_c] = triangle.map(|corner| f64::from(corner.z));
    let total = (b - a).cross(c - a);
    let plane = at_a * total + (at_b - at_a) * (c - a).cross(a) + (at_c - at_a) * a.cross(b - a);
    let volume = total.dot(a);
    if volume.abs() <= 1e-30 {
        return DVec3::ZERO;
    }
    let slopes = DVec2::new(plane.x, plane.y) / (view.size.as_dvec2() * f64::from(HALF_PIXEL));
    slopes.extend(plane.z - plane.x - plane.y) / volume
}
