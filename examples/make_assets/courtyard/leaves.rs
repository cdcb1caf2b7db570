//! Cut-out textures of foliage. A stem runs up the middle of each, from the bottom edge.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};

use crate::model::Material;
use crate::model::texture::{cutout, hex, relief};
use crate::noise::{Random, smoothstep};

/// In units of the texture's width, with y up from the foot of the stem.
struct Leaf {
    base: Vec2,
    /// From the base to the tip.
    axis: Vec2,
    /// Half the width, over the length.
    slenderness: f32,
    color: Vec3,
}

impl Leaf {
    /// If the point is on the leaf: how far along it is from 0 to 1, and across from -1 to 1.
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

/// Leaves on a stem of this length. Later ones lie on top.
fn spray(name: &str, size: [u32; 2], leaves: &[Leaf], stem: f32, roughness: f32) -> Material {
    let point = |uv: Vec2| Vec2::new(uv.x - 0.5, (1.0 - uv.y) * size[1] as f32 / size[0] as f32);
    let top = |uv| leaves.iter().rev().find_map(|leaf| Some((leaf, leaf.locate(point(uv))?)));
    let paint = |uv| match top(uv) {
        Some((leaf, on)) => {
            let midrib = smoothstep(0.14, 0.04, on.y.abs());
            (leaf.color * (0.85 + 0.3 * on.x + 0.5 * midrib)).min(Vec3::splat(0.9)).extend(1.0)
        }
        // What is cut away is green too, as filtering mixes it into the edges.
        None => leaves[0].color.extend(f32::from(point(uv).x.abs() < 0.011 && point(uv).y < stem)),
    };
    let fold = |(leaf, on): (&Leaf, Vec2)| {
        0.4 * leaf.slenderness * leaf.axis.length() * (PI * on.x).sin() * (on.y.abs() - 1.0)
    };
    let folds = relief(&format!("{name} relief"), size.map(|side| side / 2), |uv| {
        top(uv).map_or(0.0, fold)
    });
    Material::painted(cutout(name, size, paint), roughness).bumpy(folds)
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

/// Three times as long as it is wide.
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
    Material::painted(cutout("lily pad", [64; 2], paint), 0.4)
}
