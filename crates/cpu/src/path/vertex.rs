//! The vertices of eight paths: their BSDF, their media and their emission, as in
//! `shaders/path/vertex.glsl`.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8, u32x8};
use fearless_simd_macros::simd;
use glam::Vec3;
use triptych_scene::shared::{
    AMBIENT_FRACTION, DIELECTRIC_F0, MATERIAL_UNLIT, MAX_CLEAR_ROUGHNESS,
};

use super::group::{HitGroup, gather};
use super::lights::{Receivers, mis_weight};
use super::media::{Boundary, Media};
use super::state::Path;
use super::tracer::Tracer;
use crate::bsdf::{Bsdf, Hit, fresnel_schlick};
use crate::lanes::{LANES, Vec3x8, lanes_of};
use crate::math::or_zero;

/// Eight paths. A packet that is not full repeats its last.
pub struct Packet<'a, S: Simd> {
    pub simd: S,
    /// The index of the first path's hit in the group.
    pub index: usize,
    pub ids: [u32; LANES],
    pub is_used: mask32x8<S>,
    pub paths: &'a mut [Path],
}

/// The surfaces at a packet's hits.
pub struct Vertex<S: Simd> {
    pub bsdf: Bsdf<S>,
    pub position: Vec3x8<S>,
    error: f32x8<S>,
    pub throughput: Vec3x8<S>,
    /// The lanes whose paths scatter here.
    pub scatters: mask32x8<S>,
    pub boundaries: [Boundary; LANES],
    /// A path's clarity if it goes through the surface.
    pub clarity: f32x8<S>,
    /// The lanes in which an earlier vertex's shadow rays have counted the delta lights beyond.
    pub is_passed_wall: mask32x8<S>,
    pub disperses: bool,
}

/// Adds what the surfaces emit, and hybrid lighting's ambient term.
#[simd]
#[inline(never)]
pub fn add_emission<S: Simd>(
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
    pub fn receivers(&self) -> Receivers<S> {
        let Self { bsdf, position, .. } = self;
        let normal = bsdf.geometric_normal;
        Receivers {
            position: *position,
            normal: if bsdf.transmits() { normal * 0.0 } else { normal },
        }
    }

    /// Ray origins just off the surface, on the side that `direction` leaves by.
    #[inline(always)]
    pub fn offset_ray_origin(&self, direction: Vec3x8<S>) -> Vec3x8<S> {
        let normal = self.bsdf.geometric_normal;
        self.position + normal * normal.dot(direction).simd_gt(0.0).select(self.error, -self.error)
    }
}

impl<S: Simd> Packet<'_, S> {
    #[inline(always)]
    pub fn mask(&self, lanes: [bool; LANES]) -> mask32x8<S> {
        u32x8::load_array(self.simd, lanes.map(u32::from)).simd_gt(0)
    }

    #[inline(always)]
    pub fn floats(&self, lanes: [f32; LANES]) -> f32x8<S> {
        f32x8::load_array(self.simd, lanes)
    }

    /// Sets up the BSDF, and the media on the two sides of the surface.
    #[inline(always)]
    pub fn make_vertex(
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
}
