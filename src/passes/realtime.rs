//! Real-time lighting: one path a pixel, with ReSTIR for direct light and a radiance cache for the rest.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::Result;
use glam::UVec2;
use triptych_scene::Revision;

use super::history::{History, PreviousBuffers, Temporal};
use super::path::{Integrator, PathInputs, PathTracer};
use crate::gpu::{self, Device, Format, Shader, Shaders};
use crate::graph::{Graph, Image, Pass, Persistent};
use crate::shared::{
    CACHE_ROW, CacheCell, Modulate, PathImages, RadianceCache, RealtimeFrame, Reprojection,
    SIGNALS, StorageIndex,
};

/// The radiance cache has a slot for this many pixels, within these limits.
const PIXELS_PER_SLOT: u32 = 8;
const CACHE_SLOTS: [u32; 2] = [1 << 13, 1 << 20];

/// An image for each of the signals that `shaders/realtime/frame.glsl` lists.
pub type Signals<T = Image> = [T; SIGNALS as usize];

pub const SIGNAL_NAMES: Signals<&str> = ["direct light", "indirect light", "specular light"];

/// The effect that traces a real-time frame. It keeps the G-buffer, the reservoirs and the radiance cache.
pub struct RealtimeLighting {
    raygen: Arc<Shader>,
    queries: Arc<Shader>,
    update_cache: Arc<Shader>,
    modulate: Arc<Shader>,
    /// The G-buffer and the reservoirs.
    history: History<[Persistent<gpu::Image>; 2]>,
    cache: Option<Persistent<gpu::Buffer>>,
    /// Whether the radiance cache must be cleared by the next frame that uses it.
    is_cache_cold: Cell<bool>,
}

/// What a frame's paths have found: the `PathImages` of the shaders, and the way back to the frame before.
pub struct Traced {
    pub g_buffer: Image,
    pub albedos: Image,
    pub signals: Signals,
    pub motion: Image,
    pub previous_g_buffer: Option<Image>,
    unfiltered: Image,
    previous_points: Image,
    previous: PreviousBuffers,
}

impl RealtimeLighting {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            raygen: shaders.realtime_rays.clone(),
            queries: shaders.realtime_queries.clone(),
            update_cache: shaders.realtime_update_cache.clone(),
            modulate: shaders.realtime_modulate.clone(),
            history: History::default(),
            cache: None,
            is_cache_cold: Cell::new(true),
        }
    }

    pub fn advance(&mut self, device: &Arc<Device>, frame: &Temporal, size: UVec2) -> Result<()> {
        self.history.advance(frame, size, || {
            let image = |name| Persistent::image(device, name, size, Format::Rgba32Uint);
            Ok([image("G-buffer")?, image("reservoirs")?])
        })?;
        let slots =
            (size.element_product() / PIXELS_PER_SLOT).clamp(CACHE_SLOTS[0], CACHE_SLOTS[1]);
        let bytes = u64::from(slots.next_power_of_two()) * size_of::<CacheCell>() as u64;
        // A moving picture keeps the larger table through changes of size, and a new one starts afresh.
        let is_continued = self.history.get(frame.follows).is_some();
        let kept = self.cache.take().filter(|cache| {
            cache.resource.size == bytes || is_continued && cache.resource.size > bytes
        });
        *self.is_cache_cold.get_mut() |= kept.is_none() || !is_continued;
        self.cache =
            Some(kept.map_or_else(|| Persistent::buffer(device, "radiance cache", bytes), Ok)?);
        Ok(())
    }

    pub fn has_frame(&self, id: Revision) -> bool {
        self.history.get(Some(id)).is_some()
    }

    /// Traces one path for each pixel, and trains the radiance cache with them.
    pub fn trace<'a>(
        &'a self,
        graph: &mut Graph<'a>,
        tracer: &PathTracer,
        inputs: PathInputs<'a, '_>,
        frame: &Temporal,
    ) -> Traced {
        let ((latest, before), size) = (self.history.of(frame), inputs.context.view.size);
        let [g_buffer, mut reservoirs] = latest.each_ref().map(|image| graph.import_image(image));
        let before =
            before.map(|slot| slot.images.each_ref().map(|image| graph.import_image(image)));
        let (previous_g_buffer, previous_reservoirs) = before.map(<(_, _)>::from).unzip();
        let mut traced = Traced {
            g_buffer,
            albedos: graph.image("albedos", size, Format::Rgba32Uint),
            signals: SIGNAL_NAMES.map(|name| graph.image(name, size, Format::Rgba32Float)),
            motion: graph.image("surface motion", size, Format::Rgba32Float),
            previous_g_buffer,
            unfiltered: graph.image("unfiltered light", size, Format::Rgba32Float),
            previous_points: graph.image("previous points", size, Format::Rgba32Float),
            previous: frame.previous.upload(graph),
        };

        // The cache holds light of any number of bounces, so a limit on them rules it out.
        let cache = self.cache.as_ref().filter(|_| inputs.paths.settings.bounces == u32::MAX);
        let slots =
            cache.map_or(0, |cache| cache.resource.size as usize / size_of::<CacheCell>()) as u32;
        let mut cells = cache.map(|cache| graph.import_buffer(cache));
        if let Some(cells) = cells.as_mut().filter(|_| self.is_cache_cold.take()) {
            graph.fill("clear radiance cache", [(cells, 0)]);
        }
        let cache = RadianceCache {
            grid_from_scene: frame.first_from_scene,
            capacity: slots,
            is_stale: frame.has_changed.into(),
            ..Default::default()
        };

        let integrator = Integrator { raygen: &self.raygen, queries: &self.queries, rows: 1 };
        tracer.launch(graph, "real-time paths", inputs, integrator, frame.index, |pass| {
            RealtimeFrame {
                reprojection: traced.reprojection(pass, frame),
                cache: RadianceCache {
                    cells: cells.as_mut().map(|cells| pass.read_write(cells)).unwrap_or_default(),
                    ..cache
                },
                paths: traced.declare(|image| pass.write(image)),
                reservoirs: pass.write(&mut reservoirs),
                previous_reservoirs: pass.read_optional(previous_reservoirs.as_ref()),
                previous_g_buffer: pass.read_optional(traced.previous_g_buffer.as_ref()),
                padding: 0,
            }
        });

        if let Some(cells) = &mut cells {
            let mut pass = graph.compute("update radiance cache");
            let push = RadianceCache { cells: pass.read_write(cells), ..cache };
            pass.dispatch_pixels(
                &self.update_cache,
                UVec2::new(CACHE_ROW, slots / CACHE_ROW),
                push,
            );
        }
        traced
    }

    /// Writes the frame's radiance, from the traced signals or from denoised ones.
    pub fn modulate(
        &self,
        graph: &mut Graph,
        traced: &Traced,
        signals: &Signals,
        radiance: &mut Image,
    ) {
        let mut pass = graph.compute("modulate");
        let push = Modulate {
            size: radiance.size,
            albedos: pass.read(&traced.albedos),
            unfiltered: pass.read(&traced.unfiltered),
            signals: signals.each_ref().map(|signal| pass.read(signal)),
            radiance: pass.write(radiance),
        };
        pass.dispatch_pixels(&self.modulate, radiance.size, push);
    }
}

impl Traced {
    /// Declares one kind of access to each of the images.
    pub(super) fn declare(
        &mut self,
        mut access: impl FnMut(&mut Image) -> StorageIndex,
    ) -> PathImages {
        PathImages {
            g_buffer: access(&mut self.g_buffer),
            albedos: access(&mut self.albedos),
            unfiltered: access(&mut self.unfiltered),
            signals: self.signals.each_mut().map(&mut access),
            motion: access(&mut self.motion),
            previous_points: access(&mut self.previous_points),
        }
    }

    pub(super) fn reprojection(&self, pass: &mut Pass, frame: &Temporal) -> Reprojection {
        Reprojection {
            previous_from_scene: frame.previous_from_scene,
            previous: self.previous.read(pass),
            history_size: self.previous_g_buffer.as_ref().unwrap_or(&self.g_buffer).size,
            jitter_change: frame.jitter_change,
        }
    }
}
