//! Light sampling for next-event estimation (NEE): `shaders/path/lights.glsl`.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};
use fearless_simd_macros::simd;
use glam::{Vec2, Vec3A};
use triptych_scene::sampling::{Emitters, LightBvh, sample_cdfs};
use triptych_scene::shared::{
    CLASS_DOUBLE_SIDED, DIELECTRIC_F0, Emitter, FAR, LAYER_MAP_COAT, Light, SUN_RADIUS, Sun,
};

use super::any_hit::{fresnel_schlick, opacity_at};
use super::hit::PlacedTriangles;
use super::point::Point;
use crate::bsdf::Frame;
use crate::lanes::{LANES, Vec3x8, lanes_of};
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

/// The points that are to be lit, as a light BVH sees them.
pub struct Receivers<S: Simd> {
    pub position: Vec3x8<S>,
    /// The geometric normal, or zero for a surface that is lit from both sides.
    pub normal: Vec3x8<S>,
}

impl<S: Simd> Receivers<S> {
    /// Picks a light for each point, and returns their indices and probabilities.
    #[inline(always)]
    fn pick(&self, bvh: &LightBvh, choice: f32x8<S>) -> ([u32; LANES], f32x8<S>) {
        let (mut lights, mut probabilities) = ([0; LANES], choice);
        for lane in 0..LANES {
            (lights[lane], probabilities[lane]) =
                bvh.pick(self.position.lane(lane), self.normal.lane(lane), choice[lane]);
        }
        (lights, probabilities)
    }
}

/// Converts a pdf over the triangles' area in object space to one over the solid angle, for points
/// that are seen from these distances.
#[inline(always)]
pub fn solid_angle_pdf<S: Simd>(
    object_area_pdf: f32x8<S>,
    triangles: &PlacedTriangles<S>,
    wo: Vec3x8<S>,
    distance: f32x8<S>,
) -> f32x8<S> {
    let area_pdf = triangles.object_area_per_area() * object_area_pdf;
    (area_pdf * distance * distance / triangles.face_normal.dot(wo).abs().max(1e-9)).min(1e30)
}

/// Picks an emitter with the light BVH, one of its triangles by area, and a point on that.
#[simd]
pub fn sample_emitter<S: Simd>(
    simd: S,
    context: &SceneContext,
    emitters: &Emitters,
    receivers: &Receivers<S>,
    [choices, random]: [[f32x8<S>; 2]; 2],
) -> LightSample<S> {
    let (picked, mut area_pdf) = receivers.pick(&emitters.bvh, choices[0]);
    let points: [Point; LANES] = std::array::from_fn(|lane| {
        let Emitter { instance, first_triangle, triangle_count, first_cdf, inverse_area, .. } =
            emitters.table[picked[lane] as usize];
        area_pdf[lane] *= inverse_area;
        // With few triangles, one number has the precision to place the point too, which keeps the
        // pair stratified.
        let are_few = triangle_count <= 256;
        let mut choice = [if are_few { random[0][lane] } else { choices[1][lane] }];
        let [triangle] = sample_cdfs(&emitters.cdfs, [first_cdf], triangle_count, &mut choice);
        let root = if are_few { choice[0] } else { random[0][lane] }.sqrt();
        Point::new(
            context,
            [instance, first_triangle + triangle],
            root * Vec2::new(random[1][lane], 1.0 - random[1][lane]),
        )
    });
    let triangles = PlacedTriangles::new(simd, &points);
    let offset = receivers.position - triangles.position();
    let (wo, distance) = (offset.normalize_or(Vec3x8::zero(simd)), offset.length());
    let (pdf, cosine) =
        (solid_angle_pdf(area_pdf, &triangles, wo, distance), triangles.face_normal.dot(wo));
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

/// Picks a punctual light with the light BVH.
#[simd]
pub fn sample_punctual<S: Simd>(
    simd: S,
    (lights, bvh): (&[Light], &LightBvh),
    receivers: &Receivers<S>,
    choice: f32x8<S>,
) -> LightSample<S> {
    let (zero, far) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, FAR));
    let (direction, weight) = (receivers.normal, Vec3x8::zero(simd));
    let mut sample = LightSample { direction, distance: zero, weight, pdf: zero };
    let (picked, probability) = receivers.pick(bvh, choice);
    let mut pending = probability.simd_gt(0.0);
    // The lanes that have picked the same light evaluate it together.
    while let Some(lane) = lanes_of(pending).next() {
        let light = &lights[picked[lane] as usize];
        let is_picked = pending & u32x8::load_array(simd, picked).simd_eq(picked[lane]);
        let incident = incident_light(simd, light, receivers.position);
        let distance =
            if light.is_local == 0.0 { far } else { (incident.distance * (1.0 - 1e-5)).min(FAR) };
        sample.direction = Vec3x8::select(is_picked, incident.direction, sample.direction);
        sample.weight =
            Vec3x8::select(is_picked, incident.irradiance * probability.recip(), sample.weight);
        sample.distance = is_picked.select(distance, sample.distance);
        pending &= !is_picked;
    }
    sample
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
