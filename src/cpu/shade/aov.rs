//! The outputs that describe the surface instead of lighting it: `shaders/aov/`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::ViewContext;
use super::lanes::{Column, Vec3x8, packets};
use super::surface::{Group, shading_normals};
use super::taps::Stretch;
use super::tile::{Run, Tile};
use super::triangle::Wanted;
use crate::shared::{AOV_BARYCENTRIC, AOV_BASE_COLOR, AOV_DEPTH, AOV_MIP, AOV_NORMAL, AOV_UV};

/// Finds the hits of one material's runs, and the value of the output `which` at each.
#[simd]
pub fn describe<S: Simd>(
    simd: S,
    context: &ViewContext,
    which: u32,
    (tile, runs): (Tile, &[Run]),
    group: &mut Group,
    values: &mut [Column; 3],
) {
    let (material, nothing) = (context.material(runs[0].material), Wanted::default());
    let map = &material.base_color_map;
    let wanted = match which {
        AOV_DEPTH => Wanted { position: true, ..nothing },
        AOV_BASE_COLOR => nothing.with_base_color(context, runs[0].material),
        AOV_NORMAL => nothing.with_normal(material),
        AOV_UV => Wanted { uvs: [true, false], ..nothing },
        AOV_BARYCENTRIC => Wanted { weights: true, ..nothing },
        _ => nothing.with_map(map),
    };
    group.find_hits(simd, context, tile, runs, wanted);
    match which {
        AOV_BASE_COLOR => group.sample_base_color(simd, context, material),
        AOV_NORMAL => shading_normals(simd, context, material, group),
        _ => {}
    }

    let (hits, zero) = (&group.hits, f32x8::splat(simd, 0.0));
    let (forward, radius) =
        (Vec3x8::splat(simd, context.view.forward), context.scene.bounds.radius() as f32);
    let mut scratch = None;
    let footprints = match which {
        AOV_MIP => hits.footprints_for(simd, map, Box::as_mut(scratch.get_or_insert_default())),
        _ => &hits.footprints[0],
    };
    for at in packets(hits.count) {
        let value = match which {
            AOV_DEPTH => Vec3x8([Vec3x8::load(simd, &hits.position, at).dot(forward) * radius; 3]),
            AOV_BASE_COLOR => group.base_color(simd, material, at),
            AOV_NORMAL => Vec3x8::load(simd, &group.normal, at),
            AOV_UV => {
                let [u, v] = &footprints.uv;
                Vec3x8([u.load(simd, at), v.load(simd, at), zero])
            }
            AOV_BARYCENTRIC => Vec3x8::load(simd, &hits.weights, at),
            _ => {
                let level = Stretch::new(simd, footprints, at, map.size, context.anisotropy).level;
                Vec3x8([level.max(0.0).min(map.last_level); 3])
            }
        };
        value.store(values, at);
    }
}
