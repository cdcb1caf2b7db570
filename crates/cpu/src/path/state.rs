//! A path between two bounces, and the rays that a wavefront has yet to trace.

use glam::{UVec2, Vec3A};

use super::any_hit::RayPayload;
use super::film::PathRadiance;
use super::media::{Media, spectral_weight};
use crate::bvh::{Intersection, Ray};

/// A path's state between two bounces: `Path` of `shaders/path/state.glsl`.
pub struct Path {
    /// The direction of the ray that led to the hit.
    pub direction: Vec3A,
    pub throughput: Vec3A,
    pub hit: Intersection,
    pub sampler_state: u32,
    /// The ray cone's width where the ray starts, and its angle in radians.
    pub cone_width: f32,
    pub spread: f32,
    /// Refraction's scaling of the throughput, which Russian roulette ignores.
    pub eta_scale: f32,
    /// The throughput after the first bounce, against which Russian roulette judges.
    pub first_throughput: f32,
    /// The pdf of the last BSDF sample, for MIS.
    pub pdf: f32,
    /// The normal that the light BVH was given at the last vertex, for MIS.
    pub receiver_normal: Vec3A,
    pub media: Media,
    /// The wavelength in nanometres.
    pub wavelength: f32,
    /// How much of a transparent background shows, if the ray leaves the scene.
    pub clarity: f32,
    pub bounces: u32,
    /// Whether the path's course depends on its wavelength.
    pub is_dispersed: bool,
    /// Whether it has sampled a lobe that is not a mirror.
    pub has_scattered: bool,
    /// Whether the hit only adds its emission, and the path ends.
    pub is_last_hit: bool,
    pub pixel: UVec2,
    pub result: PathRadiance,
}

impl Path {
    /// The colour that dispersion gives to all that the path gathers from now on.
    #[inline]
    pub fn tint(&self) -> Vec3A {
        if self.is_dispersed { spectral_weight(self.wavelength) } else { Vec3A::ONE }
    }

    /// Adds radiance that reaches the eye after `bounces` bounces.
    #[inline]
    pub fn add_radiance(&mut self, bounces: u32, radiance: Vec3A, max_radiance: f32) {
        self.result.light[bounces.min(2) as usize] += clamped(bounces, radiance, max_radiance);
    }

    /// Adds the sun's image in a mirror or in glass. It goes with the emission, which no denoiser
    /// spreads.
    pub fn add_glint(&mut self, radiance: Vec3A, max_radiance: f32) {
        self.result.light[0] += clamped(self.bounces, radiance, max_radiance);
    }
}

/// Clamps light that has bounced more than once, against fireflies.
#[inline]
fn clamped(bounces: u32, radiance: Vec3A, max_radiance: f32) -> Vec3A {
    if bounces > 1 && radiance.max_element() > max_radiance {
        return radiance * (max_radiance / radiance.max_element());
    }
    radiance
}

/// Rays, each with its payload and with what to do once it is traced.
pub struct RayQueue<T> {
    pub rays: Vec<Ray>,
    pub payloads: Vec<RayPayload>,
    pub tasks: Vec<T>,
}

/// The light that a path gains if its shadow ray meets nothing.
pub struct ShadowTask {
    pub radiance: Vec3A,
    pub path: u32,
    pub bounces: u32,
}

#[derive(Default)]
pub struct Queues {
    pub shadows: RayQueue<ShadowTask>,
    /// The paths' next segments, each with its path's index.
    pub segments: RayQueue<u32>,
}

impl<T> Default for RayQueue<T> {
    fn default() -> Self {
        Self { rays: Vec::new(), payloads: Vec::new(), tasks: Vec::new() }
    }
}

impl<T> RayQueue<T> {
    #[inline(always)]
    pub fn push(&mut self, ray: Ray, payload: RayPayload, task: T) {
        self.rays.push(ray);
        self.payloads.push(payload);
        self.tasks.push(task);
    }

    pub fn clear(&mut self) {
        self.rays.clear();
        self.payloads.clear();
        self.tasks.clear();
    }
}
