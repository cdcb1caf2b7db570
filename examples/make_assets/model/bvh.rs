//! A bounding volume hierarchy that answers one question: does this ray reach the sky?

use std::ops::Range;

use glam::{Vec2, Vec3A};
use image::RgbaImage;

use super::Object;

const LEAF_SIZE: usize = 4;

pub struct Bvh<'a> {
    triangles: Vec<Triangle<'a>>,
    /// Depth first, so that a node's first child follows it.
    nodes: Vec<Node>,
}

struct Triangle<'a> {
    corners: [Vec3A; 3],
    uvs: [Vec2; 3],
    mask: Option<&'a RgbaImage>,
}

struct Node {
    low: Vec3A,
    high: Vec3A,
    /// The first node that is not below this one.
    skip: usize,
    /// Empty unless this is a leaf.
    triangles: Range<usize>,
}

impl<'a> Bvh<'a> {
    pub fn new(objects: &'a [Object]) -> Self {
        let mut triangles = Vec::new();
        for Object { geometry, material, placements, .. } in objects {
            let mask = material.cutout().and_then(|map| map.image.as_rgba8());
            for placement in placements {
                let place = |i: u16| placement.transform_point3(geometry.positions[i as usize]);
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
        let (low, high) = bounds(triangles.iter().flat_map(|triangle| triangle.corners));
        self.nodes.push(Node { low, high, skip: 0, triangles: 0..0 });
        if triangles.len() <= LEAF_SIZE {
            self.nodes[index].triangles = range;
        } else {
            let (low, high) = bounds(triangles.iter().map(Triangle::centre));
            let axis = (high - low).max_position();
            triangles.sort_by(|a, b| a.centre()[axis].total_cmp(&b.centre()[axis]));
            let before = triangles.partition_point(|t| t.centre()[axis] < low.midpoint(high)[axis]);
            let middle = range.start + before.clamp(1, triangles.len() - 1);
            self.build(range.start..middle);
            self.build(middle..range.end);
        }
        self.nodes[index].skip = self.nodes.len();
    }

    pub fn blocks(&self, origin: Vec3A, direction: Vec3A) -> bool {
        let (inverse, mut index) = (direction.recip(), 0);
        while let Some(node) = self.nodes.get(index) {
            let (a, b) = ((node.low - origin) * inverse, (node.high - origin) * inverse);
            if a.min(b).max_element().max(0.0) > a.max(b).min_element() {
                index = node.skip;
                continue;
            }
            if self.triangles[node.triangles.clone()].iter().any(|t| t.blocks(origin, direction)) {
                return true;
            }
            index += 1;
        }
        false
    }
}

impl Triangle<'_> {
    fn centre(&self) -> Vec3A {
        (self.corners[0] + self.corners[1] + self.corners[2]) / 3.0
    }

    /// Möller and Trumbore 1997.
    fn blocks(&self, origin: Vec3A, direction: Vec3A) -> bool {
        let [a, b, c] = self.corners;
        let (p, q) = (direction.cross(c - a), (origin - a).cross(b - a));
        let scale = p.dot(b - a).recip();
        let (u, v) = (p.dot(origin - a) * scale, q.dot(direction) * scale);
        let hit = u >= 0.0 && v >= 0.0 && u + v <= 1.0 && q.dot(c - a) * scale > 0.0;
        hit && self.mask.is_none_or(|mask| {
            let uv = self.uvs[0] * (1.0 - u - v) + self.uvs[1] * u + self.uvs[2] * v;
            let (x, y) = (uv.x * mask.width() as f32, uv.y * mask.height() as f32);
            mask.get_pixel_checked(x as u32, y as u32).is_some_and(|texel| texel[3] >= 128)
        })
    }
}

fn bounds(points: impl Iterator<Item = Vec3A>) -> (Vec3A, Vec3A) {
    points.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), point| (low.min(point), high.max(point)))
}
