//! The flags that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use super::inputs::Inputs;
use super::values::{
    BackgroundArg, Exposure, background, choice, exposure, intrinsics, matrix, percent, seconds,
    size, sky, sun, three_pipelines, vector,
};
use crate::{
    Aov, Backplate, Camera, Denoiser, DeviceOptions, Feature, Intrinsics, Lighting, LoadOptions,
    Motion, Pipeline, Renderer, Scene, Sequence, Settings, Sky, Sun, Tonemap, Triptych,
};

/// The arguments of every command that renders a scene.
#[derive(Args)]
pub struct DrawingArgs {
    /// A glTF, FBX, COLLADA, OBJ, PLY, STL, 3MF, OFF, XYZ, SPZ or .splat file [default: the built-in scene]
    pub model: Option<PathBuf>,
    /// The material variant (KHR_materials_variants) to use, as `info` lists them
    #[arg(long, value_name = "NAME|INDEX")]
    pub variant: Option<String>,
    /// Draw an N by N grid of instances of the model
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..),
        allow_negative_numbers = true)]
    grid: Option<u32>,
    /// Pose the model at this time in its animation, which passes are given too [default: the rest pose]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_hyphen_values = true)]
    pub time: Option<f64>,
    /// The animation to play, as `info` lists them, or all at once [default: 0]
    #[arg(long, value_name = "NAME|INDEX|all")]
    pub animation: Option<String>,
    #[command(flatten)]
    camera: CameraArgs,
    #[command(flatten)]
    pub picture: PictureArgs,
    #[command(flatten)]
    device: DeviceArgs,
    /// Turn on the validation layer and the hazard checker; any message fails the run
    #[arg(long)]
    validate: bool,
}

#[derive(Args)]
struct CameraArgs {
    /// The camera's position [default: frame the model]
    #[arg(long, value_name = "X,Y,Z", value_parser = vector, allow_hyphen_values = true)]
    eye: Option<[f64; 3]>,
    /// The point that the camera looks at [default: the middle of the model]
    #[arg(long, value_name = "X,Y,Z", value_parser = vector, allow_hyphen_values = true)]
    target: Option<[f64; 3]>,
    /// The camera's up vector
    #[arg(long, value_name = "X,Y,Z", value_parser = vector, allow_hyphen_values = true)]
    up: Option<[f64; 3]>,
    /// The vertical field of view [default: 45]
    #[arg(long, value_name = "DEG", allow_hyphen_values = true)]
    fov: Option<f64>,
    /// A pinhole camera's focal lengths and principal point, in pixels of --size, whose centres lie at halves
    #[arg(long, value_name = "FX,FY,CX,CY", value_parser = intrinsics, allow_hyphen_values = true)]
    intrinsics: Option<[f64; 4]>,
    /// The camera's pose: 12 or 16 numbers, row by row. As in OpenGL, it looks along its -Z, with +Y up
    #[arg(long, value_name = "MATRIX", value_parser = matrix, allow_hyphen_values = true)]
    camera_to_world: Option<[[f64; 4]; 4]>,
    /// Use one of the model's own cameras
    #[arg(long, value_name = "NAME|INDEX")]
    camera: Option<String>,
    /// The framing camera's azimuth, from the model's front towards +X [default: 30]
    #[arg(long, value_name = "DEG", allow_hyphen_values = true)]
    azimuth: Option<f64>,
    /// The framing camera's elevation above the horizon [default: 20]
    #[arg(long, value_name = "DEG", allow_hyphen_values = true)]
    elevation: Option<f64>,
    /// Frame the model tightly and centred, with this much of the picture free on each side of the
    /// tighter axis [default: frame its bounding box]
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    margin: Option<f64>,
    /// Use an orthographic projection
    #[arg(long)]
    ortho: bool,
    /// Treat +Z as the model's up axis
    #[arg(long)]
    z_up: bool,
    /// The lens radius in the model's units, for depth of field [default: 0, a pinhole]
    #[arg(long, value_name = "RADIUS", allow_hyphen_values = true, conflicts_with = "ortho")]
    aperture: Option<f64>,
    /// The distance to the plane that is in focus [default: that of the target]
    #[arg(long, value_name = "DISTANCE", allow_hyphen_values = true)]
    focus: Option<f64>,
}

#[derive(Args)]
pub struct PictureArgs {
    /// The image size in pixels [default: 1280x720]
    #[arg(long, value_name = "WxH", value_parser = size, allow_hyphen_values = true)]
    pub size: Option<[u32; 2]>,
    /// The lighting model [default: direct]
    #[arg(long, value_parser = choice::<Lighting>())]
    pub lighting: Option<Lighting>,
    /// The maximum number of bounces of a path; 1 is direct light only [default: no limit]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    bounces: Option<u32>,
    /// Clamp the radiance of a path's later bounces: fewer fireflies, but biased dark [default: no
    /// limit]
    #[arg(long, value_name = "RADIANCE", allow_negative_numbers = true)]
    clamp: Option<f32>,
    /// Denoise traced lighting
    #[arg(long)]
    denoise: bool,
    /// The denoiser; naming one implies --denoise [default: atrous]
    #[arg(long, value_parser = choice::<Denoiser>())]
    denoiser: Option<Denoiser>,
    /// The environment map: built in, black, or an equirectangular .hdr, .exr, .png or .jpg
    /// [default: studio]
    #[arg(long, value_name = "studio|none|FILE")]
    env: Option<PathBuf>,
    /// Rotate the environment map about the up axis, in the sense of --azimuth [default: 0]
    #[arg(long, value_name = "DEG", allow_hyphen_values = true)]
    env_rotation: Option<f32>,
    /// Scale the environment map's radiance [default: 1]
    #[arg(long, value_name = "FACTOR", allow_hyphen_values = true)]
    env_intensity: Option<f32>,
    /// Add a sun at these angles in degrees, measured as the camera's are [default irradiance: π]
    #[arg(long, value_name = "AZIMUTH,ELEVATION[,IRRADIANCE]", value_parser = sun, allow_hyphen_values = true)]
    sun: Option<Sun>,
    /// Put a shadow catcher under the model: an invisible ground that shows its soft shadow
    #[arg(long)]
    ground: bool,
    /// The background: #rrggbb, a CSS colour, the environment map, transparent, or a photo [default: #25272b]
    #[arg(long, value_name = "COLOR|env|transparent|FILE", value_parser = background)]
    background: Option<BackgroundArg>,
    /// Samples per pixel; 1 samples the pixel's centre [default: 4; 1 with --taa; 64 with traced
    /// lighting or --aperture]. With --lighting realtime, the frames that warm up the first picture [default: 32]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    samples: Option<u32>,
    /// Temporal anti-aliasing: blend each frame of a sequence with those before
    #[arg(long)]
    taa: bool,
    /// The seed of the sample sequence
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    seed: u32,
    /// The maximum anisotropy of texture filtering, up to 16 [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub anisotropy: Option<u32>,
    /// The tone mapping operator for PNG, JPEG and WebP output
    #[arg(long, value_name = "CURVE", value_parser = choice::<Tonemap>(), default_value_t)]
    tonemap: Tonemap,
    /// The exposure of PNG, JPEG and WebP output; auto meters the model's pixels [default: 0]
    #[arg(long, value_name = "STOPS|auto", value_parser = exposure, allow_hyphen_values = true)]
    pub exposure: Option<Exposure>,
    /// The screen-space error that LOD selection allows rasterizers; 0 is full detail [default: 0]
    #[arg(long, value_name = "PIXELS", allow_hyphen_values = true)]
    pub lod_error: Option<f32>,
    /// The width of a point [default: that of the gap to its neighbours, so that a cloud looks solid]
    #[arg(long, value_name = "PIXELS", allow_hyphen_values = true)]
    point_size: Option<f32>,
    /// The width of a line [default: 1.5]
    #[arg(long, value_name = "PIXELS", allow_hyphen_values = true)]
    line_width: Option<f32>,
    /// Turn off backface and occlusion culling of clusters (meshlets); the image stays the same
    #[arg(long)]
    no_cull: bool,
}

#[derive(Args)]
pub struct DeviceArgs {
    /// The Vulkan device, as `info` lists them [default: discrete, then integrated, then software]
    #[arg(long, value_name = "INDEX|NAME")]
    pub device: Option<String>,
    /// Behave as if the device lacked these features
    #[arg(long, value_name = "FEATURE,...", value_parser = choice::<Feature>(), value_delimiter = ',')]
    pub disable: Vec<Feature>,
}

/// The choice of pipeline, for the commands that render one image.
#[derive(Args)]
pub struct PipelineArgs {
    /// The pipeline that fills the visibility buffer
    #[arg(long, value_parser = choice::<Pipeline>(), default_value_t, conflicts_with_all = ["triptych", "difference"])]
    pipeline: Pipeline,
    /// Draw a third of the view with each of three pipelines [default: compute, mesh and rt, or
    /// others where the device lacks those]
    #[arg(long, value_name = "A,B,C", value_parser = three_pipelines, num_args = 0..=1, require_equals = true,
        default_missing_value = "auto,auto,auto")]
    triptych: Option<[Pipeline; 3]>,
    /// Draw the whole view with each of the triptych's pipelines, and highlight where they differ
    #[arg(long)]
    difference: bool,
}

impl PipelineArgs {
    pub fn apply(&self, settings: Settings) -> Settings {
        let pipelines = self.triptych.or(self.difference.then(Default::default));
        let triptych =
            pipelines.map(|pipelines| Triptych { pipelines, shows_difference: self.difference });
        Settings { pipeline: self.pipeline, triptych, ..settings }
    }
}

impl DrawingArgs {
    pub fn settings(&self) -> Result<Settings> {
        let CameraArgs {
            eye,
            target,
            up,
            fov,
            intrinsics,
            camera_to_world,
            ref camera,
            azimuth,
            elevation,
            margin,
            ortho,
            z_up,
            aperture,
            focus,
        } = self.camera;
        let (picture, default) = (&self.picture, Settings::default());
        let size = picture.size.unwrap_or(default.size);
        let settings = Settings {
            size,
            pipeline: default.pipeline,
            camera: Camera {
                from_file: camera.clone(),
                eye,
                target,
                up,
                fov,
                azimuth,
                elevation,
                margin,
                ortho,
                z_up,
                camera_to_world,
                intrinsics: intrinsics.map(|numbers| Intrinsics::new(numbers, size)),
                ..Camera::default()
            },
            sky: picture.env.as_deref().map_or(Sky::default(), sky),
            aperture: aperture.unwrap_or(default.aperture),
            focus,
            env_rotation: picture.env_rotation.unwrap_or(default.env_rotation),
            env_intensity: picture.env_intensity.unwrap_or(default.env_intensity),
            sun: picture.sun,
            ground: picture.ground,
            background: match picture.background {
                Some(BackgroundArg::Background(background)) => background,
                _ => default.background,
            },
            backplate: self.photo().map(Backplate::load).transpose().context("--background")?,
            samples: picture.samples,
            seed: picture.seed,
            lighting: picture.lighting.unwrap_or_default(),
            taa: picture.taa,
            bounces: picture.bounces,
            clamp: picture.clamp,
            denoise: picture.denoise || picture.denoiser.is_some(),
            denoiser: picture.denoiser.unwrap_or(default.denoiser),
            anisotropy: picture.anisotropy.unwrap_or(default.anisotropy),
            tonemap: picture.tonemap,
            exposure: match picture.exposure {
                Some(Exposure::Stops(stops)) => stops,
                Some(Exposure::Auto) | None => default.exposure,
            },
            lod_error: picture.lod_error.unwrap_or(default.lod_error),
            point_size: picture.point_size,
            line_width: picture.line_width.unwrap_or(default.line_width),
            cull: !picture.no_cull,
            time: self.time.unwrap_or(0.0).clamp(f32::MIN.into(), f32::MAX.into()) as f32,
            ..default
        };
        settings.check()?;
        Ok(settings)
    }

    /// The files that drawing these models reads.
    pub fn inputs<'a>(
        &self,
        models: impl IntoIterator<Item = &'a Path>,
        settings: &Settings,
    ) -> Inputs {
        let mut inputs = Inputs::of_drawing(models, settings);
        self.photo()
            .iter()
            .for_each(|path| inputs.add(path, format!("the background {}", path.display())));
        inputs
    }

    fn photo(&self) -> Option<&Path> {
        if let Some(BackgroundArg::Photo(path)) = &self.picture.background {
            Some(path)
        } else {
            None
        }
    }

    pub fn device_options(&self) -> DeviceOptions {
        let DeviceArgs { device, disable } = &self.device;
        let (device, disable) = (device.clone(), disable.clone());
        let shaders = std::env::var_os("TRIPTYCH_SHADERS")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        DeviceOptions { device, disable, validate: self.validate, shaders, ..Default::default() }
    }

    pub fn meters_exposure(&self) -> bool {
        self.picture.exposure == Some(Exposure::Auto)
    }

    /// Loads and poses the model while the device opens. Under `--exposure auto`, it then meters
    /// the scene and sets the exposure in `settings`.
    pub fn start(&self, settings: &mut Settings) -> Result<(Scene, Renderer)> {
        self.warn_of_unplayed_animation();
        let start = || Renderer::new(&self.device_options());
        let (scene, renderer) =
            rayon::join(|| self.load(self.model.as_deref(), None, settings), start);
        let mut scene = scene?;
        Sequence::new(&mut scene, &self.motion(), &settings.camera, settings.size)?
            .seek(&mut scene, 0)?;
        let mut renderer = renderer?;
        if self.meters_exposure() {
            settings.exposure = renderer.meter(&scene, settings)?;
            super::print::exposure(scene.name(), settings.exposure);
        }
        Ok((scene, renderer))
    }

    pub fn warn_of_unplayed_animation(&self) {
        if self.animation.is_some() && self.time.is_none() {
            log::warn!("--animation does nothing without --time or --fps: this is the rest pose");
        }
    }

    /// The still frame that `--time` and `--animation` ask for.
    pub fn motion(&self) -> Motion {
        Motion { start: self.time, animation: self.animation.clone(), ..Motion::default() }
    }

    pub fn load_options(&self) -> LoadOptions {
        let (variant, z_up) = (self.variant.clone(), self.camera.z_up);
        LoadOptions { variant, grid: self.grid, z_up, ..LoadOptions::default() }
    }

    /// Loads a model in its rest pose, or with `None` the built-in one.
    pub fn load(
        &self,
        path: Option<&Path>,
        aovs: Option<&[Aov]>,
        settings: &Settings,
    ) -> Result<Scene> {
        let options = LoadOptions { aovs: aovs.map(Vec::from), ..self.load_options() };
        let scene =
            Scene::from(path.map_or_else(|| options.built_in(), |path| options.load(path))?);
        if self.time.is_some() && scene.animations().is_empty() && settings.passes.is_empty() {
            log::warn!("--time: {} has no animations", scene.name());
        }
        Ok(scene)
    }
}
