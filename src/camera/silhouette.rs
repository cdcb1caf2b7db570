//! Tight framing: the camera from which a model's projected vertices just fit inside a margin.

use anyhow::Result;
use glam::{BVec2, DMat3, DQuat, DVec2, DVec3};
use triptych_scene::{FlatScene, Lens};

use super::pose::Pose;

/// The number of steps in which support planes tilt from parallel to the view axis to each side
/// plane of the margin's frustum. The picture's tighter axis is framed exactly, and the other is
/// centred to about 0.1 %.
const SLOPE_STEPS: u32 = 4;

/// The number of times that tight framing re-aims the camera to centre the model. Each leaves a
/// small part of the angular error.
const AIM_ITERATIONS: usize = 2;

/// The extreme vertices of a model, as a camera of one orientation and lens sees them.
pub(super) struct Silhouette {
    /// The camera's right, up and forward, as columns.
    pub axes: DMat3,
    /// The direction that stays upright in the picture when the camera is aimed.
    pub up_hint: DVec3,
    /// The point that the camera orbits, and the origin of `points`.
    pub pivot: DVec3,
    /// The vertical field of view in radians, or `None` for an orthographic projection.
    pub fov: Option<f64>,
    /// The half width and half height of the picture less its margin, in half heights of the
    /// picture.
    pub half_extent: DVec2,
    /// The radius of the scene's bounding sphere, in world units.
    pub radius: f64,
    /// The scene's support points (extreme vertices), in the camera's axes and relative to `pivot`.
    pub points: Vec<DVec3>,
}

impl Silhouette {
    /// Returns the camera pose that frames the geometry that `add_all` adds. Along the axes of the
    /// picture that are not `centred`, the pivot stays in the middle.
    ///
    /// Sliding the camera sideways would centre the model too, but would show it from another
    /// direction than the one that was asked for. So the camera is aimed instead.
    pub fn frame(
        mut self,
        centred: BVec2,
        mut add_all: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<Pose> {
        let wanted = self.axes.z_axis;
        for _ in 0..if self.fov.is_some() && centred.any() { AIM_ITERATIONS } else { 0 } {
            add_all(&mut self)?;
            let view_direction = (self.pivot - self.fit(centred).eye).normalize_or(wanted);
            let forward = DQuat::from_rotation_arc(view_direction, wanted) * self.axes.z_axis;
            let right = forward.cross(self.up_hint).normalize_or(self.axes.x_axis);
            self.axes = DMat3::from_cols(right, right.cross(forward), forward);
            self.points.clear();
        }
        add_all(&mut self)?;
        Ok(self.fit(centred))
    }

    /// Adds the support points of the scene in its present pose, as seen with the camera rotated
    /// about the pivot by `turn`.
    pub fn add(&mut self, scene: &FlatScene, turn: DQuat) {
        let (axes, slopes) = (DMat3::from_quat(turn) * self.axes, self.slopes());
        let mut directions = vec![-axes.z_axis];
        for (axis, step) in (0..2).flat_map(|axis| (0..=SLOPE_STEPS).map(move |step| (axis, step)))
        {
            let slope = (slopes[axis].atan() * f64::from(step) / f64::from(SLOPE_STEPS)).tan();
            directions.extend([1.0, -1.0].map(|sign| axes.col(axis) * sign - axes.z_axis * slope));
        }
        let points = scene.support_points(&directions).into_iter();
        self.points.extend(points.map(|point| axes.transpose() * (point - self.pivot)));
    }

    /// The camera pose, with its orientation unchanged, from which `points` just fit in the margin.
    fn fit(&self, centred: BVec2) -> Pose {
        let radius = self.radius;
        let support = |along: DVec3| {
            self.points.iter().map(|point| point.dot(along)).reduce(f64::max).unwrap_or(radius)
        };
        // How far the points reach sideways, measured from the side planes of the margin's frustum.
        let slopes = self.slopes();
        let extent = |sign: f64| {
            DVec2::new(
                support(DVec3::new(sign, 0.0, -slopes.x)),
                support(DVec3::new(0.0, sign, -slopes.y)),
            )
        };
        let (high, low) = (extent(1.0), extent(-1.0));
        let half_size = DVec2::select(centred, (high + low) / 2.0, high.max(low));
        let nearest = support(DVec3::NEG_Z);
        let (middle, distance, lens) = match self.fov {
            None => {
                let half_height = (half_size / self.half_extent).max_element().max(radius * 1e-3);
                ((high - low) / 2.0, nearest.max(0.0) + radius, Lens::Orthographic { half_height })
            }
            Some(fov) => {
                let distance = (half_size / slopes).max_element().max(nearest + radius * 0.01);
                let middle = DVec2::from([0, 1].map(|axis| self.projected_middle(axis, distance)));
                (middle, distance, Lens::Perspective { fov })
            }
        };
        let offset = DVec2::select(centred, middle, DVec2::ZERO).extend(-distance);
        let DMat3 { y_axis: up, z_axis: forward, .. } = self.axes;
        Pose::new(self.pivot + self.axes * offset, forward, up, lens)
    }

    /// The tangents of the horizontal and vertical half angles of the margin's frustum, or zero for
    /// an orthographic projection.
    fn slopes(&self) -> DVec2 {
        self.half_extent * self.fov.map_or(0.0, |fov| (fov / 2.0).tan())
    }

    /// Finds by bisection the eye's offset along `axis` that centres the projection of `points`,
    /// for an eye at `distance` from the pivot.
    fn projected_middle(&self, axis: usize, distance: f64) -> f64 {
        let range = |of: &dyn Fn(&DVec3) -> f64| {
            let values = self.points.iter().map(|point| [of(point); 2]);
            values.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
        };
        let [mut low, mut high] = range(&|point| point[axis]);
        for _ in 0..48 {
            let eye = low.midpoint(high);
            let [min, max] = range(&|point| (point[axis] - eye) / (point.z + distance));
            *(if min + max > 0.0 { &mut low } else { &mut high }) = eye;
        }
        low.midpoint(high)
    }
}
