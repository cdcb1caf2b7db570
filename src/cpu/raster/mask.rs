//! The alpha mask, tested on mip 0 as `shaders/lib/mask.glsl` does, and the gathering
//! of blended fragments, as in `shaders/lib/blend.glsl`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{IVec2, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::cull::Visible;
use super::fragments::Fragments;
use super::keys::{Keys, STRIDE};
use super::{LANES, ViewContext, clip};
use crate::cpu::shade::AlphaTest;
use crate::scene::AlphaMode;
use crate::shared::{CLASS_MASKED, CLUSTER_TRIANGLES, Fragment, OitFragment};

/// The mask of one cluster.
pub struct Mask<'a> {
    context: &'a ViewContext<'a>,
    visible: &'a Visible<'a>,
    test: AlphaTest<'a>,
    /// Each is worked out when a fragment of it first passes the depth test.
    triangles: &'a mut Triangles,
    /// A bit for each that has been.
    known: u128,
    /// Present if the cluster blends.
    oit_fragments: Option<&'a mut Vec<OitFragment>>,
}

pub type Triangles = [Triangle; CLUSTER_TRIANGLES as usize];

/// What the test interpolates, after `shaders/lib/barycentrics.glsl`.
#[derive(Clone, Copy, Default)]
pub struct Triangle {
    /// The corners' weights, not yet divided by their total, which is in w: for a step along x and
    /// along y of normalised device coordinates, and at their origin.
    planes: [Vec4; 3],
    /// Of each corner: texture coordinates, the vertex colour's alpha, and 1.
    corners: [Vec4; 3],
}

impl<'a> Mask<'a> {
    /// `None` for a cluster that has none.
    #[inline]
    pub fn new(
        context: &'a ViewContext<'a>,
        visible: &'a Visible<'a>,
        triangles: &'a mut Triangles,
        oit_fragments: Option<&'a mut Vec<OitFragment>>,
    ) -> Option<Self> {
        if visible.seen.flags & CLASS_MASKED == 0 {
            return None;
        }
        let instance = &context.instances.table[visible.seen.index as usize];
        let material = &context.scene.materials[instance.material as usize];
        let oit_fragments = oit_fragments.filter(|_| material.alpha == AlphaMode::Blend);
        Some(Self {
            context,
            visible,
            test: AlphaTest::new(context.scene, material),
            triangles,
            known: 0,
            oit_fragments,
        })
    }

    /// Drops the fragments that are hidden or fall in holes. `origin` is the tile's first pixel.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &mut self,
        simd: S,
        fragments: &mut Fragments,
        keys: &Keys,
        origin: IVec2,
    ) {
        fragments.retain(|_, place, key| key > keys.keys[place]);
        let (mut solid, per_pixel) =
            ([0_u8; Fragments::CAPACITY / LANES], 2.0 / self.context.view.size.as_vec2());
        for first in (0..fragments.count).step_by(LANES) {
            let mut points = [Vec4::ZERO; LANES];
            for (point, index) in points.iter_mut().zip(first..fragments.count) {
                let place = fragments.places[index] as usize;
                let pixel = origin + IVec2::new((place % STRIDE) as i32, (place / STRIDE) as i32);
                let triangle = self.triangle(!fragments.ids[index] as u32 % CLUSTER_TRIANGLES);
                *point = triangle.at((pixel.as_vec2() + 0.5) * per_pixel - 1.0);
            }
            let [u, v, alpha, total] =
                [0, 1, 2, 3].map(|axis| f32x8::load_array(simd, points.map(|point| point[axis])));
            let total = total.max(f32::MIN_POSITIVE);
            let alpha = self.test.alpha(simd, [u / total, v / total], alpha / total);
            let cutoff = if self.oit_fragments.is_some() { 1.0 } else { self.test.cutoff };
            solid[first / LANES] = alpha.simd_ge(cutoff).to_bitmask() as u8;
            if self.oit_fragments.is_some() {
                self.gather(fragments, first, *alpha, origin);
            }
        }
        fragments.retain(|index, _, _| solid[index / LANES] >> (index % LANES) & 1 != 0);
    }

    /// Keeps those of the fragments from `first` on that can be seen, and seen through.
    fn gather(&mut self, fragments: &Fragments, first: usize, alphas: [f32; LANES], origin: IVec2) {
        let (Some(oit_fragments), Visible { seen, cluster, .. }) =
            (&mut self.oit_fragments, self.visible)
        else {
            return;
        };
        for (index, alpha) in
            (first..fragments.count).zip(alphas).filter(|it| it.1 > 0.0 && it.1 < 1.0)
        {
            let place = fragments.places[index];
            let pixel =
                (origin + IVec2::new(place % STRIDE as i32, place / STRIDE as i32)).as_uvec2();
            let triangle =
                cluster.first_triangle + !fragments.ids[index] as u32 % CLUSTER_TRIANGLES;
            let fragment = Fragment { instance: seen.index, triangle, alpha, ..Default::default() };
            // The kernels draw whole blocks, which may reach past the picture's edge.
            if pixel.cmplt(self.context.view.scissor_end).all() {
                oit_fragments.push(OitFragment { pixel, fragment, ..Default::default() });
            }
        }
    }

    #[inline(always)]
    fn triangle(&mut self, number: u32) -> &Triangle {
        if self.known >> number & 1 == 0 {
            self.known |= 1 << number;
            self.triangles[number as usize] = self.work_out(number);
        }
        &self.triangles[number as usize]
    }

    fn work_out(&self, number: u32) -> Triangle {
        let Visible { seen, cluster, .. } = self.visible;
        let named = [seen.index, cluster.first_triangle + number];
        let (primitive, vertices) = self.context.instances.corners(self.context.scene, named);
        let corners = vertices.map(|vertex| {
            let uv = self.test.uv_at(primitive, vertex);
            uv.extend(primitive.colors.get(vertex as usize).map_or(1.0, |it| it.w)).extend(1.0)
        });
        let [a, b, c]: [Vec3; 3] = vertices.map(|vertex| {
            let position = primitive.positions[vertex as usize].extend(1.0);
            clip::times(&seen.clip_from_object, position).xyw()
        });
        let (total, second, third) = ((b - a).cross(c - a), (c - a).cross(a), a.cross(b - a));
        let first = total - second - third;
        let planes = [0, 1, 2].map(|it| Vec4::new(first[it], second[it], third[it], total[it]));
        Triangle { planes, corners }
    }
}

impl Triangle {
    /// The point to test, times w. Snapping can name a triangle that the pixel's centre just
    /// misses, so the weights are pulled onto it.
    #[inline(always)]
    fn at(&self, ndc: Vec2) -> Vec4 {
        let weights = self.planes[0] * ndc.x + self.planes[1] * ndc.y + self.planes[2];
        let weights = (weights * weights.wwww().signum()).max(Vec4::splat(1e-30));
        let [a, b, c] = self.corners;
        a * weights.xxxx() + b * weights.yyyy() + c * weights.zzzz()
    }
}
