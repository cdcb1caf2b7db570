//! Temporal anti-aliasing (TAA): the reprojected mean of jittered frames.

use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::UVec2;
use triptych_base::error::{ErrorKind, error};
use triptych_scene::Revision;

use super::ViewContext;
use super::history::{Fade, History, Temporal};
use crate::gpu::{self, Device, Format, Shader, Shaders};
use crate::graph::{Graph, Image, Persistent};
use crate::shared::{self, ResolveTaa, TaaImages, WriteMotion};

/// The effect that blends each frame with those before. It keeps the result, and the history
/// and its state at twice the size.
pub struct Taa {
    motion: Arc<Shader>,
    resolve: Arc<Shader>,
    fade: Arc<Shader>,
    history: History<[Persistent<gpu::Image>; 3]>,
}

impl Taa {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            motion: shaders.taa_motion.clone(),
            resolve: shaders.taa_resolve.clone(),
            fade: shaders.taa_fade.clone(),
            history: History::default(),
        }
    }

    pub fn advance(&mut self, device: &Arc<Device>, frame: &Temporal, size: UVec2) -> Result<()> {
        let max_side = device.limits().max_image_dimension / 2;
        ensure!(
            size.max_element() <= max_side,
            error(
                ErrorKind::Unsupported,
                format_args!("with TAA, the device allows {max_side} a side")
            )
        );
        self.history.advance(frame, size, || {
            let image = |name, size, format| Persistent::image(device, name, size, format);
            Ok([
                image("anti-aliased radiance", size, Format::Rgba32Float)?,
                image("TAA history", 2 * size, Format::Rgba32Float)?,
                image("TAA state", 2 * size, Format::Rg32Uint)?,
            ])
        })
    }

    pub fn has_frame(&self, id: Revision) -> bool {
        self.history.get(Some(id)).is_some()
    }

    /// The anti-aliased picture of a frame, if it is one of the latest.
    pub fn picture<'a>(&'a self, graph: &mut Graph<'a>, id: Revision) -> Option<Image> {
        Some(graph.import_image(&self.history.get(Some(id))?.images[0]))
    }

    /// Writes the motion image of the surfaces in a visibility buffer.
    pub fn motion(
        &self,
        graph: &mut Graph,
        context: &ViewContext,
        visibility: &Image,
        frame: &Temporal,
    ) -> Image {
        let previous = frame.previous.upload(graph);
        let mut motion = graph.image("motion", visibility.size, Format::Rgba32Float);
        let mut pass = graph.compute("motion vectors");
        let push = WriteMotion {
            scene: pass.read(&context.tables),
            view: pass.read(&context.view_buffer),
            previous: previous.read(&mut pass),
            visibility: pass.read(visibility),
            motion: pass.write(&mut motion),
        };
        pass.dispatch_pixels(&self.motion, visibility.size, push);
        motion
    }

    /// Blends `radiance` into the history, and returns the result.
    pub fn resolve<'a>(
        &'a self,
        graph: &mut Graph<'a>,
        frame: &Temporal,
        radiance: &Image,
        motion: &Image,
    ) -> Image {
        let (latest, before) = self.history.of(frame);
        let [mut resolved, mut color, mut state] =
            latest.each_ref().map(|image| graph.import_image(image));
        let history =
            before.map(|slot| slot.images.each_ref().map(|image| graph.import_image(image)));
        let mut pass = graph.compute("resolve TAA");
        let history = history.map(|[_, color, state]| TaaImages {
            color: pass.read(&color),
            state: pass.read(&state),
        });
        let push = ResolveTaa {
            size: radiance.size,
            history_size: 2 * before.map_or(radiance.size, |slot| slot.size),
            history: history.unwrap_or_default(),
            to: TaaImages { color: pass.write(&mut color), state: pass.write(&mut state) },
            radiance: pass.read(radiance),
            motion: pass.read(motion),
            resolved: pass.write(&mut resolved),
            sample_weights: frame.sample_weights,
            is_changing: frame.is_changing.into(),
        };
        pass.dispatch_pixels(&self.resolve, radiance.size, push);
        resolved
    }

    /// Fades from an earlier frame to `accumulation`. Returns `None` if that frame is gone.
    pub fn fade<'a>(
        &'a self,
        graph: &mut Graph<'a>,
        fade: Fade,
        accumulation: &Image,
    ) -> Option<Image> {
        let history = self.picture(graph, fade.from)?;
        let mut faded = graph.image("faded", accumulation.size, accumulation.format);
        let mut pass = graph.compute("fade in");
        let push = shared::Fade {
            size: faded.size,
            history_size: history.size,
            weights: fade.weights.into(),
            split_row: fade.split_row,
            history: pass.read(&history),
            accumulation: pass.read(accumulation),
            to: pass.write(&mut faded),
        };
        pass.dispatch_pixels(&self.fade, faded.size, push);
        Some(faded)
    }
}
