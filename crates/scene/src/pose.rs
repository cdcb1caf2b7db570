//! Poses a model at one time of an animation.

use std::sync::Arc;

use anyhow::Result;
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

use super::deformer::{JointMatrices, Vertices};
use crate::rig::{Animation, AnimationTime, BindingTarget, Clip, NodeTransform, Rig, Skin};
use crate::transform::{cofactors, is_invertible, max_abs_element};
use crate::{Bounds, Model, Primitive, Revision, extent};

/// The thickness given to a mesh that is scaled flat, as a fraction of its width.
const FLAT_THICKNESS: f64 = 1e-5;
/// The size, in scene radii, to which a mesh that a pose scales to zero is shrunk instead: far
/// below what `f32` can resolve.
const HIDDEN_SIZE: f64 = 1e-9;
/// The minimum scale in scene space whose cube still fits an `f32`.
const MIN_SCALE: f64 = 1e-11;

impl Model {
    pub fn animations(&self) -> &[Animation] {
        self.rig.as_ref().map_or(&[], |rig| &rig.animations)
    }

    /// The clip that [`Rig::find`] gives for `wanted`, or else the first.
    pub fn clip(&self, wanted: Option<&str>) -> Result<Clip> {
        let none = Rig::default();
        wanted.map_or(Ok(Clip::One(0)), |wanted| self.rig.as_deref().unwrap_or(&none).find(wanted))
    }

    /// The clip's duration in seconds.
    pub fn duration(&self, clip: Clip) -> f64 {
        self.rig.as_ref().map_or(0.0, |rig| rig.duration(clip))
    }

    /// Poses the model at each time, stays at the last, and returns the union of the bounds. A time
    /// of `None` is the rest pose.
    pub fn sweep(&mut self, times: impl IntoIterator<Item = Option<AnimationTime>>) -> Bounds {
        if self.animations().is_empty() {
            return self.bounds;
        }
        // Clusters are built in the rest pose, so that no image depends on earlier poses.
        self.clustered();
        let swept = times.into_iter().fold(Bounds::default(), |so_far, time| {
            self.apply_pose(time);
            so_far.union(self.bounds)
        });
        if self.primitives.iter().any(|primitive| primitive.deformer.is_some())
            && let Some(clustered) = Arc::make_mut(&mut self.clustered).get_mut()
        {
            self.shape = Revision::next();
            let pairs = clustered.par_iter_mut().zip(&self.primitives);
            pairs
                .filter(|(_, primitive)| primitive.deformer.is_some())
                .for_each(|(clusters, primitive)| clusters.refit(primitive));
        }
        swept
    }

    /// Poses the model's placements, vertices, materials, lights, cameras and bounds at `time`, but
    /// does not refit its clusters. `None` is the rest pose. An importer calls this last.
    pub fn apply_pose(&mut self, time: Option<AnimationTime>) {
        if let Some(rig) = self.rig.clone() {
            let (world_transforms, nodes) = rig.evaluate(time);
            self.move_lights_and_cameras(&world_transforms);
            self.set_bound_properties(&rig, time);
            self.joints.resize(self.primitives.len(), None);
            let mut is_deformed = vec![false; self.meshes.len()];
            for placement in &mut self.placements {
                let Some(anchor) = &placement.anchor else { continue };
                let skinned = anchor
                    .skin
                    .map(|index| skin(&rig.skins[index], &world_transforms, anchor.node));
                let base = skinned
                    .as_ref()
                    .map_or(world_transforms[anchor.node].transform, |skinned| skinned.0);
                placement.transform = make_invertible(
                    DAffine3::from_translation(anchor.shift) * base * anchor.offset,
                )
                .unwrap_or(DAffine3::ZERO);
                // Placements share a mesh only if they deform it alike.
                if !std::mem::replace(&mut is_deformed[placement.mesh.0], true) {
                    let (weights, joints) =
                        (&nodes[anchor.node].weights, skinned.map(|skinned| Arc::new(skinned.1)));
                    for index in &self.meshes[placement.mesh.0].primitives {
                        self.joints[index.0].clone_from(&joints);
                        let Primitive { deformer, positions, normals, tangents, .. } =
                            &mut self.primitives[index.0];
                        if let Some(deformer) = deformer {
                            deformer.apply(
                                weights,
                                joints.as_deref(),
                                &mut Vertices { positions, normals, tangents },
                            );
                        }
                    }
                }
            }
        }
        (self.time, self.primitive_bounds) = (time, extent::of_primitives(self));
        self.bounds = extent::of_placements(self).or_unit_cube();
        self.shrink_hidden();
    }

    fn set_bound_properties(&mut self, rig: &Rig, time: Option<AnimationTime>) {
        for (target, parameters) in rig.parameters_at(time) {
            match target {
                BindingTarget::Material(index, property) => {
                    property.set(&mut self.materials[index.0], parameters)
                }
                BindingTarget::Lights(indices, set) => {
                    indices.iter().for_each(|&index| set(&mut self.lights[index], parameters));
                }
                BindingTarget::Cameras(indices, set) => {
                    indices
                        .iter()
                        .for_each(|&index| set(&mut self.cameras[index].lens, parameters));
                }
            }
        }
    }

    fn move_lights_and_cameras(&mut self, world_transforms: &[NodeTransform]) {
        let placed = |node: usize| {
            let mut world = world_transforms[node];
            if !world.transform.translation.as_vec3().is_finite() {
                world.transform.translation = DVec3::ZERO;
            }
            world
        };
        for light in &mut self.lights {
            if let Some(NodeTransform { transform, axes }) = light.node.map(placed) {
                let back = transform.matrix3.z_axis.normalize_or(axes.z_axis);
                (light.position, light.direction) = (transform.translation, -back.as_vec3());
            }
        }
        for camera in &mut self.cameras {
            if let Some(NodeTransform { transform, axes }) = camera.node.map(placed) {
                (camera.eye, camera.forward, camera.up) =
                    (transform.translation, -axes.z_axis, axes.y_axis);
            }
        }
    }

    /// Shrinks each zero-scaled placement to an invisible size in a corner of the bounds. It stays
    /// among the placements, so that instances keep their numbers from frame to frame.
    fn shrink_hidden(&mut self) {
        let mut extents = vec![None; self.meshes.len()];
        for placement in
            self.placements.iter_mut().filter(|placement| placement.transform == DAffine3::ZERO)
        {
            let mesh_extent = *extents[placement.mesh.0].get_or_insert_with(|| {
                let primitives = self.meshes[placement.mesh.0].primitives.iter();
                let points = primitives.flat_map(|index| &self.primitives[index.0].positions);
                points.map(|point| f64::from(point.abs().max_element())).fold(HIDDEN_SIZE, f64::max)
            });
            let scale = (HIDDEN_SIZE / mesh_extent).max(MIN_SCALE) * self.bounds.radius();
            placement.transform =
                DAffine3::from_mat3_translation(DMat3::IDENTITY * scale, self.bounds.min);
        }
    }
}

/// Returns a skinned mesh's placement transform, and the joint matrices relative to it.
///
/// The joints alone position the vertices. The placement lies at the first joint, to keep `f32`
/// precision far from the origin, and it mirrors if the mesh's node does, which flips the winding.
fn skin(skin: &Skin, world_transforms: &[NodeTransform], node: usize) -> (DAffine3, JointMatrices) {
    let origin = world_transforms[skin.first().map_or(node, |joint| joint.0)].transform.translation;
    let mirror = DVec3::ONE.with_x(world_transforms[node].axes.determinant().signum());
    let base = DAffine3::from_translation(origin) * DAffine3::from_scale(mirror);
    let relative = |world: DAffine3| (base.inverse() * world).as_affine3a();
    let matrices = skin
        .iter()
        .map(|&(joint, inverse_bind)| relative(world_transforms[joint].transform * inverse_bind));
    (
        base,
        JointMatrices {
            matrices: matrices.collect(),
            fallback: relative(world_transforms[node].transform),
        },
    )
}

/// Makes a transform invertible, or returns `None` if it is not finite or leaves no area.
fn make_invertible(transform: DAffine3) -> Option<DAffine3> {
    let matrix = transform.matrix3;
    // The cofactor matrix of a rank-2 matrix maps the collapsed axis to the plane's normal.
    let thickened = || matrix + cofactors(matrix) * (FLAT_THICKNESS / max_abs_element(matrix));
    let matrix3 = if is_invertible(matrix) { matrix } else { thickened() };
    let is_finite = transform.to_cols_array().iter().all(|&value| (value as f32).is_finite());
    (is_finite && is_invertible(matrix3)).then_some(DAffine3 { matrix3, ..transform })
}
