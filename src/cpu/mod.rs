//! The CPU pipeline: the same picture as the shaders give, in SIMD on all cores, without Vulkan.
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

mod instances;
mod oit;
mod raster;
pub mod shade;
#[cfg(test)]
mod tests;
mod visibility;

use anyhow::{Context, Result};
use fearless_simd::Level;
use glam::UVec2;
use instances::{Instances, eye_from_object};
pub use raster::RasterStats;
use raster::Rasterizer;
use shade::{Surfaces, Tone};
pub use visibility::VisibilityBuffer;

use crate::scene::{Backdrop, Footprint, Scene};
use crate::shared::View;

/// What is kept of a scene from frame to frame. Each method must be given that scene.
pub struct CpuScene {
    instances: Instances,
    rasterizer: Rasterizer,
    surfaces: Surfaces,
    /// The instruction set, which changes nothing but the speed.
    level: Level,
}

impl CpuScene {
    /// `earlier` is of the same model in another pose, and lends what no pose changes.
    pub fn after(earlier: Option<Self>, scene: &Scene, with_lods: bool) -> Self {
        let (instances, surfaces) = (Instances::new(scene, with_lods), Surfaces::new(scene));
        let rasterizer = earlier
            .map_or_else(|| Rasterizer::new(scene, with_lods), |it| it.rasterizer.follow(scene));
        Self { instances, rasterizer, surfaces, level: Level::new() }
    }

    /// As [`Self::after`], if the memory allows it.
    pub fn try_after(earlier: Option<Self>, scene: &Scene, with_lods: bool) -> Result<Self> {
        // Levels of detail double the triangles, and another pose keeps the packed ones.
        let packed = u64::from(earlier.is_none()) * (1 + u64::from(with_lods));
        let footprint =
            Footprint { primitive: 600, triangle: 12 * packed, vertex: 18 * packed, instance: 160 };
        let _room = scene.reserve(footprint, "preparing")?;
        Ok(Self::after(earlier, scene, with_lods))
    }

    /// Gives `visibility` the view's size, and fills the pixels of the view's scissor. A `frozen`
    /// view culls, and chooses levels of detail, in its place.
    pub fn draw(
        &self,
        scene: &Scene,
        view: &View,
        culls: bool,
        frozen: Option<&View>,
        visibility: &mut VisibilityBuffer,
    ) -> Result<RasterStats> {
        let Self { instances, level, .. } = self;
        let scissor = raster::Rect::scissor_of(view);
        let context =
            raster::ViewContext { scene, instances, view, frozen, scissor, culls, level: *level };
        let drawn = self.rasterizer.draw(&context, visibility);
        let drawn = drawn.with_context(|| format!("cannot draw {}", scene.label()))?;
        oit::sort(scene, instances, view, visibility);
        Ok(drawn)
    }

    /// Tone-maps a mean again, without another sample.
    pub fn retonemap(
        &self,
        size: UVec2,
        backdrop: Backdrop,
        accumulation: &mut [[f32; 4]],
        display: (&mut [[u8; 4]], Tone),
    ) {
        shade::retonemap(self.level, size, backdrop, accumulation, display);
    }

    /// What has been drawn, ready for shading.
    pub fn view_context<'a>(
        &'a self,
        scene: &'a Scene,
        view: &'a View,
        visibility: &'a VisibilityBuffer,
        anisotropy: f32,
    ) -> shade::ViewContext<'a> {
        let Self { instances, surfaces, level, .. } = self;
        shade::ViewContext {
            scene,
            instances,
            surfaces,
            view,
            visibility,
            anisotropy,
            level: *level,
        }
    }
}

/// The processor, as a device's name.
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
