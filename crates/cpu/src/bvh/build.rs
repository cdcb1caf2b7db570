//! Builds an eight-wide tree from the top down, by the binned surface area heuristic (SAH): Wald, "On
//! Fast Construction of SAH-based Bounding Volume Hierarchies" (2007).
//!
//! The heuristic counts whole leaves, since SIMD tests a full one as quickly as one triangle. The
//! tree does not depend on the number of threads.

use glam::Vec3A;
use rayon::prelude::*;

use super::node::{Aabb, Child, Node, WIDTH};

const BINS: usize = 16;
/// Below this depth, splits are at the median. That bounds the depth of any tree, and so the stack.
const MAX_SAH_DEPTH: usize = 16;
/// The most levels of nodes in a tree: each median level divides 2³² items by eight.
pub const MAX_DEPTH: usize = MAX_SAH_DEPTH + 11;
/// The number of items from which work is shared among threads.
const PARALLEL_ITEMS: usize = 1 << 12;

/// A triangle or an instance, with its box.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Item {
    min: [f32; 3],
    first_id: u32,
    max: [f32; 3],
    second_id: u32,
}

impl Item {
    pub fn new(bounds: Aabb, [first_id, second_id]: [u32; 2]) -> Self {
        Self { min: bounds.min.into(), first_id, max: bounds.max.into(), second_id }
    }

    pub fn ids(&self) -> [u32; 2] {
        [self.first_id, self.second_id]
    }

    #[inline]
    fn bounds(&self) -> Aabb {
        Aabb { min: self.min.into(), max: self.max.into() }
    }

    /// Twice the box's centre.
    #[inline]
    fn centroid(&self) -> Vec3A {
        Vec3A::from(self.min) + Vec3A::from(self.max)
    }
}

/// The nodes of a built BVH. A parent comes before its children.
pub struct Tree {
    pub nodes: Vec<Node>,
    pub root: Child,
    pub bounds: Aabb,
}

/// Builds a tree with up to `leaf_size` items in a leaf. `leaf` is given each, in depth-first order.
pub fn build<'a>(
    items: &'a mut [Item],
    leaf_size: usize,
    mut leaf: impl FnMut(&'a [Item]) -> Child,
) -> Tree {
    let mut tree = Tree { nodes: Vec::new(), root: Child::END, bounds: Aabb::EMPTY };
    if !items.is_empty() {
        let all = Partition::of(items);
        tree.bounds = all.bounds;
        tree.root = subdivide(all, leaf_size, 0).flatten(&mut tree.nodes, &mut leaf);
    }
    tree.nodes.shrink_to_fit();
    tree
}

/// Some of the items, with the boxes around them and around their centroids.
struct Partition<'a> {
    items: &'a mut [Item],
    bounds: Aabb,
    centroids: Aabb,
}

enum Subtree<'a> {
    Leaf(&'a [Item]),
    Inner(Box<Node>, Vec<Subtree<'a>>),
}

impl<'a> Subtree<'a> {
    fn flatten(self, nodes: &mut Vec<Node>, leaf: &mut impl FnMut(&'a [Item]) -> Child) -> Child {
        match self {
            Self::Leaf(items) => leaf(items),
            Self::Inner(node, children) => {
                let index = nodes.len();
                nodes.push(*node);
                for (slot, child) in children.into_iter().enumerate() {
                    nodes[index].children[slot] = child.flatten(nodes, leaf).0;
                }
                Child::node(index)
            }
        }
    }
}

/// Fills a node by splitting its largest child again and again, and then recurses.
fn subdivide(all: Partition, leaf_size: usize, depth: usize) -> Subtree {
    let count = all.items.len();
    if count <= leaf_size {
        return Subtree::Leaf(all.items);
    }
    let uses_sah = depth < MAX_SAH_DEPTH;
    let priority = |part: &Partition| match uses_sah {
        true => part.bounds.half_area(),
        false => part.items.len() as f32,
    };
    let mut parts = Vec::with_capacity(WIDTH);
    parts.push(all);
    let mut orders: [[usize; WIDTH]; 8] = [std::array::from_fn(|slot| slot); 8];
    while parts.len() < WIDTH
        && let Some(slot) = (0..parts.len())
            .filter(|&slot| parts[slot].items.len() > leaf_size)
            .max_by(|&a, &b| priority(&parts[a]).total_cmp(&priority(&parts[b])))
    {
        let (axis, [low, high]) = parts[slot].split(leaf_size, uses_sah);
        for (octant, order) in orders.iter_mut().enumerate() {
            // A ray that goes up the axis meets the high side last.
            let place = order.iter().position(|&other| other == slot).unwrap_or_default();
            order[place + (octant >> axis & 1)..=parts.len()].rotate_right(1);
        }
        parts[slot] = low;
        parts.push(high);
    }

    let mut node = Box::new(Node::EMPTY);
    parts.iter().enumerate().for_each(|(slot, part)| node.set_box(slot, part.bounds));
    node.order = std::array::from_fn(|place| {
        (0..8).map(|octant| (orders[octant][place] as u32) << (3 * octant)).sum()
    });
    let recurse = |part| subdivide(part, leaf_size, depth + 1);
    let children = match count >= PARALLEL_ITEMS {
        true => parts.into_par_iter().map(recurse).collect(),
        false => parts.into_iter().map(recurse).collect(),
    };
    Subtree::Inner(node, children)
}

/// For each axis, the box and the number of the items whose centroids fall in each bin.
struct Bins([[(Aabb, u32); BINS]; 3]);

impl<'a> Partition<'a> {
    fn of(items: &'a mut [Item]) -> Self {
        let (mut bounds, mut centroids) = (Aabb::EMPTY, Aabb::EMPTY);
        for item in &*items {
            (bounds, centroids) =
                (bounds.union(item.bounds()), centroids.including(item.centroid()));
        }
        Self { items, bounds, centroids }
    }

    /// Moves the items into a low and a high side, and returns those with the axis between them.
    fn split(&mut self, leaf_size: usize, uses_sah: bool) -> (usize, [Self; 2]) {
        let (items, Aabb { min, max }) = (std::mem::take(&mut self.items), self.centroids);
        let scale = (BINS as f32 - 0.51) / (max - min).max(Vec3A::splat(1e-30));
        // Adding 2²³ rounds a number to a whole one, which it leaves in the low bits.
        let bins_of = |item: &Item| {
            let rounded = (item.centroid() - min) * scale + (1 << 23) as f32;
            rounded.to_array().map(|bin| bin.to_bits() as usize % BINS)
        };
        let (axis, middle) = match uses_sah.then(|| Bins::of(items, bins_of).best_split(leaf_size))
        {
            Some(Some((axis, bin))) => (axis, partition(items, |item| bins_of(item)[axis] < bin)),
            _ => {
                let (axis, middle) = ((max - min).max_position(), items.len() / 2);
                let key = |item: &Item| item.centroid()[axis];
                items.select_nth_unstable_by(middle, |a, b| key(a).total_cmp(&key(b)));
                (axis, middle)
            }
        };
        let (low, high) = items.split_at_mut(middle);
        (axis, [Self::of(low), Self::of(high)])
    }
}

/// Moves the items that pass a test to the front, without a branch, and returns their number.
fn partition(items: &mut [Item], is_low: impl Fn(&Item) -> bool) -> usize {
    let mut count = 0;
    for index in 0..items.len() {
        let passes = is_low(&items[index]);
        items.swap(count, index);
        count += usize::from(passes);
    }
    count
}

impl Bins {
    const EMPTY: Self = Self([[(Aabb::EMPTY, 0); BINS]; 3]);

    fn of(items: &[Item], bins_of: impl Fn(&Item) -> [usize; 3] + Copy + Send + Sync) -> Self {
        if items.len() > 4 * PARALLEL_ITEMS {
            let (low, high) = items.split_at(items.len() / 2);
            let (mut low, high) =
                rayon::join(|| Self::of(low, bins_of), || Self::of(high, bins_of));
            for (bin, other) in low.0.as_flattened_mut().iter_mut().zip(high.0.as_flattened()) {
                *bin = (bin.0.union(other.0), bin.1 + other.1);
            }
            return low;
        }
        let mut bins = Self::EMPTY;
        for item in items {
            for (bins, index) in bins.0.iter_mut().zip(bins_of(item)) {
                bins[index] = (bins[index].0.union(item.bounds()), bins[index].1 + 1);
            }
        }
        bins
    }

    /// The axis, and the first bin of the high side, of the cheapest split that leaves no side empty.
    fn best_split(&self, leaf_size: usize) -> Option<(usize, usize)> {
        let cost = |(bounds, count): (Aabb, u32)| match count {
            0 => f32::INFINITY,
            _ => bounds.half_area() * ((count + leaf_size as u32 - 1) >> leaf_size.ilog2()) as f32,
        };
        let add = |sum: (Aabb, u32), bin: &(Aabb, u32)| (sum.0.union(bin.0), sum.1 + bin.1);
        let (mut best, mut best_cost) = (None, f32::INFINITY);
        for (axis, bins) in self.0.iter().enumerate() {
            let (mut high_costs, mut high, mut low) =
                ([0.0; BINS], (Aabb::EMPTY, 0), (Aabb::EMPTY, 0));
            for bin in (1..BINS).rev() {
                high = add(high, &bins[bin]);
                high_costs[bin] = cost(high);
            }
            for bin in 1..BINS {
                low = add(low, &bins[bin - 1]);
                if cost(low) + high_costs[bin] < best_cost {
                    (best, best_cost) = (Some((axis, bin)), cost(low) + high_costs[bin]);
                }
            }
        }
        best
    }
}
