//! Which pixels a box may cover, and how near it may come.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{Mat4, Vec2};

use super::packed::Aabb;
use super::setup::{MIN_DEPTH, Projection};
use super::{Rect, ViewContext};

pub enum Sight {
    Outside,
    /// The box crosses the near plane or the guard band, so its corners do not bound its image.
    NeedsClipping,
    Within {
        rect: Rect,
        nearest: f32,
    },
}

impl Sight {
    /// `rounding` is the most by which it can move a point of the box in clip space.
    #[inline(always)]
    pub fn of<S: Simd>(
        simd: S,
        context: &ViewContext,
        clip_from_object: &Mat4,
        rounding: f32,
        bounds: &Aabb,
    ) -> Sight {
        let projection = Projection::new(context.view, clip_from_object);
        let clip @ [x, y, z, w] = projection.to_clip(simd, &bounds.corners());
        let half_size = context.view.size.as_vec2() / 2.0;
        if !projection.needs_no_clipping(clip).all_true() {
            let low = context.scissor.first.as_vec2() / half_size - 1.0;
            let high = (context.scissor.last + 1).as_vec2() / half_size - 1.0;
            let beyond = [w * low.x - x, x - w * high.x, w * low.y - y, y - w * high.y, z - w];
            for height in beyond {
                if height.simd_gt(f32x8::splat(simd, rounding)).all_true() {
                    return Sight::Outside;
                }
            }
            return Sight::NeedsClipping;
        }

        let scale = f32x8::splat(simd, 1.0) / w;
        let (x, y, most_scale) = (x * scale, y * scale, scale.reduce_max());
        let slack = rounding * most_scale * half_size + 1.0 / 64.0;
        // From the pixels' centres, and kept positive so that a cast rounds down.
        let last_before = |ndc: Vec2, slack: Vec2| {
            let place = ndc * half_size + half_size + slack + 0.5;
            place.clamp(Vec2::ZERO, half_size * 2.0).as_ivec2() - 1
        };
        let rect = Rect {
            first: last_before(Vec2::new(x.reduce_min(), y.reduce_min()), -slack) + 1,
            last: last_before(Vec2::new(x.reduce_max(), y.reduce_max()), slack),
        };
        // Rounding keeps order, so no vertex in the box comes out with a greater z or a lesser w.
        let (rect, nearest) = (rect.within(context.scissor), z.reduce_max() * most_scale);
        let nearest = nearest.max(MIN_DEPTH);
        if rect.is_empty() { Sight::Outside } else { Sight::Within { rect, nearest } }
    }
}
