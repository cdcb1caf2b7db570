//! The screen-space bounds of a box: the pixels that it may cover, and its nearest depth.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{Mat4, Vec2};

use super::packed::Aabb;
use super::setup::{MIN_DEPTH, Projection};
use super::{Rect, ViewContext};

pub enum ScreenBounds {
    Outside,
    /// The box crosses the near plane or the guard band, so its corners do not bound its image.
    NeedsClipping,
    Within {
        rect: Rect,
        nearest: f32,
    },
}

impl ScreenBounds {
    /// Projects a box. `max_error` bounds the rounding error of its points in clip space.
    #[inline(always)]
    pub fn of<S: Simd>(
        simd: S,
        context: &ViewContext,
        clip_from_object: &Mat4,
        max_error: f32,
        bounds: &Aabb,
    ) -> ScreenBounds {
        let projection = Projection::new(context.view, clip_from_object);
        let clip @ [x, y, z, w] = projection.to_clip(simd, &bounds.corners());
        let half_size = context.view.size.as_vec2() / 2.0;
        if !projection.needs_no_clipping(clip).all_true() {
            let ndc_min = context.scissor.first.as_vec2() / half_size - 1.0;
            let ndc_max = (context.scissor.last + 1).as_vec2() / half_size - 1.0;
            let plane_distances =
                [w * ndc_min.x - x, x - w * ndc_max.x, w * ndc_min.y - y, y - w * ndc_max.y, z - w];
            for distance in plane_distances {
                if distance.simd_gt(f32x8::splat(simd, max_error)).all_true() {
                    return ScreenBounds::Outside;
                }
            }
            return ScreenBounds::NeedsClipping;
        }

        let scale = f32x8::splat(simd, 1.0) / w;
        let (x, y, max_scale) = (x * scale, y * scale, scale.reduce_max());
        let margin = max_error * max_scale * half_size + 1.0 / 64.0;
        // Positions are measured from pixel centres, and kept positive so that a cast rounds down.
        let last_before = |ndc: Vec2, margin: Vec2| {
            let position = ndc * half_size + half_size + margin + 0.5;
            position.clamp(Vec2::ZERO, half_size * 2.0).as_ivec2() - 1
        };
        let rect = Rect {
            first: last_before(Vec2::new(x.reduce_min(), y.reduce_min()), -margin) + 1,
            last: last_before(Vec2::new(x.reduce_max(), y.reduce_max()), margin),
        };
        // Rounding is monotonic, so no vertex in the box comes out with a greater z or a lesser w.
        let (rect, nearest) = (rect.intersect(context.scissor), z.reduce_max() * max_scale);
        let nearest = nearest.max(MIN_DEPTH);
        if rect.is_empty() { ScreenBounds::Outside } else { ScreenBounds::Within { rect, nearest } }
    }
}
