//! What the interface asks of the scene beside the picture: the surface under the cursor, and the selection's outline.
//! Each takes a frame on the CPU, so its answer is kept.

use egui::Rect;
use glam::UVec2;
use triptych_scene::Revisions;

use super::marks;
use super::pick::Hit;
use super::refinement::before_tone_mapping;
use super::viewport::{Content, Viewport};
use crate::render::Settings;

/// An answer, with the question and the view that it is for.
type Answer<Q, A> = Option<((Q, Settings, Revisions), A)>;

#[derive(Default)]
pub struct Probes {
    picked: Answer<UVec2, Option<Hit>>,
    /// The question is the instance, and the size of the picture.
    outline: Answer<(u32, [u32; 2]), Vec<Rect>>,
}

impl Probes {
    /// An error here also stops the picture from rendering, and is reported there.
    pub fn update(
        &mut self,
        viewport: &mut Viewport,
        content: Option<Content>,
        pixel: Option<UVec2>,
        selected: Option<u32>,
    ) {
        ask(&mut self.picked, content.zip(pixel), |content, pixel| {
            viewport.pick(content, pixel).unwrap_or_default()
        });
        let question = content
            .zip(selected)
            .map(|(content, instance)| (content, (instance, viewport.frame_size(content))));
        ask(&mut self.outline, question, |content, (instance, _)| {
            viewport
                .instances(content)
                .map(|instances| marks::outline(&instances, instance))
                .unwrap_or_default()
        });
    }

    pub fn under_cursor(&self) -> Option<&Hit> {
        self.picked.as_ref()?.1.as_ref()
    }

    pub fn outline(&self) -> &[Rect] {
        self.outline.as_ref().map_or(&[], |(_, runs)| runs)
    }
}

fn ask<Q: Copy + PartialEq, A>(
    answer: &mut Answer<Q, A>,
    question: Option<(Content, Q)>,
    find: impl FnOnce(Content, Q) -> A,
) {
    *answer = question.map(|(content, question)| {
        let key =
            (question, before_tone_mapping(content.settings), content.scene.flat().revisions());
        answer
            .take()
            .filter(|(known, _)| *known == key)
            .unwrap_or_else(|| (key, find(content, question)))
    });
}
