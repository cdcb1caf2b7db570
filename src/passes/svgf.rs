//! The spatiotemporal denoiser of real-time lighting (SVGF).

use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;

use super::ViewContext;
use super::history::{History, Temporal};
use super::realtime::{SIGNAL_NAMES, Signals, Traced};
use crate::gpu::{self, Device, Format, Shader, Shaders};
use crate::graph::{Graph, Image, Persistent};
use crate::shared::{
    AccumulateSignals, Antilag, CHANGE_TILE, CompareSignals, FilterSignals, SignalHistory,
    StorageIndex,
};

/// The distance between the taps of each iteration of the à-trous filter.
const STRIDES: [u32; 4] = [1, 2, 4, 8];

/// The effect that denoises the signals of real-time lighting. It keeps their running means.
pub struct Svgf {
    accumulate: Arc<Shader>,
    compare: Arc<Shader>,
    antilag: Arc<Shader>,
    variance: Arc<Shader>,
    filter: Arc<Shader>,
    history: History<Means<Persistent<gpu::Image>>>,
}

/// The `SignalHistory` of the shaders.
struct Means<T = Image> {
    signals: Signals<T>,
    frames: T,
}

impl Svgf {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            accumulate: shaders.svgf_accumulate.clone(),
            compare: shaders.svgf_compare.clone(),
            antilag: shaders.svgf_antilag.clone(),
            variance: shaders.svgf_variance.clone(),
            filter: shaders.svgf_filter.clone(),
            history: History::default(),
        }
    }

    pub fn advance(&mut self, device: &Arc<Device>, frame: &Temporal, size: UVec2) -> Result<()> {
        self.history.advance(frame, size, || {
            let image = |name: &str| Persistent::image(device, name, size, Format::Rgba32Float);
            let [a, b, c] = SIGNAL_NAMES.map(|name| image(&format!("mean {name}")));
            Ok(Means { signals: [a?, b?, c?], frames: image("history lengths")? })
        })
    }

    /// Denoises the signals. Also returns the motion image, which follows mirrors, glass and reflections.
    pub fn denoise<'a>(
        &'a self,
        graph: &mut Graph<'a>,
        context: &ViewContext,
        frame: &Temporal,
        traced: &mut Traced,
    ) -> (Signals, Image) {
        let ((latest, before), size) = (self.history.of(frame), context.view.size);
        let mut means = latest.import(graph);
        let before = before.filter(|_| traced.previous_g_buffer.is_some());
        let history = before.map(|slot| slot.images.import(graph));
        let mut motion = graph.image("motion", size, Format::Rgba32Float);
        let mut pass = graph.compute("accumulate over time");
        let push = AccumulateSignals {
            reprojection: traced.reprojection(&mut pass, frame),
            paths: traced.declare(|image| pass.read(image)),
            history: history
                .map(|mut means| means.declare(|image| pass.read(image)))
                .unwrap_or_default(),
            to: means.declare(|image| pass.write(image)),
            previous_g_buffer: pass.read_optional(traced.previous_g_buffer.as_ref()),
            motion: pass.write(&mut motion),
            view: pass.read(&context.view_buffer),
            is_changing: frame.is_changing.into(),
        };
        pass.dispatch_pixels(&self.accumulate, size, push);
        if frame.is_changing {
            self.antilag(graph, &traced.signals, &mut means);
        }

        let mut spatial = |shader, (name, result): (&str, &str), from: &Signals, stride| {
            let mut to = SIGNAL_NAMES.map(|signal| {
                graph.image(&format!("{signal} {result}"), size, Format::Rgba32Float)
            });
            let mut pass = graph.compute(name);
            let push = FilterSignals {
                size,
                g_buffer: pass.read(&traced.g_buffer),
                albedos: pass.read(&traced.albedos),
                frames: pass.read(&means.frames),
                from: from.each_ref().map(|signal| pass.read(signal)),
                to: to.each_mut().map(|signal| pass.write(signal)),
                stride,
            };
            pass.dispatch_pixels(shader, size, push);
            to
        };
        let estimated =
            spatial(&self.variance, ("estimate variance", "with variance"), &means.signals, 1);
        let filtered = STRIDES.into_iter().fold(estimated, |signals, stride| {
            spatial(
                &self.filter,
                ("filter signals", &format!("filtered by {stride}")),
                &signals,
                stride,
            )
        });
        (filtered, motion)
    }

    /// Shortens the history wherever this frame's samples show that the light has changed.
    fn antilag(&self, graph: &mut Graph, samples: &Signals, means: &mut Means) {
        let size = means.frames.size;
        let tiles = size.map(|side| side.div_ceil(CHANGE_TILE));
        let mut sums = SIGNAL_NAMES
            .map(|name| graph.image(&format!("change of {name}"), tiles, Format::Rgba32Float));
        let mut pass = graph.compute("detect change");
        let push = CompareSignals {
            size,
            samples: samples.each_ref().map(|signal| pass.read(signal)),
            history: means.declare(|image| pass.read(image)),
            sums: sums.each_mut().map(|sum| pass.write(sum)),
        };
        pass.dispatch_pixels(&self.compare, tiles, push);

        let mut pass = graph.compute("shorten history");
        let push = Antilag {
            size,
            samples: samples.each_ref().map(|signal| pass.read(signal)),
            history: means.declare(|image| pass.read_write(image)),
            sums: sums.each_ref().map(|sum| pass.read(sum)),
        };
        pass.dispatch_pixels(&self.antilag, size, push);
    }
}

impl Means<Persistent<gpu::Image>> {
    fn import<'a>(&'a self, graph: &mut Graph<'a>) -> Means {
        let signals = self.signals.each_ref().map(|signal| graph.import_image(signal));
        Means { signals, frames: graph.import_image(&self.frames) }
    }
}

impl Means {
    /// Declares one kind of access to each of the images.
    fn declare(&mut self, mut access: impl FnMut(&mut Image) -> StorageIndex) -> SignalHistory {
        SignalHistory {
            signals: self.signals.each_mut().map(&mut access),
            frames: access(&mut self.frames),
        }
    }
}
