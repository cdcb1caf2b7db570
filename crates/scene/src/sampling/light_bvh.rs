//! The light BVH, with which NEE picks one of many lights by its estimated contribution: Conty Estevez
//! and Kulla, "Importance Sampling of Many Lights with Adaptive Tree Splitting" (2018).
//!
//! `shaders/path/light_bvh.glsl` walks the same nodes in the same way.

use std::f32::consts::PI;

use glam::{Vec3, Vec3A};

use crate::shared::{LIGHT_COSINE_BIAS, LIGHT_SLACK_WEIGHT, Light, LightNode, NONE};

/// The most children of a node, other than the root's directional lights.
const WIDTH: usize = 4;
/// The distance in scene radii at which a point light stands in for a directional one.
const DIRECTIONAL_DISTANCE: f32 = 1e4;

/// What the BVH knows of one light, in scene space.
#[derive(Clone, Copy)]
pub struct LightBounds {
    pub min: Vec3,
    pub max: Vec3,
    /// The greatest radiant intensity, in a unit that all lights of one BVH share.
    pub intensity: f64,
    /// The directions in which it shines, or `None` for all.
    pub cone: Option<EmissionCone>,
    pub inverse_range: f32,
}

/// The directions from which a light can be seen.
#[derive(Clone, Copy)]
pub struct EmissionCone {
    /// The unit vector against the light's flow.
    pub axis: Vec3,
    pub half_angle: f32,
    /// How fast the intensity rises with the cosine, inwards from the cone's edge.
    pub slope: f32,
}

/// The nodes of a light BVH, the root first. It is empty if there are no lights.
#[derive(Default)]
pub struct LightBvh {
    pub nodes: Vec<LightNode>,
}

impl LightBvh {
    /// Builds the BVH of punctual lights.
    pub fn of_punctual(lights: &[Light]) -> Self {
        let bounds: Vec<_> = lights.iter().map(LightBounds::of_punctual).collect();
        // A directional light would stretch the bounds of any node that held it.
        let (local, directional) =
            (0..lights.len() as u32).partition(|&index| lights[index as usize].is_local != 0.0);
        Self::build(&bounds, local, directional)
    }

    pub fn new(lights: &[LightBounds]) -> Self {
        Self::build(lights, (0..lights.len() as u32).collect(), Vec::new())
    }

    /// Builds the nodes breadth first. The lights in `apart` become children of the root.
    fn build(lights: &[LightBounds], mut grouped: Vec<u32>, mut apart: Vec<u32>) -> Self {
        let brightest =
            lights.iter().map(|light| light.intensity).fold(f64::MIN_POSITIVE, f64::max);
        let root = (!lights.is_empty()).then_some(LightNode { parent: NONE, ..Default::default() });
        let mut nodes = Vec::from_iter(root);
        let mut children = split(lights, &mut grouped);
        children.extend(apart.chunks_mut(1));
        let mut queue = std::collections::VecDeque::from_iter(root.map(|_| (0, children)));
        while let Some((parent, children)) = queue.pop_front() {
            (nodes[parent].first, nodes[parent].child_count) =
                (nodes.len() as u32, children.len() as u32);
            for members in children {
                let bounds =
                    LightBounds::union(members.iter().map(|&index| &lights[index as usize]));
                nodes.push(LightNode {
                    parent: parent as u32,
                    first: members[0],
                    ..bounds.node(brightest)
                });
                if members.len() > 1 {
                    queue.push_back((nodes.len() - 1, split(lights, members)));
                }
            }
        }
        Self { nodes }
    }

    /// Each light's index with that of its leaf.
    pub fn leaves(&self) -> impl Iterator<Item = (usize, u32)> {
        let leaves = (0..).zip(&self.nodes).filter(|(_, node)| node.child_count == 0);
        leaves.map(|(index, node)| (node.first as usize, index))
    }

    /// Picks a light for a point, and returns its index and its probability, which is 0 if no light
    /// can reach the point. `normal` is zero for a surface that is lit from both sides.
    #[inline]
    pub fn pick(&self, point: Vec3A, normal: Vec3A, mut choice: f32) -> (u32, f32) {
        if let [_, only] = &self.nodes[..] {
            return (only.first, 1.0);
        }
        let (mut node, mut probability) = (&self.nodes[0], 1.0);
        while node.child_count > 0 {
            let (mut total, mut picked_importance) = (0.0, 0.0);
            for child in self.children(node) {
                let importance = child.importance(point, normal);
                total += importance;
                let share = importance / total.max(f32::MIN_POSITIVE);
                if choice < share {
                    (node, picked_importance, choice) = (child, importance, choice / share);
                } else {
                    choice = (choice - share) / (1.0 - share);
                }
                choice = choice.min(0.999_999_94);
            }
            if picked_importance == 0.0 {
                return (0, 0.0);
            }
            probability *= picked_importance / total;
        }
        (node.first, probability)
    }

    /// The probability with which [`Self::pick`] reaches a leaf.
    pub fn probability(&self, point: Vec3A, normal: Vec3A, leaf: u32) -> f32 {
        let (mut node, mut probability) = (&self.nodes[leaf as usize], 1.0);
        while node.parent != NONE && self.nodes.len() > 2 {
            let parent = &self.nodes[node.parent as usize];
            let siblings = self.children(parent).iter();
            let total: f32 = siblings.map(|sibling| sibling.importance(point, normal)).sum();
            probability *= node.importance(point, normal) / total.max(f32::MIN_POSITIVE);
            node = parent;
        }
        probability
    }

    fn children(&self, node: &LightNode) -> &[LightNode] {
        &self.nodes[node.first as usize..][..node.child_count as usize]
    }
}

impl LightNode {
    /// An estimate of the node's light at a point, which is 0 only if none arrives: `light_importance` of the shaders.
    #[inline]
    fn importance(&self, point: Vec3A, normal: Vec3A) -> f32 {
        let offset = Vec3A::from(self.centre) - point;
        let distance = offset.length().max(1e-7);
        let (wi, sine) = (offset / distance, self.radius / distance);
        let slack = if sine < 1.0 { sine * (1.0 + 0.42 * sine * sine) } else { 2.0 };
        let cosine = if normal == Vec3A::ZERO { 1.0 } else { normal.dot(wi) };
        if cosine + slack <= 0.0 {
            return 0.0;
        }
        let received = cosine.max(0.0) + LIGHT_SLACK_WEIGHT * slack.min(1.0) + LIGHT_COSINE_BIAS;
        let axis = Vec3A::from(self.cone_axis);
        let emitted = (axis.dot(wi) + axis.length() * slack + self.cone_offset).clamp(0.0, 1.0);
        let range_ratio = ((distance - self.radius).max(0.0) * self.inverse_range).min(1.0);
        self.intensity * emitted * received * (1.0 - range_ratio.powi(4))
            / (distance * distance + 0.25 * self.radius * self.radius)
    }
}

impl LightBounds {
    fn of_punctual(light: &Light) -> Self {
        let distance = if light.is_local == 0.0 { DIRECTIONAL_DISTANCE } else { 1.0 };
        let (position, slope) = (light.position * distance, light.cone_axis.length());
        let cone = (slope > 0.0).then(|| EmissionCone {
            axis: light.cone_axis / slope,
            half_angle: (-light.cone_offset / slope).clamp(-1.0, 1.0).acos(),
            slope,
        });
        Self {
            min: position,
            max: position,
            intensity: f64::from(light.intensity.max_element()) * f64::from(distance * distance),
            cone,
            inverse_range: light.inverse_range,
        }
    }

    fn union<'a>(lights: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let merged = lights.clone().copied().reduce(|a, b| Self {
            min: a.min.min(b.min),
            max: a.max.max(b.max),
            intensity: a.intensity + b.intensity,
            cone: a.cone.zip(b.cone).map(|(a, b)| EmissionCone {
                axis: a.axis + b.axis,
                slope: a.slope.max(b.slope),
                ..a
            }),
            inverse_range: a.inverse_range.min(b.inverse_range),
        });
        let merged = merged.expect("a node has a light");
        let cone = merged.cone.and_then(|cone| {
            let axis = cone.axis.try_normalize()?;
            let cones = lights.filter_map(|light| light.cone);
            let angle = |other: Vec3| axis.cross(other).length().atan2(axis.dot(other));
            let half_angle = cones.map(|own| angle(own.axis) + own.half_angle).fold(0.0, f32::max);
            (half_angle < PI).then_some(EmissionCone { axis, half_angle, ..cone })
        });
        Self { cone, ..merged }
    }

    /// A leaf with these bounds. Its intensity is relative to `unit`, to keep within an `f32`.
    fn node(&self, unit: f64) -> LightNode {
        let (cone_axis, cone_offset) = self.cone.map_or((Vec3::ZERO, 1.0), |cone| {
            (cone.axis * cone.slope, -cone.half_angle.cos() * cone.slope)
        });
        LightNode {
            centre: self.min.midpoint(self.max),
            radius: self.min.distance(self.max) / 2.0,
            cone_axis,
            cone_offset,
            intensity: (self.intensity / unit) as f32,
            inverse_range: self.inverse_range,
            ..Default::default()
        }
    }
}

/// Splits lights into at most [`WIDTH`] groups, by bisecting the largest again and again.
fn split<'a>(lights: &[LightBounds], members: &'a mut [u32]) -> Vec<&'a mut [u32]> {
    let mut groups = Vec::from_iter((!members.is_empty()).then_some(members));
    while groups.len() < WIDTH && groups.iter().any(|group| group.len() > 1) {
        groups.sort_by_key(|group| group.len());
        let halves = groups.pop().map(|largest| bisect(lights, largest));
        groups.extend(halves.into_iter().flatten());
    }
    groups
}

/// Cuts across the longest axis, where the sum of each side's intensity times its squared diagonal is
/// least. Each side keeps a quarter of the lights, which bounds the depth.
fn bisect<'a>(lights: &[LightBounds], members: &'a mut [u32]) -> [&'a mut [u32]; 2] {
    let centre = |&index: &u32| lights[index as usize].min + lights[index as usize].max;
    let (min, max) = crate::chunk::min_max(members.iter().map(centre));
    let axis = (max - min).max_position();
    members.sort_by(|a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
    let costs = |order: &mut dyn Iterator<Item = &u32>| {
        let (mut min, mut max, mut intensity) = (Vec3::INFINITY, Vec3::NEG_INFINITY, 0.0);
        Vec::from_iter(order.map(|&index| {
            let light = &lights[index as usize];
            (min, max) = (min.min(light.min), max.max(light.max));
            intensity += light.intensity;
            intensity * f64::from(min.distance_squared(max))
        }))
    };
    let (count, min_side) = (members.len(), members.len().div_ceil(4));
    let (before, after) = (costs(&mut members.iter()), costs(&mut members.iter().rev()));
    let cost = |&cut: &usize| before[cut - 1] + after[count - cut - 1];
    let cut = (min_side..=count - min_side).min_by(|a, b| cost(a).total_cmp(&cost(b)));
    members.split_at_mut(cut.unwrap_or(1)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(seed: u32) -> f32 {
        let mixed = (u64::from(seed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / (1 << 24) as f32
    }

    fn vector(seed: u32) -> Vec3 {
        Vec3::from([0, 1, 2].map(|axis| 2.0 * noise(3 * seed + axis) - 1.0))
    }

    /// Point, spot and directional lights, some with a range.
    fn lights(count: u32) -> Vec<Light> {
        let light = |index: u32| {
            let point = Light {
                position: vector(2 * index),
                is_local: 1.0,
                cone_offset: 1.0,
                intensity: Vec3::splat(0.1 + noise(index + 9000)),
                inverse_range: if index % 3 == 1 { 2.0 } else { 0.0 },
                ..Default::default()
            };
            let axis = vector(2 * index + 1).normalize();
            match index % 50 {
                7 => Light { position: axis, is_local: 0.0, inverse_range: 0.0, ..point },
                ..25 => Light { cone_axis: axis * 20.0, cone_offset: -16.0, ..point },
                _ => point,
            }
        };
        (0..count).map(light).collect()
    }

    fn reaches(light: &Light, point: Vec3, normal: Vec3) -> bool {
        let (wi, distance) = (light.position - point * light.is_local).normalize_and_length();
        normal.dot(wi) > 1e-3
            && light.cone_axis.dot(wi) + light.cone_offset > 1e-3
            && distance * light.inverse_range < 0.999
    }

    #[test]
    fn every_light_that_reaches_a_point_is_picked_as_often_as_its_probability_says() {
        // A light's share of the choices is many intervals, so it takes a fine grid to measure it.
        const PICKS: u32 = 400_000;
        for count in [1, 2, 5, 8, 300] {
            let lights = lights(count);
            let bvh = LightBvh::of_punctual(&lights);
            assert_eq!(bvh.leaves().count(), lights.len());
            for seed in 5000..5006 {
                let (point, normal) = (vector(2 * seed), vector(2 * seed + 1).normalize());
                let mut picks = vec![(0, 0.0); lights.len()];
                for choice in (0..PICKS).map(|step| (step as f32 + 0.5) / PICKS as f32) {
                    if let (light, probability @ 1e-30..) =
                        bvh.pick(point.into(), normal.into(), choice)
                    {
                        picks[light as usize] = (picks[light as usize].0 + 1, probability);
                    }
                }
                for (light, leaf) in bvh.leaves() {
                    let probability = bvh.probability(point.into(), normal.into(), leaf);
                    let (times, reported) = picks[light];
                    assert!(probability > 0.0 || !reaches(&lights[light], point, normal));
                    assert!((times as f32 / PICKS as f32 - probability).abs() < 1.1 / 20_000.0);
                    assert!(times == 0 || (reported / probability - 1.0).abs() < 1e-4);
                }
            }
        }
    }

    #[test]
    fn lights_in_one_place_make_a_shallow_tree() {
        let bvh = LightBvh::of_punctual(&vec![lights(1)[0]; 10_000]);
        let depth = |leaf: u32| {
            let parent =
                |&node: &u32| Some(bvh.nodes[node as usize].parent).filter(|&up| up != NONE);
            std::iter::successors(Some(leaf), parent).count()
        };
        assert!(bvh.leaves().all(|(_, leaf)| depth(leaf) < 16));
    }
}
