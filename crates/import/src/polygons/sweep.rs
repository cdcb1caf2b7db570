//! Triangulates a polygon in O(n log n) by a plane sweep, after Hertel and Mehlhorn, "Fast
//! Triangulation of Simple Polygons" (1983).
//!
//! The sweep line moves towards +y. Each interval of it that lies inside the polygon has a chain of
//! the corners that still bound untriangulated area, from its left edge to its right edge. A new
//! corner joins a chain at one end, and clips the ears that it sees there.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use glam::DVec2;

/// Triangulates the counter-clockwise polygon `points`, and returns indices into it. Returns `None`
/// if the outline crosses or touches itself, other than along the bridges that join a hole to it.
pub(super) fn triangulate(points: &[DVec2]) -> Option<Vec<[u32; 3]>> {
    let rings = Rings::new(points);
    let mut order: Vec<_> = (0..points.len()).filter(|&corner| rings.has(corner)).collect();
    order.sort_unstable_by(|&a, &b| sweep_order(points[a], points[b]));
    let mut sweep = Sweep {
        points,
        nodes: Vec::new(),
        left_edges: BTreeMap::new(),
        left_edge_of_right: vec![None; points.len()],
        triangles: Vec::new(),
    };
    order.into_iter().try_for_each(|corner| sweep.visit(corner, &rings))?;

    // Overlapping or missing triangles would not add up to the polygon's area.
    let corner = |index: u32| points[index as usize];
    let areas = sweep
        .triangles
        .iter()
        .map(|triangle| orient(corner(triangle[0]), corner(triangle[1]), corner(triangle[2])));
    let area: f64 = points.windows(2).map(|edge| orient(points[0], edge[0], edge[1])).sum();
    ((areas.map(f64::abs).sum::<f64>() - area).abs() <= 1e-7 * area).then_some(sweep.triangles)
}

/// Twice the signed area: positive if `c` lies to the left of the line from `a` to `b`.
fn orient(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    (b - a).perp_dot(c - a)
}

fn sweep_order(a: DVec2, b: DVec2) -> Ordering {
    (a.y + 0.0).total_cmp(&(b.y + 0.0)).then((a.x + 0.0).total_cmp(&(b.x + 0.0)))
}

/// A polygon's outline and holes as circular doubly linked lists of corners, without repeated
/// corners and without the bridge edges that join holes to the outline.
struct Rings {
    next: Vec<usize>,
    previous: Vec<usize>,
}

impl Rings {
    fn new(points: &[DVec2]) -> Self {
        let count = points.len();
        let shifted = |by: usize| (0..count).map(|corner| (corner + by) % count).collect();
        let mut rings = Self { next: shifted(1), previous: shifted(count - 1) };
        for corner in 0..count {
            if points[corner] == points[rings.next[corner]] {
                rings.remove(corner);
            }
        }
        // A bridge is an edge that is walked once in each direction. An edge is identified by its
        // first corner.
        let bits = |corner: usize| (points[corner] + 0.0).to_array().map(f64::to_bits);
        let mut edges = HashMap::new();
        for corner in 0..count {
            if !rings.has(corner) {
                continue;
            }
            let end = rings.next[corner];
            match edges.remove(&[bits(end), bits(corner)]).filter(|&twin| rings.has(twin)) {
                Some(twin) => {
                    // Swapping the successors leaves two zero-length edges, which are removed.
                    rings.link(corner, rings.next[twin]);
                    rings.link(twin, end);
                    rings.remove(corner);
                    rings.remove(twin);
                }
                None => _ = edges.insert([bits(corner), bits(end)], corner),
            }
        }
        rings
    }

    fn has(&self, corner: usize) -> bool {
        self.next[corner] != corner
    }

    fn link(&mut self, from: usize, to: usize) {
        (self.next[from], self.previous[to]) = (to, from);
    }

    fn remove(&mut self, corner: usize) {
        self.link(self.previous[corner], self.next[corner]);
        self.link(corner, corner);
    }
}

/// An edge that the sweep line crosses. Such edges are ordered from left to right.
#[derive(Clone, Copy, PartialEq)]
struct Edge {
    low: DVec2,
    high: DVec2,
}

impl Ord for Edge {
    fn cmp(&self, other: &Self) -> Ordering {
        // The edge that starts later has its start within the other's span.
        if sweep_order(self.low, other.low).is_lt() {
            return other.cmp(self).reverse();
        }
        let side = |point| 0.0_f64.total_cmp(&(orient(other.low, other.high, point) + 0.0));
        side(self.low).then_with(|| side(self.high))
    }
}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Eq for Edge {}

const LEFT: usize = 0;
const RIGHT: usize = 1;

/// A polygon corner in a `Chain`, with the indices of the nodes to its left and right, if any.
#[derive(Clone, Copy)]
struct Node {
    corner: usize,
    neighbours: [Option<usize>; 2],
}

/// The corners that still bound untriangulated area behind one interior interval of the sweep line,
/// from left to right, as a linked list of `Node`s.
#[derive(Clone, Copy)]
struct Chain {
    ends: [usize; 2],
    /// The index of the chain's newest node, visible from its whole interval of the sweep line.
    helper: usize,
    /// The polygon corner that starts the edge on the right of the chain's sweep-line interval.
    right_start: usize,
}

struct Sweep<'a> {
    points: &'a [DVec2],
    nodes: Vec<Node>,
    /// The chain of each interior interval of the sweep line, keyed by the edge on its left.
    left_edges: BTreeMap<Edge, Chain>,
    /// The left edge of each sweep-line interval, by the corner that starts its right edge.
    left_edge_of_right: Vec<Option<Edge>>,
    triangles: Vec<[u32; 3]>,
}

impl Sweep<'_> {
    /// Handles the sweep event at `corner`. Returns `None` if an edge that it needs is missing, as
    /// when the outline crosses itself. A counter-clockwise outline climbs its right edges and
    /// descends its left ones.
    fn visit(&mut self, corner: usize, rings: &Rings) -> Option<()> {
        let (previous, next) = (rings.previous[corner], rings.next[corner]);
        let [before, here, after] = [previous, corner, next].map(|index| self.points[index]);
        let is_below = |point| sweep_order(point, here).is_lt();
        let rising = Edge { low: here, high: before };
        let arriving = Edge { low: after, high: here };
        match (is_below(before), is_below(after), orient(before, here, after) > 0.0) {
            // A start vertex opens an interval.
            (false, false, true) => {
                let node = self.add_node(corner);
                self.set_chain(
                    rising,
                    Chain { ends: [node; 2], helper: node, right_start: corner },
                );
            }
            // A split vertex divides the interval that it lies in, at that interval's helper.
            (false, false, false) => {
                let (&edge, &chain) =
                    self.left_edges.range(..Edge { low: here, high: here }).next_back()?;
                let Node { corner: helper, neighbours: [_, beyond] } = self.nodes[chain.helper];
                let copy = self.add_node(helper);
                self.nodes[chain.helper].neighbours[RIGHT] = None;
                beyond.inspect(|&beyond| self.link(copy, beyond));
                let right_end = beyond.map_or(copy, |_| chain.ends[RIGHT]);
                let left = Chain { ends: [chain.ends[LEFT], chain.helper], ..chain };
                let left = self.extend(left, RIGHT, corner);
                let right = self.extend(Chain { ends: [copy, right_end], ..chain }, LEFT, corner);
                self.set_chain(edge, left);
                self.set_chain(rising, right);
            }
            // An end vertex closes an interval.
            (true, true, true) => {
                let chain = self.left_edges.remove(&arriving)?;
                self.extend(chain, LEFT, corner);
            }
            // A merge vertex joins the intervals to its left and to its right.
            (true, true, false) => {
                let (edge, right) = (self.left_edge_of_right[previous]?, arriving);
                let (left, right) = (*self.left_edges.get(&edge)?, self.left_edges.remove(&right)?);
                let left = self.extend(left, RIGHT, corner);
                let right = self.extend(right, LEFT, corner);
                self.link(left.helper, self.nodes[right.helper].neighbours[RIGHT]?);
                let ends = [left.ends[LEFT], right.ends[RIGHT]];
                self.set_chain(edge, Chain { ends, helper: left.helper, ..right });
            }
            // A regular vertex on a right edge.
            (true, false, _) => {
                let edge = self.left_edge_of_right[previous]?;
                let chain = self.extend(*self.left_edges.get(&edge)?, RIGHT, corner);
                self.set_chain(edge, chain);
            }
            // A regular vertex on a left edge.
            (false, true, _) => {
                let chain = self.left_edges.remove(&arriving)?;
                let chain = self.extend(chain, LEFT, corner);
                self.set_chain(rising, chain);
            }
        }
        Some(())
    }

    /// Adds `corner` at the `side` end (`LEFT` or `RIGHT`) of a chain, after clipping the ears that
    /// are visible from it.
    fn extend(&mut self, mut chain: Chain, side: usize, corner: usize) -> Chain {
        let mut end = chain.ends[side];
        while let Some(inner) = self.nodes[end].neighbours[1 - side] {
            let mut ear = [corner, self.nodes[end].corner, self.nodes[inner].corner];
            ear.swap(1, 1 + side);
            if orient(self.points[ear[0]], self.points[ear[1]], self.points[ear[2]]) <= 0.0 {
                break;
            }
            self.triangles.push(ear.map(|corner| corner as u32));
            end = inner;
        }
        let node = self.add_node(corner);
        if side == LEFT {
            self.link(node, end);
        } else {
            self.link(end, node);
            chain.right_start = corner;
        }
        (chain.ends[side], chain.helper) = (node, node);
        chain
    }

    fn set_chain(&mut self, left_edge: Edge, chain: Chain) {
        self.left_edge_of_right[chain.right_start] = Some(left_edge);
        self.left_edges.insert(left_edge, chain);
    }

    fn add_node(&mut self, corner: usize) -> usize {
        self.nodes.push(Node { corner, neighbours: [None; 2] });
        self.nodes.len() - 1
    }

    fn link(&mut self, left: usize, right: usize) {
        self.nodes[left].neighbours[RIGHT] = Some(right);
        self.nodes[right].neighbours[LEFT] = Some(left);
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use glam::dvec2;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Asserts that every triangle is counter-clockwise, and that every sample point inside the
    /// outline is in exactly one of them.
    fn assert_covered(points: &[DVec2]) {
        let triangles = triangulate(points).expect("the polygon is simple");
        let triangles: Vec<_> =
            triangles.iter().map(|triangle| triangle.map(|index| points[index as usize])).collect();
        assert!(triangles.iter().all(|&[a, b, c]| orient(a, b, c) > 0.0));
        let radius = points.iter().map(|point| point.length()).fold(0.0, f64::max);
        for sample in 1..400 {
            let sample = (dvec2(0.754_877_666, 0.569_840_291) * f64::from(sample)).fract();
            let sample = (sample * 2.0 - 1.0) * radius;
            let edges = points.iter().zip(points.iter().cycle().skip(1));
            let winding_number: f64 =
                edges.map(|(&a, &b)| (a - sample).angle_to(b - sample) / TAU).sum();
            let contains_sample = |triangle: &&[DVec2; 3]| {
                (0..3).all(|n| orient(triangle[n], triangle[(n + 1) % 3], sample) > 0.0)
            };
            assert_eq!(
                triangles.iter().filter(contains_sample).count() as f64,
                winding_number.round().abs()
            );
        }
    }

    fn in_every_quarter_turn(mut points: Vec<DVec2>) {
        for _ in 0..4 {
            assert_covered(&points);
            points.iter_mut().for_each(|point| *point = point.perp());
            points.rotate_left(3);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

        #[test]
        fn a_star_is_covered(radii in prop::collection::vec(0.05..1.0_f64, 3..80)) {
            let step = TAU / radii.len() as f64;
            let corner = |(n, radius)| DVec2::from_angle(step * f64::from(n)) * radius;
            assert_covered(&Vec::from_iter((0..).zip(radii).map(corner)));
        }

        #[test]
        fn a_skyline_with_collinear_and_repeated_corners_is_covered(
            columns in prop::collection::vec((1..5_i32, 1..5_i32), 2..30),
        ) {
            let side = |x: i32, y: i32| [x, x + 1].map(|x| dvec2(x.into(), y.into()));
            let bottom = (0..).zip(&columns).flat_map(|(x, &(depth, _))| side(x, -depth));
            let top = Vec::from_iter((0..).zip(&columns).flat_map(|(x, &(_, height))| side(x, height)));
            in_every_quarter_turn(bottom.chain(top.into_iter().rev()).collect());
        }
    }

    #[test]
    fn holes_that_are_joined_by_bridges_stay_open() {
        let outline = [
            [0, 0],
            [9, 0],
            [9, 5],
            [0, 5],
            [0, 0],
            [1, 1],
            [1, 4],
            [3, 4],
            [5, 3],
            [7, 4],
            [8, 1],
            [5, 3],
            [3, 4],
            [3, 1],
            [1, 1],
        ];
        in_every_quarter_turn(outline.iter().map(|&[x, y]| dvec2(x.into(), y.into())).collect());
    }

    #[test]
    fn an_outline_that_crosses_itself_is_declined() {
        let bow_tie = [dvec2(0.0, 0.0), dvec2(9.0, 0.0), dvec2(4.0, 3.0), dvec2(5.0, 3.0)];
        assert_eq!(triangulate(&bow_tie), None);
    }
}
