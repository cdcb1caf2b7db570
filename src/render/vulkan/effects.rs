//! The effects that frames are made of.

use glam::UVec2;

use crate::gpu::Shaders;
use crate::passes::aov::AovWriter;
use crate::passes::blend::Oit;
use crate::passes::compute::ComputeRasterizer;
use crate::passes::cull::Culler;
use crate::passes::debug::DebugViews;
use crate::passes::denoise::Denoiser;
use crate::passes::difference::Differ;
use crate::passes::hi_z::HiZ;
use crate::passes::mesh::MeshRasterizer;
use crate::passes::path::PathTracer;
use crate::passes::points::PointRasterizer;
use crate::passes::query::RayQueries;
use crate::passes::realtime::RealtimeLighting;
use crate::passes::rt::RayPipeline;
use crate::passes::shade::DirectLighting;
use crate::passes::skin::Skinner;
use crate::passes::splats::SplatRasterizer;
use crate::passes::svgf::Svgf;
use crate::passes::taa::Taa;
use crate::passes::tonemap::Tonemapper;
use crate::passes::user::UserPasses;
use crate::passes::vertex::VertexRasterizer;
use crate::render::cache::Cached;

/// The rendering effects that keep no history from one frame to the next.
pub struct Effects {
    pub compute: ComputeRasterizer,
    pub mesh: MeshRasterizer,
    pub rt: RayPipeline,
    pub query: RayQueries,
    pub vertex: VertexRasterizer,
    pub points: PointRasterizer,
    pub splats: SplatRasterizer,
    pub skinner: Skinner,
    pub culler: Culler,
    pub oit: Oit,
    pub direct: DirectLighting,
    pub path: PathTracer,
    pub difference: Differ,
    pub aov: AovWriter,
    pub tonemap: Tonemapper,
    pub debug: DebugViews,
    #[cfg(feature = "viewer")]
    pub overlay: crate::passes::overlay::Overlay,
}

/// The effects that have history images, which are made on first use for a picture's size.
pub struct TemporalEffects {
    pub hi_z: Cached<UVec2, HiZ>,
    pub denoiser: Cached<UVec2, Denoiser>,
    pub realtime: RealtimeLighting,
    pub svgf: Svgf,
    pub taa: Taa,
    pub user: UserPasses,
}

impl TemporalEffects {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            hi_z: Cached::default(),
            denoiser: Cached::default(),
            realtime: RealtimeLighting::new(shaders),
            svgf: Svgf::new(shaders),
            taa: Taa::new(shaders),
            user: UserPasses::new(shaders),
        }
    }
}

impl Effects {
    pub fn new(shaders: &Shaders) -> Self {
        Self {
            compute: ComputeRasterizer::new(shaders),
            mesh: MeshRasterizer::new(shaders),
            rt: RayPipeline::new(shaders),
            query: RayQueries::new(shaders),
            vertex: VertexRasterizer::new(shaders),
            points: PointRasterizer::new(shaders),
            splats: SplatRasterizer::new(shaders),
            skinner: Skinner::new(shaders),
            culler: Culler::new(shaders),
            oit: Oit::new(shaders),
            direct: DirectLighting::new(shaders),
            path: PathTracer::new(shaders),
            difference: Differ::new(shaders),
            aov: AovWriter::new(shaders),
            tonemap: Tonemapper::new(shaders),
            debug: DebugViews::new(shaders),
            #[cfg(feature = "viewer")]
            overlay: crate::passes::overlay::Overlay::new(shaders),
        }
    }
}
