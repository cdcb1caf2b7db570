//! Depth of field by the thin lens model. Each sample sees the whole picture from one point of the
//! lens, through a sheared frustum (Haeberli and Akeley, "The Accumulation Buffer", 1990). So every
//! pipeline can draw it.

use std::f64::consts::{GOLDEN_RATIO, SQRT_2, TAU};

use glam::{DVec2, UVec2};

use super::pose::Pose;

#[derive(Clone, Debug)]
pub struct ThinLens {
    /// The distance of the plane that is in focus.
    pub focus: f64,
    /// Each sample's point of the lens, right of and below its centre.
    points: Vec<DVec2>,
}

impl ThinLens {
    /// Spreads the samples over the lens on a Vogel spiral. They are shuffled, so that every prefix
    /// covers the lens too, and centred, so that the picture does not shift.
    pub fn new(radius: f64, focus: f64, samples: u32) -> Self {
        let mut order = Vec::from_iter((0..samples).map(f64::from));
        order.sort_by(|a, b| (a * SQRT_2).fract().total_cmp(&(b * SQRT_2).fract()));
        let count = f64::from(samples);
        let on_spiral = |index: f64| {
            DVec2::from_angle(index * GOLDEN_RATIO * TAU) * radius * ((index + 0.5) / count).sqrt()
        };
        let mean = order.iter().copied().map(on_spiral).sum::<DVec2>() / count;
        Self { focus, points: order.into_iter().map(|index| on_spiral(index) - mean).collect() }
    }

    /// The pose of a sample, and the jitter in pixels that keeps the plane of focus in its place.
    pub fn sample(&self, pose: &Pose, size: UVec2, index: u32) -> (Pose, DVec2) {
        let point = self.points[index as usize];
        let eye = pose.eye + pose.forward.cross(pose.up) * point.x - pose.up * point.y;
        let pixel = self.focus * pose.pixel_size(size.as_dvec2());
        (Pose { eye, ..*pose }, -point / pixel)
    }
}
