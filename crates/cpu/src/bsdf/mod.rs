//! The BSDF of glTF's material, for eight points at a time. The rasterizer's shading and the path
//! tracer share it.
//!
//! Functions have the names of `shaders/lib/bsdf.glsl` and its neighbours, which explain the
//! formulas. The eight points share a material, so a layer that it lacks is `None` and costs nothing.

mod albedos;
mod bounce;
mod layers;
mod lobes;
mod optics;
mod query;

pub use albedos::Albedos;
pub(crate) use bounce::{resample_bsdf, sample_bsdf};
pub(crate) use layers::{Hit, LayerTexels, Layers, Surface};
pub(crate) use lobes::{Bsdf, eval_traced_bsdf};
pub(crate) use optics::{Frame, Ggx, fresnel_schlick, reflect};
pub use query::{BsdfQuery, BsdfResult};
