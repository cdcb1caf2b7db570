//! The settings of a render: what the user asks for.

use anyhow::{Result, ensure};
use triptych_base::error::{Classify, ErrorKind};
use triptych_picture::{Aov, Backplate};

use super::{Background, ColorOutput, Denoiser, Lighting, Pipeline, Sky, Sun, Tonemap, Triptych};
use crate::camera::Camera;
use crate::passes::debug::DebugView;
use crate::passes::user::{Pass, check_order};

/// How a picture is made. Start from the default, and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The width and height in pixels. The default is 1280 by 720.
    pub size: [u32; 2],
    /// The pipeline that fills the visibility buffer.
    pub pipeline: Pipeline,
    /// The camera that views the scene.
    pub camera: Camera,
    /// The lighting model: direct, hybrid, path traced or real-time.
    pub lighting: Lighting,
    /// The environment map, for image-based lighting (IBL).
    pub sky: Sky,
    /// The environment map's rotation about the up axis, in degrees. Its lights move as a camera does
    /// whose azimuth grows by as much.
    pub env_rotation: f32,
    /// The factor on the environment map's radiance. The default is 1.
    pub env_intensity: f32,
    /// A sun, which shines in addition to the environment map.
    pub sun: Option<Sun>,
    /// Whether a shadow catcher lies under the scene: an endless, invisible plane that shows only the
    /// shadow that falls on it. It changes neither framing nor any AOV other than colour.
    pub ground: bool,
    /// The shadow catcher's height along the up axis, in world space. `None` is the scene's lowest
    /// point, which an animation moves; [`Sequence::bounds`](crate::Sequence::bounds) has one that stays.
    pub ground_height: Option<f64>,
    /// The radius of the camera's lens, in the scene's units, for depth of field. The default of 0 is
    /// a pinhole, through which the AOVs other than colour are always seen.
    pub aperture: f64,
    /// The distance from the camera to the plane that is in focus. `None` focuses on the camera's
    /// target, or else on the scene's centre.
    pub focus: Option<f64>,
    /// The background, shown where no surface covers a pixel.
    pub background: Background,
    /// A photo behind the scene, in place of `background`. It gives no light, and neither exposure nor tone mapping
    /// changes it.
    pub backplate: Option<Backplate>,
    /// Samples per pixel, box filtered. A single sample lies at the pixel's centre. `None` means 4,
    /// 1 with TAA or only Gaussian splats, or 64 for traced lighting or an aperture. [`Lighting::Realtime`] takes one in each frame, and
    /// this is the number of frames that warm up a picture without history; `None` means 32.
    pub samples: Option<u32>,
    /// The seed of the sample pattern.
    pub seed: u32,
    /// The maximum number of bounces in traced lighting: 1 is direct light alone. `None` sets no
    /// limit.
    pub bounces: Option<u32>,
    /// The firefly clamp: the maximum radiance that a path may gather from its later bounces. It is
    /// biased, and darkens the picture.
    pub clamp: Option<f32>,
    /// Whether traced lighting is denoised.
    pub denoise: bool,
    /// The denoiser that [`denoise`](Self::denoise) turns on.
    pub denoiser: Denoiser,
    /// Whether successive pictures are the frames of one moving picture. The renderer then remembers
    /// each for the next: [`Aov::Motion`](crate::Aov::Motion) leads back to it, and TAA and real-time
    /// lighting build on it. [`Renderer::clear_history`](crate::Renderer::clear_history) makes a cut.
    pub history: bool,
    /// Whether temporal anti-aliasing (TAA) blends each picture with those before, which needs
    /// [`history`](Self::history). [`Lighting::Realtime`] does so anyway.
    pub taa: bool,
    /// The maximum anisotropy of texture filtering, from 1, the default, to 16.
    pub anisotropy: u32,
    /// The tone-mapping operator, from radiance to 8-bit colour.
    pub tonemap: Tonemap,
    /// The exposure in stops, applied before tone mapping.
    /// [`Renderer::meter`](crate::Renderer::meter) finds one that suits a view.
    pub exposure: f32,
    /// The screen-space error, in pixels, that a rasterizer's levels of detail (LODs) may have. The
    /// default of 0 draws the exact geometry, as rays and traced lighting always do. Anything more
    /// builds the LODs on first use, and the scene then keeps them.
    pub lod_error: f32,
    /// The width of a point's square in pixels, from 1 to 256. `None` makes each as wide as the distance to its
    /// neighbours, so that a cloud looks solid.
    pub point_size: Option<f32>,
    /// The width of a line in pixels, from 1 to 256. The default is 1.5.
    pub line_width: f32,
    /// Whether clusters (meshlets) that cannot be seen are culled. The picture is the same either
    /// way.
    pub cull: bool,
    /// Three pipelines to draw side by side, in place of `pipeline`.
    pub triptych: Option<Triptych>,
    /// Which forms of a colour picture are going to be used.
    pub color_output: ColorOutput,
    /// The user's own passes, which run in order on the finished colour. They need Vulkan. Those that read an
    /// image of the frame before need [`history`](Self::history) too.
    pub passes: Vec<Pass>,
    /// The time in seconds that passes are given. It does not pose the scene.
    pub time: f32,
    /// The frame number that passes are given.
    pub frame: u32,
    /// A debug view, which replaces the 8-bit picture. It needs Vulkan.
    pub debug_view: Option<DebugView>,
    /// The name of an image of the render graph, to return in place of the colour picture. That then has the image's
    /// size and four channels of its values. It needs Vulkan, and an unknown name is an error that lists the others.
    pub dump: Option<String>,
    /// The mouse's position that passes are given, from 0 to 1 across and down the picture.
    pub(crate) mouse: [f32; 2],
    /// The camera for culling and LOD selection, if that is frozen apart from the viewing camera.
    pub(crate) frozen: Option<Camera>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            size: [1280, 720],
            pipeline: Pipeline::default(),
            camera: Camera::default(),
            lighting: Lighting::default(),
            sky: Sky::default(),
            env_rotation: 0.0,
            env_intensity: 1.0,
            sun: None,
            ground: false,
            ground_height: None,
            aperture: 0.0,
            focus: None,
            background: Background::default(),
            backplate: None,
            samples: None,
            seed: 0,
            bounces: None,
            clamp: None,
            denoise: false,
            denoiser: Denoiser::default(),
            history: false,
            taa: false,
            anisotropy: 1,
            tonemap: Tonemap::default(),
            exposure: 0.0,
            lod_error: 0.0,
            point_size: None,
            line_width: Self::LINE_WIDTH,
            cull: true,
            passes: Vec::new(),
            time: 0.0,
            frame: 0,
            debug_view: None,
            dump: None,
            mouse: [0.5; 2],
            frozen: None,
            triptych: None,
            color_output: ColorOutput::Both,
        }
    }
}

impl Settings {
    /// The rasterizer's guard band reaches a little less than twice as far as this picture's edge.
    const MAX_SIDE: u32 = 16384;
    /// At this size the accumulation image takes 1 GiB, the largest allocation that every device
    /// allows.
    const MAX_PIXELS: u64 = 1 << 26;
    const MAX_SAMPLES: u32 = 1 << 16;
    /// The default width of a line, in pixels.
    pub(super) const LINE_WIDTH: f32 = 1.5;

    /// Whether the picture is lit with rays: in every lighting but the direct one.
    pub fn has_traced_lighting(&self) -> bool {
        self.lighting != Lighting::Direct && !self.shows_difference()
    }

    /// Whether the picture takes a Vulkan device with any pipeline, [`Pipeline::Cpu`] included.
    pub fn needs_vulkan(&self) -> bool {
        self.triptych.is_some() || self.is_realtime() || self.needs_graph().is_some()
    }

    /// Whether these AOVs may build on the frame before, so that a sequence of them wants [`history`](Self::history).
    pub fn needs_history(&self, aovs: &[Aov]) -> bool {
        let is_temporal = self.taa || self.is_realtime() && aovs.contains(&Aov::Color);
        is_temporal || aovs.contains(&Aov::Motion) || !self.passes.is_empty()
    }

    pub(crate) fn is_realtime(&self) -> bool {
        self.lighting == Lighting::Realtime && !self.shows_difference()
    }

    /// The denoiser of accumulated samples. Real-time lighting has its own.
    pub(super) fn denoiser_in_use(&self) -> Option<Denoiser> {
        let accumulates = self.has_traced_lighting() && !self.is_realtime();
        Some(self.denoiser)
            .filter(|&denoiser| self.denoise && accumulates && denoiser != Denoiser::None)
    }

    /// The first setting that only the render graph can honour, if there is one.
    pub(super) fn needs_graph(&self) -> Option<&'static str> {
        let settings = [
            (!self.passes.is_empty(), "`Settings::passes`"),
            (self.debug_view.is_some(), "`Settings::debug_view`"),
            (self.dump.is_some(), "`Settings::dump`"),
        ];
        settings.into_iter().find_map(|(is_set, name)| is_set.then_some(name))
    }

    pub(crate) fn shows_difference(&self) -> bool {
        self.triptych.is_some_and(|triptych| triptych.shows_difference)
    }

    /// The pipelines in use: one, or the three of a triptych.
    pub(crate) fn pipelines(&self) -> &[Pipeline] {
        self.triptych
            .as_ref()
            .map_or(std::slice::from_ref(&self.pipeline), |triptych| &triptych.pipelines)
    }

    /// Whether LODs may be drawn. Rays, those of traced lighting too, intersect the exact geometry
    /// and must start from it.
    pub(crate) fn allows_lod(&self) -> bool {
        self.pipelines().iter().any(|pipeline| !pipeline.traces_rays())
            && !self.has_traced_lighting()
    }

    pub(crate) fn aspect(&self) -> f64 {
        f64::from(self.size[0]) / f64::from(self.size[1])
    }

    /// Rejects settings that no device could render, without opening one or needing a scene.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, or contradicts another.
    pub fn check(&self) -> crate::Result<()> {
        self.check_ranges().or_kind(ErrorKind::InvalidInput)
    }

    fn check_ranges(&self) -> Result<()> {
        let [width, height] = self.size;
        let (side, pixels, samples) = (Self::MAX_SIDE, Self::MAX_PIXELS, Self::MAX_SAMPLES);
        ensure!(
            self.size.iter().all(|length| (1..=side).contains(length))
                && u64::from(width) * u64::from(height) <= pixels,
            "`Settings::size` {width}x{height}: each side must be from 1 to {side}, with at most {pixels} pixels in all"
        );
        let count = self.samples.unwrap_or(1);
        ensure!(
            (1..=samples).contains(&count),
            "`Settings::samples` {count}: it must be from 1 to {samples}"
        );
        ensure!(
            (1..=16).contains(&self.anisotropy),
            "`Settings::anisotropy` {}: it must be from 1 to 16",
            self.anisotropy
        );
        ensure!(
            self.exposure.abs() <= 64.0,
            "`Settings::exposure` {}: it must be from -64 to 64",
            self.exposure
        );
        ensure!(self.bounces != Some(0), "`Settings::bounces` 0: it must be 1 or more");
        let clamp = self.clamp.unwrap_or(1.0);
        ensure!(
            clamp > 0.0 && clamp.is_finite(),
            "`Settings::clamp` {clamp}: it must be more than 0"
        );
        ensure!(
            (0.0..=1e4).contains(&self.lod_error),
            "`Settings::lod_error` {}: it must be from 0 to 10000",
            self.lod_error
        );
        for (field, pixels) in
            [("point_size", self.point_size.unwrap_or(1.0)), ("line_width", self.line_width)]
        {
            ensure!(
                (1.0..=256.0).contains(&pixels),
                "`Settings::{field}` {pixels}: it must be from 1 to 256 pixels"
            );
        }
        ensure!(self.time.is_finite(), "`Settings::time`: it must be finite");
        check_order(&self.passes)?;
        self.check_lens()?;
        self.check_environment()?;
        self.camera.check()
    }

    fn check_lens(&self) -> Result<()> {
        let (aperture, focus) = (self.aperture, self.focus.unwrap_or(1.0));
        ensure!(
            aperture >= 0.0 && aperture.is_finite(),
            "`Settings::aperture` {aperture}: it must be 0 or more"
        );
        ensure!(
            focus > 0.0 && focus.is_finite(),
            "`Settings::focus` {focus}: it must be more than 0"
        );
        ensure!(
            aperture == 0.0 || !self.camera.ortho,
            "`Settings::aperture` cannot be used with `Camera::ortho`"
        );
        ensure!(
            aperture == 0.0 || !self.taa && self.lighting != Lighting::Realtime,
            "`Settings::aperture` cannot be used with `Settings::taa` or `Settings::lighting` realtime"
        );
        Ok(())
    }

    fn check_environment(&self) -> Result<()> {
        let (intensity, Sun { azimuth, elevation, irradiance }) =
            (self.env_intensity, self.sun.unwrap_or(Sun::new(0.0, 0.0)));
        ensure!(
            self.env_rotation.is_finite(),
            "`Settings::env_rotation`: the angle must be finite"
        );
        ensure!(
            (0.0..=1e9).contains(&intensity),
            "`Settings::env_intensity` {intensity}: it must be from 0 to 1e9"
        );
        ensure!(azimuth.is_finite(), "`Settings::sun`: the azimuth must be finite");
        ensure!(
            elevation.abs() <= 90.0,
            "`Settings::sun`: the elevation of {elevation} must be from -90 to 90"
        );
        ensure!(
            (0.0..=1e9).contains(&irradiance),
            "`Settings::sun`: the irradiance of {irradiance} must be from 0 to 1e9"
        );
        ensure!(
            self.ground_height.is_none_or(f64::is_finite),
            "`Settings::ground_height`: it must be finite"
        );
        Ok(())
    }
}
