//! What a device keeps from one frame to the next, brought up to date for each.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use glam::UVec2;
use triptych_base::error::{Classify, ErrorKind, error};
use triptych_cpu::CpuScene;
use triptych_pass::Use;
use triptych_picture::Aov;
use triptych_scene::{FlatScene, Revision};

use super::effects::{Effects, TemporalEffects};
use crate::gpu::{self, Device, Format, Shaders, StaticBuffer, Uploader};
use crate::graph::{Executor, Persistent};
use crate::passes::accel::SceneAccel;
use crate::passes::denoise::Denoiser;
use crate::passes::hi_z::HiZ;
use crate::passes::history::Temporal;
use crate::passes::path::Paths;
use crate::passes::realtime::RealtimeLighting;
use crate::passes::skin::Skinner;
use crate::passes::svgf::Svgf;
use crate::passes::taa::Taa;
use crate::passes::upload::{GpuEnvironment, GpuGround, GpuScene, LightSampler};
use crate::passes::user::{IndexTables, Pass, UserPasses};
use crate::render::backend::Frame;
use crate::render::cache::Cached;
use crate::render::ground::GroundKey;
use crate::render::method::Technique;
use crate::render::{RenderPlan, Sky, aovs};

pub struct Resources {
    pub shaders: Shaders,
    pub effects: Effects,
    pub temporal: TemporalEffects,
    pub environment: Cached<Sky, GpuEnvironment>,
    /// The tone-mapped image of the last frame that was displayed.
    pub display: Cached<UVec2, Persistent<gpu::Image>>,
    accumulation: Cached<UVec2, Persistent<gpu::Image>>,
    ground: Cached<GroundKey, GpuGround>,
    scene: SceneResources,
}

/// A scene's buffers, acceleration structures and light BVHs, each built when a plan first needs it.
#[derive(Default)]
struct SceneResources {
    uploaded: Option<GpuScene>,
    accel: Option<SceneAccel>,
    lights: Option<LightSampler>,
    /// The table of each AOV of indices that a pass has needed, by the revision of the instances and whether they have LODs.
    index_tables: HashMap<Aov, Cached<(Revision, bool), StaticBuffer>>,
    /// The form for the software rasterizer, which can fill a visibility buffer here too, and for
    /// baking the ground's shadow.
    on_cpu: CpuScene,
}

/// The resources that one plan's frames use.
pub struct FrameResources<'a> {
    pub effects: &'a Effects,
    pub scene: &'a GpuScene,
    /// The pipeline of each panel: one, or the three of a triptych.
    pub panels: Vec<Panel<'a>>,
    /// What the path tracer needs, if the lighting is traced.
    pub paths: Option<Paths<'a>>,
    pub denoiser: Option<&'a Denoiser>,
    pub realtime: &'a RealtimeLighting,
    pub svgf: &'a Svgf,
    pub taa: &'a Taa,
    pub user: &'a UserPasses,
    /// The user's passes, and then those of a debug view.
    pub passes: Vec<Pass>,
    pub accel: Option<&'a SceneAccel>,
    pub index_tables: IndexTables<'a>,
    /// The Hi-Z pyramids, if occlusion culling is worth its passes.
    pub hi_z: Option<&'a HiZ>,
    pub environment: &'a GpuEnvironment,
    pub ground: Option<&'a GpuGround>,
    /// The mean of the samples so far.
    pub accumulation: &'a Persistent<gpu::Image>,
    /// The image to tone-map into, if the frame is displayed.
    pub display: Option<&'a Persistent<gpu::Image>>,
}

/// A pipeline, with the form of the scene that it alone needs.
#[derive(Clone, Copy)]
pub enum Panel<'a> {
    Compute,
    Mesh,
    Rt(&'a SceneAccel),
    Query(&'a SceneAccel),
    Vertex,
    Cpu(&'a FlatScene, &'a CpuScene),
}

impl Resources {
    pub fn new(shaders: Shaders) -> Self {
        let (environment, display, accumulation, ground, scene) = Default::default();
        Self {
            effects: Effects::new(&shaders),
            temporal: TemporalEffects::new(&shaders),
            shaders,
            environment,
            display,
            accumulation,
            ground,
            scene,
        }
    }

    /// The number of punctual lights in the scene that was last synced.
    pub fn light_count(&self) -> u32 {
        self.scene.uploaded.as_ref().map_or(0, |scene| scene.light_count)
    }

    pub fn release_scene(&mut self) {
        (self.scene, self.ground) = Default::default();
    }

    #[cfg(feature = "viewer")]
    pub fn adopt_scene(&mut self, scene: GpuScene) {
        self.scene = SceneResources { uploaded: Some(scene), ..Default::default() };
    }

    /// Readies the history images that a frame fills.
    pub fn advance(
        &mut self,
        device: &Arc<Device>,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<()> {
        if let Some(request) = &frame.passes {
            let passes = self.passes_of(device, plan);
            self.temporal.user.advance(device, &passes, request.link, plan.size.into())?;
        }
        frame.temporal().map_or(Ok(()), |temporal| self.advance_temporal(device, plan, temporal))
    }

    fn passes_of(&self, device: &Device, plan: &RenderPlan) -> Vec<Pass> {
        let debug = plan
            .debug_view
            .into_iter()
            .flat_map(|view| self.effects.debug.passes(view, device.limits()));
        plan.passes.iter().cloned().chain(debug).collect()
    }

    /// Readies the history images of the plan's temporal effects for a frame, and frees those of the others.
    fn advance_temporal(
        &mut self,
        device: &Arc<Device>,
        plan: &RenderPlan,
        frame: &Temporal,
    ) -> Result<()> {
        let (TemporalEffects { realtime, svgf, taa, .. }, size) =
            (&mut self.temporal, plan.size.into());
        let mut advance = || {
            match plan.is_realtime() {
                true => realtime.advance(device, frame, size)?,
                false => *realtime = RealtimeLighting::new(&self.shaders),
            }
            match plan.has_svgf {
                true => svgf.advance(device, frame, size)?,
                false => *svgf = Svgf::new(&self.shaders),
            }
            if plan.has_taa { taa.advance(device, frame, size) } else { Ok(()) }
        };
        advance().with_context(|| format!("`Settings::size` {}x{}", size.x, size.y))
    }

    /// Makes or updates all that a plan's frames need. When nothing has changed, this does no work.
    pub fn sync<'a>(
        &'a mut self,
        device: &Arc<Device>,
        executor: &mut Executor,
        scene: &'a FlatScene,
        plan: &RenderPlan,
        is_displayed: bool,
    ) -> Result<FrameResources<'a>> {
        let (size @ UVec2 { x: width, y: height }, max_side) =
            (UVec2::from(plan.size), device.limits().max_image_dimension);
        let naming_size = || format!("`Settings::size` {width}x{height}");
        ensure!(
            size.max_element() <= max_side,
            error(
                ErrorKind::Unsupported,
                format_args!("{}: the device allows {max_side} a side", naming_size())
            )
        );
        let passes = self.passes_of(device, plan);
        passes
            .iter()
            .try_for_each(|pass| pass.program.check_device(device, plan.size))
            .or_kind(ErrorKind::Unsupported)?;
        let image =
            |name, format| Persistent::image(device, name, size, format).with_context(naming_size);
        let accumulation =
            self.accumulation.get_or_make(&size, || image("radiance", Format::Rgba32Float))?;
        let display = is_displayed
            .then(|| self.display.get_or_make(&size, || image("output", Format::Rgba8)))
            .transpose()?;
        let environment =
            self.environment.get_or_make(&plan.sky, || upload_environment(device, &plan.sky))?;
        let ground = GroundKey::of(scene, plan).map(|key| {
            let bake = || {
                GpuGround::new(
                    device,
                    key.bake(&mut self.scene.on_cpu, scene, &environment.ground_light)?,
                )
            };
            self.ground.get_or_make(&key, bake)
        });
        let ground = ground.transpose()?;

        let TemporalEffects { hi_z, denoiser, realtime, svgf, taa, user } = &mut self.temporal;
        if plan.denoiser.is_none() {
            *denoiser = Cached::default();
        }
        let make_denoiser = || Denoiser::new(device, &self.shaders, size).with_context(naming_size);
        let denoiser =
            plan.denoiser.map(|_| denoiser.get_or_make(&size, make_denoiser)).transpose()?;

        self.scene.sync((device, executor), &self.effects.skinner, scene, plan, &passes)?;
        let (uploaded, panels, paths) = self.scene.for_plan(scene, plan)?;
        let culls_occluded = plan.culls
            && !matches!(panels[..], [Panel::Rt(_) | Panel::Query(_)] | [_, _, _])
            && uploaded.draw_order.benefits_from_occlusion_culling()
            && size.element_product() <= HiZ::MAX_PIXELS;
        let hi_z = culls_occluded
            .then(|| hi_z.get_or_make(&size, || HiZ::new(device, &self.shaders, size)))
            .transpose()?;
        Ok(FrameResources {
            effects: &self.effects,
            scene: uploaded,
            panels,
            paths,
            denoiser,
            realtime,
            svgf,
            taa,
            user,
            passes,
            accel: self.scene.accel.as_ref(),
            index_tables: self
                .scene
                .index_tables
                .iter()
                .filter_map(|(&aov, table)| Some((aov, table.latest()?)))
                .collect(),
            hi_z,
            environment,
            ground,
            accumulation,
            display,
        })
    }
}

impl SceneResources {
    fn sync(
        &mut self,
        (device, executor): (&Arc<Device>, &mut Executor),
        skinner: &Skinner,
        scene: &FlatScene,
        plan: &RenderPlan,
        passes: &[Pass],
    ) -> Result<()> {
        let previous = self.uploaded.take();
        let uploaded = self.uploaded.insert(upload_scene(previous, device, scene)?);
        skinner.sync(device, executor, scene, uploaded)?;
        let (techniques, blocks) =
            (plan.method.layout.techniques(), || passes.iter().map(|pass| &pass.program.block));
        if techniques.contains(&Technique::Cpu) {
            self.on_cpu.sync(scene)?;
        }
        let cannot_trace = || format!("cannot trace {} on {}", scene.label(), device.adapter.name);
        if plan.paths.is_some()
            || techniques.iter().any(|technique| technique.traces_rays())
            || blocks().any(|block| block.uses(Use::Rays))
        {
            let accel = SceneAccel::sync(self.accel.take(), device, executor, scene, uploaded);
            self.accel = Some(accel.with_context(cannot_trace)?);
        }
        if plan.paths.is_some() {
            self.lights = Some(
                LightSampler::sync(self.lights.take(), device, scene).with_context(cannot_trace)?,
            );
        }

        let names_instances = blocks().any(|block| block.uses(Use::Surface) || block.draws_scene());
        let is_needed = |aov: &&Aov| {
            aov.is_index() && blocks().any(|block| block.reads_aov(**aov))
                || **aov == Aov::Instance && names_instances
        };
        let key =
            (scene.revisions().instances, scene.models().iter().all(|model| model.has_lods()));
        for &aov in <Aov as strum::VariantArray>::VARIANTS.iter().filter(is_needed) {
            let upload = || {
                Uploader::new(device)
                    .table(&format!("{aov} indices"), &aovs::index_table(aov, scene))
            };
            self.index_tables.entry(aov).or_default().get_or_make(&key, upload)?;
        }
        Ok(())
    }

    /// The parts that a plan uses, once [`Self::sync`] has made them.
    fn for_plan<'a>(
        &'a self,
        scene: &'a FlatScene,
        plan: &RenderPlan,
    ) -> Result<(&'a GpuScene, Vec<Panel<'a>>, Option<Paths<'a>>)> {
        const UNSYNCED: &str = "the scene has not been synced";
        let accel = || self.accel.as_ref().context(UNSYNCED);
        let panels = plan.method.layout.techniques().iter().map(|technique| {
            Ok(match technique {
                Technique::Compute => Panel::Compute,
                Technique::Mesh => Panel::Mesh,
                Technique::Rt => Panel::Rt(accel()?),
                Technique::Query => Panel::Query(accel()?),
                Technique::Vertex => Panel::Vertex,
                Technique::Cpu => Panel::Cpu(scene, &self.on_cpu),
            })
        });
        let paths = plan.paths.zip(plan.method.tracer).map(|(settings, tracer)| {
            anyhow::Ok(Paths {
                settings,
                tracer,
                rays: accel()?,
                lights: self.lights.as_ref().context(UNSYNCED)?,
            })
        });
        Ok((
            self.uploaded.as_ref().context(UNSYNCED)?,
            panels.collect::<Result<_>>()?,
            paths.transpose()?,
        ))
    }
}

pub fn upload_scene(
    previous: Option<GpuScene>,
    device: &Arc<Device>,
    scene: &FlatScene,
) -> Result<GpuScene> {
    GpuScene::sync(previous, device, scene)
        .with_context(|| format!("cannot put {} on {}", scene.label(), device.adapter.name))
}

pub fn upload_environment(device: &Arc<Device>, sky: &Sky) -> Result<GpuEnvironment> {
    let light = sky.light()?;
    let upload = || {
        let _reservation = triptych_base::memory::reserve(
            16 * light.radiance.texels.len() as u64,
            "uploading it",
        )?;
        GpuEnvironment::new(device, &light, &crate::assets::albedo_tables())
    };
    upload().with_context(|| format!("cannot use the environment map {}", sky.name()))
}
