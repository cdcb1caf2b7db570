//! The device resources that frames use, created on demand and cached until their inputs change.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use glam::UVec2;
use triptych_cpu::CpuScene;
use triptych_scene::{Identity, MemoryFootprint, Scene};

use super::{Cpu, Pipeline, Settings, Sky};
use crate::gpu::{
    Device, Format, {self},
};
use crate::graph::{Executor, Graph, Persistent};
use crate::passes::ViewContext;
use crate::passes::accel::RayScene;
use crate::passes::denoise::Guides;
use crate::passes::hi_z::HiZHistory;
use crate::passes::path::Tracer;
use crate::passes::upload::{GpuEnvironment, GpuScene};
use crate::shared::View;

/// The host memory of the tables that are staged for upload.
const UPLOAD_FOOTPRINT: MemoryFootprint =
    MemoryFootprint { primitive: 1000, triangle: 4, vertex: 0, instance: 150 };
/// The host memory for building the BLASes, the TLAS and the table of emitters.
const RAY_SCENE_FOOTPRINT: MemoryFootprint =
    MemoryFootprint { primitive: 1000, triangle: 8, vertex: 0, instance: 250 };

pub struct Assets<'a> {
    pub scene: &'a GpuScene,
    /// The acceleration structures, if a pipeline or the lighting traces rays.
    pub rays: Option<&'a RayScene>,
    /// How lighting rays are traced, if the lighting is hybrid or path traced.
    pub tracer: Option<Tracer>,
    /// The denoiser's guide images, if traced lighting is denoised.
    pub guides: Option<&'a [Persistent<gpu::Image>; 5]>,
    /// The previous frame's Hi-Z pyramid, if occlusion culling is worth its passes.
    pub history: Option<&'a HiZHistory>,
    pub frozen: Option<View>,
    /// The scene for the software rasterizer, if the CPU draws a panel of a triptych.
    pub on_cpu: Option<(&'a Scene, &'a CpuScene)>,
    pub sky: &'a GpuEnvironment,
    pub radiance: &'a Persistent<gpu::Image>,
}

#[derive(Default)]
pub struct Cache {
    scene: Option<(Identity, (GpuScene, Option<RayScene>))>,
    cpu_scene: Option<(Identity, CpuScene)>,
    history: Option<(UVec2, HiZHistory)>,
    sky: Option<(Sky, GpuEnvironment)>,
    radiance: Option<(UVec2, Persistent<gpu::Image>)>,
    guides: Option<(UVec2, [Persistent<gpu::Image>; 5])>,
}

/// A scene or an environment map prepared on any thread, for a [`Cache`] or a [`Cpu`] to adopt.
pub enum Prepared {
    Scene(Identity, Box<GpuScene>),
    Sky(Sky, Box<GpuEnvironment>),
    OnCpu(Box<Cpu>),
}

impl<'a> Assets<'a> {
    pub fn view_context(
        &self,
        graph: &mut Graph,
        view: View,
        settings: &Settings,
    ) -> ViewContext<'a> {
        ViewContext::new(graph, self.scene, view, settings.cull).after(
            graph,
            self.history,
            self.frozen,
        )
    }
}

impl Prepared {
    /// Uploads a scene to `device`, or without one prepares it for the CPU pipeline.
    pub fn scene(device: Option<Arc<Device>>, scene: &Scene) -> Result<Self> {
        let Some(device) = device else {
            let mut cpu = Box::<Cpu>::default();
            cpu.prepare_scene(scene)?;
            return Ok(Self::OnCpu(cpu));
        };
        let identity = scene.identity();
        let uploaded = upload_scene(&device, scene, identity.has_lods())?;
        Ok(Self::Scene(identity, uploaded.into()))
    }

    pub fn sky(device: Option<Arc<Device>>, sky: &Sky) -> Result<Self> {
        let Some(device) = device else {
            let mut cpu = Box::<Cpu>::default();
            return cpu.prepare_sky(sky).map(|()| Self::OnCpu(cpu));
        };
        Ok(Self::Sky(sky.clone(), upload_sky(&device, sky)?.into()))
    }
}

impl Cache {
    pub fn forget_scene(&mut self) {
        (self.scene, self.cpu_scene) = (None, None);
    }

    pub fn adopt(&mut self, prepared: Prepared) {
        match prepared {
            Prepared::Scene(identity, scene) => self.scene = Some((identity, (*scene, None))),
            Prepared::Sky(which, sky) => self.sky = Some((which, *sky)),
            Prepared::OnCpu(_) => {}
        }
    }

    pub fn assets<'a>(
        &'a mut self,
        device: &Arc<Device>,
        executor: &mut Executor,
        scene: &'a Scene,
        settings: &Settings,
        tracer: Option<Tracer>,
    ) -> Result<Assets<'a>> {
        let (size, limits) = (UVec2::from(settings.size), device.limits());
        let side = limits.max_image_dimension;
        ensure!(
            size.max_element() <= side,
            "--size {}x{}: the device allows {side} a side",
            size.x,
            size.y
        );
        let radiance =
            cached(&mut self.radiance, &size, || accumulation_image(device, "radiance", size))?;
        let make_guides = || {
            let [a, b, c, d, e] = Guides::NAMES.map(|name| accumulation_image(device, name, size));
            Ok([a?, b?, c?, d?, e?])
        };
        let denoises = tracer.is_some() && settings.denoise;
        self.guides.take_if(|_| !denoises);
        let guides =
            if denoises { Some(&*cached(&mut self.guides, &size, make_guides)?) } else { None };
        let sky = cached(&mut self.sky, &settings.sky, || upload_sky(device, &settings.sky))?;

        settings.prepare_lods(scene)?;
        let (uploaded, rays) =
            cached_for_scene(&mut self.scene, scene, |previous, with_lods| match previous {
                None => Ok((upload_scene(device, scene, with_lods)?, None)),
                Some((uploaded, mut rays)) => {
                    rays.iter_mut().for_each(|rays| rays.is_stale = true);
                    Ok((uploaded.follow(device, scene)?, rays))
                }
            })?;
        uploaded.materials.anisotropy = settings.anisotropy as f32;
        let traces =
            tracer.is_some() || settings.pipelines().iter().any(|pipeline| pipeline.traces_rays());
        if traces && rays.as_ref().is_none_or(|rays| rays.is_stale) {
            let _reservation = scene.reserve(RAY_SCENE_FOOTPRINT, "tracing")?;
            *rays = Some(
                RayScene::build(device, executor, scene, uploaded, rays.take()).with_context(
                    || format!("cannot trace {} on {}", scene.label(), device.adapter.name),
                )?,
            );
        }
        let on_cpu = match settings.pipelines().contains(&Pipeline::Cpu) {
            true => Some((
                scene,
                &*cached_for_scene(&mut self.cpu_scene, scene, |previous, with_lods| {
                    CpuScene::try_new(previous, scene, with_lods)
                })?,
            )),
            false => None,
        };
        let frozen = settings.frozen_view(scene)?;
        let culls_occluded = settings.cull
            && settings.triptych.is_none()
            && settings.rasterizes()
            && uploaded.draw_order.benefits_from_occlusion_culling()
            && size.element_product() <= HiZHistory::MAX_PIXELS;
        let history = match culls_occluded {
            true => Some(&*cached(&mut self.history, &size, || HiZHistory::new(device, size))?),
            false => None,
        };
        Ok(Assets {
            scene: uploaded,
            rays: rays.as_ref(),
            tracer,
            guides,
            history,
            frozen,
            on_cpu,
            sky,
            radiance,
        })
    }
}

/// Returns the value cached for `key`, or makes one. A stale value is dropped first, to leave room.
pub(super) fn cached<'a, K: PartialEq + Clone, V>(
    slot: &'a mut Option<(K, V)>,
    key: &K,
    make: impl FnOnce() -> Result<V>,
) -> Result<&'a mut V> {
    let entry = match slot.take().filter(|(cached_key, _)| cached_key == key) {
        Some(entry) => entry,
        None => (key.clone(), make()?),
    };
    Ok(&mut slot.insert(entry).1)
}

/// Creates an image that accumulates a mean over the frames of a picture.
fn accumulation_image(
    device: &Arc<Device>,
    name: &str,
    size: UVec2,
) -> Result<Persistent<gpu::Image>> {
    Persistent::image(device, name, size, Format::Rgba32Float)
        .with_context(|| format!("--size {}x{}", size.x, size.y))
}

/// Like [`cached`], but keyed by a scene. `make` is given the old value, if that is of this model
/// in another pose, and whether to include the LODs.
pub(super) fn cached_for_scene<'a, V>(
    slot: &'a mut Option<(Identity, V)>,
    scene: &Scene,
    make: impl FnOnce(Option<V>, bool) -> Result<V>,
) -> Result<&'a mut V> {
    let identity = scene.identity();
    let previous = slot
        .take_if(|(cached_key, _)| *cached_key != identity && cached_key.is_same_model(&identity));
    cached(slot, &identity, || make(previous.map(|(_, value)| value), identity.has_lods()))
}

fn upload_scene(device: &Arc<Device>, scene: &Scene, with_lods: bool) -> Result<GpuScene> {
    let _reservation = scene.reserve(UPLOAD_FOOTPRINT, "uploading")?;
    GpuScene::new(device, scene, with_lods)
        .with_context(|| format!("cannot put {} on {}", scene.label(), device.adapter.name))
}

pub(super) fn upload_sky(device: &Arc<Device>, which: &Sky) -> Result<GpuEnvironment> {
    let table = crate::assets::directional_albedos();
    let light = which.light()?;
    let reservation =
        triptych_base::memory::reserve(16 * light.radiance.texels.len() as u64, "uploading it");
    let uploaded = reservation
        .map_err(Into::into)
        .and_then(|_reservation| GpuEnvironment::new(device, &light, &table));
    match which {
        Sky::File(path) => {
            uploaded.with_context(|| format!("cannot use the sky {}", path.display()))
        }
        _ => uploaded,
    }
}
