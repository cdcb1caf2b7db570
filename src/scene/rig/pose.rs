//! Puts a scene into the pose of one moment.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

use super::deformer::Joints;
use super::{Animation, AnimationTime, Clip, NodeTransform, Rig, Skin};
use crate::Error;
use crate::scene::transform::{cofactors, is_invertible, largest};
use crate::scene::{Bounds, Scene, extent};

/// How thick a flattened mesh is left, as a share of its width.
const THICKNESS: f64 = 1e-5;
/// The size of a hidden mesh, in radii of the scene: far below what 32-bit floats can tell apart.
const SPECK: f64 = 1e-9;
/// The least scale in scene space whose cube a 32-bit float still holds.
const MIN_SCALE: f64 = 1e-11;

impl Scene {
    /// Poses the model as it is `seconds` into an animation: the one with this name or index, or
    /// else the first. Before its first key and after its last, an animation holds still.
    ///
    /// A renderer that has drawn the scene takes over only what has moved.
    ///
    /// # Errors
    ///
    /// When the time is not finite, or the model lacks the animation that is named.
    pub fn pose(&mut self, animation: Option<&str>, seconds: f64) -> crate::Result<()> {
        if !seconds.is_finite() {
            return Err(Error::new(anyhow!("--time {seconds}: it must be finite")));
        }
        self.pose_at(Some(AnimationTime {
            clip: self.clip(animation).map_err(Error::new)?,
            seconds,
        }));
        Ok(())
    }

    pub(crate) fn animations(&self) -> &[Animation] {
        self.rig.as_ref().map_or(&[], |rig| &rig.animations)
    }

    pub(crate) fn clip(&self, wanted: Option<&str>) -> Result<Clip> {
        let none = Rig::default();
        wanted.map_or(Ok(Clip::One(0)), |wanted| self.rig.as_deref().unwrap_or(&none).find(wanted))
    }

    /// In seconds.
    pub(crate) fn duration(&self, clip: Clip) -> f64 {
        self.rig.as_ref().map_or(0.0, |rig| rig.duration(clip))
    }

    /// `None` is the rest pose.
    pub(crate) fn pose_at(&mut self, moment: Option<AnimationTime>) {
        self.sweep([moment]);
    }

    /// Goes through the moments, stays in the last, and returns the box around them all.
    pub(crate) fn sweep(
        &mut self,
        moments: impl IntoIterator<Item = Option<AnimationTime>>,
    ) -> Bounds {
        if self.animations().is_empty() {
            return self.bounds;
        }
        // Clusters are cut in the rest pose, so that no picture depends on the poses before it.
        self.clustered();
        let swept = moments.into_iter().fold(Bounds::default(), |so_far, moment| {
            self.apply_pose(moment);
            so_far.union(self.bounds)
        });
        // This also parts the scene from every `Identity` that it has given out.
        if let Some(clustered) = Arc::make_mut(&mut self.clustered).get_mut() {
            let each = clustered.par_iter_mut().zip(&self.primitives);
            each.filter(|(_, it)| it.deformer.is_some()).for_each(|(cut, it)| cut.refit(it));
        }
        swept
    }

    /// Sets all that a pose decides, but for the clusters. An importer ends with this.
    pub(crate) fn apply_pose(&mut self, moment: Option<AnimationTime>) {
        if let Some(rig) = self.rig.clone() {
            let (stances, nodes) = rig.evaluate(moment);
            self.move_lights_and_cameras(&stances);
            let mut is_shaped = vec![false; self.meshes.len()];
            for placement in &mut self.placements {
                let Some(anchor) = &placement.anchor else { continue };
                let skinned = anchor.skin.map(|it| skin(&rig.skins[it], &stances, anchor.node));
                let base = skinned.as_ref().map_or(stances[anchor.node].transform, |it| it.0);
                placement.transform =
                    visible(DAffine3::from_translation(anchor.shift) * base * anchor.offset)
                        .unwrap_or(DAffine3::ZERO);
                // Placements share a mesh only if they deform it alike.
                if !std::mem::replace(&mut is_shaped[placement.mesh.0], true) {
                    let (weights, joints) = (&nodes[anchor.node].weights, skinned.map(|it| it.1));
                    for index in &self.meshes[placement.mesh.0].primitives {
                        let primitive = &mut self.primitives[index.0];
                        if let Some(deformer) = primitive.deformer.clone() {
                            deformer.apply(weights, joints.as_ref(), primitive);
                        }
                    }
                }
            }
        }
        self.bounds = extent::of_placements(self);
        if self.bounds.is_empty() {
            self.bounds = Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE };
        }
        self.shrink_hidden();
    }

    fn move_lights_and_cameras(&mut self, stances: &[NodeTransform]) {
        let stance = |node: Option<usize>| {
            let NodeTransform { transform, axes } = stances[node?];
            let origin = transform.translation;
            Some((if origin.as_vec3().is_finite() { origin } else { DVec3::ZERO }, axes))
        };
        for light in &mut self.lights {
            if let Some(((origin, axes), node)) = stance(light.node).zip(light.node) {
                let back = stances[node].transform.matrix3.z_axis.normalize_or(axes.z_axis);
                (light.position, light.direction) = (origin, -back.as_vec3());
            }
        }
        for camera in &mut self.cameras {
            if let Some((origin, axes)) = stance(camera.node) {
                (camera.eye, camera.forward, camera.up) = (origin, -axes.z_axis, axes.y_axis);
            }
        }
    }

    /// What is scaled to nothing stays among the placements, so that instances keep their numbers
    /// from frame to frame. It waits as a speck in a corner of the bounds.
    fn shrink_hidden(&mut self) {
        let mut reaches = vec![None; self.meshes.len()];
        for placement in self.placements.iter_mut().filter(|it| it.transform == DAffine3::ZERO) {
            let reach = *reaches[placement.mesh.0].get_or_insert_with(|| {
                let primitives = self.meshes[placement.mesh.0].primitives.iter();
                let points = primitives.flat_map(|index| &self.primitives[index.0].positions);
                points.map(|point| f64::from(point.abs().max_element())).fold(SPECK, f64::max)
            });
            let scale = (SPECK / reach).max(MIN_SCALE) * self.bounds.radius();
            placement.transform =
                DAffine3::from_mat3_translation(DMat3::IDENTITY * scale, self.bounds.min);
        }
    }
}

/// Where a skinned mesh is placed, and its joints from there.
///
/// The joints alone say where the vertices go. The placement lies at the first, so that floats
/// stay exact far from the origin, and it mirrors if the mesh's node does, which turns the winding.
fn skin(skin: &Skin, stances: &[NodeTransform], node: usize) -> (DAffine3, Joints) {
    let origin = stances[skin.first().map_or(node, |joint| joint.0)].transform.translation;
    let mirror = DVec3::ONE.with_x(stances[node].axes.determinant().signum());
    let base = DAffine3::from_translation(origin) * DAffine3::from_scale(mirror);
    let within = |world: DAffine3| (base.inverse() * world).as_affine3a();
    let matrices = skin.iter().map(|&(joint, unbind)| within(stances[joint].transform * unbind));
    (base, Joints { matrices: matrices.collect(), fallback: within(stances[node].transform) })
}

/// The transform made invertible, unless it leaves nothing to see.
fn visible(transform: DAffine3) -> Option<DAffine3> {
    let matrix = transform.matrix3;
    // The cofactors of a flat matrix take the lost axis to the normal of what is left.
    let thickened = || matrix + cofactors(matrix) * (THICKNESS / largest(matrix));
    let matrix3 = if is_invertible(matrix) { matrix } else { thickened() };
    let is_finite = transform.to_cols_array().iter().all(|&value| (value as f32).is_finite());
    (is_finite && is_invertible(matrix3)).then_some(DAffine3 { matrix3, ..transform })
}
