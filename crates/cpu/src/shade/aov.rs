//! Arbitrary output variables (AOVs), which describe the surface instead of lighting it:
//! `shaders/aov/`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use triptych_scene::shared::{
    AOV_BARYCENTRIC, AOV_BASE_COLOR, AOV_CAMERA_NORMAL, AOV_DEPTH, AOV_MIP, AOV_NORMAL,
    AOV_POSITION, AOV_UV,
};

use super::ViewContext;
use super::surface::{MaterialGroup, shading_normals};
use super::taps::MipSelection;
use super::tile::{Run, Tile};
use super::triangle::AttributeSet;
use crate::lanes::{Column, Vec3x8, packets};

/// Interpolates the hits of one material's runs, and evaluates an AOV at each.
#[simd]
pub fn evaluate<S: Simd>(
    simd: S,
    context: &ViewContext,
    aov_code: u32,
    (tile, runs): (Tile, &[Run]),
    group: &mut MaterialGroup,
    values: &mut [Column; 3],
) {
    let (material, none) = (context.material(runs[0].material), AttributeSet::default());
    let map = &material.base_color_map;
    let attributes = match aov_code {
        AOV_DEPTH | AOV_POSITION => AttributeSet { position: true, ..none },
        AOV_BASE_COLOR => none.with_base_color(context, runs[0].material),
        AOV_NORMAL | AOV_CAMERA_NORMAL => none.with_normal(material),
        AOV_UV => AttributeSet { uvs: [true, false], ..none },
        AOV_BARYCENTRIC => AttributeSet { barycentrics: true, ..none },
        _ => none.with_map(map),
    };
    group.reconstruct_hits(simd, context, tile, runs, attributes);
    match aov_code {
        AOV_BASE_COLOR => group.sample_base_color(simd, context, material),
        AOV_NORMAL | AOV_CAMERA_NORMAL => shading_normals(simd, context, material, group),
        _ => {}
    }

    let (hits, zero) = (&group.hits, f32x8::splat(simd, 0.0));
    let (forward, radius) =
        (Vec3x8::splat(simd, context.view.forward), context.scene.space().radius as f32);
    let view = context.view;
    let (eye, centre) = (
        Vec3x8::splat(simd, view.eye),
        Vec3x8::splat(simd, context.scene.space().centre.as_vec3()),
    );
    let (right, up) = (
        Vec3x8::splat(simd, view.pixel_right.normalize()),
        Vec3x8::splat(simd, -view.pixel_down.normalize()),
    );
    let mut scratch = None;
    let footprints = match aov_code {
        AOV_MIP => hits.footprints_for(simd, map, Box::as_mut(scratch.get_or_insert_default())),
        _ => &hits.footprints[0],
    };
    for index in packets(hits.count) {
        let value = match aov_code {
            AOV_DEPTH => {
                Vec3x8([Vec3x8::load(simd, &hits.position, index).dot(forward) * radius; 3])
            }
            AOV_BASE_COLOR => group.base_color(simd, material, index),
            AOV_NORMAL => Vec3x8::load(simd, &group.shading_normal, index),
            AOV_POSITION => {
                (Vec3x8::load(simd, &hits.position, index) + eye) * f32x8::splat(simd, radius)
                    + centre
            }
            AOV_CAMERA_NORMAL => {
                let normal = Vec3x8::load(simd, &group.shading_normal, index);
                Vec3x8([normal.dot(right), normal.dot(up), -normal.dot(forward)])
            }
            AOV_UV => {
                let [u, v] = &footprints.uv;
                Vec3x8([u.load(simd, index), v.load(simd, index), zero])
            }
            AOV_BARYCENTRIC => Vec3x8::load(simd, &hits.barycentrics, index),
            _ => {
                let level =
                    MipSelection::new(simd, footprints, index, map.size, context.anisotropy).level;
                Vec3x8([level.max(0.0).min(map.last_level); 3])
            }
        };
        value.store(values, index);
    }
}
