//! The plan of a render: the settings with nothing left open.

use anyhow::Result;
use glam::DVec2;
use triptych_base::error::{Classify, ErrorKind};
use triptych_scene::{Backdrop, FlatScene, SceneSpace};

use super::method::{Layout, Method};
use super::{Background, ColorOutput, Lighting, Pipeline, Settings, Sky, Tonemap};
use crate::camera::{Pose, ResolvedCamera, view_from_pose};
use crate::passes::path::PathSettings;
use crate::shared::{MATERIAL_BLENDED, MATERIAL_TRANSMITS, View};

/// The default samples per pixel of direct lighting, and of traced lighting.
const DIRECT_SAMPLES: u32 = 4;
const TRACED_SAMPLES: u32 = 64;

/// How a picture is going to be rendered: the device, the pipeline, the samples and the camera that
/// its [`Settings`] come to for one scene. [`Renderer::plan`](crate::Renderer::plan) makes one.
#[derive(Clone, Debug)]
pub struct RenderPlan {
    pub(crate) method: Method,
    pub(crate) size: [u32; 2],
    pub(crate) samples: u32,
    pub(crate) seed: u32,
    pub(crate) pose: Pose,
    /// The camera for culling and LOD selection, if that is frozen apart from `pose`.
    pub(super) frozen: Option<Pose>,
    pub(super) space: SceneSpace,
    /// The path tracer's settings, or `None` for direct lighting.
    pub(crate) paths: Option<PathSettings>,
    pub(super) denoises: bool,
    pub(super) sky: Sky,
    pub(super) z_up: bool,
    pub(super) background: Background,
    /// The `MATERIAL_` flags of the scene's materials that go through OIT.
    pub(super) oit_flags: u32,
    pub(super) anisotropy: f32,
    pub(super) lod_error: f32,
    pub(super) culls: bool,
    pub(super) tonemap: Tonemap,
    pub(super) exposure: f32,
    /// Whether a colour picture needs its HDR values, and not only its display image.
    pub(crate) keeps_floats: bool,
    pub(super) warns_of_exposure: bool,
    /// Whether a triptych's labels are drawn on its pictures. A window draws its own.
    #[cfg(feature = "viewer")]
    pub(crate) has_labels: bool,
    /// Where in its pixel each AOV other than colour is sampled, from the centre.
    pub(crate) aov_offset: DVec2,
}

impl RenderPlan {
    /// Resolves settings that have been checked. This is a pure function, and renders nothing.
    pub(crate) fn new(method: Method, scene: &FlatScene, settings: &Settings) -> Result<Self> {
        let Settings { size, seed, bounces, clamp, background, color_output, .. } = *settings;
        let pose = |camera: &crate::Camera| {
            camera.pose(scene, settings.aspect()).or_kind(ErrorKind::InvalidInput)
        };
        let is_hybrid = settings.lighting == Lighting::Hybrid;
        let paths =
            method.tracer.map(|tracer| PathSettings { tracer, is_hybrid, seed, bounces, clamp });
        let (samples, oit_flags, tonemap, exposure) = match (method.layout, paths) {
            // More samples would fade a pixel that differs in only one of them.
            (Layout::Difference(_), _) => (1, 0, Tonemap::None, 0.0),
            // Traced lighting handles transmission with rays.
            (_, Some(_)) => (
                settings.samples.unwrap_or(TRACED_SAMPLES),
                MATERIAL_BLENDED,
                settings.tonemap,
                settings.exposure,
            ),
            (_, None) => (
                settings.samples.unwrap_or(DIRECT_SAMPLES),
                MATERIAL_BLENDED | MATERIAL_TRANSMITS,
                settings.tonemap,
                settings.exposure,
            ),
        };
        // Rays intersect the exact geometry, so those of traced lighting must start from it too.
        let allows_lod = paths.is_none()
            && !method.layout.techniques().iter().all(|technique| technique.traces_rays());
        Ok(Self {
            size,
            samples,
            seed,
            pose: pose(&settings.camera)?,
            frozen: settings
                .frozen
                .as_ref()
                .filter(|_| settings.triptych.is_none())
                .map(pose)
                .transpose()?,
            space: scene.space(),
            paths,
            denoises: settings.denoise && paths.is_some(),
            sky: settings.sky.clone(),
            z_up: settings.camera.z_up,
            background,
            oit_flags: oit_flags & scene.material_flags(),
            anisotropy: settings.anisotropy as f32,
            lod_error: if allows_lod { settings.lod_error } else { 0.0 },
            culls: settings.cull,
            tonemap,
            exposure,
            // Over an environment map, only the alpha of the HDR values gives coverage.
            keeps_floats: color_output != ColorOutput::Rgba8
                || samples > 1
                || background == Background::Sky,
            warns_of_exposure: color_output != ColorOutput::Floats,
            #[cfg(feature = "viewer")]
            has_labels: true,
            aov_offset: DVec2::ZERO,
            method,
        })
    }

    /// The pipelines that draw: one, or the three of a triptych. None is [`Pipeline::Auto`].
    pub fn pipelines(&self) -> Vec<Pipeline> {
        self.method.pipelines()
    }

    /// The name of the Vulkan device that renders, or the description of the CPU.
    pub fn device_name(&self) -> &str {
        &self.method.device_name
    }

    /// The number of samples in each pixel of a colour picture.
    pub fn samples(&self) -> u32 {
        self.samples
    }

    /// The camera that the picture is taken with, and its matrices.
    pub fn camera(&self) -> ResolvedCamera {
        ResolvedCamera::new(&self.pose, &self.space, self.size)
    }

    /// For each choice of pipeline or ray tracer that the settings left open, a phrase that says what
    /// was chosen and why.
    pub fn reasons(&self) -> &[String] {
        &self.method.reasons
    }

    /// Why [`Pipeline::Auto`] has chosen the CPU, if it has.
    pub fn cpu_fallback_reason(&self) -> Option<&str> {
        self.method.cpu_fallback_reason.as_deref()
    }

    /// The shaders' view of a pose, with samples `jitter` pixels from the pixels' centres.
    pub(super) fn view(&self, pose: &Pose, jitter: DVec2) -> View {
        View {
            lod_error: self.lod_error,
            ..view_from_pose(pose, &self.space, self.size.into(), jitter)
        }
    }

    /// The plan and the 1×1 view that draw one pixel of this plan's view at `size`.
    #[cfg(feature = "viewer")]
    pub(super) fn for_pixel(&self, size: glam::UVec2, pixel: glam::UVec2) -> (Self, View) {
        let mut plan = Self { frozen: None, ..self.clone() };
        plan.method.layout = Layout::Single(self.method.layout.techniques()[0]);
        let offset = pixel.as_dvec2() + 0.5 - size.as_dvec2() / 2.0;
        let pose = Pose { lens: self.pose.lens.narrowed(f64::from(size.y)), ..self.pose };
        (
            plan,
            View {
                lod_error: self.lod_error,
                ..view_from_pose(&pose, &self.space, glam::UVec2::ONE, offset)
            },
        )
    }

    pub(super) fn frozen_view(&self) -> Option<View> {
        self.frozen.map(|pose| self.view(&pose, DVec2::ZERO))
    }

    pub(super) fn backdrop(&self) -> Backdrop {
        self.background.backdrop()
    }
}
