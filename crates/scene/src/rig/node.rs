//! A node of the hierarchy, and its transform.

use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4};

#[derive(Clone, Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub local: LocalTransform,
    /// The morph target weights of the node's mesh.
    pub weights: Vec<f32>,
}

/// A node's transform relative to its parent.
#[derive(Clone, Copy, Debug)]
pub enum LocalTransform {
    Matrix(NodeTransform),
    /// Translation, rotation and scale. The rotation is a quaternion that need not be normalized.
    Trs {
        translation: DVec3,
        rotation: DVec4,
        scale: DVec3,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NodeTransform {
    pub transform: DAffine3,
    /// The rotation and mirroring, without any scale: always orthonormal.
    pub axes: DMat3,
}

impl LocalTransform {
    pub fn to_transform(self) -> NodeTransform {
        match self {
            Self::Matrix(transform) => transform,
            Self::Trs { translation, rotation, scale } => {
                let rotation = rotation.try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4);
                let mirror = DVec3::select(scale.cmplt(DVec3::ZERO), DVec3::NEG_ONE, DVec3::ONE);
                NodeTransform {
                    transform: DAffine3::from_scale_rotation_translation(
                        scale,
                        rotation,
                        translation,
                    ),
                    axes: DMat3::from_quat(rotation) * DMat3::from_diagonal(mirror),
                }
            }
        }
    }
}
