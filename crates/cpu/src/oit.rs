//! Sorts blended fragments for order-independent transparency (OIT), as `shaders/blend/sort.comp`
//! does.

use rayon::prelude::*;
use triptych_scene::FlatScene;
use triptych_scene::shared::{COINCIDENT_DEPTH, Fragment, NONE, OitFragment, View};

use super::element::Element;
use super::shade::tile_of;
use super::{Instances, VisibilityBuffer};

/// Sorts the fragments by tile, then by layer from the front, then by pixel, and drops the hidden
/// ones. Each fragment's `next` is then its layer: the number of fragments before it in its pixel.
pub fn sort(
    scene: &FlatScene,
    instances: &Instances,
    view: &View,
    vis_buffer: &mut VisibilityBuffer,
) {
    let VisibilityBuffer { size, pixels, oit_fragments, .. } = vis_buffer;
    let ids = |fragment: &Fragment| [fragment.instance, fragment.triangle];
    oit_fragments
        .par_sort_unstable_by_key(|entry| (tile_of(entry.pixel), entry.pixel.y, entry.pixel.x));
    let sort_pixel = |list: &mut [OitFragment]| {
        let pixel = list[0].pixel;
        let depth_of = |ids| Element::new(scene, instances, view, ids).depth(pixel);
        let opaque =
            Some(pixels[(pixel.y * size.x + pixel.x) as usize]).filter(|ids| ids[0] != NONE);
        let opaque_depth = opaque.map_or(f32::MAX, depth_of);
        list.iter_mut().for_each(|entry| entry.fragment.depth = depth_of(ids(&entry.fragment)));
        // At equal depth, the fragment later in the scene lies on top, as a decal does.
        let front_to_back = |a: &OitFragment, b: &OitFragment| {
            let (a, b) = (&a.fragment, &b.fragment);
            a.depth.total_cmp(&b.depth).then_with(|| ids(b).cmp(&ids(a)))
        };
        list.sort_unstable_by(front_to_back);
        let is_visible = |depth: f32| depth < opaque_depth || coincide(depth, opaque_depth);
        let (visible, hidden) =
            list.split_at_mut(list.partition_point(|entry| is_visible(entry.fragment.depth)));
        hidden.iter_mut().for_each(|entry| entry.fragment.next = NONE);
        snap_depths(visible);
        visible.sort_unstable_by(front_to_back);
        // An instance's fragments at one depth count as a single layer.
        let layer_of = |entry: &OitFragment| (entry.fragment.instance, entry.fragment.depth);
        for (layer, duplicates) in
            (0..).zip(visible.chunk_by_mut(|a, b| layer_of(a) == layer_of(b)))
        {
            duplicates.iter_mut().for_each(|entry| entry.fragment.next = NONE);
            duplicates[0].fragment.next = layer;
        }
    };
    oit_fragments.par_chunk_by_mut(|a, b| tile_of(a.pixel) == tile_of(b.pixel)).for_each(|tile| {
        tile.par_chunk_by_mut(|a, b| a.pixel == b.pixel).for_each(sort_pixel);
        tile.par_sort_unstable_by_key(|entry| (entry.fragment.next, entry.pixel.y, entry.pixel.x));
    });
    oit_fragments.retain(|entry| entry.fragment.next != NONE);
}

/// Gives each run of coincident fragments in a sorted list the depth of its first, which makes
/// coincidence transitive.
fn snap_depths(list: &mut [OitFragment]) {
    let mut run_depth = -1.0;
    for OitFragment { fragment, .. } in list {
        if !coincide(run_depth, fragment.depth) {
            run_depth = fragment.depth;
        }
        fragment.depth = run_depth;
    }
}

fn coincide(a: f32, b: f32) -> bool {
    (a - b).abs() <= COINCIDENT_DEPTH * a
}
