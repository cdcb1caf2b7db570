//! Renders pictures with the CPU pipeline, and caches its state from one to the next.

use std::time::{Duration, Instant};

use anyhow::Result;
use glam::{DVec2, UVec2};
use triptych_cpu::shade::{
    Film, Lighting, TonemapSettings, {self},
};
use triptych_cpu::{CpuScene, RasterStats, VisibilityBuffer};
use triptych_picture::{Aov, Picture, Values};
use triptych_scene::{AlphaMode, Identity, Scene};

use super::assets::{Assets, cached, cached_for_scene};
use super::frame::VISIBILITY;
use super::pick::{Hit, Pick};
use super::pose::Pose;
use super::schedule::{Schedule, Step};
use super::{Background, Settings, Sky, outputs};
use crate::assets::brdf_lut;
use crate::graph::{Graph, PassTime};
use crate::passes::{
    ViewContext, {self},
};
use crate::shared::View;

#[derive(Default)]
pub(crate) struct Cpu {
    cpu_scene: Option<(Identity, CpuScene)>,
    sky: Option<(Sky, shade::Sky)>,
    images: Images,
}

#[derive(Default)]
struct Images {
    visibility: VisibilityBuffer,
    /// The mean of the samples so far. It may be empty if only the display image is wanted.
    accumulation: Vec<[f32; 4]>,
    display: Vec<[u8; 4]>,
    /// The last warning about unsupported material layers, kept so that it is not repeated.
    last_warning: Option<String>,
}

/// A render on the CPU, with its settings validated and its scene prepared.
pub(super) struct CpuJob<'a> {
    scene: &'a Scene,
    settings: &'a Settings,
    pub pose: Pose,
    frozen: Option<View>,
    cpu_scene: &'a CpuScene,
    sky: &'a mut Option<(Sky, shade::Sky)>,
    images: &'a mut Images,
    /// The pass timings of the last frame.
    pub last_times: Vec<PassTime>,
    pub last_stats: RasterStats,
}

impl Cpu {
    pub fn prepare_sky(&mut self, which: &Sky) -> Result<()> {
        cached(&mut self.sky, which, || load_environment(which)).map(drop)
    }

    pub fn prepare_scene(&mut self, scene: &Scene) -> Result<()> {
        let identity = scene.identity();
        let cpu_scene = CpuScene::try_new(None, scene, identity.has_lods())?;
        self.cpu_scene = Some((identity, cpu_scene));
        Ok(())
    }

    pub fn forget_scene(&mut self) {
        (self.cpu_scene, self.images.last_warning, self.images.visibility.oit_fragments) =
            (None, None, None);
    }

    /// Takes over what another thread has prepared.
    pub fn adopt(&mut self, other: Self) {
        self.cpu_scene = other.cpu_scene.or(self.cpu_scene.take());
        self.sky = other.sky.or(self.sky.take());
    }

    pub(super) fn job<'a>(
        &'a mut self,
        scene: &'a Scene,
        settings: &'a Settings,
    ) -> Result<CpuJob<'a>> {
        settings.check()?;
        let pose = settings.camera.pose(scene, settings.aspect())?;
        settings.prepare_lods(scene)?;
        let Self { cpu_scene, sky, images } = self;
        let cpu_scene = cached_for_scene(cpu_scene, scene, |previous, with_lods| {
            CpuScene::try_new(previous, scene, with_lods)
        })?;
        Ok(CpuJob {
            scene,
            settings,
            pose,
            frozen: settings.frozen_view(scene)?,
            cpu_scene,
            sky,
            images,
            last_times: Vec::new(),
            last_stats: RasterStats::default(),
        })
    }
}

/// A sentence that names the scene's material layers that the CPU pipeline does not shade, if any.
pub(super) fn unsupported_layers_warning(scene: &Scene) -> Option<String> {
    let layers = scene.layer_names();
    (!layers.is_empty()).then(|| format!("the cpu pipeline leaves out {}", layers.join(", ")))
}

fn load_environment(which: &Sky) -> Result<shade::Sky> {
    let light = which.light()?;
    let step = format_args!("preparing the sky {}", which.name());
    let _reservation =
        triptych_base::memory::reserve(size_of_val(&light.radiance.texels[..]) as u64, step)?;
    Ok(shade::Sky::new(light, &brdf_lut()))
}

impl CpuJob<'_> {
    /// Renders one picture for each AOV. All but colour are sampled `offset` from the pixel's
    /// centre.
    pub fn pictures(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Vec<Picture>> {
        let settings = self.settings;
        let keeps_accumulation = self.keeps_accumulation();
        let is_resized = self.images.visibility.size != UVec2::from(settings.size);
        let own_bytes = if is_resized { size_of::<[u32; 2]>() } else { 0 };
        let reservation = outputs::reserve(self.scene, settings, aovs, own_bytes)?;
        self.images.visibility.resize(settings.size.into());
        if aovs.contains(&Aov::Color) {
            let Images { visibility, accumulation, display, .. } = &mut *self.images;
            resized(accumulation, if keeps_accumulation { visibility.pixels.len() } else { 0 });
            resized(display, visibility.pixels.len());
        }
        drop(reservation);
        let samples = if aovs.contains(&Aov::Color) { settings.sample_count() } else { 0 };
        let mut last_jitter = None;
        for step in Schedule::new(settings.size, samples, settings.seed, u32::MAX).steps() {
            let view = self.view(&self.pose, step.jitter);
            self.draw(&view, true)?;
            self.shade(&view, step.sample_index, keeps_accumulation, step.is_presented)?;
            last_jitter = Some(step.jitter);
        }
        // The other AOVs need a frame, jittered by `offset`, that treats every surface as opaque.
        let view = self.view(&self.pose, offset);
        if aovs.iter().any(|&aov| aov != Aov::Color)
            && (last_jitter != Some(offset) || self.blends())
        {
            self.draw(&view, false)?;
        }
        let mut pictures: Vec<Picture> = Vec::new();
        for &aov in aovs {
            let duplicate = pictures.iter().find(|picture| picture.aov() == aov).cloned();
            pictures.push(duplicate.unwrap_or_else(|| self.take_output(&view, aov)));
        }
        Ok(pictures)
    }

    /// Accumulates `step`, if there is one, and returns the tone-mapped picture for a window.
    pub fn step(&mut self, step: Option<Step>) -> Result<Picture> {
        let UVec2 { x: width, y: height } = self.settings.size.into();
        if let Some(Step { jitter, sample_index, .. }) = step {
            let view = self.view(&self.pose, jitter);
            self.draw(&view, true)?;
            self.shade(&view, sample_index, true, true)?;
        } else {
            let (Images { accumulation, display, .. }, settings) =
                (&mut *self.images, self.settings);
            let display = (resized(display, accumulation.len()), tone(settings));
            self.cpu_scene.retonemap(
                settings.size.into(),
                settings.background.backdrop(),
                accumulation,
                display,
            );
        }
        Ok(triptych_picture::from_rgba8(width, height, self.images.display.clone()))
    }

    pub fn view(&self, pose: &Pose, jitter: DVec2) -> View {
        self.settings.view(pose, self.scene, jitter)
    }

    /// Whether HDR values are accumulated. Over an environment map, only their alpha gives
    /// coverage.
    fn keeps_accumulation(&self) -> bool {
        let Settings { keeps_floats, background, .. } = *self.settings;
        keeps_floats || self.settings.sample_count() > 1 || background == Background::Sky
    }

    fn blends(&self) -> bool {
        self.scene.materials.iter().any(|material| material.alpha == AlphaMode::Blend)
    }

    /// Culls and rasterizes the visibility buffer: the first half of a frame.
    pub fn draw(&mut self, view: &View, is_for_color: bool) -> Result<()> {
        self.images.visibility.oit_fragments = (is_for_color && self.blends()).then(Vec::new);
        let visibility = &mut self.images.visibility;
        let drawn = self.cpu_scene.draw(
            self.scene,
            view,
            self.settings.cull,
            self.frozen.as_ref(),
            visibility,
        )?;
        self.last_times = vec![
            pass_time(VISIBILITY, "cull and bin", drawn.culling),
            pass_time(VISIBILITY, "rasterize", drawn.rasterizing),
        ];
        self.last_stats = drawn;
        Ok(())
    }

    /// Shades the visibility buffer as one more sample, and optionally tone-maps the mean: the
    /// second half of a frame.
    pub fn shade(
        &mut self,
        view: &View,
        sample_index: u32,
        keeps_accumulation: bool,
        tonemaps: bool,
    ) -> Result<()> {
        let (settings, Images { visibility, accumulation, display, last_warning }) =
            (self.settings, &mut *self.images);
        if std::mem::replace(last_warning, unsupported_layers_warning(self.scene)) != *last_warning
        {
            last_warning.iter().for_each(|warning| log::warn!("{warning}"));
        }
        let sky = cached(self.sky, &settings.sky, || load_environment(&settings.sky))?;
        let (start, count) = (Instant::now(), visibility.pixels.len());
        let (z_up, backdrop) = (settings.camera.z_up, settings.background.backdrop());
        let film = Film {
            accumulation: keeps_accumulation.then(|| resized(accumulation, count)),
            sample_index,
            display: tonemaps.then(|| (resized(display, count), tone(settings))),
        };
        let context =
            self.cpu_scene.view_context(self.scene, view, visibility, settings.anisotropy as f32);
        context.shade(&Lighting { sky, z_up, backdrop }, film);
        self.last_times.push(pass_time("shading", "shade and tonemap", start.elapsed()));
        Ok(())
    }

    /// Takes one AOV from the last frame, which must have been drawn with `view`.
    fn take_output(&mut self, view: &View, aov: Aov) -> Picture {
        let keeps_accumulation = self.keeps_accumulation();
        let Images { visibility, accumulation, display, .. } = &mut *self.images;
        let context = self.cpu_scene.view_context(
            self.scene,
            view,
            visibility,
            self.settings.anisotropy as f32,
        );
        let values = match outputs::shader_code(aov) {
            Some(code) => Values::Floats(context.aov(code, aov.channels())),
            None if aov.is_index() => {
                Values::Ids(outputs::indices(aov, &visibility.pixels, self.scene))
            }
            None if keeps_accumulation => {
                Values::Floats(std::mem::take(accumulation).into_flattened())
            }
            None => Values::Absent,
        };
        let display = (aov == Aov::Color).then(|| std::mem::take(display));
        triptych_picture::from_parts(view.size.into(), aov, values, display)
    }

    /// Finds the surface under `pixel`, in a picture of this size.
    pub fn pick(&self, size: UVec2, pixel: UVec2) -> Result<Option<Hit>> {
        let (pick, mut vis_buffer) =
            (Pick::new(&self.pose, size, pixel), VisibilityBuffer::default());
        self.cpu_scene.draw(
            self.scene,
            &pick.view(&self.scene.bounds, self.settings.effective_lod_error()),
            true,
            None,
            &mut vis_buffer,
        )?;
        Ok(pick.hit(self.scene, vis_buffer.pixels[0]))
    }
}

/// Rasterizes a triptych panel on the CPU at once, and declares its upload into `target`.
pub(super) fn visibility(
    graph: &mut Graph,
    assets: &Assets,
    context: &ViewContext,
    target: &mut passes::VisibilityBuffer,
) {
    let (scene, cpu_scene) = assets.on_cpu.expect("assets suit their pipeline");
    let (View { scissor_min, scissor_end, .. }, mut vis_buffer) =
        (context.view, VisibilityBuffer::default());
    vis_buffer.oit_fragments = target.fragments.is_some().then(Vec::new);
    match cpu_scene.draw(scene, &context.view, context.culls_cones, None, &mut vis_buffer) {
        Ok(drawn) => {
            graph.record_host_time("rasterize on the CPU", drawn.culling + drawn.rasterizing)
        }
        Err(error) => graph.refuse(error),
    }
    graph.write_pixels(&mut target.image, [scissor_min, scissor_end], &vis_buffer.pixels);
    if let Some((fragments, oit_fragments)) =
        target.fragments.as_mut().zip(vis_buffer.oit_fragments)
    {
        fragments.adopt(graph, &oit_fragments);
    }
}

fn tone(settings: &Settings) -> TonemapSettings {
    TonemapSettings { curve: settings.tonemap.curve(), exposure: settings.exposure }
}

fn pass_time(group: &str, name: &str, elapsed: Duration) -> PassTime {
    PassTime { group: group.into(), name: name.into(), milliseconds: elapsed.as_secs_f64() * 1e3 }
}

/// Reallocates `image` if its length is not `count`. Zeroed pages cost nothing until the shading
/// threads first write to them.
fn resized<T: bytemuck::Zeroable>(image: &mut Vec<T>, count: usize) -> &mut [T] {
    if image.len() != count {
        *image = bytemuck::zeroed_vec(count);
    }
    image
}
