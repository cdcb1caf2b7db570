//! Keeps vertices near the origin of their mesh, where `f32` can tell them apart.
//!
//! A model in map coordinates is small beside its distance from the origin. That distance moves into
//! the placement, which stays in `f64`.

use glam::{DAffine3, DVec3};

use crate::scene::{Bounds, Scene};

/// What to measure `points` from: their middle if they are far away, and otherwise zero.
pub(super) fn of(points: impl Iterator<Item = DVec3>) -> DVec3 {
    let bounds = Bounds::of(points.filter(|point| point.as_vec3().is_finite()));
    let is_far = bounds.centre().length() > 64.0 * bounds.radius();
    if is_far { bounds.centre() } else { DVec3::ZERO }
}

/// For vertices that were stored as `f32`. They lose no more when they are transformed.
/// No two meshes may share a primitive.
pub(super) fn recentre(scene: &mut Scene) {
    let mut origins = Vec::new();
    for mesh in &scene.meshes {
        let primitives = || mesh.primitives.iter().map(|index| &scene.primitives[index.0]);
        let points = primitives().flat_map(|it| &it.positions).map(|point| point.as_dvec3());
        // A pose sets positions anew, from the file's.
        let is_rigid = primitives().all(|primitive| primitive.deformer.is_none());
        let origin = is_rigid.then(|| of(points).as_vec3()).filter(|it| it.length_squared() > 0.0);
        for (index, origin) in mesh.primitives.iter().filter_map(|index| Some((index, origin?))) {
            scene.primitives[index.0].positions.iter_mut().for_each(|point| *point -= origin);
        }
        origins.push(origin);
    }
    for placement in &mut scene.placements {
        let Some(origin) = origins[placement.mesh.0] else { continue };
        let shift = DAffine3::from_translation(origin.as_dvec3());
        placement.transform *= shift;
        placement.anchor.iter_mut().for_each(|anchor| anchor.offset *= shift);
    }
}
