//! Keeps the surface under the cursor and the selection's outline, since each takes a frame on the CPU to find.

use egui::Rect;
use glam::UVec2;
use triptych_scene::Revisions;

use super::marks;
use super::pick::{self, Hit};
use super::refinement::before_tone_mapping;
use super::viewport::{Content, Viewport};
use crate::render::Settings;

/// A value, with its key and the view that it was found in.
type Cached<K, V> = Option<((K, Settings, Revisions), V)>;

#[derive(Default)]
pub struct PickCache {
    /// The surface under a pixel.
    hit: Cached<UVec2, Option<Hit>>,
    /// The outline of an instance, in a picture of some size.
    outline: Cached<(u32, [u32; 2]), Vec<Rect>>,
}

impl PickCache {
    /// Picks again whatever is stale. An error also stops the picture from rendering, and is reported there.
    pub fn update(
        &mut self,
        viewport: &mut Viewport,
        content: Option<Content>,
        pixel: Option<UVec2>,
        selected: Option<u32>,
    ) {
        refresh(&mut self.hit, content.zip(pixel), |content, pixel| {
            pick::pick(viewport, content, pixel).unwrap_or_default()
        });
        let wanted = content
            .zip(selected)
            .map(|(content, instance)| (content, (instance, viewport.frame_size(content))));
        refresh(&mut self.outline, wanted, |content, (instance, _)| {
            pick::instances(viewport, content)
                .map(|instances| marks::outline(&instances, instance))
                .unwrap_or_default()
        });
    }

    pub fn under_cursor(&self) -> Option<&Hit> {
        self.hit.as_ref()?.1.as_ref()
    }

    pub fn outline(&self) -> &[Rect] {
        self.outline.as_ref().map_or(&[], |(_, runs)| runs)
    }
}

fn refresh<K: Copy + PartialEq, V>(
    cached: &mut Cached<K, V>,
    wanted: Option<(Content, K)>,
    find: impl FnOnce(Content, K) -> V,
) {
    *cached = wanted.map(|(content, key)| {
        let full_key =
            (key, before_tone_mapping(content.settings), content.scene.flat().revisions());
        cached
            .take()
            .filter(|(known, _)| *known == full_key)
            .unwrap_or_else(|| (full_key, find(content, key)))
    });
}
