//! A bottom-level acceleration structure (BLAS): the triangles of some primitives, in object space.

use glam::Vec3A;
use rayon::prelude::*;
use triptych_scene::{Bounds, Model, PrimitiveIndex, Topology};

use super::build::{Item, Tree, build};
use super::node::{Aabb, Child, WIDTH};
use super::triangles::TriangleBlock;

/// A triangle's box grows by this much of its size, to hold every ray that the triangle test's
/// rounding lets hit it.
const PADDING: f32 = 1.0 / (1 << 21) as f32;

pub struct Blas {
    pub tree: Tree,
    pub blocks: Vec<TriangleBlock>,
    /// The power of two that the positions are multiplied by, to keep their squares within `f32`.
    pub scale: f32,
}

impl Blas {
    pub fn new(model: &Model, primitives: &[PrimitiveIndex]) -> Self {
        let boxes = primitives.iter().map(|index| model.primitive_bounds[index.0]);
        let Bounds { min, max } = boxes.fold(Bounds::default(), Bounds::union);
        let exponent = min.abs().max(max.abs()).max_element().log2().ceil().clamp(-120.0, 120.0);
        let scale = (-exponent).exp2() as f32;
        let corners_of = |[slot, triangle]: [u32; 2]| {
            let index = primitives[slot as usize].0;
            let positions = &model.primitives[index].positions;
            let corners = model.geometry(index, false).corners(triangle);
            corners.map(|corner| Vec3A::from(positions[corner as usize]) * scale)
        };
        let item = |ids: [u32; 2]| {
            let Aabb { min, max } = corners_of(ids).into_iter().fold(Aabb::EMPTY, Aabb::including);
            let padding = (max - min).max_element() * PADDING;
            Item::new(Aabb { min: min - padding, max: max + padding }, ids)
        };
        let counts =
            primitives.iter().map(|index| model.primitives[index.0].count(Topology::Triangles));
        let mut items = Vec::with_capacity(counts.clone().sum());
        for (slot, count) in (0..).zip(counts) {
            let triangles = (0..count as u32).into_par_iter().with_min_len(1 << 12);
            items.par_extend(triangles.map(|triangle| item([slot, triangle])));
        }

        let mut leaves = Vec::new();
        let tree = build(&mut items, WIDTH, |items| {
            leaves.push(items);
            Child::triangles(leaves.len() - 1)
        });
        let block = |items: &[Item]| {
            let mut block = TriangleBlock::default();
            for (lane, item) in items.iter().enumerate() {
                block.ids[lane] = item.ids();
                for (corner, position) in corners_of(item.ids()).into_iter().enumerate() {
                    (0..3).for_each(|axis| block.corners[axis][corner][lane] = position[axis]);
                }
            }
            block
        };
        Self {
            tree,
            blocks: leaves.into_par_iter().with_min_len(1 << 9).map(block).collect(),
            scale,
        }
    }
}
