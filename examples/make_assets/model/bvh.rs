//! A bounding volume hierarchy (BVH) for shadow rays, with stackless traversal.

use std::ops::Range;

use glam::{Vec2, Vec3A};
use image::RgbaImage;

use super::Object;

const LEAF_SIZE: usize = 4;

pub struct Bvh<'a> {
    triangles: Vec<Triangle<'a>>,
    /// The nodes in depth-first order, so that a node's first child follows it.
    nodes: Vec<Node>,
}

struct Triangle<'a> {
    corners: [Vec3A; 3],
    uvs: [Vec2; 3],
    mask: Option<&'a RgbaImage>,
}

struct Node {
    min: Vec3A,
    max: Vec3A,
    /// The skip link: the first node after this one's subtree.
    skip: usize,
    /// A leaf's triangles. The range is empty for an interior node.
    triangles: Range<usize>,
}

impl<'a> Bvh<'a> {
    pub fn new(objects: &'a [Object]) -> Self {
        let mut triangles = Vec::new();
        for Object { geometry, material, transforms, .. } in objects {
            let mask = material.cutout().and_then(|map| map.image.as_rgba8());
            for transform in transforms {
                let place = |i: u16| transform.transform_point3(geometry.positions[i as usize]);
                triangles.extend(geometry.triangles.iter().map(|indices| Triangle {
                    corners: indices.map(|i| place(i).into()),
                    uvs: indices.map(|i| geometry.uvs[i as usize]),
                    mask,
                }));
            }
        }
        let mut bvh = Self { triangles, nodes: Vec::new() };
        bvh.build(0..bvh.triangles.len());
        bvh
    }

    fn build(&mut self, range: Range<usize>) {
        let (index, triangles) = (self.nodes.len(), &mut self.triangles[range.clone()]);
        let (min, max) = bounds(triangles.iter().flat_map(|triangle| triangle.corners));
        self.nodes.push(Node { min, max, skip: 0, triangles: 0..0 });
        if triangles.len() <= LEAF_SIZE {
            self.nodes[index].triangles = range;
        } else {
            let (min, max) = bounds(triangles.iter().map(Triangle::centroid));
            let axis = (max - min).max_position();
            triangles.sort_by(|a, b| a.centroid()[axis].total_cmp(&b.centroid()[axis]));
            let before =
                triangles.partition_point(|t| t.centroid()[axis] < min.midpoint(max)[axis]);
            let middle = range.start + before.clamp(1, triangles.len() - 1);
            self.build(range.start..middle);
            self.build(middle..range.end);
        }
        self.nodes[index].skip = self.nodes.len();
    }

    pub fn occludes(&self, origin: Vec3A, direction: Vec3A) -> bool {
        let (inverse_direction, mut index) = (direction.recip(), 0);
        while let Some(node) = self.nodes.get(index) {
            let (a, b) =
                ((node.min - origin) * inverse_direction, (node.max - origin) * inverse_direction);
            if a.min(b).max_element().max(0.0) > a.max(b).min_element() {
                index = node.skip;
                continue;
            }
            if self.triangles[node.triangles.clone()].iter().any(|t| t.occludes(origin, direction))
            {
                return true;
            }
            index += 1;
        }
        false
    }
}

impl Triangle<'_> {
    fn centroid(&self) -> Vec3A {
        (self.corners[0] + self.corners[1] + self.corners[2]) / 3.0
    }

    /// Ray-triangle intersection (Möller and Trumbore 1997), followed by the alpha test.
    fn occludes(&self, origin: Vec3A, direction: Vec3A) -> bool {
        let [a, b, c] = self.corners;
        let (p, q) = (direction.cross(c - a), (origin - a).cross(b - a));
        let inverse_determinant = p.dot(b - a).recip();
        let (u, v) =
            (p.dot(origin - a) * inverse_determinant, q.dot(direction) * inverse_determinant);
        let hit = u >= 0.0 && v >= 0.0 && u + v <= 1.0 && q.dot(c - a) * inverse_determinant > 0.0;
        hit && self.mask.is_none_or(|mask| {
            let uv = self.uvs[0] * (1.0 - u - v) + self.uvs[1] * u + self.uvs[2] * v;
            let (x, y) = (uv.x * mask.width() as f32, uv.y * mask.height() as f32);
            mask.get_pixel_checked(x as u32, y as u32).is_some_and(|texel| texel[3] >= 128)
        })
    }
}

fn bounds(points: impl Iterator<Item = Vec3A>) -> (Vec3A, Vec3A) {
    points.fold((Vec3A::MAX, Vec3A::MIN), |(min, max), point| (min.min(point), max.max(point)))
}
