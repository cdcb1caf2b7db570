//! Alpha-tested foliage textures. A stem runs up the middle of each, from the bottom edge.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};

use crate::model::Material;
use crate::model::texture::{cutout, hex, normal_map};
use crate::noise::{Random, smoothstep};

/// A leaf's shape, in units of the texture's width, with y up from the foot of the stem.
struct Leaf {
    base: Vec2,
    /// The vector from the base to the tip.
    axis: Vec2,
    /// Half the width, over the length.
    slenderness: f32,
    color: Vec3,
}

impl Leaf {
    /// A point's leaf coordinates, 0 to 1 along and -1 to 1 across, or `None` if it is off the
    /// leaf.
    fn locate(&self, point: Vec2) -> Option<Vec2> {
        let offset = (point - self.base) / self.axis.length_squared();
        let along = offset.dot(self.axis);
        if !(0.0..1.0).contains(&along) {
            return None;
        }
        let across =
            offset.perp_dot(self.axis) / (self.slenderness * (PI * along.powf(0.85)).sin());
        (across.abs() < 1.0).then_some(Vec2::new(along, across))
    }
}

/// A material of leaves on a stem of length `stem`. Later leaves lie on top.
fn spray(name: &str, size: [u32; 2], leaves: &[Leaf], stem: f32, roughness: f32) -> Material {
    let point = |uv: Vec2| Vec2::new(uv.x - 0.5, (1.0 - uv.y) * size[1] as f32 / size[0] as f32);
    let top = |uv| leaves.iter().rev().find_map(|leaf| Some((leaf, leaf.locate(point(uv))?)));
    let paint = |uv| match top(uv) {
        Some((leaf, local)) => {
            let midrib = smoothstep(0.14, 0.04, local.y.abs());
            (leaf.color * (0.85 + 0.3 * local.x + 0.5 * midrib)).min(Vec3::splat(0.9)).extend(1.0)
        }
        // Transparent texels are green too, as filtering bleeds them into the edges.
        None => leaves[0].color.extend(f32::from(point(uv).x.abs() < 0.011 && point(uv).y < stem)),
    };
    let fold = |(leaf, local): (&Leaf, Vec2)| {
        0.4 * leaf.slenderness * leaf.axis.length() * (PI * local.x).sin() * (local.y.abs() - 1.0)
    };
    let folds = normal_map(&format!("{name} relief"), size.map(|side| side / 2), |uv| {
        top(uv).map_or(0.0, fold)
    });
    Material::textured(cutout(name, size, paint), roughness).with_normal_map(folds)
}

/// Alternate leaves up a twig and one at its tip, in tones between two colours.
fn twig(count: usize, length: f32, slenderness: f32, tones: [u32; 2]) -> Vec<Leaf> {
    let mut random = Random(u64::from(tones[0]));
    let leaf = |index: usize| {
        let t = index as f32 / (count - 1) as f32;
        let side = if index == count - 1 { 0.0 } else { [-1.0, 1.0][index % 2] };
        let angle = PI / 2.0 + side * (1.15 - 0.45 * t + random.between(-0.1, 0.1));
        Leaf {
            base: Vec2::Y * (0.06 + t * (0.92 - length)),
            axis: Vec2::from_angle(angle) * length * random.between(0.88, 1.0),
            slenderness,
            color: hex(tones[0]).lerp(hex(tones[1]), 0.6 * t + 0.4 * random.unit()),
        }
    };
    (0..count).map(leaf).collect()
}

pub fn lemon(name: &str, tones: [u32; 2]) -> Material {
    spray(name, [192; 2], &twig(6, 0.48, 0.22, tones), 0.55, 0.42)
}

pub fn jasmine(flowers: usize) -> Material {
    let mut leaves = twig(9, 0.34, 0.25, [0x356b38, 0x78a648]);
    for centre in [Vec2::new(0.0, 0.76), Vec2::new(-0.22, 0.5), Vec2::new(0.2, 0.38)]
        .into_iter()
        .take(flowers)
    {
        let petal = |n: u8| Leaf {
            base: centre,
            axis: Vec2::from_angle(f32::from(n) * 0.4 * PI + 9.0 * centre.x) * 0.17,
            slenderness: 0.3,
            color: hex(0xfff8ec),
        };
        leaves.extend((0..5).map(petal));
    }
    spray(&format!("jasmine {flowers}"), [128; 2], &leaves, 0.7, 0.55)
}

/// The material of a frond, whose texture is three times as long as it is wide.
pub fn frond(name: &str, pairs: usize, slenderness: f32, tones: [u32; 2]) -> Material {
    let mut random = Random(pairs as u64);
    let leaflet = |index: usize| {
        let t = index as f32 / (2 * pairs - 1) as f32;
        let angle = PI / 2.0 + [-1.0, 1.0][index % 2] * (1.1 - 0.8 * t * t);
        Leaf {
            base: Vec2::Y * (0.6 + 2.1 * t),
            axis: Vec2::from_angle(angle) * (0.22 + 0.32 * (PI * t.powf(0.7)).sin().max(0.0)),
            slenderness,
            color: hex(tones[0]).lerp(hex(tones[1]), 0.7 * t + 0.3 * random.unit()),
        }
    };
    spray(name, [96, 288], &(0..2 * pairs).map(leaflet).collect::<Vec<_>>(), 2.75, 0.5)
}

pub fn lily_pad() -> Material {
    let paint = |uv: Vec2| {
        let (radius, angle) = (2.0 * (uv - 0.5).length(), (uv - 0.5).to_angle());
        let veins = smoothstep(0.9, 1.0, (11.0 * angle).cos());
        let green = hex(0x8fb850).lerp(hex(0x4f8f3c), radius.min(1.0)) * (1.0 + 0.25 * veins);
        green.extend(f32::from(radius < 0.95 && angle.abs() > 0.2))
    };
    Material::textured(cutout("lily pad", [64; 2], paint), 0.4)
}
