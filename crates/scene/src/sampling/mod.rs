//! The distributions with which both backends importance sample light.

mod cdf;
mod emitters;
mod ground;
mod light_bvh;
mod sky;

pub use cdf::sample_cdfs;
pub use emitters::Emitters;
pub use ground::GroundLight;
pub use light_bvh::LightBvh;
pub use sky::SkyDistribution;
