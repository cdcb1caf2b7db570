//! Pictures by the CPU pipeline, and what it keeps from one to the next.

use std::time::{Duration, Instant};

use anyhow::Result;
use glam::{DVec2, UVec2};

use super::assets::{Assets, keep, keep_posed};
use super::frame::VISIBILITY;
use super::pick::{Hit, Pick};
use super::pose::Pose;
use super::schedule::{Schedule, Step};
use super::{Background, Settings, Sky, outputs};
use crate::cpu::shade::{self, Film, Lighting, Tone};
use crate::cpu::{CpuScene, RasterStats, VisibilityBuffer};
use crate::graph::{Graph, PassTime};
use crate::import::sky::brdf_table;
use crate::passes::{self, ViewContext};
use crate::picture::{Aov, Picture, Values};
use crate::scene::{AlphaMode, Identity, Scene};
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
    /// Of the samples so far. A picture that is only to be looked at may need none.
    accumulation: Vec<[f32; 4]>,
    display: Vec<[u8; 4]>,
    /// What the user has been told that the last picture lacked.
    left_out: Option<String>,
}

/// A scene and settings that have been checked and made ready.
pub(super) struct CpuJob<'a> {
    scene: &'a Scene,
    settings: &'a Settings,
    pub pose: Pose,
    frozen: Option<View>,
    cpu_scene: &'a CpuScene,
    sky: &'a mut Option<(Sky, shade::Sky)>,
    images: &'a mut Images,
    /// Of the last frame.
    pub last_times: Vec<PassTime>,
    pub last_stats: RasterStats,
}

impl Cpu {
    pub fn prepare_sky(&mut self, which: &Sky) -> Result<()> {
        keep(&mut self.sky, which, || light_of(which)).map(drop)
    }

    pub fn prepare_scene(&mut self, scene: &Scene) -> Result<()> {
        let identity = scene.identity();
        let cpu_scene = CpuScene::try_after(None, scene, identity.has_lods())?;
        self.cpu_scene = Some((identity, cpu_scene));
        Ok(())
    }

    pub fn forget_scene(&mut self) {
        (self.cpu_scene, self.images.left_out, self.images.visibility.oit_fragments) =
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
        let cpu_scene = keep_posed(cpu_scene, scene, |earlier, levels| {
            CpuScene::try_after(earlier, scene, levels)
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

/// What the CPU does not draw of a scene's materials, as a sentence.
pub(super) fn omission(scene: &Scene) -> Option<String> {
    let layers = scene.layer_names();
    (!layers.is_empty()).then(|| format!("the cpu pipeline leaves out {}", layers.join(", ")))
}

fn light_of(which: &Sky) -> Result<shade::Sky> {
    let light = which.light()?;
    let step = format_args!("preparing the sky {}", which.name());
    let _room = crate::memory::reserve(size_of_val(&light.radiance.texels[..]) as u64, step)?;
    Ok(shade::Sky::new(light, brdf_table()))
}

impl CpuJob<'_> {
    /// Outputs other than colour are sampled `offset` from the pixel's centre.
    pub fn pictures(&mut self, aovs: &[Aov], offset: DVec2) -> Result<Vec<Picture>> {
        let settings = self.settings;
        let keeps_accumulation = self.keeps_accumulation();
        let is_resized = self.images.visibility.size != UVec2::from(settings.size);
        let own_bytes = if is_resized { size_of::<[u32; 2]>() } else { 0 };
        let room = outputs::reserve(self.scene, settings, aovs, own_bytes)?;
        self.images.visibility.resize(settings.size.into());
        if aovs.contains(&Aov::Color) {
            let Images { visibility, accumulation, display, .. } = &mut *self.images;
            sized(accumulation, if keeps_accumulation { visibility.pixels.len() } else { 0 });
            sized(display, visibility.pixels.len());
        }
        drop(room);
        let samples = if aovs.contains(&Aov::Color) { settings.sample_count() } else { 0 };
        let mut last_jitter = None;
        for step in Schedule::new(settings.size, samples, settings.seed, u32::MAX).steps() {
            let view = self.view(&self.pose, step.jitter);
            self.draw(&view, true)?;
            self.shade(&view, step.sample_index, keeps_accumulation, step.is_shown)?;
            last_jitter = Some(step.jitter);
        }
        // The other outputs need a frame at their offset that takes every surface for solid.
        let view = self.view(&self.pose, offset);
        if aovs.iter().any(|&aov| aov != Aov::Color)
            && (last_jitter != Some(offset) || self.blends())
        {
            self.draw(&view, false)?;
        }
        let mut pictures: Vec<Picture> = Vec::new();
        for &aov in aovs {
            let again = pictures.iter().find(|picture| picture.aov == aov).cloned();
            pictures.push(again.unwrap_or_else(|| self.take_output(&view, aov)));
        }
        Ok(pictures)
    }

    /// For a window: adds a sample, if there is one to add, and returns the picture so far.
    pub fn step(&mut self, step: Option<Step>) -> Result<Picture> {
        let UVec2 { x: width, y: height } = self.settings.size.into();
        if let Some(Step { jitter, sample_index, .. }) = step {
            let view = self.view(&self.pose, jitter);
            self.draw(&view, true)?;
            self.shade(&view, sample_index, true, true)?;
        } else {
            let (Images { accumulation, display, .. }, settings) =
                (&mut *self.images, self.settings);
            let display = (sized(display, accumulation.len()), tone(settings));
            self.cpu_scene.retonemap(
                settings.size.into(),
                settings.background.backdrop(),
                accumulation,
                display,
            );
        }
        Ok(Picture::from_rgba8(width, height, self.images.display.clone()))
    }

    pub fn view(&self, pose: &Pose, jitter: DVec2) -> View {
        self.settings.view(pose, self.scene, jitter)
    }

    /// Whether the picture has floats. Over the sky, only their alpha tells what the model covers.
    fn keeps_accumulation(&self) -> bool {
        let Settings { keeps_floats, background, .. } = *self.settings;
        keeps_floats || self.settings.sample_count() > 1 || background == Background::Sky
    }

    fn blends(&self) -> bool {
        self.scene.materials.iter().any(|material| material.alpha == AlphaMode::Blend)
    }

    /// The first half of a frame: the visibility image.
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
            time(VISIBILITY, "cull and bin", drawn.culling),
            time(VISIBILITY, "rasterize", drawn.rasterizing),
        ];
        self.last_stats = drawn;
        Ok(())
    }

    /// The second half: adds a sample to the earlier ones, and tone-maps their mean if it `shows`.
    pub fn shade(
        &mut self,
        view: &View,
        sample_index: u32,
        keeps_accumulation: bool,
        shows: bool,
    ) -> Result<()> {
        let (settings, Images { visibility, accumulation, display, left_out }) =
            (self.settings, &mut *self.images);
        if std::mem::replace(left_out, omission(self.scene)) != *left_out {
            left_out.iter().for_each(|it| log::warn!("{it}"));
        }
        let sky = keep(self.sky, &settings.sky, || light_of(&settings.sky))?;
        let (start, count) = (Instant::now(), visibility.pixels.len());
        let (z_up, backdrop) = (settings.camera.z_up, settings.background.backdrop());
        let film = Film {
            accumulation: keeps_accumulation.then(|| sized(accumulation, count)),
            sample_index,
            display: shows.then(|| (sized(display, count), tone(settings))),
        };
        let context =
            self.cpu_scene.view_context(self.scene, view, visibility, settings.anisotropy as f32);
        context.shade(&Lighting { sky, z_up, backdrop }, film);
        self.last_times.push(time("shading", "shade and tonemap", start.elapsed()));
        Ok(())
    }

    /// The last frame must have been drawn with `view`.
    fn take_output(&mut self, view: &View, aov: Aov) -> Picture {
        let keeps_accumulation = self.keeps_accumulation();
        let Images { visibility, accumulation, display, .. } = &mut *self.images;
        let context = self.cpu_scene.view_context(
            self.scene,
            view,
            visibility,
            self.settings.anisotropy as f32,
        );
        let values = match outputs::code_of(aov) {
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
        Picture { width: view.size.x, height: view.size.y, aov, values, display }
    }

    /// What a pixel sees, in a picture of this size.
    pub fn pick(&self, size: UVec2, pixel: UVec2) -> Result<Option<Hit>> {
        let (pick, mut vis_buffer) =
            (Pick::new(&self.pose, size, pixel), VisibilityBuffer::default());
        self.cpu_scene.draw(
            self.scene,
            &pick.view(&self.scene.bounds, self.settings.drawn_error()),
            true,
            None,
            &mut vis_buffer,
        )?;
        Ok(pick.hit(self.scene, vis_buffer.pixels[0]))
    }
}

/// For the triptych: draws the shot's scissor here and now, and has the graph copy it in.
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

fn tone(settings: &Settings) -> Tone {
    Tone { curve: settings.tonemap.curve(), exposure: settings.exposure }
}

fn time(group: &str, name: &str, spent: Duration) -> PassTime {
    PassTime { group: group.into(), name: name.into(), milliseconds: spent.as_secs_f64() * 1e3 }
}

/// Fresh zeros cost nothing until the threads that shade write over them.
fn sized<T: bytemuck::Zeroable>(image: &mut Vec<T>, count: usize) -> &mut [T] {
    if image.len() != count {
        *image = bytemuck::zeroed_vec(count);
    }
    image
}
