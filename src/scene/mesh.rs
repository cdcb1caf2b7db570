//! Triangle meshes, and where they are placed.

use std::ops::Range;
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
    /// While a model is imported, the runs of triangles that were one polygon in its file.
    pub polygons: Vec<Range<u32>>,
    /// Whether other triangles serve as the backs of these, which makes them single-sided
    /// whatever their material says.
    pub has_opposite_faces: bool,
    /// Present if this is one of the two halves that a primitive of the file was split into.
    pub half: Option<Half>,
}

/// What keeps the file's numbering of instances and triangles for a primitive that was split.
#[derive(Clone, Debug)]
pub struct Half {
    /// The second half follows the first in their mesh, and shares its instance number.
    pub is_second: bool,
    /// Each triangle's index in the file's primitive.
    pub file_triangles: Vec<u32>,
    /// The number of triangles in both halves.
    pub file_count: u32,
}

impl Primitive {
    pub fn is_double_sided(&self, material: &Material) -> bool {
        material.double_sided && !self.has_opposite_faces
    }

    /// Whether it is listed and numbered as an instance, which a second [`Half`] is not.
    pub fn is_listed(&self) -> bool {
        self.half.as_ref().is_none_or(|half| !half.is_second)
    }

    /// The memory that its triangles and vertices take.
    pub fn bytes(&self) -> u64 {
        let Self { triangles, positions, normals, tangents, uvs: [first, second], colors, .. } =
            self;
        let vectors =
            size_of_val(&positions[..]) + size_of_val(&normals[..]) + size_of_val(&tangents[..]);
        let others = size_of_val(&first[..]) + size_of_val(&second[..]) + size_of_val(&colors[..]);
        (size_of::<Self>() + size_of_val(&triangles[..]) + vectors + others) as u64
    }

    /// The number of triangles in the file's primitive.
    pub fn file_triangle_count(&self) -> usize {
        self.half.as_ref().map_or(self.triangles.len(), |half| half.file_count as usize)
    }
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

impl Placement {
    /// The memory that a placement of this name takes, with the allocator's own.
    pub fn bytes(name: &str, has_anchor: bool) -> u64 {
        let name = if name.is_empty() { 0 } else { name.len() + 32 };
        (size_of::<Self>() + name + if has_anchor { size_of::<Anchor>() + 16 } else { 0 }) as u64
    }
}

/// One primitive of one placement.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub placement: &'a Placement,
    pub index: PrimitiveIndex,
    pub primitive: &'a Primitive,
    pub material: &'a Material,
}
