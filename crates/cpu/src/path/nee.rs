//! Next-event estimation (NEE): `sample_lights_nee` of `shaders/path/vertex.glsl`.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use triptych_scene::shared::FAR;

use super::any_hit::{Glass, RayPayload};
use super::lights::{mis_weight, sample_emitter, sample_punctual, sample_sky, sample_sun};
use super::sampler::Sampler;
use super::state::{Queues, ShadowTask};
use super::tracer::Tracer;
use super::vertex::{Packet, Vertex};
use crate::bsdf::eval_traced_bsdf;
use crate::bvh::Ray;
use crate::lanes::{Vec3x8, lanes_of};
use crate::math::or_zero;

#[derive(Clone, Copy, PartialEq)]
pub enum LightKind {
    Sky,
    Emitters,
    Punctual,
    Sun,
}

/// NEE: one sample of one kind of light, with its MIS weight and its shadow ray.
#[simd]
#[inline(never)]
pub fn sample_light_nee<S: Simd>(
    simd: S,
    tracer: &Tracer,
    kind: LightKind,
    vertex: &Vertex<S>,
    packet: &Packet<S>,
    sampler: &mut Sampler<S>,
    queues: &mut Queues,
) {
    let (Tracer { context, environment, .. }, Vertex { bsdf, position, .. }) = (tracer, vertex);
    let random = sampler.next_2d();
    let light = match (kind, tracer.sky_sampler) {
        (LightKind::Sky, Some(sky_sampler)) => {
            let mut light = sample_sky(simd, &environment.sky, sky_sampler, random);
            light.weight =
                light.weight * (1.0 - environment.ground_shadow(*position, light.direction));
            light
        }
        (LightKind::Emitters, _) => sample_emitter(
            simd,
            context,
            &tracer.rays.emitters,
            &vertex.receivers(),
            [sampler.next_2d(), random],
        ),
        (LightKind::Punctual, _) => {
            let lights = (&context.tables.lights[..], &tracer.rays.punctual_bvh);
            sample_punctual(simd, lights, &vertex.receivers(), random[0])
        }
        _ => sample_sun(simd, &environment.sun, random),
    };
    let is_delta = matches!(kind, LightKind::Punctual | LightKind::Sun);
    let evaluated = eval_traced_bsdf(simd, bsdf, light.direction);
    let mut throughput = vertex.throughput * evaluated.value;
    let crosses = bsdf.geometric_normal.dot(light.direction).simd_le(0.0);
    if kind == LightKind::Sky {
        throughput = throughput - or_zero(crosses, vertex.clarity * throughput.min_component());
    } else if is_delta {
        throughput = throughput.or_zero(!(crosses & vertex.is_passed_wall));
    }
    let radiance = light.weight * throughput * mis_weight(light.pdf, evaluated.pdf);

    // The origin is offset from the hit, so the ray is aimed again at a light that is near.
    let (origin, seeds) = (vertex.offset_ray_origin(light.direction), sampler.next_bits());
    let (mut direction, mut t_max) = (light.direction, light.distance);
    if matches!(kind, LightKind::Emitters | LightKind::Punctual) {
        let (segment, is_near) = (direction * t_max + (*position - origin), t_max.simd_lt(FAR));
        direction = Vec3x8::select(is_near, segment.normalize_or(direction), direction);
        t_max = is_near.select(segment.length(), t_max);
    }
    let passes = match (tracer.settings.is_hybrid, is_delta) {
        (true, _) => Glass::All,
        (false, true) => Glass::Clear,
        (false, false) => Glass::None,
    };
    let crosses = crosses.to_bitmask();
    for lane in lanes_of(vertex.scatters & radiance.max_component().simd_gt(0.0)) {
        let (path, media) = (
            &packet.paths[packet.ids[lane] as usize],
            vertex.boundaries[lane].side(crosses >> lane & 1 != 0),
        );
        let radiance =
            radiance.lane(lane) * path.tint() * media.transmittance(context, light.distance[lane]);
        queues.shadows.push(
            Ray { origin: origin.lane(lane), direction: direction.lane(lane), t_max: t_max[lane] },
            RayPayload::new(seeds[lane], passes),
            ShadowTask { radiance, path: packet.ids[lane], bounces: path.bounces + 1 },
        );
    }
}
