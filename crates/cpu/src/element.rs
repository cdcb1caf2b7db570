//! The triangle, line or point that a pixel's IDs name, for lookups of one pixel at a time.

use glam::{DVec3, UVec2, Vec2, Vec3A, Vec3Swizzles, Vec4Swizzles};
use triptych_scene::shared::View;
use triptych_scene::{FlatScene, Topology};

use crate::{Instances, eye_from_object};

pub struct Element<'a> {
    view: &'a View,
    is_triangle: bool,
    /// The corners in eye space.
    corners: [DVec3; 3],
}

impl<'a> Element<'a> {
    pub fn new(scene: &FlatScene, instances: &Instances, view: &'a View, ids: [u32; 2]) -> Self {
        let (primitive, vertices) = instances.corners(scene, ids);
        let to_eye_space = eye_from_object(&instances.table[ids[0] as usize], view).as_dmat4();
        let corners = vertices.map(|vertex| {
            to_eye_space.transform_point3(primitive.positions[vertex as usize].into())
        });
        Self { view, is_triangle: primitive.topology == Topology::Triangles, corners }
    }

    /// The depth at which the pixel's ray meets a triangle's plane, clamped to the triangle's range; or that of a line
    /// where it passes nearest.
    pub fn depth(&self, pixel: UVec2) -> f32 {
        let (Self { corners, .. }, forward) = (self, self.view.forward.as_dvec3());
        if !self.is_triangle {
            return self.point_of_line(pixel).dot(forward) as f32;
        }
        let ((origin, direction), normal) = (self.ray(pixel), self.normal());
        let depths = DVec3::from(corners.map(|corner| corner.dot(forward)));
        let depth = normal.dot(corners[0] - origin) / normal.dot(direction);
        depth.max(depths.min_element()).min(depths.max_element()) as f32
    }

    /// The point of a line that is nearest to the pixel's centre in the picture, in eye space.
    pub fn point_of_line(&self, pixel: UVec2) -> DVec3 {
        self.corners[0].lerp(self.corners[1], self.weight_of_end(pixel).into())
    }

    /// The weight of a line's second end at the pixel.
    pub fn weight_of_end(&self, pixel: UVec2) -> f32 {
        let (clip, size, [a, b, _]) =
            (self.view.clip_from_eye, self.view.size.as_vec2(), self.corners);
        let [a, ab] = [a.extend(1.0), (b - a).extend(0.0)]
            .map(|vector| (clip * vector.as_vec4()).xyw().into());
        let ndc = Vec3A::from(((pixel.as_vec2() + 0.5) * 2.0 / size - 1.0).extend(1.0));
        let [total, second, _] = planes_of_segment(a, ab, size).map(|plane| plane.dot(ndc));
        if total == 0.0 { 0.0 } else { (second / total).clamp(0.0, 1.0) }
    }

    /// How far a point in eye space lies in front of a triangle's plane, on the side that the pixel sees.
    pub fn height_of(&self, point: DVec3, pixel: UVec2) -> f64 {
        let normal = self.normal().normalize_or(self.view.forward.into());
        normal.dot(self.corners[0] - point) * normal.dot(self.ray(pixel).1).signum()
    }

    fn normal(&self) -> DVec3 {
        (self.corners[1] - self.corners[0]).cross(self.corners[2] - self.corners[0])
    }

    /// The origin and the direction of the pixel's ray, in eye space.
    fn ray(&self, pixel: UVec2) -> (DVec3, DVec3) {
        let (view, Vec2 { x, y }) = (self.view, pixel.as_vec2() + 0.5 - self.view.axis_pixel);
        let (offset, forward) =
            ((view.pixel_right * x + view.pixel_down * y).as_dvec3(), view.forward.as_dvec3());
        if view.orthographic != 0 { (offset, forward) } else { (DVec3::ZERO, forward + offset) }
    }
}

/// `barycentrics_of_segment` of the shaders, from the clip x, y and w of one end and of the way to the other.
pub fn planes_of_segment(a: Vec3A, ab: Vec3A, size: Vec2) -> [Vec3A; 3] {
    let along = (ab.xy() * a.z - a.xy() * ab.z) * size * size;
    let along = along / along.abs().max_element().max(1e-30);
    [
        (-along * ab.z).extend(along.dot(ab.xy())).into(),
        (along * a.z).extend(-along.dot(a.xy())).into(),
        Vec3A::ZERO,
    ]
}
