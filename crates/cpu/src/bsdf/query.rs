//! Evaluates and samples the BSDF at one point, so that a test can hold it to the shaders'.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x8, mask32x8};
use glam::{Vec2, Vec3};
use triptych_scene::shared::LayerFactors;

use super::albedos::Albedos;
use super::bounce::sample_bsdf;
use super::layers::{Hit, LayerTexels, Layers, Surface};
use super::lobes::Bsdf;
use super::optics::Frame;
use crate::lanes::Vec3x8;

/// A material and two directions, on a surface whose front faces +Z and whose tangent is +X. The
/// layout is that of `tests/shaders/lobes.comp`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BsdfQuery {
    pub factors: LayerFactors,
    pub base_color: Vec3,
    pub metallic: f32,
    /// The shading normal, on the side of `wo`.
    pub normal: Vec3,
    pub roughness: f32,
    pub wo: Vec3,
    /// The random number that picks a lobe.
    pub choice: f32,
    pub wi: Vec3,
    pub padding: f32,
    /// The random numbers that pick a direction in the lobe.
    pub random: Vec2,
    pub more_padding: Vec2,
}

/// The BSDF towards a query's `wi`, and a sample of it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BsdfResult {
    pub value: Vec3,
    pub pdf: f32,
    pub sampled_direction: Vec3,
    pub sampled_pdf: f32,
    pub sampled_weight: Vec3,
    pub padding: f32,
}

struct NoMaps;

impl<S: Simd> LayerTexels<S> for NoMaps {
    fn texel(&self, _: u32) -> Option<Vec3x8<S>> {
        None
    }
}

impl BsdfQuery {
    /// Runs the path tracer's BSDF, with the instruction set that every processor has.
    pub fn run(&self, table: &Albedos) -> BsdfResult {
        #[cfg(target_arch = "x86_64")]
        return self.run_with(Level::new().as_sse2().expect("x86-64 has SSE2"), table);
        #[cfg(not(target_arch = "x86_64"))]
        dispatch!(Level::new(), simd => self.run_with(simd, table))
    }

    #[inline(always)]
    fn run_with<S: Simd>(&self, simd: S, table: &Albedos) -> BsdfResult {
        let (scalar, vector) = (|x| f32x8::splat(simd, x), |v| Vec3x8::splat(simd, v));
        let geometric_normal = vector(Vec3::Z * self.wo.z.signum());
        let is_back_face = mask32x8::splat(simd, self.wo.z < 0.0);
        let hit = Hit { wo: vector(self.wo), geometric_normal, is_back_face };
        let surface = Surface {
            base_color: vector(self.base_color),
            normal: vector(self.normal),
            metallic: scalar(self.metallic),
            roughness: scalar(self.roughness),
        };
        let frame = Frame([vector(Vec3::X), vector(Vec3::Y), geometric_normal]);
        let layers = Layers::at(simd, &self.factors, &NoMaps, &frame);
        let bsdf = Bsdf::new::<true>(&hit, &surface, Some(&layers), table);
        let evaluated = super::lobes::eval_traced_bsdf(simd, &bsdf, vector(self.wi));
        let sampled = sample_bsdf(&bsdf, scalar(self.choice), self.random.to_array().map(scalar));
        BsdfResult {
            value: evaluated.value.lane(0).into(),
            pdf: evaluated.pdf[0],
            sampled_direction: sampled.direction.lane(0).into(),
            sampled_pdf: sampled.pdf[0],
            sampled_weight: sampled.weight.lane(0).into(),
            padding: 0.0,
        }
    }
}
