//! Bakes the shadow that a scene casts on the ground, by tracing shadow rays from a grid of points.
//!
//! Both backends show this one map, in every lighting. Neighbouring texels use different rays, in a
//! pattern that repeats every four, and a filter then joins them all: interleaved sampling (Keller
//! and Heidrich 2001). So the map has no noise, and it is the same from every camera.

use std::f32::consts::TAU;

use fearless_simd::Level;
use glam::{Mat3A, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4Swizzles};
use rayon::prelude::*;
use triptych_scene::sampling::GroundLight;
use triptych_scene::shared::{FAR, GroundPlane, Light, SUN_RADIUS, Sun};
use triptych_scene::{GroundShadow, SkyPlacement};

use crate::bvh::{Intersection, Ray};
use crate::lanes::Vec3x8;
use crate::path::{Glass, RayPayload, RayScene};
use crate::shade::SceneContext;
use crate::shade::lights::incident_light;

/// The side of the map of the environment's soft shadow, and that of the lights' sharp ones.
const SOFT_SIDE: usize = 256;
const SHARP_SIDE: usize = 1024;
/// The side of the pattern of texels that share out the rays.
const PATTERN: usize = 4;
/// The most lights that cast a shadow: those that are brightest at the centre.
const MAX_LIGHTS: usize = 8;
/// [`GroundPlane::reach`], and the distances between which the environment's shadow fades out, in
/// bounding radii of the scene.
const REACH: f32 = 1.5;
const FADE: [f32; 2] = [0.9, 2.0];

/// The light that falls on the ground.
pub struct GroundLighting<'a> {
    pub sky: &'a GroundLight,
    pub placement: SkyPlacement,
    pub sun: Sun,
    /// The ground's height in world space.
    pub height: f64,
}

struct Baker<'a> {
    context: &'a SceneContext<'a>,
    rays: &'a RayScene,
    plane: GroundPlane,
    /// The plane's two axes, with the up axis between them.
    axes: Mat3A,
}

/// Bakes the shadow map.
pub fn bake(context: &SceneContext, rays: &RayScene, lighting: &GroundLighting) -> GroundShadow {
    let (bounds, space, placement) =
        (context.scene.bounds(), context.scene.space(), lighting.placement);
    let (up, radius) =
        (if placement.z_up { 2 } else { 1 }, (bounds.radius() / space.radius) as f32);
    let mut centre = bounds.centre();
    // Rays start below the scene, so that they meet a face that lies on the ground.
    centre[up] = lighting.height - 1e-4 * bounds.radius();
    let plane = GroundPlane { centre: space.point(centre).as_vec3(), reach: REACH * radius };
    let axes = Mat3A::IDENTITY.to_cols_array_2d().map(Vec3A::from);
    let axes = if placement.z_up { axes.map(|axis| axis.xzy()) } else { axes };
    let baker = Baker { context, rays, plane, axes: Mat3A::from_cols(axes[0], axes[1], axes[2]) };

    let sky_irradiance = lighting.sky.irradiance * placement.intensity;
    let directions = Vec::from_iter(
        lighting.sky.directions.iter().map(|&direction| placement.to_scene(direction)),
    );
    let soft = baker.bake(SOFT_SIDE, |point, cell, rays| {
        let distance = point.distance(plane.centre.into()) / radius;
        let t = ((FADE[1] - distance) / (FADE[1] - FADE[0])).min(1.0);
        if t > 0.0 && sky_irradiance > 0.0 {
            let share = directions
                .chunks(directions.len() / (PATTERN * PATTERN))
                .nth(cell)
                .unwrap_or_default();
            let weight = t * t * (3.0 - 2.0 * t) / share.len() as f32;
            rays.extend(share.iter().map(|&direction| (direction.into(), 2.0 * FAR, weight)));
        }
    });
    let lights = baker.brightest_lights(lighting.sun);
    if lights.is_empty() {
        return GroundShadow { plane, side: SOFT_SIDE, texels: soft };
    }

    let irradiance_at =
        |point| lights.iter().map(|&(light, _)| baker.incident(&light, point).2).sum::<f32>();
    let mut texels = baker.bake(SHARP_SIDE, |point, cell, rays| {
        let (first, mut total) = (rays.len(), sky_irradiance);
        for (light, angular_radius) in &lights {
            let (direction, distance, irradiance) = baker.incident(light, point);
            if irradiance > 0.0 {
                rays.push((on_disc(direction, *angular_radius, cell), distance, irradiance));
                total += irradiance;
            }
        }
        rays[first..].iter_mut().for_each(|ray| ray.2 /= total);
    });
    texels.par_chunks_mut(SHARP_SIDE).enumerate().for_each(|(y, row)| {
        for (x, texel) in row.iter_mut().enumerate() {
            let ambient = upsampled(&soft, [x, y]);
            if ambient > 0.0 {
                let lit = irradiance_at(baker.point(SHARP_SIDE, x, y));
                *texel += ambient * sky_irradiance / (sky_irradiance + lit);
            }
        }
    });
    GroundShadow { plane, side: SHARP_SIDE, texels }
}

/// One of the pattern's directions within a disc, on a Vogel spiral.
fn on_disc(centre: Vec3A, angular_radius: f32, cell: usize) -> Vec3A {
    let radius = angular_radius * ((cell as f32 + 0.5) / (PATTERN * PATTERN) as f32).sqrt();
    let (offset, (tangent, bitangent)) =
        (Vec2::from_angle(cell as f32 * TAU * 0.381_966) * radius, centre.any_orthonormal_pair());
    centre + tangent * offset.x + bitangent * offset.y
}

/// The soft map's value at a texel of the sharp one.
fn upsampled(soft: &[f32], texel: [usize; 2]) -> f32 {
    let [x, y] = texel.map(|index| {
        ((index as f32 + 0.5) * (SOFT_SIDE as f32 / SHARP_SIDE as f32) - 0.5)
            .clamp(0.0, SOFT_SIDE as f32 - 1.001)
    });
    let mix = |from: f32, to: f32, at: f32| from + (to - from) * (at - at as usize as f32);
    let row =
        |y: usize| mix(soft[y * SOFT_SIDE + x as usize], soft[y * SOFT_SIDE + x as usize + 1], x);
    mix(row(y as usize), row(y as usize + 1), y)
}

impl Baker<'_> {
    /// The point of the ground at a texel's centre.
    fn point(&self, side: usize, x: usize, y: usize) -> Vec3A {
        let signed = (Vec3A::new(x as f32, side as f32 / 2.0 - 0.5, y as f32) + 0.5)
            * (2.0 / side as f32)
            - 1.0;
        let offset = signed * self.plane.reach / (1.0 - signed * signed).map(f32::sqrt);
        Vec3A::from(self.plane.centre) + self.axes * offset
    }

    /// The direction and the distance to a light, and its irradiance on the ground.
    fn incident(&self, light: &Light, point: Vec3A) -> (Vec3A, f32, f32) {
        let (direction, distance, irradiance) = dispatch!(Level::baseline(), simd => {
            let incident = incident_light(simd, light, Vec3x8::splat(simd, point.into()));
            (incident.direction.lane(0), incident.distance[0], incident.irradiance.lane(0))
        });
        let distance = if light.is_local == 0.0 { f32::MAX } else { distance * (1.0 - 1e-5) };
        (
            direction,
            distance,
            irradiance.element_sum() / 3.0 * direction.dot(self.axes.y_axis).max(0.0),
        )
    }

    /// The lights that cast shadows, each with its angular radius.
    fn brightest_lights(&self, sun: Sun) -> Vec<(Light, f32)> {
        let sun = (sun.irradiance > 0.0).then(|| (sun.as_light(), SUN_RADIUS));
        let mut lights =
            Vec::from_iter(self.context.tables.lights.iter().map(|&light| (light, 0.0)).chain(sun));
        let brightness =
            |(light, _): &(Light, f32)| self.incident(light, self.plane.centre.into()).2;
        lights.sort_by(|a, b| brightness(b).total_cmp(&brightness(a)));
        lights.truncate(MAX_LIGHTS);
        lights
    }

    /// Makes a map of the weight that is blocked. `add_rays` lists the direction, length and weight of
    /// each ray from a point, which is in the given cell of the pattern.
    fn bake(
        &self,
        side: usize,
        add_rays: impl Fn(Vec3A, usize, &mut Vec<(Vec3A, f32, f32)>) + Sync,
    ) -> Vec<f32> {
        let mut texels = vec![0.0; side * side];
        let scratch = || (self.rays.traverser(self.context), Default::default());
        // The border stays clear, so that the ground has no horizon.
        let inner = 3..side - 3;
        let rows =
            texels.chunks_mut(side).enumerate().filter(|(y, _)| inner.contains(y)).par_bridge();
        rows.for_each_init(scratch, |(traverser, lists), (y, row)| {
            let (of_texel, rays, payloads, weights, hits): &mut (
                Vec<_>,
                Vec<_>,
                Vec<_>,
                Vec<_>,
                Vec<_>,
            ) = lists;
            for x in inner.clone() {
                let origin = self.point(side, x, y);
                add_rays(origin, y % PATTERN * PATTERN + x % PATTERN, of_texel);
                for (direction, t_max, weight) in of_texel.drain(..) {
                    payloads
                        .push(RayPayload::new((y << 20) as u32 + rays.len() as u32, Glass::All));
                    rays.push(Ray { origin, direction, t_max });
                    weights.push((x, weight));
                }
            }
            let mut any_hit = |ray: usize, hit: &Intersection| {
                payloads[ray].transmittance *= half_volume_transmittance(self.context, hit);
                payloads[ray].accepts_hit(self.context, hit, rays[ray].direction)
            };
            traverser.any_hits(rays, hits, &mut any_hit);
            for ((hit, payload), (x, weight)) in
                hits.iter().zip(payloads.drain(..)).zip(weights.drain(..))
            {
                let passed =
                    if hit.is_miss() { payload.transmittance.element_sum() / 3.0 } else { 0.0 };
                row[x] += weight * (1.0 - passed);
            }
            rays.clear();
        });
        filtered(&filtered(&texels, 1), side)
    }
}

/// What half the thickness of the volume at a hit lets through. A ray hits a solid twice.
fn half_volume_transmittance(context: &SceneContext, hit: &Intersection) -> Vec3 {
    let instance = &context.instances.table[hit.ids[0] as usize];
    context.layers(instance.material).map_or(Vec3::ONE, |table| {
        let squares: Vec3 = instance.rows.iter().map(|row| row.xyz() * row.xyz()).sum();
        let scale = squares.map(f32::sqrt).element_sum() / 3.0 * context.tables.scene_radius;
        (table.factors.absorption * table.factors.thickness * scale * -0.5).exp()
    })
}

/// Filters a map along the axis with this stride. Each cell of the pattern gets the same weight.
fn filtered(texels: &[f32], stride: usize) -> Vec<f32> {
    let mut result = vec![0.0; texels.len()];
    for (sum, taps) in result[2 * stride..].iter_mut().zip(texels.windows(4 * stride + 1)) {
        *sum = (taps[0] + taps[4 * stride]) / 8.0
            + (taps[stride] + taps[2 * stride] + taps[3 * stride]) / 4.0;
    }
    result
}
