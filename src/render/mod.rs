//! The [`Renderer`], which owns the device and the cached scene, and runs the frames of a picture.
//!
//! `frame` lists the passes of one frame.

mod agreement;
mod assets;
mod bench;
mod camera;
mod capture;
mod choice;
mod counts;
mod cpu;
pub(crate) mod diagnosis;
mod exposure;
mod frame;
mod job;
#[cfg(feature = "viewer")]
pub(crate) mod live;
mod outputs;
mod pick;
mod pipeline;
mod pose;
mod schedule;
pub(crate) mod sequence;
mod settings;
mod silhouette;
#[cfg(test)]
mod tests;
mod triptych;
mod view;
mod vulkan;

use std::sync::OnceLock;

pub(crate) use agreement::{Agreement, Rendering};
use anyhow::{Result, anyhow, ensure};
pub(crate) use assets::Prepared;
pub(crate) use bench::Timing;
pub use camera::Camera;
use choice::Choice;
pub(crate) use counts::Counts;
use cpu::Cpu;
pub(crate) use exposure::Meter;
use glam::DVec2;
pub(crate) use pick::Hit;
pub use pipeline::Pipeline;
pub(crate) use pose::Pose;
pub(crate) use settings::ProgressCallback;
pub use settings::{Background, DeviceOptions, Lighting, Settings, Sky, Tonemap};
pub(crate) use triptych::{Panel, Triptych};
use triptych_base::error::{Classify, ErrorKind};
use triptych_picture::{Aov, Picture};
use triptych_scene::Scene;
pub(crate) use vulkan::Vulkan;

pub use crate::gpu::Feature;
use crate::graph::Description;

/// Renders scenes on the CPU and on one Vulkan device, which it starts when it first needs it.
///
/// It caches the last scene and environment map, so a second picture of them is quick.
pub struct Renderer {
    options: DeviceOptions,
    /// The Vulkan device, or the reason why none could be opened.
    vulkan: OnceLock<Result<Vulkan, String>>,
    cpu: Cpu,
    cpu_name: String,
}

impl Renderer {
    /// Makes a renderer. Without a usable Vulkan driver it offers only [`Pipeline::Cpu`].
    ///
    /// # Errors
    ///
    /// When `options` names a device or asks for validation, and that is not available.
    pub fn new(options: &DeviceOptions) -> crate::Result<Self> {
        let vulkan = match options.requires_vulkan() {
            true => OnceLock::from(Ok(Vulkan::new(options).or_kind(ErrorKind::Unsupported)?)),
            false => OnceLock::new(),
        };
        Ok(Self { options: options.clone(), vulkan, ..Self::default() })
    }

    /// The Vulkan device's name, or the CPU's description if there is no device.
    pub fn device_name(&self) -> &str {
        self.vulkan().map_or(&self.cpu_name, |vulkan| &vulkan.device.adapter.name)
    }

    /// The pipelines that are available.
    pub fn pipelines(&self) -> Vec<Pipeline> {
        Pipeline::ALL
            .into_iter()
            .filter(|&pipeline| self.unsupported_reason(pipeline).is_none())
            .collect()
    }

    /// Renders the scene in colour. If the picture is blank, black or washed out, a warning with
    /// the cause goes to [`log`].
    ///
    /// # Errors
    ///
    /// When a setting is out of range, the pipeline is not available, the environment map cannot be
    /// read, or the device runs out of memory or is lost. When validating, also on any validation
    /// message.
    pub fn render(&mut self, scene: &crate::Scene, settings: &Settings) -> crate::Result<Picture> {
        Ok(self.render_aovs(scene, settings, &[Aov::Color])?.remove(0))
    }

    /// Renders one picture for each of `aovs`, in that order.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn render_aovs(
        &mut self,
        scene: &crate::Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> crate::Result<Vec<Picture>> {
        self.render_model(&scene.0, settings, aovs)
    }

    pub(crate) fn render_model(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> crate::Result<Vec<Picture>> {
        let mut render = || {
            let mut pictures = self.pictures(scene, settings, aovs, DVec2::ZERO)?;
            if pictures.iter().any(|picture| diagnosis::needs_floats(picture, settings)) {
                let settings = Settings { keeps_floats: true, ..settings.clone() };
                pictures = self.pictures(scene, &settings, aovs, DVec2::ZERO)?;
            }
            diagnosis::warn(scene, settings, &pictures).map(|()| pictures)
        };
        render().or_kind(ErrorKind::Device)
    }

    /// Auto-exposure: returns the [`Settings::exposure`] that takes the pixels that the scene
    /// covers to middle grey, or as near as their highlights allow. It costs one low-resolution
    /// render.
    ///
    /// ```
    /// # let scene = triptych::Scene::built_in();
    /// # let (mut renderer, mut settings) = (triptych::Renderer::default(), triptych::Settings::default());
    /// # settings.pipeline = triptych::Pipeline::Cpu;
    /// settings.exposure = renderer.meter(&scene, &settings)?;
    /// # triptych::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn meter(&mut self, scene: &crate::Scene, settings: &Settings) -> crate::Result<f32> {
        self.meter_model(&scene.0, settings)
    }

    pub(crate) fn meter_model(&mut self, scene: &Scene, settings: &Settings) -> crate::Result<f32> {
        let mut meter = Meter::default();
        self.measure(&mut meter, scene, settings).map(|()| meter.stops()).or_kind(ErrorKind::Device)
    }

    /// Adds one view to a meter.
    pub(crate) fn measure(
        &mut self,
        meter: &mut Meter,
        scene: &Scene,
        settings: &Settings,
    ) -> Result<()> {
        meter.measure(settings, |small| {
            Ok(self.pictures(scene, small, &[Aov::Color], DVec2::ZERO)?.remove(0))
        })
    }

    /// Shuts the device down, as dropping the renderer does, and reports any errors in doing so.
    ///
    /// # Errors
    ///
    /// When an allocation has outlived the device; when validating, also on any validation message.
    pub fn close(self) -> crate::Result<()> {
        let vulkan = self.vulkan.into_inner().and_then(Result::ok);
        vulkan.map_or(Ok(()), Vulkan::close).or_kind(ErrorKind::Device)
    }

    /// Frees the cached scene, to make room for loading the next.
    pub(crate) fn forget_scene(&mut self) {
        self.cpu.forget_scene();
        if let Some(Ok(vulkan)) = self.vulkan.get_mut() {
            vulkan.cache.forget_scene();
            // A lost device is reported by whatever uses it next.
            _ = vulkan.device.memory_stats();
        }
    }

    /// Why a pipeline is not available, if it is not.
    pub(crate) fn unsupported_reason(&self, pipeline: Pipeline) -> Option<String> {
        match pipeline {
            Pipeline::Cpu => None,
            _ => self.vulkan().map_or_else(
                |why| Some(why.to_string()),
                |vulkan| vulkan.unsupported_reason(pipeline),
            ),
        }
    }

    /// Chooses the pipeline to draw with. Fails if the one that was named is not available.
    pub(crate) fn choose(&self, settings: &Settings, scene: Option<&Scene>) -> Result<Choice> {
        ensure!(
            !settings.is_on_cpu() || self.options.capture.is_none(),
            "--capture: the cpu pipeline uses no Vulkan"
        );
        Choice::new(&self.options, settings, scene, || self.vulkan())
    }

    /// Returns the settings with `Auto` resolved to the pipeline that draws this scene.
    fn resolve(&self, scene: &Scene, settings: &Settings) -> Result<Settings> {
        Ok(Settings { pipeline: self.choose(settings, Some(scene))?.pipeline, ..settings.clone() })
    }

    /// Does the setup that needs no scene, so that it can overlap with loading one.
    pub(crate) fn prepare(&mut self, settings: &Settings, aovs: &[Aov]) -> Result<()> {
        match self.choose(settings, None)?.pipeline {
            Pipeline::Cpu if aovs.contains(&Aov::Color) && !settings.has_traced_lighting() => {
                self.cpu.prepare_sky(&settings.sky)
            }
            _ => Ok(()),
        }
    }

    /// The name of the processor that these pipelines run on: the Vulkan device, or the CPU alone.
    pub(crate) fn name_for(&self, pipelines: &[Pipeline]) -> &str {
        if pipelines == [Pipeline::Cpu] { &self.cpu_name } else { self.device_name() }
    }

    /// Describes the render graph of a frame that takes one sample and gives these AOVs.
    pub(crate) fn describe(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Description> {
        ensure!(
            !settings.is_on_cpu(),
            "--pipeline cpu: it uses no Vulkan, and so has no render graph"
        );
        self.vulkan_mut()?.describe(scene, settings, aovs)
    }

    /// Renders one picture for each AOV. All but colour are sampled `offset` from the pixel's
    /// centre.
    fn pictures(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
        offset: DVec2,
    ) -> Result<Vec<Picture>> {
        let settings = &self.resolve(scene, settings)?;
        match settings.is_on_cpu() {
            true => self.cpu.job(scene, settings)?.pictures(aovs, offset),
            false => self.vulkan_mut()?.job(scene, settings)?.pictures(aovs, offset),
        }
    }

    /// Returns the Vulkan device, which is opened on first use.
    fn vulkan(&self) -> Result<&Vulkan> {
        let start = || Vulkan::new(&self.options).map_err(|error| format!("{error:#}"));
        self.vulkan.get_or_init(start).as_ref().map_err(|why| anyhow!("{why}"))
    }

    pub(crate) fn vulkan_mut(&mut self) -> Result<&mut Vulkan> {
        self.vulkan()?;
        Ok(self
            .vulkan
            .get_mut()
            .and_then(|vulkan| vulkan.as_mut().ok())
            .expect("it has just started"))
    }
}

impl Default for Renderer {
    /// Makes a renderer with the default [`DeviceOptions`], which cannot fail.
    fn default() -> Self {
        let (options, vulkan, cpu) = Default::default();
        Self { options, vulkan, cpu, cpu_name: triptych_cpu::name() }
    }
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Renderer").field("options", &self.options).finish_non_exhaustive()
    }
}
