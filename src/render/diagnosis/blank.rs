//! Finds out why a picture is blank, from the projected area of the triangles in view.

use glam::{DMat4, DVec2, DVec3, DVec4, Vec4Swizzles};
use triptych_scene::{FlatScene, Topology};

use crate::render::RenderPlan;

/// The most triangles that are projected to find out why a picture is blank.
const MAX_TRIANGLES: usize = 1 << 22;

/// The projected area, in pixels, below which geometry may fall between the samples.
const MIN_AREA: f64 = 1.0;

/// The projected area in pixels of the triangles in the frustum, by facing and opacity.
#[derive(Default)]
pub struct ProjectedArea {
    has_intrinsics: bool,
    is_any_in_view: bool,
    back_facing: f64,
    /// The area of front faces whose material has alpha or transmission.
    transparent: f64,
    opaque: f64,
}

impl ProjectedArea {
    pub fn of(scene: &FlatScene, plan: &RenderPlan) -> Self {
        let (pose, view) = (plan.pose, plan.view(&plan.pose, DVec2::ZERO));
        let clip_from_world = view.clip_from_eye.as_dmat4()
            * DMat4::from_scale(DVec3::splat(plan.space.radius.recip()));
        let pixels_per_unit = view.size.as_dvec2().element_product() / 4.0;
        let mut area = Self { has_intrinsics: pose.film.aspect.is_some(), ..Self::default() };
        let mut budget = MAX_TRIANGLES;
        let mut polygon = Vec::new();
        for instance in scene.instances() {
            let mut transform = instance.transform;
            transform.translation -= pose.eye;
            let clip_from_object = clip_from_world * DMat4::from(transform);
            let project = |point: DVec3| clip_from_object * point.extend(1.0);
            let corners = scene.box_of(&instance).corners().map(project);
            if FRUSTUM.iter().any(|plane| corners.iter().all(|corner| plane.dot(*corner) < 0.0)) {
                continue;
            }
            let (primitive, material) = (instance.primitive, instance.material);
            let has_alpha = !material.is_opaque();
            // Clip space has y downwards, so a front face runs clockwise in it.
            let front_sign = -transform.matrix3.determinant().signum();
            for triangle in primitive.triangles.iter().take(budget) {
                polygon.clear();
                polygon.extend(
                    triangle.map(|vertex| project(primitive.positions[vertex as usize].into())),
                );
                FRUSTUM.iter().for_each(|plane| clip(&mut polygon, *plane));
                area.is_any_in_view |= !polygon.is_empty();
                // Points and lines cover a pixel wherever they are, and splats may be too faint to.
                match primitive.topology {
                    Topology::Triangles => {}
                    _ if polygon.is_empty() => {}
                    Topology::Splats => area.transparent += MIN_AREA,
                    Topology::Points | Topology::Lines => area.opaque += MIN_AREA,
                }
                let signed = signed_area(&polygon) * front_sign * pixels_per_unit;
                *match (signed < 0.0 && !primitive.is_double_sided(material), has_alpha) {
                    (true, _) => &mut area.back_facing,
                    (false, true) => &mut area.transparent,
                    (false, false) => &mut area.opaque,
                } += signed.abs();
            }
            budget = budget.saturating_sub(primitive.triangles.len());
            if budget == 0 {
                break;
            }
        }
        area
    }

    /// Explains why the picture is blank. Returns `None` if front faces are in view and the picture
    /// is not certain to be blank (`is_certain`).
    pub fn cause_of_blank(&self, is_certain: bool) -> Option<&'static str> {
        let front_facing = self.transparent + self.opaque;
        Some(if !self.is_any_in_view && self.has_intrinsics {
            "the camera looks away from the model; check the principal point, and the axes: \
             OpenGL's camera looks along -Z, and OpenCV's along +Z"
        } else if !self.is_any_in_view {
            "the camera looks away from the model"
        } else if self.back_facing >= MIN_AREA && front_facing < self.back_facing / 100.0 {
            "only back faces are in view, which single-sided materials hide; look from the other side"
        } else if front_facing > 0.0 && !is_certain {
            return None;
        } else if self.transparent >= MIN_AREA {
            "all that is in view is transparent"
        } else {
            "what is in view is too small, or seen edge-on, to cover a pixel"
        })
    }
}

/// The frustum's four side planes and its near plane, in reversed-Z clip space.
const FRUSTUM: [DVec4; 5] = [
    DVec4::new(1.0, 0.0, 0.0, 1.0),
    DVec4::new(-1.0, 0.0, 0.0, 1.0),
    DVec4::new(0.0, 1.0, 0.0, 1.0),
    DVec4::new(0.0, -1.0, 0.0, 1.0),
    DVec4::new(0.0, 0.0, -1.0, 1.0),
];

/// Keeps the part of a polygon on the positive side of a plane (Sutherland and Hodgman 1974).
fn clip(polygon: &mut Vec<DVec4>, plane: DVec4) {
    let count = polygon.len();
    for index in 0..count {
        let (from, to) = (polygon[index], polygon[(index + 1) % count]);
        let (start, end) = (plane.dot(from), plane.dot(to));
        polygon.extend((start >= 0.0).then_some(from));
        polygon.extend((start * end < 0.0).then(|| from.lerp(to, start / (start - end))));
    }
    polygon.drain(..count);
}

/// A polygon's signed area in normalized device coordinates, by the shoelace formula.
fn signed_area(polygon: &[DVec4]) -> f64 {
    let ndc =
        |index: usize| polygon[index].xy() / polygon[index].w - polygon[0].xy() / polygon[0].w;
    (2..polygon.len()).map(|index| ndc(index - 1).perp_dot(ndc(index)) / 2.0).sum()
}
