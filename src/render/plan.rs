//! The plan of a render: the settings with nothing left open.

use anyhow::{Result, ensure};
use glam::{DVec2, DVec3, Vec2, Vec3};
use triptych_base::error::{Classify, ErrorKind};
use triptych_cpu::path::PathSettings;
use triptych_picture::Backplate;
use triptych_scene::{Backdrop, FlatScene, Lens, SceneSpace, SkyPlacement, Up};

use super::method::{Layout, Method};
use super::schedule::Sample;
use super::{Background, ColorOutput, Denoiser, Lighting, Pipeline, Settings, Sky, Tonemap};
use crate::camera::{Pose, ResolvedCamera, ThinLens, Viewpoint, view_from_pose};
use crate::passes::debug::DebugView;
use crate::passes::user::Pass;
use crate::shared::{MATERIAL_BLENDED, MATERIAL_TRANSMITS, Sun, View};

/// The default samples per pixel of direct lighting, and of traced lighting or depth of field.
const DIRECT_SAMPLES: u32 = 4;
const TRACED_SAMPLES: u32 = 64;
/// The default number of frames that warm up real-time lighting.
const WARM_UP_FRAMES: u32 = 32;

/// A point that is as wide as its spacing stays within this share of the picture's height, or these pixels if more.
const MAX_POINT_SHARE: f32 = 1.0 / 16.0;
const MAX_SMALL_POINT: f32 = 8.0;
/// The paper's code culls splats nearer than this, in world units, and trained scenes have floaters there. In a small
/// scene it is this share of the radius instead.
const SPLAT_NEAR: f64 = 0.2;
const MAX_SPLAT_NEAR_SHARE: f64 = 0.1;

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
    /// The lens, unless the camera is a pinhole.
    pub(super) thin_lens: Option<ThinLens>,
    pub(super) space: SceneSpace,
    /// The path tracer's settings, or `None` for direct lighting.
    pub(crate) paths: Option<PathSettings>,
    pub(super) denoiser: Option<Denoiser>,
    pub(super) lighting: Lighting,
    /// Whether real-time lighting is denoised.
    pub(super) has_svgf: bool,
    pub(crate) has_taa: bool,
    /// Whether the picture follows the renderer's last, and is remembered for the next.
    pub(crate) keeps_history: bool,
    pub(super) sky: Sky,
    pub(super) sky_placement: SkyPlacement,
    pub(super) sun: Sun,
    /// The height of the shadow catcher in world space, if the camera sees one.
    pub(super) ground_height: Option<f64>,
    /// The background of the frames, which is transparent if a backplate is to go behind them.
    pub(super) background: Background,
    pub(super) backplate: Option<Backplate>,
    /// The `MATERIAL_` flags of the scene's materials that go through OIT.
    pub(super) oit_flags: u32,
    pub(super) anisotropy: f32,
    pub(super) lod_error: f32,
    /// The least and the greatest size of a point, in pixels.
    pub(super) point_sizes: Vec2,
    pub(super) line_width: f32,
    pub(super) has_splats: bool,
    pub(super) culls: bool,
    pub(super) tonemap: Tonemap,
    pub(super) exposure: f32,
    /// Whether a colour picture needs its HDR values, and not only its display image.
    pub(crate) keeps_floats: bool,
    pub(super) warns_of_exposure: bool,
    /// Whether a triptych's labels are drawn on its pictures. A window draws its own.
    #[cfg(feature = "viewer")]
    pub(crate) has_labels: bool,
    pub(super) passes: Vec<Pass>,
    pub(super) debug_view: Option<DebugView>,
    /// The time, the frame number and the mouse that passes are given.
    pub(super) time: f32,
    pub(super) frame: u32,
    pub(super) mouse: [f32; 2],
    /// Whether the passes' history follows their last run.
    pub(crate) keeps_pass_history: bool,
    pub(super) dump: Option<String>,
    /// Where in its pixel each AOV other than colour is sampled, from the centre.
    pub(crate) aov_offset: DVec2,
}

impl RenderPlan {
    /// Resolves settings that have been checked. This is a pure function, and renders nothing.
    pub(crate) fn new(method: Method, scene: &FlatScene, settings: &Settings) -> Result<Self> {
        let Settings { size, seed, bounces, clamp, color_output, .. } = *settings;
        let background = if settings.backplate.is_some() {
            Background::Transparent
        } else {
            settings.background
        };
        let pose = |camera: &crate::Camera| {
            camera.pose(scene, settings.aspect()).or_kind(ErrorKind::InvalidInput)
        };
        let paths = settings.has_traced_lighting().then(|| PathSettings {
            is_hybrid: settings.lighting == Lighting::Hybrid,
            seed,
            bounces: bounces.unwrap_or(u32::MAX),
            max_radiance: clamp.unwrap_or(1e18),
        });
        let z_up = settings.camera.z_up || scene.up() == Up::Z;
        let has_splats = scene.has_splats();
        let has_only_splats = has_splats && !scene.has_surfaces();
        let (samples, oit_flags, tonemap, exposure) = match (method.layout, paths) {
            // More samples would fade a pixel that differs in only one of them.
            (Layout::Difference(_), _) => (1, 0, Tonemap::None, 0.0),
            // Traced lighting handles transmission with rays.
            (_, Some(_)) => (
                settings.samples.unwrap_or(if settings.is_realtime() {
                    WARM_UP_FRAMES
                } else {
                    TRACED_SAMPLES
                }),
                MATERIAL_BLENDED,
                settings.tonemap,
                settings.exposure,
            ),
            (_, None) => (
                settings.samples.unwrap_or(if settings.aperture > 0.0 {
                    TRACED_SAMPLES
                } else if settings.taa || has_only_splats {
                    1
                } else {
                    DIRECT_SAMPLES
                }),
                MATERIAL_BLENDED | MATERIAL_TRANSMITS,
                settings.tonemap,
                settings.exposure,
            ),
        };
        // Rays intersect the exact geometry, so those of traced lighting must start from it too.
        let allows_lod = paths.is_none()
            && !method.layout.techniques().iter().all(|technique| technique.traces_rays());
        let camera_pose = pose(&settings.camera)?;
        let has_svgf = settings.is_realtime() && settings.denoiser != Denoiser::None;
        let has_taa = has_svgf || settings.taa && !settings.shows_difference();
        Ok(Self {
            size,
            samples,
            seed,
            pose: camera_pose,
            thin_lens: thin_lens(scene, settings, &camera_pose, samples)?,
            frozen: settings
                .frozen
                .as_ref()
                .filter(|_| settings.triptych.is_none())
                .map(pose)
                .transpose()?,
            space: scene.space(),
            paths,
            denoiser: settings.denoiser_in_use(),
            lighting: settings.lighting,
            has_svgf,
            has_taa,
            keeps_history: settings.history,
            sky: settings.sky.clone(),
            sky_placement: SkyPlacement {
                z_up,
                rotation: (settings.env_rotation / 360.0).rem_euclid(1.0),
                intensity: settings.env_intensity,
            },
            sun: sun(settings, z_up),
            ground_height: ground_height(scene, settings, &camera_pose, z_up),
            background,
            backplate: settings.backplate.clone(),
            oit_flags: oit_flags & scene.material_flags(),
            anisotropy: settings.anisotropy as f32,
            lod_error: if allows_lod { settings.lod_error } else { 0.0 },
            point_sizes: settings.point_size.map_or(
                Vec2::new(1.0, (size[1] as f32 * MAX_POINT_SHARE).clamp(MAX_SMALL_POINT, 256.0)),
                Vec2::splat,
            ),
            line_width: settings.line_width,
            has_splats,
            culls: settings.cull,
            tonemap,
            exposure,
            // Over an environment map, only the alpha of the HDR values gives coverage.
            keeps_floats: color_output != ColorOutput::Rgba8
                || samples > 1
                || has_taa
                || has_splats && !has_only_splats
                || settings.is_realtime()
                || background == Background::Sky,
            warns_of_exposure: color_output != ColorOutput::Floats && !has_splats,
            #[cfg(feature = "viewer")]
            has_labels: true,
            passes: settings.passes.clone(),
            debug_view: settings.debug_view,
            time: settings.time,
            frame: settings.frame,
            mouse: settings.mouse,
            keeps_pass_history: settings.history,
            dump: settings.dump.clone(),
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

    /// The number of samples in each pixel of a colour picture. With real-time lighting, a session's plan
    /// has the number of its frames: 1 if the picture follows another.
    pub fn samples(&self) -> u32 {
        self.samples
    }

    /// The camera that the picture is taken with, and its matrices.
    pub fn camera(&self) -> ResolvedCamera {
        ResolvedCamera::new(&self.pose, &self.space, self.size)
    }

    /// The camera as a frame of a `transforms.json`, which has no files yet.
    pub fn viewpoint(&self) -> Viewpoint {
        let focus = self.thin_lens.as_ref().map(|lens| lens.focus);
        Viewpoint { camera: self.camera().into(), focus, ..Viewpoint::default() }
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
        self.view_of_size(pose, self.size.into(), jitter)
    }

    fn view_of_size(&self, pose: &Pose, size: glam::UVec2, jitter: DVec2) -> View {
        View {
            lod_error: self.lod_error,
            point_sizes: self.point_sizes,
            line_width: self.line_width,
            splat_near: (SPLAT_NEAR / self.space.radius).min(MAX_SPLAT_NEAR_SHARE) as f32,
            ..view_from_pose(pose, &self.space, size, jitter)
        }
    }

    /// The view of a frame. That of a sample is from its own point of the lens.
    pub(super) fn frame_view(&self, sample: Option<&Sample>, jitter: DVec2) -> View {
        let through_lens = self.thin_lens.as_ref().zip(sample);
        let (pose, shear) = through_lens.map_or((self.pose, DVec2::ZERO), |(lens, sample)| {
            lens.sample(&self.pose, self.size.into(), sample.index)
        });
        self.view(&pose, jitter + shear)
    }

    /// Whether each frame builds on the one before.
    pub(crate) fn is_temporal(&self) -> bool {
        self.has_taa || self.is_realtime()
    }

    /// Whether anything runs after the tone curve or just before it: users' passes, or a debug view.
    pub(crate) fn has_passes(&self) -> bool {
        !self.passes.is_empty() || self.debug_view.is_some()
    }

    pub(super) fn is_realtime(&self) -> bool {
        self.lighting == Lighting::Realtime && self.paths.is_some()
    }

    /// The denoiser to run after this sample. OIDN is too slow for any but the last.
    pub(super) fn denoiser_of(&self, sample: &Sample) -> Option<Denoiser> {
        let denoiser = self.denoiser.filter(|_| sample.is_presented)?;
        Some(if sample.is_last { denoiser } else { Denoiser::Atrous })
    }

    /// The plan for AOVs of this view that the window needs at once. The CPU draws them, so that the frames in flight
    /// need not be waited for.
    #[cfg(feature = "viewer")]
    pub(crate) fn for_picking(mut self, size: [u32; 2]) -> Self {
        (self.method.backend, self.method.layout) =
            (super::method::BackendKind::Cpu, Layout::Single(super::method::Technique::Cpu));
        Self { size, frozen: None, keeps_history: false, keeps_pass_history: false, ..self }
    }

    /// The 1×1 view of one pixel of this plan's view at `size`.
    #[cfg(feature = "viewer")]
    pub(super) fn pixel_view(&self, size: glam::UVec2, pixel: glam::UVec2) -> View {
        let offset = pixel.as_dvec2() + 0.5 - size.as_dvec2() / 2.0;
        let pose = Pose { lens: self.pose.lens.narrowed(f64::from(size.y)), ..self.pose };
        self.view_of_size(&pose, glam::UVec2::ONE, offset)
    }

    pub(super) fn frozen_view(&self) -> Option<View> {
        self.frozen.map(|pose| self.view(&pose, DVec2::ZERO))
    }

    pub(super) fn backdrop(&self) -> Backdrop {
        self.background.backdrop()
    }
}

fn thin_lens(
    scene: &FlatScene,
    settings: &Settings,
    pose: &Pose,
    samples: u32,
) -> Result<Option<ThinLens>> {
    let aperture = settings.aperture;
    if aperture == 0.0 {
        return Ok(None);
    }
    ensure!(
        matches!(pose.lens, Lens::Perspective { .. }),
        "`Settings::aperture`: the model's camera is orthographic"
    );
    let (bounds, target) = (scene.bounds(), settings.camera.target.map(DVec3::from));
    let to_target = (target.unwrap_or(bounds.centre()) - pose.eye).dot(pose.forward);
    let focus = settings.focus.unwrap_or(if to_target > 0.0 { to_target } else { bounds.radius() });
    ensure!(
        aperture <= focus,
        "`Settings::aperture` {aperture}: it is the lens's radius in the model's units, and must not exceed the focus distance of {}",
        focus as f32
    );
    Ok(Some(ThinLens::new(aperture, focus, samples)))
}

fn sun(settings: &Settings, z_up: bool) -> Sun {
    let Some(sun) = settings.sun else { return Sun::default() };
    let [around, up] =
        [sun.azimuth % 360.0, sun.elevation].map(|degrees| Vec2::from_angle(degrees.to_radians()));
    let (right, front) = (around.y * up.x, around.x * up.x);
    let direction =
        if z_up { Vec3::new(right, -front, up.y) } else { Vec3::new(right, up.y, front) };
    Sun { direction, irradiance: sun.irradiance }
}

/// The shadow catcher's height. From below, a camera does not see it.
fn ground_height(scene: &FlatScene, settings: &Settings, pose: &Pose, z_up: bool) -> Option<f64> {
    let up = if z_up { 2 } else { 1 };
    let height = settings
        .ground
        .then(|| settings.ground_height.unwrap_or_else(|| scene.bounds().min[up]))?;
    let is_above = match pose.lens {
        Lens::Perspective { .. } => pose.eye[up] > height,
        Lens::Orthographic { .. } => pose.forward[up] < 0.0,
    };
    (is_above && scene.instance_count() > 0).then_some(height)
}
