//! Keeps vertices near the origin of their mesh, where `f32` has enough precision.
//!
//! A georeferenced model is small beside its distance from the origin. That distance moves into the
//! placement, which stays in `f64`.

use glam::{DAffine3, DVec3};
use triptych_scene::{Bounds, Model};

/// A local origin for `points`: the centre of their bounds if that is far from the origin for their
/// size, and otherwise zero.
pub(super) fn of(points: impl Iterator<Item = DVec3>) -> DVec3 {
    let bounds = Bounds::of(points.filter(|point| point.as_vec3().is_finite()));
    let is_far = bounds.centre().length() > 64.0 * bounds.radius();
    if is_far { bounds.centre() } else { DVec3::ZERO }
}

/// Moves each rigid mesh to a local origin, so that vertices that were stored as `f32` lose no more
/// precision when they are transformed. No two meshes may share a primitive.
pub(super) fn recentre(scene: &mut Model) {
    let mut origins = Vec::new();
    for mesh in &scene.meshes {
        let primitives = || mesh.primitives.iter().map(|index| &scene.primitives[index.0]);
        let points =
            primitives().flat_map(|primitive| &primitive.positions).map(|point| point.as_dvec3());
        // Posing recomputes a deformed mesh's positions from the file's, which would undo the
        // shift. The bounds of splats are already known.
        let is_rigid = primitives()
            .all(|primitive| primitive.deformer.is_none() && primitive.gaussians.is_none());
        let origin =
            is_rigid.then(|| of(points).as_vec3()).filter(|centre| centre.length_squared() > 0.0);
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
