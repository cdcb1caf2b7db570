//! What happens at the hits of a group of paths: emission, next-event estimation (NEE), BSDF sampling
//! and Russian roulette. It is `extend_path` of `shaders/path/integrator.glsl`, up to the next ray.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8, u32x8};
use fearless_simd_macros::simd;
use glam::{Vec3, Vec3A};
use triptych_scene::shared::{
    AMBIENT_FRACTION, DIELECTRIC_F0, FAR, LONG_PATH, MATERIAL_UNLIT, MAX_CLEAR_ROUGHNESS,
    MIN_ROULETTE_REFERENCE, ROULETTE_THRESHOLD, SPREAD_PER_ALPHA,
};

use super::any_hit::{Glass, RayPayload};
use super::group::{HitGroup, gather, packet_of};
use super::lights::{
    Receivers, mis_weight, sample_emitter, sample_punctual, sample_sky, sample_sun,
};
use super::media::{Boundary, Media};
use super::sampler::{Sampler, to_unit_floats};
use super::state::{Path, Queues, ShadowTask};
use super::tracer::Tracer;
use crate::bsdf::{Bsdf, Hit, eval_traced_bsdf, fresnel_schlick, resample_bsdf, sample_bsdf};
use crate::bvh::Ray;
use crate::lanes::{LANES, Vec3x8, lanes_of, packets};
use crate::math::or_zero;
use crate::shade::ViewContext;
use crate::shade::surface::sample_maps;

/// Eight paths. A packet that is not full repeats its last.
struct Packet<'a, S: Simd> {
    simd: S,
    /// The index of the first path's hit in the group.
    index: usize,
    ids: [u32; LANES],
    is_used: mask32x8<S>,
    paths: &'a mut [Path],
}

/// The surfaces at a packet's hits.
struct Vertex<S: Simd> {
    bsdf: Bsdf<S>,
    position: Vec3x8<S>,
    error: f32x8<S>,
    throughput: Vec3x8<S>,
    /// The lanes whose paths scatter here.
    scatters: mask32x8<S>,
    boundaries: [Boundary; LANES],
    /// A path's clarity if it goes through the surface.
    clarity: f32x8<S>,
    /// The lanes in which an earlier vertex's shadow rays have counted the delta lights beyond.
    is_passed_wall: mask32x8<S>,
    disperses: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum LightKind {
    Sky,
    Emitters,
    Punctual,
    Sun,
}

/// Shades the hits that have been loaded, and queues the rays that leave them.
#[simd]
pub fn shade_hits<S: Simd>(
    simd: S,
    tracer: &Tracer,
    (material, ids): (u32, &[u32]),
    group: &mut HitGroup,
    paths: &mut [Path],
    queues: &mut Queues,
) {
    let is_primary = paths[ids[0] as usize].bounces == 0;
    let anisotropy = if is_primary { tracer.context.anisotropy } else { 1.0 };
    sample_maps(
        simd,
        &ViewContext { anisotropy, ..*tracer.context },
        material,
        &mut group.surfaces,
    );
    let is_unlit = tracer.context.material(material).flags & MATERIAL_UNLIT != 0;
    let emits = is_unlit || tracer.context.material(material).emissive != Vec3::ZERO;
    for index in packets(ids.len()) {
        let is_used = crate::lanes::lane_indices(simd).simd_lt((ids.len() - index) as i32);
        let ids = packet_of(ids, index);
        let mut packet = Packet { simd, index, ids, is_used, paths };
        if emits || tracer.settings.is_hybrid {
            add_emission(simd, tracer, material, group, &mut packet);
        }
        if !is_unlit {
            packet.scatter(tracer, material, group, queues);
        }
    }
}

/// Adds what the surfaces emit, and hybrid lighting's ambient term.
#[simd]
#[inline(never)]
fn add_emission<S: Simd>(
    simd: S,
    tracer: &Tracer,
    index: u32,
    group: &HitGroup,
    packet: &mut Packet<S>,
) {
    let (material, surfaces, at) = (tracer.context.material(index), &group.surfaces, packet.index);
    let mut radiance = Vec3x8::zero(simd);
    if material.emissive != Vec3::ZERO {
        let (light_pdf, pdf) =
            (group.emitter_pdf.load(simd, at), gather!(packet.paths, packet.ids, |path| path.pdf));
        let mut weight =
            or_zero(light_pdf.simd_ge(0.0), mis_weight(pdf.simd_into(simd), light_pdf));
        if let Some(table) = tracer.context.layers(index).filter(|table| table.factors.coat > 0.0) {
            let layers = surfaces.layers(simd, table, at);
            let cosine = layers.coat_normal.dot(Vec3x8::load(simd, &group.wo, at)).abs();
            weight *=
                1.0 - layers.coat * fresnel_schlick(f32x8::splat(simd, DIELECTRIC_F0), cosine);
        }
        radiance = surfaces.emissive(simd, material, at) * weight;
    }
    if material.flags & MATERIAL_UNLIT != 0 {
        radiance = radiance + surfaces.base_color(simd, material, at);
    } else if tracer.settings.is_hybrid {
        let reach = gather!(packet.paths, packet.ids, |path| f32::from(path.is_last_hit)
            * path.hit.distance);
        let weight =
            (f32x8::load_array(simd, reach) / tracer.ao_radius).min(1.0) * AMBIENT_FRACTION;
        let (sky, normal) =
            (&tracer.environment.sky, Vec3x8::load(simd, &group.geometric_normal, at));
        radiance = radiance
            + surfaces.base_color(simd, material, at) * sky.irradiance(sky.uv(normal)) * weight;
    }
    for lane in lanes_of(packet.is_used) {
        let path = &mut packet.paths[packet.ids[lane] as usize];
        let radiance = radiance.lane(lane) * path.throughput * path.tint();
        path.add_radiance(path.bounces, radiance, tracer.settings.max_radiance);
    }
}

impl<S: Simd> Vertex<S> {
    #[inline(always)]
    fn receivers(&self) -> Receivers<S> {
        let Self { bsdf, position, .. } = self;
        let normal = bsdf.geometric_normal;
        Receivers {
            position: *position,
            normal: if bsdf.transmits() { normal * 0.0 } else { normal },
        }
    }

    /// Ray origins just off the surface, on the side that `direction` leaves by.
    #[inline(always)]
    fn offset_ray_origin(&self, direction: Vec3x8<S>) -> Vec3x8<S> {
        let normal = self.bsdf.geometric_normal;
        self.position + normal * normal.dot(direction).simd_gt(0.0).select(self.error, -self.error)
    }
}

impl<S: Simd> Packet<'_, S> {
    #[inline(always)]
    fn mask(&self, lanes: [bool; LANES]) -> mask32x8<S> {
        u32x8::load_array(self.simd, lanes.map(u32::from)).simd_gt(0)
    }

    #[inline(always)]
    fn floats(&self, lanes: [f32; LANES]) -> f32x8<S> {
        f32x8::load_array(self.simd, lanes)
    }

    #[inline(always)]
    fn scatter(&mut self, tracer: &Tracer, material: u32, group: &HitGroup, queues: &mut Queues) {
        let goes_on =
            self.is_used & self.mask(gather!(self.paths, self.ids, |path| !path.is_last_hit));
        if !goes_on.any_true() {
            return;
        }
        let vertex = self.vertex(tracer, material, group, goes_on);
        let state =
            u32x8::load_array(self.simd, gather!(self.paths, self.ids, |path| path.sampler_state));
        let mut sampler = Sampler { index: tracer.sample_index, state };
        if tracer.has_guides {
            self.record_guides(&vertex);
        }
        for (kind, is_present) in [
            (LightKind::Sky, tracer.sky_sampler.is_some()),
            (LightKind::Emitters, !tracer.rays.emitters.table.is_empty()),
            (LightKind::Punctual, !tracer.context.tables.lights.is_empty()),
            (LightKind::Sun, tracer.environment.sun.irradiance > 0.0),
        ] {
            if is_present {
                sample_light_nee(self.simd, tracer, kind, &vertex, self, &mut sampler, queues);
            }
        }
        self.bounce(tracer, &vertex, sampler, queues);

        // A path goes straight through a false boundary. No shadow ray does, so its pdf becomes 0.
        let is_false = goes_on & !vertex.scatters;
        if is_false.any_true() {
            let mut sampler = Sampler { state, ..sampler };
            let (origin, seeds) = (vertex.offset_ray_origin(-vertex.bsdf.wo), sampler.next_bits());
            for lane in lanes_of(is_false) {
                let path = &mut self.paths[self.ids[lane] as usize];
                (path.media, path.pdf, path.sampler_state) =
                    (vertex.boundaries[lane].beyond, 0.0, sampler.state[lane]);
                let ray = Ray { origin: origin.lane(lane), direction: path.direction, t_max: FAR };
                queues.segments.push(
                    ray,
                    RayPayload::new(seeds[lane], Glass::None),
                    self.ids[lane],
                );
            }
        }
    }

    /// Sets up the BSDF, and the media on the two sides of the surface.
    #[inline(always)]
    fn vertex(
        &self,
        tracer: &Tracer,
        material: u32,
        group: &HitGroup,
        goes_on: mask32x8<S>,
    ) -> Vertex<S> {
        let (&Self { simd, index, .. }, context) = (self, tracer.context);
        let error = group.error.load(simd, index);
        let hit = Hit {
            wo: Vec3x8::load(simd, &group.wo, index),
            geometric_normal: Vec3x8::load(simd, &group.geometric_normal, index),
            is_back_face: error.simd_lt(0.0),
        };
        let surface = group.surfaces.surface(simd, context.material(material), index);
        let mut boundaries = [Boundary::within(Media::AIR); LANES];
        for (boundary, id) in boundaries.iter_mut().zip(self.ids) {
            *boundary = Boundary::within(self.paths[id as usize].media);
        }
        let (mut scatters, mut clarity) = (goes_on, f32x8::splat(simd, 0.0));
        let (mut is_passed_wall, mut disperses) = (mask32x8::splat(simd, false), false);

        let mut applied;
        let mut layers = None;
        if let Some(table) = context.layers(material) {
            applied = group.surfaces.layers(simd, table, index);
            let (is_glass, smoothness) =
                (applied.transmission.simd_gt(0.0), 1.0 - surface.roughness);
            clarity = or_zero(
                is_glass,
                self.floats(gather!(self.paths, self.ids, |path| path.clarity))
                    * smoothness
                    * smoothness,
            );
            if applied.bounds_volume() {
                for lane in lanes_of(is_glass & goes_on) {
                    let (path, is_back_face) =
                        (&self.paths[self.ids[lane] as usize], error[lane] < 0.0);
                    let boundary = path.media.boundary(context, material, is_back_face);
                    applied.ior[lane] =
                        boundary.relative_ior(context, material, is_back_face, path.wavelength);
                    boundaries[lane] = boundary;
                }
                scatters &= !self.mask(boundaries.map(|boundary| boundary.is_false));
                disperses = table.factors.dispersion > 0.0;
            } else {
                is_passed_wall = is_glass
                    & surface.roughness.simd_le(MAX_CLEAR_ROUGHNESS)
                    & self.mask(gather!(self.paths, self.ids, |path| path.has_scattered));
            }
            layers = Some(&applied);
        }
        Vertex {
            bsdf: Bsdf::new::<true>(&hit, &surface, layers, &tracer.environment.sky.images.albedos),
            position: Vec3x8::load(simd, &group.surfaces.hits.position, index),
            error: error.abs(),
            throughput: Vec3x8::from_lanes(
                simd,
                gather!(self.paths, self.ids, |path| path.throughput),
            ),
            scatters,
            boundaries,
            clarity,
            is_passed_wall,
            disperses,
        }
    }

    /// Records the denoiser's albedo and normal at the first surface past mirrors and clear glass.
    #[inline(always)]
    fn record_guides(&mut self, Vertex { bsdf, scatters, .. }: &Vertex<S>) {
        let [p_diffuse, _, _, p_translucent] = bsdf.lobe_probabilities;
        let (is_mirror, albedo) =
            (bsdf.base.is_mirror & (p_diffuse + p_translucent).simd_lt(0.1), bsdf.total_albedo());
        for lane in lanes_of(*scatters & !is_mirror) {
            let path = &mut self.paths[self.ids[lane] as usize];
            if path.result.normal == Vec3A::ZERO {
                path.result.albedo =
                    (path.throughput / path.eta_scale * albedo.lane(lane)).min(Vec3A::ONE);
                path.result.normal = bsdf.normal.lane(lane);
            }
        }
    }

    /// Samples the BSDF, plays Russian roulette, and queues the next ray of each path that survives.
    #[inline(always)]
    fn bounce(
        &mut self,
        tracer: &Tracer,
        vertex: &Vertex<S>,
        mut sampler: Sampler<S>,
        queues: &mut Queues,
    ) {
        let [choice, roulette] = sampler.next_2d();
        let [u, v] = sampler.next_2d();
        let sampled = match vertex.bsdf.glass() {
            Some(glass) => {
                let selector = to_unit_floats(sampler.next_bits());
                resample_bsdf(self.simd, &vertex.bsdf, glass.eta, [choice, u, v], selector)
            }
            None => sample_bsdf(&vertex.bsdf, choice, [u, v]),
        };
        let (throughput, passes_glass) =
            (vertex.throughput * sampled.weight, sampled.transmits & !sampled.is_diffuse);
        let mut eta_scale = self.floats(gather!(self.paths, self.ids, |path| path.eta_scale));
        if let Some(glass) = vertex.bsdf.glass() {
            eta_scale = passes_glass.select(eta_scale / (glass.eta * glass.eta), eta_scale);
        }
        // The first bounce is spared, as direct light shows noise the most.
        let bounces =
            u32x8::load_array(self.simd, gather!(self.paths, self.ids, |path| path.bounces)) + 1;
        let (brightest, one) =
            (throughput.max_component() / eta_scale, f32x8::splat(self.simd, 1.0));
        let first = self.floats(gather!(self.paths, self.ids, |path| path.first_throughput));
        let first =
            bounces.simd_eq(1).select(brightest.min(1.0).max(MIN_ROULETTE_REFERENCE), first);
        let limit = bounces.simd_lt(LONG_PATH).select(one, one * 0.95);
        let p_survive =
            bounces.simd_eq(1).select(one, (brightest / (first * ROULETTE_THRESHOLD)).min(limit));
        let survives = vertex.scatters & brightest.simd_gt(0.0) & roulette.simd_lt(p_survive);

        let throughput = throughput * p_survive.recip();
        let (origin, seeds) = (vertex.offset_ray_origin(sampled.direction), sampler.next_bits());
        let [is_diffuse, transmits, passes_glass] = [
            sampled.is_diffuse.to_bitmask(),
            sampled.transmits.to_bitmask(),
            passes_glass.to_bitmask(),
        ];
        let receiver_normal = vertex.receivers().normal;
        for lane in lanes_of(survives) {
            let (path, is_set) =
                (&mut self.paths[self.ids[lane] as usize], |bits: u64| bits >> lane & 1 != 0);
            (path.direction, path.throughput) =
                (sampled.direction.lane(lane), throughput.lane(lane));
            (path.pdf, path.eta_scale, path.bounces) =
                (sampled.pdf[lane], eta_scale[lane], bounces[lane]);
            (path.sampler_state, path.first_throughput) = (sampler.state[lane], first[lane]);
            path.receiver_normal = receiver_normal.lane(lane);
            path.spread += SPREAD_PER_ALPHA * sampled.alpha[lane];
            path.media = vertex.boundaries[lane].side(is_set(transmits));
            path.clarity = if is_set(passes_glass) { vertex.clarity[lane] } else { 0.0 };
            path.is_dispersed |= vertex.disperses & is_set(passes_glass);
            path.has_scattered |= path.pdf > 0.0;
            path.is_last_hit = (path.bounces == tracer.settings.bounces)
                | (tracer.settings.is_hybrid & is_set(is_diffuse));
            let ray = Ray { origin: origin.lane(lane), direction: path.direction, t_max: FAR };
            queues.segments.push(ray, RayPayload::new(seeds[lane], Glass::None), self.ids[lane]);
        }
    }
}

/// NEE: one sample of one kind of light, with its MIS weight and its shadow ray.
#[simd]
#[inline(never)]
fn sample_light_nee<S: Simd>(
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
