//! The CPU backend: the software rasterizer and shading of `triptych-cpu`.

use std::time::{Duration, Instant};

use anyhow::Result;
use glam::UVec2;
use triptych_cpu::shade::{self, Film, Lighting, TonemapSettings};
use triptych_cpu::{CpuScene, VisibilityBuffer};
use triptych_picture::{Aov, Picture, Values};
use triptych_scene::FlatScene;

use super::backend::{Backend, Counts, Delivery, Frame, FrameReport, VISIBILITY};
use super::cache::Cached;
use super::schedule::Sample;
use super::{RenderPlan, Sky, aovs, diagnosis};
use crate::assets::brdf_lut;
use crate::graph::PassTime;
use crate::shared::{MATERIAL_BLENDED, View};

#[derive(Default)]
pub struct Cpu {
    pub scene: CpuScene,
    pub environment: Cached<Sky, shade::Sky>,
    visibility: VisibilityBuffer,
    /// The mean of the samples so far. It is empty if only the display image is wanted.
    accumulation: Vec<[f32; 4]>,
    display: Vec<[u8; 4]>,
    display_size: UVec2,
    /// The geometry that the last sample drew.
    drawn: Counts,
    /// The last warning about unsupported material layers, kept so that it is not repeated.
    last_warning: Option<String>,
}

impl Backend for Cpu {
    fn load_environment(&mut self, sky: &Sky) -> Result<()> {
        self.environment.get_or_make(sky, || load_environment(sky)).map(drop)
    }

    fn sync(&mut self, scene: &FlatScene, plan: &RenderPlan, aovs: &[Aov]) -> Result<()> {
        self.scene.sync(scene)?;
        let is_resized = self.visibility.size != UVec2::from(plan.size);
        let _reservation = aovs::reserve(
            scene,
            plan.size,
            aovs,
            if is_resized { size_of::<[u32; 2]>() } else { 0 },
        )?;
        self.visibility.resize(plan.size.into());
        if aovs.contains(&Aov::Color) {
            self.allocate_film(plan);
        }
        Ok(())
    }

    fn max_band_pixels(&self, _: &RenderPlan, _: bool) -> u32 {
        u32::MAX
    }

    fn render(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Option<FrameReport>> {
        let mut times = Vec::new();
        if frame.draws() {
            let blends = frame.sample.is_some() && plan.oit_flags & MATERIAL_BLENDED != 0;
            self.visibility.oit_fragments = blends.then(Vec::new);
            let stats = self.scene.draw(
                scene,
                &frame.view,
                plan.culls,
                plan.frozen_view().as_ref(),
                &mut self.visibility,
            )?;
            times.push(pass_time(VISIBILITY, "cull and bin", stats.culling));
            times.push(pass_time(VISIBILITY, "rasterize", stats.rasterizing));
            if frame.view.size == UVec2::from(plan.size) {
                self.drawn = Counts {
                    instances: stats.instances,
                    clusters: stats.clusters,
                    triangles: stats.triangles,
                };
            }
        }
        if let Some(sample) = &frame.sample {
            times.push(pass_time(
                "shading",
                "shade and tonemap",
                self.shade(scene, plan, &frame.view, sample)?,
            ));
        } else if frame.delivery == Delivery::Display {
            let display = (&mut self.display[..], tone(plan));
            self.scene.retonemap(
                self.display_size,
                plan.backdrop(),
                &mut self.accumulation,
                display,
            );
        }
        let mut pictures: Vec<Picture> = Vec::new();
        for &aov in frame.aovs() {
            let duplicate = pictures.iter().find(|picture| picture.aov() == aov).cloned();
            pictures.push(
                duplicate.unwrap_or_else(|| self.take_picture(scene, plan, &frame.view, aov)),
            );
        }
        Ok(Some(FrameReport { pictures, times, drawn: Some(self.drawn) }))
    }

    #[cfg(feature = "viewer")]
    fn displayed(&self) -> Option<Picture> {
        Some(triptych_picture::from_rgba8(
            self.display_size.x,
            self.display_size.y,
            self.display.clone(),
        ))
    }

    fn release_scene(&mut self) {
        (self.scene, self.last_warning, self.visibility.oit_fragments) = Default::default();
    }
}

impl Cpu {
    fn allocate_film(&mut self, plan: &RenderPlan) {
        self.display_size = plan.size.into();
        let count = self.display_size.element_product() as usize;
        resize(&mut self.accumulation, if plan.keeps_floats { count } else { 0 });
        resize(&mut self.display, count);
    }

    /// Shades the visibility buffer as one more sample, and returns the time that this took.
    fn shade(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        view: &View,
        sample: &Sample,
    ) -> Result<Duration> {
        if std::mem::replace(&mut self.last_warning, diagnosis::unsupported_layers(scene))
            != self.last_warning
        {
            self.last_warning.iter().for_each(|warning| log::warn!("{warning}"));
        }
        self.allocate_film(plan);
        let sky = self.environment.get_or_make(&plan.sky, || load_environment(&plan.sky))?;
        let start = Instant::now();
        let film = Film {
            accumulation: plan.keeps_floats.then_some(&mut self.accumulation[..]),
            sample_index: sample.index,
            display: sample.is_presented.then_some((&mut self.display[..], tone(plan))),
        };
        let context = self.scene.view_context(scene, view, &self.visibility, plan.anisotropy);
        context.shade(&Lighting { sky, z_up: plan.z_up, backdrop: plan.backdrop() }, film);
        Ok(start.elapsed())
    }

    /// Takes one AOV from the last frame, which must have been drawn with `view`.
    fn take_picture(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        view: &View,
        aov: Aov,
    ) -> Picture {
        let context = self.scene.view_context(scene, view, &self.visibility, plan.anisotropy);
        let values = match aovs::shader_code(aov) {
            Some(code) => Values::Floats(context.aov(code, aov.channels())),
            None if aov.is_index() => {
                Values::Ids(aovs::indices(aov, &self.visibility.pixels, scene))
            }
            None if plan.keeps_floats => {
                Values::Floats(std::mem::take(&mut self.accumulation).into_flattened())
            }
            None => Values::Absent,
        };
        let display = (aov == Aov::Color).then(|| std::mem::take(&mut self.display));
        triptych_picture::from_parts(view.size.into(), aov, values, display)
    }
}

pub fn load_environment(sky: &Sky) -> Result<shade::Sky> {
    let light = sky.light()?;
    let step = format_args!("preparing the environment map {}", sky.name());
    let _reservation =
        triptych_base::memory::reserve(size_of_val(&light.radiance.texels[..]) as u64, step)?;
    Ok(shade::Sky::new(light, &brdf_lut()))
}

fn tone(plan: &RenderPlan) -> TonemapSettings {
    TonemapSettings { curve: plan.tonemap.curve(), exposure: plan.exposure }
}

fn pass_time(group: &str, name: &str, elapsed: Duration) -> PassTime {
    PassTime { group: group.into(), name: name.into(), milliseconds: elapsed.as_secs_f64() * 1e3 }
}

/// Reallocates `image` if its length is not `count`. Zeroed pages cost nothing until the shading
/// threads first write to them.
fn resize<T: bytemuck::Zeroable>(image: &mut Vec<T>, count: usize) {
    if image.len() != count {
        *image = bytemuck::zeroed_vec(count);
    }
}
