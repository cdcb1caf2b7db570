//! Blended fragments, and their order: `shaders/blend/sort.comp`.

use glam::{DVec3, UVec2, Vec2};
use rayon::prelude::*;

use super::shade::tile_of;
use super::{Instances, Visibility, eye_from_object};
use crate::scene::Scene;
use crate::shared::{COINCIDENT_DEPTH, Fragment, LooseFragment, NONE, View};

/// Leaves each pixel's veils together, front to back, and the pixels in the order of their tiles.
/// `next` then counts the veils before each in its pixel.
pub fn sort(scene: &Scene, instances: &Instances, view: &View, visibility: &mut Visibility) {
    let Visibility { size, pixels, veils: Some(veils) } = visibility else { return };
    let ids = |it: &Fragment| [it.instance, it.triangle];
    veils.par_sort_unstable_by_key(|it| {
        (tile_of(it.pixel), it.pixel.y, it.pixel.x, ids(&it.fragment))
    });
    veils.par_chunk_by_mut(|a, b| a.pixel == b.pixel).for_each(|list| {
        let pixel = list[0].pixel;
        let depth_of = |ids| depth_at(scene, instances, view, pixel, ids);
        let solid =
            Some(pixels[(pixel.y * size.x + pixel.x) as usize]).filter(|ids| ids[0] != NONE);
        let hidden_from = solid.map_or(f32::MAX, depth_of);
        // By insertion, as coinciding is not transitive. Of two that do, the later lies on top.
        for end in 0..list.len() {
            let depth = depth_of(ids(&list[end].fragment));
            let is_nearer = |it: &&LooseFragment| {
                it.fragment.depth < depth && !coincide(depth, it.fragment.depth)
            };
            let place = list[..end].iter().take_while(is_nearer).count();
            list[end].fragment.depth = depth;
            list[place..=end].rotate_right(1);
        }
        let mut last: Option<Fragment> = None;
        for LooseFragment { fragment, .. } in list {
            let is_hidden = fragment.depth > hidden_from && !coincide(fragment.depth, hidden_from);
            let is_double = last.is_some_and(|it| {
                it.instance == fragment.instance && coincide(it.depth, fragment.depth)
            });
            fragment.next =
                if is_hidden || is_double { NONE } else { last.map_or(0, |it| it.next + 1) };
            last = Some(*fragment).filter(|it| it.next != NONE).or(last);
        }
    });
    veils.retain(|it| it.fragment.next != NONE);
}

fn coincide(a: f32, b: f32) -> bool {
    (a - b).abs() <= COINCIDENT_DEPTH * a
}

/// Where the pixel's ray meets the triangle's plane, held within the triangle's own depths.
fn depth_at(scene: &Scene, instances: &Instances, view: &View, pixel: UVec2, ids: [u32; 2]) -> f32 {
    let (primitive, vertices) = instances.corners(scene, ids);
    let to_eye_space = eye_from_object(&instances.table[ids[0] as usize], view).as_dmat4();
    let corners =
        vertices.map(|it| to_eye_space.transform_point3(primitive.positions[it as usize].into()));
    let Vec2 { x, y } = pixel.as_vec2() + 0.5 - view.axis_pixel;
    let (aside, forward) =
        ((view.pixel_right * x + view.pixel_down * y).as_dvec3(), view.forward.as_dvec3());
    let (origin, direction) =
        if view.orthographic != 0 { (aside, forward) } else { (DVec3::ZERO, forward + aside) };
    let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
    let depths = DVec3::from(corners.map(|corner| corner.dot(forward)));
    let depth = normal.dot(corners[0] - origin) / normal.dot(direction);
    depth.max(depths.min_element()).min(depths.max_element()) as f32
}
