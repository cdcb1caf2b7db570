//! The types of the settings that are a choice: the lighting, the environment, the background and the tone curve.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use glam::Vec3;
use strum::{Display, EnumMessage, EnumString, VariantArray};
use triptych_base::error::{Classify, Error, ErrorKind, error, unknown_name};
use triptych_base::srgb;
use triptych_import::sky;
use triptych_scene::{Backdrop, PrefilteredEnvironment};

use crate::shared;

/// The forms of a colour [`Picture`](crate::Picture) that a program uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorOutput {
    /// The HDR values and the 8-bit display image.
    #[default]
    Both,
    /// The display image alone. The picture may then lack its HDR values, which saves time.
    Rgba8,
    /// The HDR values alone, so an exposure that does not suit the picture is not warned of.
    Floats,
}

/// The lighting model. All but [`Lighting::Direct`] trace rays, on the CPU or on a device that can.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Lighting {
    /// Image-based lighting and punctual lights, with no shadows; it needs no rays
    #[default]
    Direct,
    /// Direct lighting with ray-traced shadows, ambient occlusion and reflections
    Hybrid,
    /// Path tracing, with global illumination
    Path,
    /// One path a pixel in each frame, reused and denoised over time; on Vulkan only
    Realtime,
}

/// A denoiser for traced lighting.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Denoiser {
    /// The built-in edge-avoiding à-trous filter
    #[default]
    Atrous,
    /// Open Image Denoise 2, a neural network on the CPU; its library must be installed
    Oidn,
    /// No denoiser, not even that of real-time lighting, which then has no TAA of its own either
    None,
}

/// A white sun, whose disc is 0.53° wide. Angles are in degrees, and are measured as a
/// [`Camera`](crate::Camera)'s are.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sun {
    /// The angle round from the scene's front, towards +X.
    pub azimuth: f32,
    /// The angle above the horizon.
    pub elevation: f32,
    /// The irradiance on a surface that faces the sun.
    pub irradiance: f32,
}

impl Sun {
    /// Makes a sun with an irradiance of π, under which a white surface that faces it has a radiance of 1.
    pub fn new(azimuth: f32, elevation: f32) -> Self {
        Self { azimuth, elevation, irradiance: std::f32::consts::PI }
    }
}

/// The environment map that lights the scene.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Sky {
    /// A built-in photographic studio.
    #[default]
    Studio,
    /// A black environment, which gives no light.
    None,
    /// An equirectangular image: Radiance, OpenEXR, or sRGB in a format such as PNG or JPEG. A
    /// renderer reads it when it first needs it.
    File(PathBuf),
}

/// What a pixel shows where there is no surface.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Background {
    /// An sRGB colour, which neither exposure nor tone mapping changes.
    Color([u8; 3]),
    /// The environment map.
    Sky,
    /// No background: alpha is 0.
    Transparent,
}

/// A tone-mapping operator, from radiance to what a display can show.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Tonemap {
    /// Khronos PBR Neutral: true to base colours
    #[default]
    Neutral,
    /// A fit of the ACES filmic curve
    Aces,
    /// AgX: bright colours fade to white
    Agx,
    /// No tone mapping: clips at 1
    None,
}

impl Default for Background {
    /// Returns a dark grey.
    fn default() -> Self {
        Self::Color([0x25, 0x27, 0x2b])
    }
}

impl FromStr for Background {
    type Err = Error;

    /// Parses `env`, `transparent`, or an opaque CSS colour.
    fn from_str(text: &str) -> crate::Result<Self> {
        match (text, csscolorparser::parse(text).map(|color| color.to_rgba8())) {
            ("env", _) => Ok(Self::Sky),
            ("transparent", _) => Ok(Self::Transparent),
            (_, Ok([red, green, blue, u8::MAX])) => Ok(Self::Color([red, green, blue])),
            _ => Err(error(
                ErrorKind::InvalidInput,
                format_args!("{text:?} is not env, transparent or an opaque CSS colour"),
            )),
        }
    }
}

impl Sky {
    /// The environment map's name, for messages.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Studio => "studio".into(),
            Self::None => "none".into(),
            Self::File(path) => path.display().to_string(),
        }
    }

    pub(super) fn light(&self) -> Result<PrefilteredEnvironment> {
        match self {
            Self::Studio => Ok(crate::assets::studio()),
            Self::None => Ok(sky::uniform(Vec3::ZERO)),
            Self::File(path) => Ok(sky::load(path).or_kind(ErrorKind::InvalidData)?),
        }
    }
}

impl Background {
    pub(crate) fn backdrop(self) -> Backdrop {
        match self {
            Self::Color(levels) => Backdrop::Color(Vec3::from(levels.map(srgb::decode_level))),
            Self::Sky => Backdrop::Sky,
            Self::Transparent => Backdrop::Transparent,
        }
    }
}

impl Tonemap {
    pub(super) fn curve(self) -> u32 {
        match self {
            Self::Neutral => shared::CURVE_NEUTRAL,
            Self::Aces => shared::CURVE_ACES,
            Self::Agx => shared::CURVE_AGX,
            Self::None => shared::CURVE_NONE,
        }
    }
}
