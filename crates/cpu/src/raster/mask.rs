//! The alpha test, on mip 0 as in `shaders/lib/mask.glsl`, and the gathering of OIT fragments, as
//! in `shaders/lib/blend.glsl`.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{IVec2, Vec2, Vec3, Vec4, Vec4Swizzles};
use triptych_base::memory::{self, OutOfMemory};
use triptych_scene::shared::{
    CLASS_MASKED, CLUSTER_TRIANGLES, Fragment, MATERIAL_BLENDED, MATERIAL_TRANSMITS, OitFragment,
};

use super::cull::VisibleCluster;
use super::fragments::FragmentQueue;
use super::keys::{Keys, STRIDE};
use super::{ViewContext, clip};
use crate::lanes::LANES;
use crate::shade::AlphaTest;

/// The alpha test's state for one cluster.
pub struct AlphaMask<'a> {
    context: &'a ViewContext<'a>,
    visible: &'a VisibleCluster<'a>,
    test: AlphaTest<'a>,
    /// Each triangle is set up when one of its fragments first passes the depth test.
    triangles: &'a mut Triangles,
    /// A bit for each of `triangles` that has been set up.
    cached: u128,
    /// The tile's OIT fragments, if the cluster is blended or transmissive.
    oit_fragments: Option<&'a mut OitList>,
    /// The `MATERIAL_` flags for which it goes there.
    oit_flags: u32,
}

pub type Triangles = [Triangle; CLUSTER_TRIANGLES as usize];

/// The attributes that the alpha test interpolates, as in `shaders/lib/barycentrics.glsl`.
#[derive(Clone, Copy, Default)]
pub struct Triangle {
    /// The unnormalised barycentrics, with their sum in w: the gradients along x and y of
    /// normalised device coordinates, and the value at their origin.
    planes: [Vec4; 3],
    /// Each vertex's texture coordinates, its colour's alpha, and 1.
    corners: [Vec4; 3],
}

impl<'a> AlphaMask<'a> {
    /// Returns `None` for a cluster that needs no alpha test.
    #[inline]
    pub fn new(
        context: &'a ViewContext<'a>,
        visible: &'a VisibleCluster<'a>,
        triangles: &'a mut Triangles,
        oit_fragments: Option<&'a mut OitList>,
    ) -> Option<Self> {
        if visible.instance.flags & CLASS_MASKED == 0 {
            return None;
        }
        let instance = &context.instances.table[visible.instance.index as usize];
        let material = &context.scene.materials[instance.material as usize];
        let oit_flags = material.flags() & context.oit_flags;
        let oit_fragments = oit_fragments.filter(|_| oit_flags != 0);
        Some(Self {
            context,
            visible,
            test: AlphaTest::new(context.scene, material),
            triangles,
            cached: 0,
            oit_fragments,
            oit_flags,
        })
    }

    /// Drops the fragments that fail the depth or alpha test. `origin` is the tile's first pixel.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &mut self,
        simd: S,
        fragments: &mut FragmentQueue,
        keys: &Keys,
        origin: IVec2,
    ) {
        fragments.retain(|_, key_index, key| key > keys.keys[key_index]);
        let (mut opaque, per_pixel) =
            ([0_u8; FragmentQueue::CAPACITY / LANES], 2.0 / self.context.view.size.as_vec2());
        for first in (0..fragments.count).step_by(LANES) {
            let mut points = [Vec4::ZERO; LANES];
            for (point, index) in points.iter_mut().zip(first..fragments.count) {
                let key_index = fragments.key_indices[index] as usize;
                let pixel =
                    origin + IVec2::new((key_index % STRIDE) as i32, (key_index / STRIDE) as i32);
                let triangle = self.triangle(!fragments.ids[index] as u32 % CLUSTER_TRIANGLES);
                *point = triangle.interpolate((pixel.as_vec2() + 0.5) * per_pixel - 1.0);
            }
            let [u, v, alpha, total] =
                [0, 1, 2, 3].map(|axis| f32x8::load_array(simd, points.map(|point| point[axis])));
            let total = total.max(f32::MIN_POSITIVE);
            let alpha = self.test.alpha(simd, [u / total, v / total], alpha / total);
            let is_blended = self.oit_flags & MATERIAL_BLENDED != 0;
            let is_solid = alpha.simd_ge(if is_blended { 1.0 } else { self.test.cutoff });
            let mut listed = if is_blended { alpha } else { f32x8::splat(simd, 0.0) };
            if self.oit_flags & MATERIAL_TRANSMITS != 0 {
                listed = is_solid.select(f32x8::splat(simd, 1.0), listed);
            } else {
                listed = is_solid.select(f32x8::splat(simd, 0.0), listed);
                opaque[first / LANES] = is_solid.to_bitmask() as u8;
            }
            if self.oit_fragments.is_some() {
                self.gather_oit_fragments(fragments, first, *listed, origin);
            }
        }
        fragments.retain(|index, _, _| opaque[index / LANES] >> (index % LANES) & 1 != 0);
    }

    /// Records those of the eight fragments from `first` whose alpha is not 0.
    fn gather_oit_fragments(
        &mut self,
        fragments: &FragmentQueue,
        first: usize,
        alphas: [f32; LANES],
        origin: IVec2,
    ) {
        let (Some(oit_fragments), VisibleCluster { instance, cluster, .. }) =
            (&mut self.oit_fragments, self.visible)
        else {
            return;
        };
        for (index, alpha) in (first..fragments.count).zip(alphas).filter(|pair| pair.1 > 0.0) {
            let key_index = fragments.key_indices[index];
            let pixel = (origin + IVec2::new(key_index % STRIDE as i32, key_index / STRIDE as i32))
                .as_uvec2();
            let triangle =
                cluster.first_triangle + !fragments.ids[index] as u32 % CLUSTER_TRIANGLES;
            let fragment =
                Fragment { instance: instance.index, triangle, alpha, ..Default::default() };
            // The kernels draw whole blocks, which may reach past the picture's edge.
            if pixel.cmplt(self.context.view.scissor_end).all() {
                oit_fragments.push(OitFragment { pixel, fragment, ..Default::default() });
            }
        }
    }

    #[inline(always)]
    fn triangle(&mut self, triangle_index: u32) -> &Triangle {
        if self.cached >> triangle_index & 1 == 0 {
            self.cached |= 1 << triangle_index;
            self.triangles[triangle_index as usize] = self.set_up(triangle_index);
        }
        &self.triangles[triangle_index as usize]
    }

    fn set_up(&self, triangle_index: u32) -> Triangle {
        let VisibleCluster { instance, cluster, .. } = self.visible;
        let ids = [instance.index, cluster.first_triangle + triangle_index];
        let (primitive, vertices) = self.context.instances.corners(self.context.scene, ids);
        let corners = vertices.map(|vertex| {
            let uv = self.test.uv_at(primitive, vertex);
            uv.extend(primitive.colors.get(vertex as usize).map_or(1.0, |color| color.w))
                .extend(1.0)
        });
        let [a, b, c]: [Vec3; 3] = vertices.map(|vertex| {
            let position = primitive.positions[vertex as usize].extend(1.0);
            clip::transform(&instance.clip_from_object, position).xyw()
        });
        let (total, second, third) = ((b - a).cross(c - a), (c - a).cross(a), a.cross(b - a));
        let first = total - second - third;
        let planes =
            [0, 1, 2].map(|axis| Vec4::new(first[axis], second[axis], third[axis], total[axis]));
        Triangle { planes, corners }
    }
}

impl Triangle {
    /// The attributes at `ndc`, times w. Snapping can cover a pixel whose centre the triangle just
    /// misses, so the barycentrics are clamped to it.
    #[inline(always)]
    fn interpolate(&self, ndc: Vec2) -> Vec4 {
        let weights = self.planes[0] * ndc.x + self.planes[1] * ndc.y + self.planes[2];
        let weights = (weights * weights.wwww().signum()).max(Vec4::splat(1e-30));
        let [a, b, c] = self.corners;
        a * weights.xxxx() + b * weights.yyyy() + c * weights.zzzz()
    }
}

/// The blended fragments of one tile, or the reason why they did not fit in memory.
pub struct OitList(pub Result<Vec<OitFragment>, OutOfMemory>);

impl OitList {
    #[inline]
    fn push(&mut self, fragment: OitFragment) {
        if let Ok(list) = &mut self.0
            && let Err(error) = memory::push(list, fragment, "blended fragments in one tile")
        {
            self.0 = Err(error);
        }
    }
}
