//! Picking: finds the surface under one pixel.

use glam::{DVec2, DVec3, UVec2};
use triptych_scene::{Bounds, Lens, Scene};

use super::pose::Pose;
use super::view::view_from_pose;
use crate::shared::{NONE, View};

/// A 1×1 view whose frustum covers one pixel of a larger picture.
pub struct Pick {
    pose: Pose,
    /// The offset from the picture's centre to the pixel's, in pixels.
    offset: DVec2,
}

/// The surface point under a picked pixel.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The instance's index. It and `triangle` are numbered as in the AOVs of the same names.
    pub instance: u32,
    pub triangle: u32,
    /// The names of the node and the material.
    pub node: String,
    pub material: String,
    pub position: DVec3,
}

impl Pick {
    pub fn new(pose: &Pose, size: UVec2, pixel: UVec2) -> Self {
        let rows = f64::from(size.y);
        let lens = match pose.lens {
            Lens::Perspective { fov } => {
                Lens::Perspective { fov: 2.0 * ((fov / 2.0).tan() / rows).atan() }
            }
            Lens::Orthographic { half_height } => {
                Lens::Orthographic { half_height: half_height / rows }
            }
        };
        Self {
            pose: Pose { lens, ..*pose },
            offset: pixel.as_dvec2() + 0.5 - size.as_dvec2() / 2.0,
        }
    }

    pub fn view(&self, bounds: &Bounds, lod_error: f32) -> View {
        View { lod_error, ..view_from_pose(&self.pose, bounds, UVec2::ONE, self.offset) }
    }

    /// Intersects the pixel's ray with the triangle in the 1×1 visibility buffer of [`Self::view`].
    pub fn hit(&self, scene: &Scene, [instance, clustered_triangle]: [u32; 2]) -> Option<Hit> {
        let placed =
            scene.instances().nth(Some(instance).filter(|&index| index != NONE)? as usize)?;
        let geometry = scene.geometry(placed.index.0, true);
        let triangle = geometry.file_triangle_index(placed.primitive, clustered_triangle);
        let [a, b, c] = geometry.corners(clustered_triangle).map(|vertex| {
            let position = placed.primitive.positions[vertex as usize];
            placed.placement.transform.transform_point3(position.as_dvec3())
        });

        let Pose { eye, forward, up, lens } = self.pose;
        let lateral = 2.0 * (forward.cross(up) * self.offset.x - up * self.offset.y);
        let (origin, direction) = match lens {
            Lens::Perspective { fov } => (eye, forward + lateral * (fov / 2.0).tan()),
            Lens::Orthographic { half_height } => (eye + lateral * half_height, forward),
        };
        let normal = (b - a).cross(c - a);
        let position = origin + direction * (a - origin).dot(normal) / direction.dot(normal);
        Some(Hit {
            instance: scene.instance_numbers().nth(instance as usize)?,
            triangle,
            node: placed.placement.name.clone(),
            material: placed.material.name.clone(),
            // A triangle that is seen edge on has no one point under the pixel.
            position: if position.is_finite() { position } else { a },
        })
    }
}
