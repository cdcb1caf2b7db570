//! What happens at the hits of a group of paths: emission, next-event estimation (NEE), BSDF sampling
//! and Russian roulette. It is `extend_path` of `shaders/path/integrator.glsl`, up to the next ray.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};
use fearless_simd_macros::simd;
use glam::{Vec3, Vec3A};
use triptych_scene::shared::{
    FAR, LONG_PATH, MATERIAL_UNLIT, MIN_ROULETTE_REFERENCE, ROULETTE_THRESHOLD, SPREAD_PER_ALPHA,
};

use super::any_hit::{Glass, RayPayload};
use super::group::{HitGroup, gather, packet_of};
use super::nee::{LightKind, sample_light_nee};
use super::sampler::{Sampler, to_unit_floats};
use super::state::{Path, Queues};
use super::tracer::Tracer;
use super::vertex::{Packet, Vertex, add_emission};
use crate::bsdf::{resample_bsdf, sample_bsdf};
use crate::bvh::Ray;
use crate::lanes::{LANES, lane_indices, lanes_of, packets};
use crate::shade::ViewContext;
use crate::shade::surface::sample_maps;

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
        let is_used = lane_indices(simd).simd_lt((ids.len() - index) as i32);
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

impl<S: Simd> Packet<'_, S> {
    /// Samples the lights and the BSDF for each path that does not end here.
    #[inline(always)]
    fn scatter(&mut self, tracer: &Tracer, material: u32, group: &HitGroup, queues: &mut Queues) {
        let goes_on =
            self.is_used & self.mask(gather!(self.paths, self.ids, |path| !path.is_last_hit));
        if !goes_on.any_true() {
            return;
        }
        let vertex = self.make_vertex(tracer, material, group, goes_on);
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
