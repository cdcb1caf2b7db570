//! Triangle meshes, and where they are placed.

use std::sync::Arc;

use glam::{DAffine3, Vec2, Vec3, Vec4};

use super::rig::{Anchor, Deformer};
use super::{Material, MaterialIndex};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PrimitiveIndex(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MeshIndex(pub usize);

/// Triangles that share a material; never empty.
///
/// Every value is finite, every index is in range, and each attribute is either empty or as long
/// as `positions`.
#[derive(Clone, Debug, Default)]
pub struct Primitive {
    pub material: MaterialIndex,
    /// Counter-clockwise from the front, in the file's order and with the file's first corner.
    pub triangles: Vec<[u32; 3]>,
    pub positions: Vec<Vec3>,
    /// Of unit length, or zero. Without them, or where they are zero, shading is flat.
    pub normals: Vec<Vec3>,
    /// The bitangent is `cross(normal, tangent.xyz) * tangent.w`. Present when a normal map needs them.
    pub tangents: Vec<Vec4>,
    pub uvs: [Vec<Vec2>; 2],
    /// Linear RGBA.
    pub colors: Vec<Vec4>,
    /// While an importer copies and drops vertices, which one each started as.
    pub origins: Vec<u32>,
    /// Present if a pose sets the positions, normals and tangents.
    pub deformer: Option<Arc<Deformer>>,
}

/// Primitives that are placed together; never empty.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub name: String,
    pub primitives: Vec<PrimitiveIndex>,
}

/// A mesh at a place in the world.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The node's name.
    pub name: String,
    pub mesh: MeshIndex,
    /// Object to world. Finite and invertible, which acceleration structures require.
    pub transform: DAffine3,
    /// Present if a pose sets the transform.
    pub anchor: Option<Box<Anchor>>,
}

/// One primitive of one placement.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub placement: &'a Placement,
    pub index: PrimitiveIndex,
    pub primitive: &'a Primitive,
    pub material: &'a Material,
}
