//! Triangle meshes, and their instances in the world.

use std::ops::Range;
use std::sync::Arc;

use glam::{DAffine3, Vec2, Vec3, Vec4};

use super::rig::Anchor;
use super::{Deformer, Material, MaterialIndex};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PrimitiveIndex(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MeshIndex(pub usize);

/// What a primitive's `triangles` stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Topology {
    #[default]
    Triangles,
    /// Each is a segment from `a` to `b`, stored as `[a, b, b]`.
    Lines,
    /// Each is one vertex three times. The vertices are in Morton order, so that consecutive ones are neighbours.
    Points,
    /// Each is one vertex three times, in order, and has a Gaussian.
    Splats,
}

/// Triangles, lines, points or splats that share a material; never empty.
///
/// Every value is finite, every index is in range, and each attribute is either empty or as long
/// as `positions`.
#[derive(Clone, Debug, Default)]
pub struct Primitive {
    pub material: MaterialIndex,
    pub topology: Topology,
    /// The Gaussian of each vertex, if the topology is that of splats.
    pub gaussians: Option<Arc<crate::Gaussians>>,
    /// Vertex indices, counter-clockwise from the front. Triangles and corners are in file order.
    pub triangles: Vec<[u32; 3]>,
    pub positions: Vec<Vec3>,
    /// Unit or zero vertex normals. Without them, or where they are zero, shading is flat.
    pub normals: Vec<Vec3>,
    /// Tangents, if a map needs them. The bitangent is `cross(normal, tangent.xyz) * tangent.w`.
    pub tangents: Vec<Vec4>,
    pub uvs: [Vec<Vec2>; 2],
    /// Vertex colours, in linear RGBA.
    pub colors: Vec<Vec4>,
    /// During import, each vertex's original index, tracked while vertices are copied and dropped.
    pub origins: Vec<u32>,
    /// The morph targets and skin weights, if a pose sets the positions, normals and tangents.
    pub deformer: Option<Arc<Deformer>>,
    /// During import, the ranges of triangles that were one polygon in the file.
    pub polygons: Vec<Range<u32>>,
    /// Whether each face coincides with another of the opposite winding. The primitive is then
    /// single-sided whatever its material says.
    pub has_opposite_faces: bool,
    /// The model file's numbering, if import split its primitive into the triangles with and
    /// without opposite faces and this is one half; otherwise `None`.
    pub half: Option<Half>,
}

/// Preserves the file's instance and triangle numbers for a primitive that was split in two.
#[derive(Clone, Debug)]
pub struct Half {
    /// Whether this is the second half, which follows the first in their mesh and shares its
    /// instance number.
    pub is_second: bool,
    /// Each triangle's index in the file's primitive.
    pub file_triangles: Vec<u32>,
    /// The number of triangles in both halves.
    pub file_count: u32,
}

impl Primitive {
    pub fn is_double_sided(&self, material: &Material) -> bool {
        material.double_sided && !self.has_opposite_faces || self.topology != Topology::Triangles
    }

    /// How many of this topology the primitive has, which is zero unless it is its own.
    pub fn count(&self, topology: Topology) -> usize {
        if self.topology == topology { self.triangles.len() } else { 0 }
    }

    /// The positions that count for bounds and framing: all but the floaters among splats.
    pub fn bounded_positions(&self) -> impl Iterator<Item = glam::DVec3> {
        let core = self.gaussians.as_ref().map(|gaussians| gaussians.core);
        let positions = self.positions.iter().map(|position| position.as_dvec3());
        positions.filter(move |point| {
            core.is_none_or(|core| point.cmpge(core.min).all() && point.cmple(core.max).all())
        })
    }

    /// Whether the primitive gets an instance number of its own, which a second [`Half`] does not.
    pub fn has_instance_number(&self) -> bool {
        self.half.as_ref().is_none_or(|half| !half.is_second)
    }

    /// The bytes that the primitive's triangles and vertices take.
    pub fn bytes(&self) -> u64 {
        let Self { triangles, positions, normals, tangents, uvs: [first, second], colors, .. } =
            self;
        let vectors =
            size_of_val(&positions[..]) + size_of_val(&normals[..]) + size_of_val(&tangents[..]);
        let others = size_of_val(&first[..]) + size_of_val(&second[..]) + size_of_val(&colors[..]);
        let gaussians = self
            .gaussians
            .as_deref()
            .map_or(0, |all| size_of_val(&all.splats[..]) + size_of_val(&all.harmonics[..]));
        (size_of::<Self>() + size_of_val(&triangles[..]) + vectors + others + gaussians) as u64
    }

    /// The number of triangles that the primitive has in the model file, before any split in two.
    pub fn file_triangle_count(&self) -> usize {
        self.half.as_ref().map_or(self.triangles.len(), |half| half.file_count as usize)
    }
}

/// Primitives that are instanced together; never empty.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub name: String,
    pub primitives: Vec<PrimitiveIndex>,
}

/// A mesh with a world transform. Each of its primitives is one [`Instance`].
#[derive(Clone, Debug)]
pub struct Placement {
    /// The name of the scene graph node that places the mesh.
    pub name: String,
    pub mesh: MeshIndex,
    /// The object-to-world transform. It is finite and invertible, as a TLAS instance's must be.
    pub transform: DAffine3,
    /// The binding to a rig node, if a pose sets the transform.
    pub anchor: Option<Box<Anchor>>,
}

impl Placement {
    /// The memory that a placement with this name takes, including allocator overhead.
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
