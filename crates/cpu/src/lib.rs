//! The CPU pipeline: a software rasterizer, shading and a path tracer in SIMD on all cores, without
//! Vulkan. It gives the same picture as the shaders.
//!
//! Kernels are generic over the instruction set, which is chosen at run time. They round alike on
//! all of them, so a picture depends on neither the processor nor the number of threads.

/// Runs a kernel with the instruction set that a `Level` allows. Each that is offered costs a copy
/// of every kernel, so x86 has only two: AVX2, and the SSE2 that every x86-64 has.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $kernel:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match ($level.as_avx2(), $level.as_sse2().expect("x86-64 has SSE2")) {
            (Some($simd), _) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $kernel),
            (None, $simd) => fearless_simd::Simd::vectorize($simd, #[inline(always)] || $kernel),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!($level, $simd => $kernel);
        result
    }};
}

pub mod bsdf;
pub mod bvh;
pub mod denoise;
mod element;
pub mod ground;
mod instances;
mod lanes;
mod math;
pub mod motion;
pub mod oidn;
mod oit;
pub mod path;
mod planar;
mod points;
mod raster;
pub mod shade;
pub mod splats;
pub mod taa;
#[cfg(test)]
mod tests;
mod visibility;

use anyhow::{Context, Result};
use fearless_simd::Level;
use glam::UVec2;
use instances::{Instances, eye_from_object};
use path::RayScene;
pub use raster::RasterStats;
use raster::Rasterizer;
use shade::{SceneContext, ShadingTables, TonemapSettings};
use triptych_scene::shared::View;
use triptych_scene::{Backdrop, FlatScene, InstanceChanges, MemoryFootprint, Snapshot};
pub use visibility::VisibilityBuffer;

/// The data derived from a scene and kept across frames. Each method must be given the scene that
/// it was last [synced](Self::sync) with.
pub struct CpuScene {
    snapshot: Snapshot,
    instances: Instances,
    rasterizer: Rasterizer,
    tables: ShadingTables,
    /// What rays need, which only [`Self::sync_rays`] keeps up to date.
    rays: RayScene,
    /// The instruction set, which changes nothing but the speed.
    level: Level,
}

impl Default for CpuScene {
    fn default() -> Self {
        let (snapshot, instances, rasterizer, tables, rays) = Default::default();
        Self { snapshot, instances, rasterizer, tables, rays, level: Level::new() }
    }
}

impl CpuScene {
    /// Brings the data up to date with a scene, and redoes only what has changed. After an error
    /// nothing of any scene is left.
    pub fn sync(&mut self, scene: &FlatScene) -> Result<()> {
        if self.snapshot.is_current(scene) {
            return Ok(());
        }
        let changes = self.snapshot.advance(scene);
        let keys = &self.snapshot.geometry;
        self.rasterizer.release_all_but(keys, &changes.geometry);
        // LODs double the triangles.
        let copies = 1 + u64::from(keys.iter().any(|key| key.has_lods));
        let footprint = MemoryFootprint {
            primitive: 600,
            triangle: 12 * copies,
            vertex: 18 * copies,
            instance: 160,
        };
        let _reservation = match scene.reserve(&changes, footprint, "preparing") {
            Ok(reservation) => reservation,
            Err(error) => {
                *self = Self::default();
                return Err(error.into());
            }
        };
        self.rasterizer.sync(scene, keys, &changes.geometry);
        match &changes.instances {
            InstanceChanges::Moved(objects) => self.instances.move_objects(scene, objects),
            InstanceChanges::All => match Instances::new(scene, keys) {
                Ok(instances) => self.instances = instances,
                Err(error) => {
                    *self = Self::default();
                    return Err(error);
                }
            },
        }
        self.tables.sync(scene, &changes);
        Ok(())
    }

    /// Does as [`Self::sync`], and brings the BVH and the area lights up to date too.
    pub fn sync_rays(&mut self, scene: &FlatScene) -> Result<()> {
        self.sync(scene)?;
        Ok(self.rays.sync(scene, &self.instances.table, &self.tables.lights)?)
    }

    /// The BVH and the area lights, as [`Self::sync_rays`] left them.
    pub fn rays(&self) -> &RayScene {
        &self.rays
    }

    /// Resizes `vis_buffer` to the view, and rasterizes the pixels of the view's scissor. If given,
    /// `frozen` replaces `view` for culling and LOD selection.
    pub fn draw(
        &self,
        scene: &FlatScene,
        view: &View,
        culls: bool,
        frozen: Option<&View>,
        vis_buffer: &mut VisibilityBuffer,
    ) -> Result<RasterStats> {
        let Self { instances, level, .. } = self;
        let scissor = raster::Rect::scissor_of(view);
        let context = raster::ViewContext {
            scene,
            instances,
            view,
            frozen,
            scissor,
            culls,
            oit_flags: vis_buffer.oit_flags,
            level: *level,
        };
        let stats = self.rasterizer.draw(&context, vis_buffer).and_then(|stats| {
            let start = std::time::Instant::now();
            points::draw(&context, vis_buffer)?;
            Ok(RasterStats { rasterizing: stats.rasterizing + start.elapsed(), ..stats })
        });
        let stats = stats.with_context(|| format!("cannot draw {}", scene.label()))?;
        oit::sort(scene, instances, view, vis_buffer);
        Ok(stats)
    }

    /// Tone-maps the accumulation image again, without adding a sample.
    pub fn retonemap(
        &self,
        size: UVec2,
        backdrop: Backdrop,
        accumulation: &mut [[f32; 4]],
        display: (&mut [[u8; 4]], TonemapSettings),
    ) {
        shade::retonemap(self.level, size, backdrop, accumulation, display);
    }

    /// Bundles a drawn visibility buffer with what shading it needs.
    pub fn view_context<'a>(
        &'a self,
        scene: &'a FlatScene,
        view: &'a View,
        vis_buffer: &'a VisibilityBuffer,
        anisotropy: f32,
    ) -> shade::ViewContext<'a> {
        shade::ViewContext { of_scene: self.context(scene), view, vis_buffer, anisotropy }
    }

    pub fn context<'a>(&'a self, scene: &'a FlatScene) -> SceneContext<'a> {
        SceneContext { scene, instances: &self.instances, tables: &self.tables, level: self.level }
    }
}

/// The CPU's device name, which gives its instruction set and thread count.
pub fn name() -> String {
    let instructions = match Level::new() {
        #[cfg(target_arch = "x86_64")]
        level if level.as_avx2().is_some() => "AVX2",
        #[cfg(target_arch = "x86_64")]
        level if level.as_sse2().is_some() => "SSE2",
        #[cfg(target_arch = "aarch64")]
        level if level.as_neon().is_some() => "NEON",
        _ => "no SIMD",
    };
    let threads = rayon::current_num_threads();
    format!("CPU ({instructions}, {threads} thread{})", if threads == 1 { "" } else { "s" })
}
