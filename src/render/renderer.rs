//! The renderer, which owns the two backends and starts sessions on them.

use std::sync::OnceLock;

use anyhow::{Context, ensure};
use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_cpu::oidn::Oidn;
use triptych_picture::{Aov, Picture};

use super::backend::{Backend, Color, Delivery, Frame};
use super::cpu::Cpu;
use super::diagnosis::warn_of_ignored;
use super::method::{BackendKind, Machine, Method};
use super::schedule::{Sample, Schedule};
use super::timeline::{Memory, Timeline};
use super::vulkan::Vulkan;
use super::{Denoiser, Destination, DeviceOptions, Pipeline, RenderPlan, Session, Settings};
use crate::gpu::may_have_gpu;
use crate::graph::Description;
use crate::scene::Scene;

/// Renders scenes on the CPU and on one Vulkan device, which it starts when it first needs it.
///
/// It keeps the last scene and environment map, and for the next picture redoes only what has
/// changed. So reuse it.
pub struct Renderer {
    options: DeviceOptions,
    /// The Vulkan device, or the reason why none could be opened.
    pub(super) vulkan: OnceLock<Result<Vulkan>>,
    pub(super) cpu: Cpu,
    memory: Memory,
    cpu_name: String,
    may_have_gpu: bool,
}

impl Renderer {
    /// Makes a renderer. Without a usable Vulkan driver it offers only [`Pipeline::Cpu`].
    ///
    /// # Errors
    ///
    /// When `options` names a device, or asks for validation or a capture, and that is not available.
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        let vulkan = match options.requires_vulkan() {
            true => OnceLock::from(Ok(Vulkan::new(options).or_kind(ErrorKind::Unsupported)?)),
            false => OnceLock::new(),
        };
        Ok(Self::with(options.clone(), vulkan))
    }

    pub(super) fn with(options: DeviceOptions, vulkan: OnceLock<Result<Vulkan>>) -> Self {
        Self {
            options,
            vulkan,
            cpu: Cpu::default(),
            memory: Memory::default(),
            cpu_name: triptych_cpu::name(),
            may_have_gpu: may_have_gpu(),
        }
    }

    /// The Vulkan device's name, or the CPU's description if there is no device.
    pub fn device_name(&self) -> &str {
        self.vulkan().map_or(&self.cpu_name, |vulkan| &vulkan.info.name)
    }

    /// The pipelines that are available.
    pub fn pipelines(&self) -> Vec<Pipeline> {
        let all = Pipeline::ALL.iter().copied();
        all.filter(|&pipeline| self.unsupported_reason(pipeline).is_none()).collect()
    }

    /// Renders the scene in colour. If the picture is blank, black or washed out, a warning with
    /// the cause goes to [`log`].
    ///
    /// # Errors
    ///
    /// When a setting is out of range, the pipeline is not available, the environment map cannot be
    /// read, or the device runs out of memory or is lost. When validating, also on any validation
    /// message.
    pub fn render(&mut self, scene: &Scene, settings: &Settings) -> Result<Picture> {
        Ok(self.render_aovs(scene, settings, &[Aov::Color])?.remove(0))
    }

    /// Renders one picture for each of `aovs`, in that order.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn render_aovs(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Vec<Picture>> {
        self.session(scene, settings, aovs)?.finish()
    }

    /// Starts to render these AOVs, for a program that shows progress or may cancel.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn session<'a>(
        &'a mut self,
        scene: &'a Scene,
        settings: &Settings,
        aovs: &[Aov],
    ) -> Result<Session<'a>> {
        let plan = self.plan(scene, settings)?;
        if settings.triptych.is_some() {
            // A driver may compile shaders in their first frame, which the labels must not time.
            let plan = RenderPlan { keeps_history: false, ..plan.clone() };
            self.start(scene, plan, Destination::Pictures(vec![Aov::Instance]), None)?.run()?;
        }
        warn_of_ignored(scene.flat(), settings, aovs);
        if self.options.shaders.is_some() && plan.method.backend == BackendKind::Cpu {
            log::warn!(
                "`DeviceOptions::shaders` does nothing with `Pipeline::Cpu`, which runs no shader"
            );
        }
        self.start(scene, plan, Destination::Pictures(aovs.into()), None)
    }

    /// Resolves the settings for a scene, as a render would, and renders nothing. The plan has the
    /// camera's matrices, and the pipeline that `Auto` comes to.
    ///
    /// # Errors
    ///
    /// When a setting is out of range, or this machine cannot meet it.
    pub fn plan(&self, scene: &Scene, settings: &Settings) -> Result<RenderPlan> {
        let method = self.method(settings)?;
        RenderPlan::new(method, scene.flat(), settings).or_kind(ErrorKind::InvalidInput)
    }

    /// Does the setup that needs no scene: it opens the device and loads the environment map. Calling
    /// it is optional, and lets that work overlap with loading a model.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::plan`], and when the environment map cannot be read.
    pub fn prepare(&mut self, settings: &Settings, aovs: &[Aov]) -> Result<()> {
        let (backend, _) = self.backend(self.method(settings)?.backend)?;
        if aovs.contains(&Aov::Color) {
            backend.load_environment(&settings.sky).or_kind(ErrorKind::Device)?;
        }
        Ok(())
    }

    /// Makes a cut in a moving picture: the next one with [`Settings::history`] follows no other.
    pub fn clear_history(&mut self) {
        self.memory = Memory::default();
    }

    /// Frees what the renderer keeps of the last scene, to make room for loading the next.
    pub fn release_scene(&mut self) {
        self.clear_history();
        self.cpu.release_scene();
        self.vulkan.get_mut().into_iter().flatten().for_each(Backend::release_scene);
    }

    /// Shuts the device down, as dropping the renderer does, and reports any errors in doing so. Then
    /// writes the [capture](DeviceOptions::capture), if there is one.
    ///
    /// # Errors
    ///
    /// When an allocation has outlived the device or the capture cannot be written; when validating,
    /// also on any validation message.
    pub fn close(self) -> Result<()> {
        let vulkan = self.vulkan.into_inner().and_then(Result::ok);
        vulkan.map_or(Ok(()), Vulkan::close).or_kind(ErrorKind::Device)
    }

    /// Starts a session on the plan's backend, or resumes one.
    pub(crate) fn start<'a>(
        &'a mut self,
        scene: &'a Scene,
        plan: RenderPlan,
        destination: Destination,
        resumed: Option<Schedule>,
    ) -> Result<Session<'a>> {
        Session::new(self.backend(plan.method.backend)?, scene.flat(), plan, destination, resumed)
    }

    /// Checks the settings, and chooses the backend and the pipelines for them.
    pub(crate) fn method(&self, settings: &Settings) -> Result<Method> {
        self.method_with(settings, false)
    }

    fn method_with(&self, settings: &Settings, describes_graph: bool) -> Result<Method> {
        settings.check()?;
        if settings.denoiser_in_use() == Some(Denoiser::Oidn) {
            Oidn::get().context("`Settings::denoiser` oidn").or_kind(ErrorKind::Unsupported)?;
        }
        let machine = Machine {
            requires_vulkan: describes_graph || self.options.requires_vulkan(),
            describes_graph,
            captures: self
                .vulkan
                .get()
                .into_iter()
                .flatten()
                .any(|vulkan| vulkan.capture.is_some()),
            may_have_gpu: self.may_have_gpu,
            cpu_name: &self.cpu_name,
            device: &|| Ok(&self.vulkan()?.info),
        };
        Method::choose(&machine, settings).or_kind(ErrorKind::Unsupported)
    }

    /// Why a pipeline is not available, if it is not.
    pub(crate) fn unsupported_reason(&self, pipeline: Pipeline) -> Option<String> {
        match (pipeline != Pipeline::Cpu).then(|| self.vulkan())? {
            Ok(vulkan) => vulkan.info.unsupported_reason(pipeline).map(String::from),
            Err(why) => Some(why.to_string()),
        }
    }

    /// Describes the render graph of a frame that takes one sample and gives these AOVs. A `steady` one
    /// follows frames that are really rendered, and so has what they leave: a Hi-Z pyramid and the histories.
    pub(crate) fn describe(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: &[Aov],
        is_steady: bool,
    ) -> anyhow::Result<Description> {
        warn_of_ignored(scene.flat(), &Settings { history: true, ..settings.clone() }, aovs);
        let settings = &Settings { history: is_steady, samples: Some(1), ..settings.clone() };
        let plan = RenderPlan::new(self.method_with(settings, true)?, scene.flat(), settings)?;
        ensure!(
            plan.method.backend == BackendKind::Vulkan,
            "`Pipeline::Cpu`: it uses no Vulkan, and so has no render graph"
        );
        let mut session = self.start(scene, plan.clone(), Destination::Display, None)?;
        while is_steady && session.step()? {}
        let view = plan.view(&plan.pose, glam::DVec2::ZERO);
        let mut timeline =
            Timeline::new(self.memory.last_picture.as_ref(), scene.flat(), &plan, |_| true);
        let has_color = aovs.contains(&Aov::Color);
        let frame = Frame {
            sample: has_color.then(|| Sample {
                index: 0,
                rows: 0..plan.size[1],
                is_presented: true,
                is_last: true,
            }),
            color: match has_color && plan.is_temporal() {
                true => {
                    Color::Temporal(timeline.next_frame(scene.flat(), &plan, &view, 1).0.into())
                }
                false => Color::Accumulated,
            },
            picture_before: Some(timeline.picture_before(scene.flat(), &plan, &view)),
            passes: has_color
                .then(|| timeline.pass_request(scene.flat(), &plan, self.memory.link(&plan)))
                .flatten(),
            delivery: Delivery::Pictures(aovs),
            ..Frame::of(view)
        };
        self.vulkan_mut()?.describe(scene.flat(), &plan, &frame)
    }

    /// A backend, with the memory of the last picture that goes with it.
    fn backend(&mut self, kind: BackendKind) -> Result<(&mut dyn Backend, &mut Memory)> {
        if kind == BackendKind::Vulkan {
            self.vulkan()?;
        }
        let backend: &mut dyn Backend = match self.vulkan.get_mut() {
            Some(Ok(vulkan)) if kind == BackendKind::Vulkan => vulkan,
            _ => &mut self.cpu,
        };
        Ok((backend, &mut self.memory))
    }

    /// Returns the Vulkan device, which is opened on first use.
    pub(super) fn vulkan(&self) -> Result<&Vulkan> {
        let vulkan =
            self.vulkan.get_or_init(|| Vulkan::new(&self.options).or_kind(ErrorKind::Unsupported));
        vulkan.as_ref().map_err(|why| error(why.kind(), why))
    }

    pub(crate) fn vulkan_mut(&mut self) -> Result<&mut Vulkan> {
        self.vulkan()?;
        Ok(self.vulkan.get_mut().into_iter().flatten().next().expect("it has just been opened"))
    }
}

impl Default for Renderer {
    /// Makes a renderer with the default [`DeviceOptions`], which cannot fail.
    fn default() -> Self {
        Self::with(DeviceOptions::default(), OnceLock::new())
    }
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Renderer").field("options", &self.options).finish_non_exhaustive()
    }
}
