//! Light sampling for next-event estimation (NEE): `shaders/path/lights.glsl`.

use std::f32::consts::PI;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3, Vec3A};
use triptych_scene::sampling::{Emitters, sample_cdfs};
use triptych_scene::shared::{
    CLASS_DOUBLE_SIDED, DIELECTRIC_F0, Emitter, FAR, LAYER_MAP_COAT, Light, SUN_RADIUS, Sun,
};

use super::any_hit::{fresnel_schlick, opacity_at};
use super::hit::PlacedTriangles;
use super::point::Point;
use crate::bsdf::{Bsdf, Frame};
use crate::lanes::{LANES, Vec3x8};
use crate::math::{or_zero, sin_cos_turns};
use crate::shade::lights::incident_light;
use crate::shade::{SceneContext, Sky, SkySampler};

pub struct LightSample<S: Simd> {
    pub direction: Vec3x8<S>,
    pub distance: f32x8<S>,
    /// Radiance over pdf. It is black if there is no sample.
    pub weight: Vec3x8<S>,
    /// The pdf per solid angle; 0 for a delta light, which no path can hit.
    pub pdf: f32x8<S>,
}

/// The MIS weight of the strategy that has `sampled_pdf`, by Veach's power heuristic.
#[inline(always)]
pub fn mis_weight<S: Simd>(sampled_pdf: f32x8<S>, other_pdf: f32x8<S>) -> f32x8<S> {
    let ratio = or_zero(sampled_pdf.simd_gt(0.0), (other_pdf / sampled_pdf).min(1e15));
    (1.0 + ratio * ratio).recip()
}

/// The solid-angle pdf of [`sample_sky`] at `uv`, where the polar angle has this sine.
#[inline(always)]
pub fn sky_pdf<S: Simd>(sampler: &SkySampler, uv: [f32x8<S>; 2], sin_theta: f32x8<S>) -> f32x8<S> {
    sampler.pdfs.fetch(0, &sampler.pdfs.tap_at(uv)) / (sin_theta.max(1e-6) * (2.0 * PI * PI))
}

/// Picks a cell of the environment map and jitters by a tent filter, so the pdf is bilinear.
#[simd]
pub fn sample_sky<S: Simd>(
    simd: S,
    sky: &Sky,
    sampler: &SkySampler,
    random: [f32x8<S>; 2],
) -> LightSample<S> {
    let ([mut across, mut down], size) = ([*random[0], *random[1]], sampler.pdfs.size());
    let rows = sample_cdfs(&sampler.cdfs, [0; LANES], size.y, &mut down);
    let columns =
        sample_cdfs(&sampler.cdfs, rows.map(|row| size.y + row * size.x), size.x, &mut across);
    let mut uv = random;
    for (axis, (cells, random)) in [(columns, across), (rows, down)].into_iter().enumerate() {
        let (cells, twice) = (cells.map(|cell| cell as f32), f32x8::load_array(simd, random) * 2.0);
        let tent = twice.simd_gt(1.0).select(1.0 - (2.0 - twice).sqrt(), twice.sqrt() - 1.0);
        uv[axis] = (f32x8::load_array(simd, cells) + 0.5 + tent) / size[axis] as f32;
    }
    // A sample past a pole is reflected back, to match the image's clamped edge.
    let uv = [uv[0] - uv[0].floor(), 1.0 - (1.0 - uv[1].abs()).abs()];
    let (direction, sin_theta) = sky.direction(uv);
    let pdf = sky_pdf(sampler, uv, sin_theta);
    let weight = sky.radiance(uv) * or_zero(pdf.simd_gt(0.0), pdf.recip());
    LightSample { direction, distance: f32x8::splat(simd, FAR), weight, pdf }
}

/// The solid-angle pdf with which [`sample_emitter`] picks points that are seen from these distances.
#[inline(always)]
pub fn emitter_pdf<S: Simd>(
    emitters: &Emitters,
    instances: [u32; LANES],
    triangles: &PlacedTriangles<S>,
    wo: Vec3x8<S>,
    distance: f32x8<S>,
) -> f32x8<S> {
    let mut pdfs = [0.0; LANES];
    if emitters.instance_count > 0 {
        for (pdf, instance) in pdfs.iter_mut().zip(instances) {
            *pdf = emitters.by_instance[instance as usize].pdf;
        }
    }
    let area_pdf = triangles.object_area_per_area() * f32x8::load_array(distance.simd, pdfs);
    (area_pdf * distance * distance / triangles.face_normal.dot(wo).abs().max(1e-9)).min(1e30)
}

/// Picks an emissive instance by its power, one of its triangles by area, and a point on that.
#[simd]
pub fn sample_emitter<S: Simd>(
    simd: S,
    context: &SceneContext,
    emitters: &Emitters,
    from: &Vec3x8<S>,
    [choices, random]: [[f32x8<S>; 2]; 2],
) -> LightSample<S> {
    let instances =
        sample_cdfs(&emitters.cdfs, [0; LANES], emitters.instance_count, &mut { *choices[0] });
    let points: [Point; LANES] = std::array::from_fn(|lane| {
        let Emitter { first_cdf, triangle_count, .. } =
            emitters.by_instance[instances[lane] as usize];
        // With few triangles, one number has the precision to place the point too, which keeps the
        // pair stratified.
        let are_few = triangle_count <= 256;
        let mut choice = [if are_few { random[0][lane] } else { choices[1][lane] }];
        let [triangle] = sample_cdfs(&emitters.cdfs, [first_cdf], triangle_count, &mut choice);
        let root = if are_few { choice[0] } else { random[0][lane] }.sqrt();
        Point::new(
            context,
            [instances[lane], triangle],
            root * Vec2::new(random[1][lane], 1.0 - random[1][lane]),
        )
    });
    let triangles = PlacedTriangles::new(simd, &points);
    let offset = *from - triangles.position();
    let (wo, distance) = (offset.normalize_or(Vec3x8::zero(simd)), offset.length());
    let (pdf, cosine) =
        (emitter_pdf(emitters, instances, &triangles, wo, distance), triangles.face_normal.dot(wo));
    let mut radiance = [Vec3A::ZERO; LANES];
    for (lane, point) in points.iter().enumerate() {
        radiance[lane] = emitted(context, point, cosine[lane]);
    }
    // The shadow ray ends as far before the emitter as a ray would start from it.
    let margin = triangles.error * 2.0 / cosine.abs().max(1e-3) + distance * 1e-5;
    let weight = Vec3x8::from_lanes(simd, radiance) * or_zero(pdf.simd_gt(0.0), pdf.recip());
    LightSample { direction: -wo, distance: (distance - margin).max(0.0), weight, pdf }
}

/// The radiance that a point emits at this cosine to its face normal, times its opacity.
#[inline(always)]
fn emitted(context: &SceneContext, point: &Point, cosine: f32) -> Vec3A {
    if cosine < 0.0 && point.instance.flags & CLASS_DOUBLE_SIDED == 0 {
        return Vec3A::ZERO;
    }
    let material = context.material(point.instance.material);
    let coat = context.layers(point.instance.material).map_or(0.0, |table| {
        let weight =
            table.factors.coat * point.texel(context, &table.maps[LAYER_MAP_COAT as usize]).x;
        weight * fresnel_schlick(DIELECTRIC_F0, cosine)
    });
    let radiance = material.emissive * point.texel(context, &material.emissive_map).truncate();
    Vec3A::from(radiance) * (1.0 - coat) * opacity_at(context, material, point)
}

/// Picks a punctual light in proportion to its estimated contribution, by weighted reservoir sampling.
#[simd]
pub fn sample_punctual<S: Simd>(
    simd: S,
    lights: &[Light],
    from: &Vec3x8<S>,
    bsdf: &Bsdf<S>,
    mut choice: f32x8<S>,
) -> LightSample<S> {
    let (zero, far) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, FAR));
    let (direction, weight) = (Vec3x8::splat(simd, Vec3::Y), Vec3x8::zero(simd));
    let mut picked = LightSample { direction, distance: zero, weight, pdf: zero };
    let (mut total, mut picked_importance) = (zero, zero + 1.0);
    for light in lights {
        let incident = incident_light(simd, light, *from);
        let mut importance =
            incident.irradiance.max_component() * (bsdf.normal.dot(incident.direction).abs() + 0.1);
        if !bsdf.transmits() {
            importance =
                or_zero(bsdf.geometric_normal.dot(incident.direction).simd_gt(0.0), importance);
        }
        total += importance;
        let probability = or_zero(importance.simd_gt(0.0), importance / total);
        let is_picked = choice.simd_lt(probability);
        let distance =
            if light.is_local == 0.0 { far } else { (incident.distance * (1.0 - 1e-5)).min(FAR) };
        picked.direction = Vec3x8::select(is_picked, incident.direction, picked.direction);
        picked.weight = Vec3x8::select(is_picked, incident.irradiance, picked.weight);
        picked.distance = is_picked.select(distance, picked.distance);
        picked_importance = is_picked.select(importance, picked_importance);
        let rest = (choice - probability) / (1.0 - probability);
        choice = is_picked.select(choice / probability, rest).min(0.999_999_94);
    }
    LightSample { weight: picked.weight * (total / picked_importance), ..picked }
}

/// Picks a point of the sun's disc. The sample takes no part in MIS.
#[inline(always)]
pub fn sample_sun<S: Simd>(simd: S, sun: &Sun, [u, v]: [f32x8<S>; 2]) -> LightSample<S> {
    let ([sine, cosine], radius, zero) =
        (sin_cos_turns(u), v.sqrt() * SUN_RADIUS, f32x8::splat(simd, 0.0));
    let frame = Frame::orthonormal_basis(Vec3x8::splat(simd, sun.direction));
    let direction = frame.world(Vec3x8([cosine * radius, sine * radius, zero + 1.0]));
    LightSample {
        direction: direction * direction.length().recip(),
        distance: zero + FAR,
        weight: Vec3x8([zero + sun.irradiance; 3]),
        pdf: zero,
    }
}
