//! What a temporal effect keeps of the frame before, and how a frame relates to that one.

use std::sync::Arc;

use anyhow::Result;
use glam::{UVec2, Vec2, Vec4};
use triptych_scene::Revision;
use triptych_scene::motion::MotionTables;

use crate::graph::{Buffer, Graph, Pass};
use crate::shared::{PreviousFrame, View};

/// The camera and the scene of the frame before.
#[derive(Clone)]
pub struct Previous {
    /// The previous frame's view, with the current frame's size and jitter.
    pub view: View,
    pub tables: Arc<MotionTables>,
}

/// A frame's place in a moving picture, for the effects that blend it with those before.
#[derive(Clone)]
pub struct Temporal {
    pub id: Revision,
    /// The frame whose images it builds on, if there is one.
    pub follows: Option<Revision>,
    /// The number of frames before it, which seeds its random numbers.
    pub index: u32,
    pub previous: Previous,
    /// The offset and the scale from scene space to that of the frame before, and to that of the first.
    pub previous_from_scene: Vec4,
    pub first_from_scene: Vec4,
    /// The jitter of the frame before, less this frame's.
    pub jitter_change: Vec2,
    /// Whether the scene or its light has changed since the frame before.
    pub has_changed: bool,
    /// Whether it has changed so lately that a history may still hold its old light.
    pub is_changing: bool,
    /// How much of a sample each quarter of a pixel gets, row by row.
    pub sample_weights: Vec4,
}

/// A frame's identity, and that of the frame whose images it builds on, if there is one.
#[derive(Clone, Copy)]
pub struct Link {
    pub id: Revision,
    pub follows: Option<Revision>,
}

impl From<&Temporal> for Link {
    fn from(frame: &Temporal) -> Self {
        Self { id: frame.id, follows: frame.follows }
    }
}

/// A fade from the last moving picture to the samples that a resting camera accumulates.
#[derive(Clone, Copy)]
pub struct Fade {
    pub from: Revision,
    /// The weight of the samples in the rows above `split_row`, and in the others.
    pub weights: [f32; 2],
    pub split_row: u32,
}

/// The images of the latest two frames, which successive frames fill in turn. Each set is known by its
/// frame, so one that a frame has failed to finish, or that another picture has left, is never read.
pub struct History<T> {
    latest: Option<Slot<T>>,
    before: Option<Slot<T>>,
}

pub struct Slot<T> {
    id: Revision,
    pub size: UVec2,
    pub images: T,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { latest: None, before: None }
    }
}

impl<T> History<T> {
    /// Readies a set of images for a frame to fill, and keeps those of the frame that it follows.
    pub fn advance(
        &mut self,
        frame: impl Into<Link>,
        size: UVec2,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<()> {
        let frame = frame.into();
        if self.latest.as_ref().is_some_and(|slot| Some(slot.id) == frame.follows) {
            std::mem::swap(&mut self.latest, &mut self.before);
        }
        let kept = self.latest.take().filter(|slot| slot.size == size);
        let images = kept.map_or_else(make, |slot| Ok(slot.images))?;
        self.latest = Some(Slot { id: frame.id, size, images });
        Ok(())
    }

    pub fn get(&self, id: Option<Revision>) -> Option<&Slot<T>> {
        self.latest.iter().chain(&self.before).find(|slot| Some(slot.id) == id)
    }

    /// The images that a frame fills, and those of the frame that it follows.
    pub fn of(&self, frame: impl Into<Link>) -> (&T, Option<&Slot<T>>) {
        let frame = frame.into();
        let latest = self.get(Some(frame.id)).expect("the history has been advanced to the frame");
        (&latest.images, self.get(frame.follows))
    }

    /// As [`Self::of`], for images in host memory.
    pub fn of_mut(&mut self, frame: &Temporal) -> (&mut T, Option<&Slot<T>>) {
        let latest = self.latest.as_mut().expect("the history has been advanced to the frame");
        (&mut latest.images, self.before.as_ref().filter(|slot| Some(slot.id) == frame.follows))
    }
}

/// A [`Previous`] in one frame's render graph.
pub struct PreviousBuffers {
    view: Buffer,
    /// The instances, the chunks' starts and the positions, unless nothing has moved.
    tables: Option<[Buffer; 3]>,
}

impl Previous {
    pub fn upload(&self, graph: &mut Graph) -> PreviousBuffers {
        let MotionTables { instances, chunk_starts, positions } = &*self.tables;
        let tables = (!instances.is_empty()).then(|| {
            [
                graph.upload_all("previous instances", instances),
                graph.upload_all("previous chunks", chunk_starts),
                graph.upload_all("previous positions", positions),
            ]
        });
        PreviousBuffers { view: graph.upload("previous view", &self.view), tables }
    }
}

impl PreviousBuffers {
    pub(super) fn read(&self, pass: &mut Pass) -> PreviousFrame {
        let tables =
            self.tables.as_ref().map(|tables| tables.each_ref().map(|table| pass.read(table)));
        let [instances, chunk_starts, positions] = tables.unwrap_or_default();
        PreviousFrame { view: pass.read(&self.view), instances, chunk_starts, positions }
    }
}
