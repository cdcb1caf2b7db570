//! A point of one triangle, and the lookups that are made for one ray at a time.

use glam::{Vec2, Vec3A, Vec4};
use triptych_scene::Primitive;
use triptych_scene::shared::{CHUNK_TRIANGLES, Instance, Map};

use crate::shade::SceneContext;
use crate::shade::triangle::at_corners;

/// A triangle's vertices, and a point among them.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub instance: &'a Instance,
    pub primitive: &'a Primitive,
    pub corners: [u32; 3],
    /// The weights of the second and third corners.
    pub barycentrics: Vec2,
}

impl<'a> Point<'a> {
    #[inline(always)]
    pub fn new(context: &SceneContext<'a>, ids: [u32; 2], barycentrics: Vec2) -> Self {
        let (point, vertices) = Self::in_chunk(context, ids, barycentrics);
        point.in_primitive(vertices)
    }

    /// The first half of [`Self::new`]: a point whose corners index its chunk's vertices, and those.
    /// Each half misses the cache, so a batch of points takes them in two loops.
    #[inline(always)]
    pub fn in_chunk(
        context: &SceneContext<'a>,
        [instance, triangle]: [u32; 2],
        barycentrics: Vec2,
    ) -> (Self, &'a [u32]) {
        let (primitive, geometry) =
            context.scene.geometry(context.instances.primitives[instance as usize]);
        let (chunk, instance) =
            (geometry.chunk_of(triangle), &context.instances.table[instance as usize]);
        let corners = chunk.triangles[(triangle % CHUNK_TRIANGLES) as usize];
        (Self { instance, primitive, corners, barycentrics }, &chunk.vertices)
    }

    #[inline(always)]
    pub fn in_primitive(self, vertices: &[u32]) -> Self {
        let [a, b, c] = self.corners;
        Self { corners: [vertices[a as usize], vertices[b as usize], vertices[c as usize]], ..self }
    }

    /// The vertex colour, which is white for a mesh that has none.
    #[inline(always)]
    pub fn color(&self) -> Vec4 {
        let Some([a, b, c]) = at_corners::<_, Vec4>(&self.primitive.colors, self.corners) else {
            return Vec4::ONE;
        };
        a + (b - a) * self.barycentrics.x + (c - a) * self.barycentrics.y
    }

    /// Samples a map on mip 0. Returns white where there is no map.
    #[inline(always)]
    pub fn texel(&self, context: &SceneContext, map: &Map) -> Vec4 {
        if !map.is_present() {
            return Vec4::ONE;
        }
        let [a, b, c]: [Vec2; 3] =
            at_corners(&self.primitive.uvs[map.uv_set as usize], self.corners).unwrap_or_default();
        context.texel_at(map, a + (b - a) * self.barycentrics.x + (c - a) * self.barycentrics.y)
    }

    /// The triangle's unit normal in scene space, on either of its sides.
    pub fn plane_normal(&self) -> Vec3A {
        let [a, b, c]: [Vec3A; 3] =
            at_corners(&self.primitive.positions, self.corners).unwrap_or_default();
        let placed = |edge: Vec3A| {
            Vec3A::from(self.instance.rows.map(|row| row.dot(edge.extend(0.0)))).normalize_or_zero()
        };
        placed(b - a).cross(placed(c - a)).normalize_or(Vec3A::Y)
    }
}
