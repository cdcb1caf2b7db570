//! Carries skin weights and morph targets from a mesh's points to its primitives' vertices.

use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::Vec3;
use triptych_base::memory;
use triptych_scene::{Deformer, MorphTarget, Primitive};

use crate::limits;

#[derive(Default)]
pub struct Deformation {
    /// The number of joints in the mesh's skin, or `None` if it has no skin.
    pub joint_count: Option<u32>,
    /// The skin's weights as point, joint and weight, sorted by point.
    pub weights: Vec<(u32, u32, f32)>,
    pub targets: Vec<Vec<MorphOffset>>,
}

/// What a morph target adds to one point.
pub struct MorphOffset {
    pub point: u32,
    pub position: Vec3,
    pub normal: Vec3,
}

impl Deformation {
    /// Gives each primitive a deformer, and counts its size in `elements`. A primitive's `origins`
    /// are its vertices' points.
    pub(super) fn attach(&self, primitives: &mut [Primitive], elements: &mut u64) -> Result<()> {
        let mut charge = |count: usize| {
            *elements += count as u64;
            let limit = limits::DEFORMING_ELEMENTS;
            ensure!(*elements <= limit, "morphs and skins pass the limit of {limit} elements");
            Ok(memory::reserve(32 * count as u64, "reading its morphs and skins")?)
        };
        let bytes = primitives.iter().map(|primitive| 2 * primitive.bytes()).sum();
        let _reservation = memory::reserve(bytes, "copying its deforming meshes")?;
        // Each vertex as its point, its primitive and its index there.
        let (mut vertices, mut deformers) = (Vec::new(), Vec::new());
        for (index, primitive) in (0_u32..).zip(primitives.iter_mut()) {
            let points = std::mem::take(&mut primitive.origins);
            let Primitive { positions, normals, tangents, .. } = &*primitive;
            let mut deformer = Deformer::of(positions, normals, tangents);
            if let Some(joint_count) = self.joint_count {
                let widest = points.iter().map(|&point| self.weights_of(point).len()).max();
                let sets = widest.unwrap_or(0).div_ceil(4).max(1);
                let _reservation = charge(2 * sets * points.len())?;
                deformer.influences = vec![vec![[(0, 0.0); 4]; points.len()]; sets];
                for (vertex, &point) in points.iter().enumerate() {
                    // A vertex without weights follows the joint that is added after the file's.
                    deformer.influences[0][vertex][0] = (joint_count, 1.0);
                    let weights = self.weights_of(point).iter();
                    let used = weights.filter(|(.., weight)| weight.is_normal() && *weight > 0.0);
                    for (n, &(_, joint, weight)) in used.enumerate() {
                        deformer.influences[n / 4][vertex][n % 4] = (joint, weight);
                    }
                }
            }
            let _reservation = charge(3 * self.targets.len())?;
            deformer.targets.resize_with(self.targets.len(), || MorphTarget(Default::default()));
            vertices.extend((0_u32..).zip(points).map(|(vertex, point)| (point, index, vertex)));
            deformers.push(deformer);
        }

        vertices.sort_unstable();
        for (target, offsets) in self.targets.iter().enumerate() {
            let copies = |offset: &MorphOffset| run_of(&vertices, offset.point);
            let _reservation = charge(offsets.iter().map(|offset| 2 * copies(offset).len()).sum())?;
            for offset in offsets {
                for &(_, primitive, vertex) in copies(offset) {
                    let Deformer { targets, normals, .. } = &mut deformers[primitive as usize];
                    let normal = if normals.is_empty() { Vec3::ZERO } else { offset.normal };
                    for (list, delta) in targets[target].0.iter_mut().zip([offset.position, normal])
                    {
                        list.extend(
                            (delta.is_finite() && delta != Vec3::ZERO).then_some((vertex, delta)),
                        );
                    }
                }
            }
        }
        for (primitive, deformer) in primitives.iter_mut().zip(deformers) {
            primitive.deformer = Some(Arc::new(deformer));
        }
        Ok(())
    }

    fn weights_of(&self, point: u32) -> &[(u32, u32, f32)] {
        run_of(&self.weights, point)
    }
}

/// The items that start with `point`, of a list that is sorted by that.
fn run_of<A, B>(items: &[(u32, A, B)], point: u32) -> &[(u32, A, B)] {
    let rest = &items[items.partition_point(|item| item.0 < point)..];
    &rest[..rest.partition_point(|item| item.0 == point)]
}
