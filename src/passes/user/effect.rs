//! What users' passes keep on the device: their textures, and the images of the frame before.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context, Result};
use glam::UVec2;
use triptych_pass::{ImageKind, Named};
use triptych_scene::Revision;

use super::pass::Pass;
use super::raster::SceneDrawer;
use crate::gpu::{self, Device, Sampler, Shaders, StaticImage, Uploader};
use crate::graph::Persistent;
use crate::passes::aov::AovWriter;
use crate::passes::history::{History, Link};
use crate::passes::upload::upload_texture;

/// A history image's owner, by its program and its place among the passes, and its name.
type HistoryKey = (Revision, usize, String);

/// The effect that runs users' passes.
pub struct UserPasses {
    pub(super) aov: AovWriter,
    pub(super) drawer: SceneDrawer,
    pub(super) textures: HashMap<Revision, StaticImage>,
    pub(super) samplers: HashMap<triptych_scene::Sampler, Sampler>,
    pub(super) histories: HashMap<HistoryKey, History<Persistent<gpu::Image>>>,
}

impl UserPasses {
    pub fn new(shaders: &Shaders) -> Self {
        let (textures, samplers, histories) = Default::default();
        Self {
            aov: AovWriter::new(shaders),
            drawer: SceneDrawer::new(shaders),
            textures,
            samplers,
            histories,
        }
    }

    /// Readies the textures and the history images of a frame's passes, and frees those of any others.
    pub fn advance(
        &mut self,
        device: &Arc<Device>,
        passes: &[Pass],
        link: Link,
        picture: UVec2,
    ) -> Result<()> {
        let textures = || passes.iter().flat_map(|pass| &pass.program.textures);
        self.textures
            .retain(|&revision, _| textures().any(|(texture, _)| texture.revision == revision));
        for (texture, _) in textures() {
            if let Entry::Vacant(place) = self.textures.entry(texture.revision) {
                place.insert(upload_texture(&mut Uploader::new(device), texture)?);
            }
        }
        for sampler in textures().map(|(_, sampler)| *sampler).chain([Default::default()]) {
            if let Entry::Vacant(place) = self.samplers.entry(sampler) {
                place.insert(Sampler::new(device, sampler)?);
            }
        }

        let mut earlier = std::mem::take(&mut self.histories);
        for (index, Pass { program, .. }) in passes.iter().enumerate() {
            for Named { name, place, what } in program.block.history() {
                let Entry::Vacant(entry) =
                    self.histories.entry((program.revision, index, name.clone()))
                else {
                    continue;
                };
                let (mut history, size) = (
                    earlier.remove(entry.key()).unwrap_or_default(),
                    size_of_image(*what, picture),
                );
                let make = || {
                    Persistent::image(
                        device,
                        &format!("{}: history of {name}", program.name()),
                        size,
                        what.format(program.block.at),
                    )
                };
                history.advance(link, size, make).context(place.clone())?;
                entry.insert(history);
            }
        }
        Ok(())
    }
}

pub(super) fn size_of_image(kind: ImageKind, picture: UVec2) -> UVec2 {
    if let ImageKind::Scratch(scratch) = kind {
        scratch.size_for(picture.into()).into()
    } else {
        picture
    }
}
