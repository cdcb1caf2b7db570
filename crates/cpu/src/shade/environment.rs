//! What surrounds the scene: `shaders/lib/environment.glsl`.

use std::f32::consts::PI;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use triptych_scene::shared::{GroundPlane, SUN_RADIUS, Sun};
use triptych_scene::{Backdrop, GroundShadow};

use super::sky::Sky;
use crate::lanes::Vec3x8;
use crate::math::or_zero;
use crate::planar::PlanarImage;

/// The environment map, the background, the sun and the ground.
pub struct Environment<'a> {
    pub sky: Sky<'a>,
    pub backdrop: Backdrop,
    pub sun: Sun,
    pub ground: Option<&'a Ground>,
}

/// The shadow catcher, with its shadow map laid out for SIMD lookups.
pub struct Ground {
    plane: GroundPlane,
    shadow: PlanarImage,
}

impl From<GroundShadow> for Ground {
    fn from(GroundShadow { plane, side, texels }: GroundShadow) -> Self {
        Self { plane, shadow: PlanarImage::new([side; 2], 1, |texel, _| texels[texel]) }
    }
}

impl Environment<'_> {
    /// Whether all that is behind the scene has one colour.
    pub fn is_plain(&self) -> bool {
        self.backdrop != Backdrop::Sky && self.ground.is_none()
    }

    /// The radiance of the sun's disc along unit vectors.
    #[inline(always)]
    pub fn sun_radiance<S: Simd>(&self, simd: S, direction: Vec3x8<S>) -> f32x8<S> {
        let offset = direction - Vec3x8::splat(simd, self.sun.direction);
        let radiance = f32x8::splat(simd, self.sun.irradiance / (PI * SUN_RADIUS * SUN_RADIUS));
        or_zero(offset.dot(offset).simd_lt(SUN_RADIUS * SUN_RADIUS), radiance)
    }

    /// The fraction of the light that the scene keeps from the points of the ground that rays meet.
    #[inline(always)]
    pub fn ground_shadow<S: Simd>(&self, origin: Vec3x8<S>, direction: Vec3x8<S>) -> f32x8<S> {
        let simd = origin.0[0].simd;
        let Some(Ground { plane, shadow }) = self.ground else { return f32x8::splat(simd, 0.0) };
        let (mut from, mut direction) =
            ((origin - Vec3x8::splat(simd, plane.centre)).0, direction.0);
        if self.sky.placement.z_up {
            from.swap(1, 2);
            direction.swap(1, 2);
        }
        let (reach, mut uv) = (direction[1] * plane.reach, [from[0]; 2]);
        for (coordinate, axis) in uv.iter_mut().zip([0, 2]) {
            let point = direction[axis] * from[1] - from[axis] * direction[1];
            *coordinate = point * 0.5 / (point * point + reach * reach + 1e-30).sqrt() + 0.5;
        }
        or_zero(direction[1].simd_lt(0.0), shadow.fetch(0, &shadow.tap_at(uv)))
    }

    /// What camera rays see behind the scene: radiance, and the ground's shadow.
    #[inline(always)]
    pub fn backdrop_along<S: Simd>(
        &self,
        simd: S,
        origin: Vec3x8<S>,
        direction: Vec3x8<S>,
    ) -> (Vec3x8<S>, f32x8<S>) {
        let mut radiance = Vec3x8::splat(simd, self.backdrop.rgba().truncate());
        if self.backdrop == Backdrop::Sky {
            radiance = self.sky.radiance(self.sky.uv(direction));
            if self.sun.irradiance > 0.0 {
                radiance =
                    radiance + self.sun_radiance(simd, direction * direction.length().recip());
            }
        }
        let shadow = self.ground_shadow(origin, direction);
        (radiance * (1.0 - shadow), shadow)
    }
}
