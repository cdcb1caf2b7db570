//! Motion vectors from the visibility buffer: `shaders/lib/motion.glsl`.

use glam::{UVec2, Vec2, Vec3, Vec3A, Vec4};
use rayon::prelude::*;
use triptych_scene::motion::MotionTables;
use triptych_scene::shared::{AOV_BARYCENTRIC, CHUNK_TRIANGLES, NONE, View};

use crate::shade::ViewContext;

/// The frame before: its view, with this frame's size and jitter, and where the instances were.
#[derive(Clone, Copy)]
pub struct PreviousFrame<'a> {
    pub view: &'a View,
    pub tables: &'a MotionTables,
}

/// The motion of what one pixel shows.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    /// The motion vector: the offset in pixels to where the surface was in the frame before.
    pub vector: Vec2,
    /// The surface's depth in scene space, which is infinite for the background.
    pub depth: f32,
}

/// The motion of each pixel of the view. The background moves as the environment map does.
pub fn motion_vectors(context: &ViewContext, previous: PreviousFrame) -> Vec<Motion> {
    let (view, barycentrics) = (context.view, context.aov(AOV_BARYCENTRIC, 3));
    let pixels = context.vis_buffer.pixels.par_iter().zip(barycentrics.par_chunks_exact(3));
    let motion = |(index, (&ids, weights)): (usize, (&[u32; 2], &[f32]))| {
        let (offsets, depth) = if ids[0] == NONE {
            let pixel = UVec2::new(index as u32 % view.size.x, index as u32 / view.size.x);
            ([view.camera_ray(pixel).1; 2], f32::INFINITY)
        } else {
            let offsets = eye_offsets(context, previous, ids, Vec2::new(weights[1], weights[2]));
            (offsets, offsets[1].dot(view.forward.into()))
        };
        Motion { vector: project(previous.view, offsets[0]) - project(view, offsets[1]), depth }
    };
    pixels.enumerate().with_min_len(1 << 12).map(motion).collect()
}

/// A point of a triangle, from the eye of the frame before and from this frame's.
fn eye_offsets(
    context: &ViewContext,
    PreviousFrame { view, tables }: PreviousFrame,
    [instance, triangle]: [u32; 2],
    barycentrics: Vec2,
) -> [Vec3A; 2] {
    let (primitive, geometry) =
        context.scene.geometry(context.instances.primitives[instance as usize]);
    let chunk = geometry.chunk_of(triangle);
    let corners =
        chunk.triangles[(triangle % CHUNK_TRIANGLES) as usize].map(|corner| corner as usize);
    let interpolate =
        |[a, b, c]: [Vec3; 3]| a + (b - a) * barycentrics.x + (c - a) * barycentrics.y;
    let place = |rows: [Vec4; 3], point: Vec3, eye: Vec3| {
        let origin = Vec3::from(rows.map(|row| row.w)) - eye;
        Vec3A::from(Vec3::from(rows.map(|row| row.truncate().dot(point))) + origin)
    };

    let rows = context.instances.table[instance as usize].rows;
    let point =
        interpolate(corners.map(|corner| primitive.positions[chunk.vertices[corner] as usize]));
    let earlier = tables.instances.get(instance as usize);
    let earlier_point =
        earlier.filter(|earlier| earlier.first_chunk != NONE).map_or(point, |earlier| {
            let start =
                tables.chunk_starts[(earlier.first_chunk + triangle / CHUNK_TRIANGLES) as usize];
            interpolate(corners.map(|corner| tables.positions[start as usize + corner]))
        });
    [
        place(earlier.map_or(rows, |earlier| earlier.rows), earlier_point, view.eye),
        place(rows, point, context.view.eye),
    ]
}

/// The pixel coordinates of a point that lies at `offset` from the eye.
fn project(view: &View, offset: Vec3A) -> Vec2 {
    let (right, down) = (Vec3A::from(view.pixel_right), Vec3A::from(view.pixel_down));
    let depth =
        if view.orthographic != 0 { 1.0 } else { offset.dot(view.forward.into()).max(view.near) };
    view.axis_pixel
        + Vec2::new(offset.dot(right), offset.dot(down))
            / (Vec2::new(right.length_squared(), down.length_squared()) * depth)
}
