//! The CPU backend: the software rasterizer, the shading and the path tracer of `triptych-cpu`.

use std::time::{Duration, Instant};

use anyhow::Result;
use glam::{UVec2, Vec2};
use triptych_base::memory;
use triptych_cpu::motion::{PreviousFrame, motion_vectors};
use triptych_cpu::oidn::Oidn;
use triptych_cpu::path::{self, Guides};
use triptych_cpu::shade::{self, Environment, Ground, SkyImages, TonemapSettings};
use triptych_cpu::{CpuScene, RasterStats, VisibilityBuffer, denoise, splats, taa};
use triptych_picture::{Aov, Picture, Values};
use triptych_scene::{FlatScene, Revision};

use super::backend::{Backend, Color, Counts, Delivery, Frame, FrameReport, SHADING, VISIBILITY};
use super::cache::Cached;
use super::ground::GroundKey;
use super::schedule::Sample;
use super::{Denoiser, RenderPlan, Sky, aovs};
use crate::assets::albedo_tables;
use crate::graph::PassTime;
use crate::passes::history::{Fade, History, Previous, Temporal};
use crate::shared::View;

#[derive(Default)]
pub struct Cpu {
    pub scene: CpuScene,
    pub environment: Cached<Sky, SkyImages>,
    ground: Cached<GroundKey, Ground>,
    visibility: VisibilityBuffer,
    /// The mean of the samples so far. It is empty if only the display image is wanted.
    accumulation: Vec<[f32; 4]>,
    /// The denoiser's means, which are empty unless the plan denoises.
    guides: Vec<Guides>,
    taa: History<Vec<taa::Pixel>>,
    display: Vec<[u8; 4]>,
    display_size: UVec2,
    /// The geometry that the last frame of the whole picture drew.
    drawn: Counts,
}

impl Backend for Cpu {
    fn load_environment(&mut self, sky: &Sky) -> Result<()> {
        self.environment.get_or_make(sky, || load_environment(sky)).map(drop)
    }

    fn sync(&mut self, scene: &FlatScene, plan: &RenderPlan, aovs: &[Aov]) -> Result<()> {
        if plan.paths.is_some() { self.scene.sync_rays(scene) } else { self.scene.sync(scene) }?;
        let is_resized = self.visibility.size != UVec2::from(plan.size);
        let extra = usize::from(is_resized) * size_of::<[u32; 2]>()
            + usize::from(plan.denoiser.is_some())
                * (size_of::<Guides>() + denoise::BYTES_PER_PIXEL)
            + usize::from(plan.has_taa || aovs.contains(&Aov::Motion)) * taa::BYTES_PER_PIXEL;
        let _reservation = aovs::reserve(scene, plan.size, aovs, extra)?;
        self.visibility.resize(plan.size.into());
        if aovs.contains(&Aov::Color) {
            self.allocate_film(plan);
        }
        Ok(())
    }

    /// Traced lighting comes in bands, so that a window stays responsive and a render can be cancelled.
    fn max_band_pixels(&self, plan: &RenderPlan, affordable: Option<u32>) -> u32 {
        let for_all_threads =
            |pixels: u32| pixels.saturating_mul(rayon::current_num_threads() as u32);
        match affordable {
            _ if plan.paths.is_none() => u32::MAX,
            Some(pixels) => pixels.max(for_all_threads(1 << 15)),
            None => for_all_threads(1 << 21),
        }
    }

    fn has_history(&self, _: &RenderPlan, frame: Revision) -> bool {
        self.taa.get(Some(frame)).is_some()
    }

    fn render(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame: &Frame,
    ) -> Result<Option<FrameReport>> {
        let mut times = Vec::new();
        if frame.draws() {
            self.visibility.oit_flags = if frame.sample.is_some() { plan.oit_flags } else { 0 };
            let (frozen, size) = (plan.frozen_view(), frame.view.size);
            let mut draw = |view| {
                self.scene.draw(scene, view, plan.culls, frozen.as_ref(), &mut self.visibility)
            };
            // A band's culling leaves only what is in that band.
            let whole = View { scissor_min: UVec2::ZERO, scissor_end: size, ..frame.view };
            let is_band = frame.view.scissor_end - frame.view.scissor_min != size;
            let of_whole = (is_band && frame.counts_drawn).then(|| draw(&whole)).transpose()?;
            let stats = draw(&frame.view)?;
            times.push(pass_time(VISIBILITY, "cull and bin", stats.culling));
            times.push(pass_time(VISIBILITY, "rasterize", stats.rasterizing));
            if let Some(RasterStats { instances, clusters, triangles, .. }) =
                of_whole.or((!is_band && size == UVec2::from(plan.size)).then_some(stats))
            {
                self.drawn = Counts { instances, clusters, triangles };
            }
        }
        let mut is_display_stale = frame.delivery == Delivery::Display;
        if let Some(sample) = &frame.sample {
            self.accumulate(scene, plan, &frame.view, sample, &mut times)?;
            // Direct lighting tone-maps as it shades.
            is_display_stale = plan.paths.is_some() && (is_display_stale || sample.is_presented);
        }
        let mut faded = None;
        match &frame.color {
            Color::Temporal(temporal) => {
                let start = Instant::now();
                self.resolve_taa(scene, plan, &frame.view, temporal)?;
                times.push(pass_time(SHADING, "resolve TAA", start.elapsed()));
                is_display_stale = true;
            }
            Color::Faded(fade) if frame.delivery == Delivery::Display => faded = self.fade(fade),
            // The accumulation image has been left as TAA resolved it.
            _ => {}
        }
        if is_display_stale || faded.is_some() {
            let display = (&mut self.display[..], tone(plan));
            self.scene.retonemap(
                self.display_size,
                plan.backdrop(),
                faded.as_mut().unwrap_or(&mut self.accumulation),
                display,
            );
        }
        if let Some(view) = frame.splat_view(plan) {
            self.draw_splats(scene, plan, (frame, &view), &mut times)?;
        }
        let mut pictures: Vec<Picture> = Vec::new();
        for &aov in frame.aovs() {
            let duplicate = pictures.iter().find(|picture| picture.aov() == aov).cloned();
            pictures.push(duplicate.unwrap_or_else(|| self.take_picture(scene, plan, frame, aov)));
        }
        Ok(Some(FrameReport {
            pictures,
            times,
            pixels: frame.pixels(),
            drawn: Some(self.drawn),
            ..Default::default()
        }))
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
        (self.scene, self.ground, self.visibility.oit_fragments) = Default::default();
    }
}

impl Cpu {
    fn allocate_film(&mut self, plan: &RenderPlan) {
        self.display_size = plan.size.into();
        let count = self.display_size.element_product() as usize;
        resize(
            &mut self.accumulation,
            if plan.keeps_floats || plan.paths.is_some() { count } else { 0 },
        );
        resize(&mut self.guides, if plan.denoiser.is_some() { count } else { 0 });
        resize(&mut self.display, count);
    }

    /// Shades the visibility buffer, or traces paths from it, and accumulates the result as one sample.
    fn accumulate(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        view: &View,
        sample: &Sample,
        times: &mut Vec<PassTime>,
    ) -> Result<()> {
        self.allocate_film(plan);
        let images = self.environment.get_or_make(&plan.sky, || load_environment(&plan.sky))?;
        let ground = GroundKey::of(scene, plan).map(|key| {
            self.ground.get_or_make(&key, || {
                Ok(key.bake(&mut self.scene, scene, &images.ground_light)?.into())
            })
        });
        let environment = Environment {
            sky: shade::Sky { images, placement: plan.sky_placement },
            backdrop: plan.backdrop(),
            sun: plan.sun,
            ground: ground.transpose()?,
        };
        let context = self.scene.view_context(scene, view, &self.visibility, plan.anisotropy);
        let (accumulation, sample_index, start) =
            (&mut self.accumulation[..], sample.index, Instant::now());
        let Some(settings) = &plan.paths else {
            let film = shade::Film {
                accumulation: (!accumulation.is_empty()).then_some(accumulation),
                sample_index,
                display: sample.is_presented.then_some((&mut self.display[..], tone(plan))),
            };
            context.shade(&environment, film);
            times.push(pass_time(SHADING, "shade and tonemap", start.elapsed()));
            return Ok(());
        };
        let guides = plan.denoiser.map(|_| &mut self.guides[..]);
        let film = path::Film { accumulation, guides, sample_index };
        path::trace_paths(&context, self.scene.rays(), &environment, settings, film);
        times.push(pass_time(SHADING, "trace paths", start.elapsed()));

        let start = Instant::now();
        match plan.denoiser_of(sample) {
            None | Some(Denoiser::None) => return Ok(()),
            Some(Denoiser::Atrous) => {
                denoise::denoise(view.size, &self.guides, sample_index + 1, accumulation)
            }
            Some(Denoiser::Oidn) => {
                Oidn::get()?.denoise(view.size.x as usize, &self.guides, accumulation)?
            }
        }
        times.push(pass_time(SHADING, "denoise", start.elapsed()));
        Ok(())
    }

    /// Blends the Gaussian splats over the finished picture, and into the visibility buffer.
    fn draw_splats(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        (frame, view): (&Frame, &View),
        times: &mut Vec<PassTime>,
    ) -> Result<()> {
        if !(frame.draws() && frame.view == *view && self.visibility.oit_flags == 0) {
            self.visibility.oit_flags = 0;
            self.scene.draw(
                scene,
                view,
                plan.culls,
                plan.frozen_view().as_ref(),
                &mut self.visibility,
            )?;
        }
        let film = frame.delivers_color().then(|| {
            splats::Film::new(
                &mut self.display,
                &mut self.accumulation,
                frame.delivery != Delivery::Display,
                plan.backdrop(),
            )
        });
        let stages = splats::draw(self.scene.context(scene), view, &mut self.visibility, film)?;
        let names = ["project splats", "sort splats", "blend splats"];
        times.extend(names.iter().zip(stages).map(|(name, time)| pass_time("splats", name, time)));
        Ok(())
    }

    /// Blends the accumulation image into the history, and leaves the result in both.
    fn resolve_taa(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        view: &View,
        frame: &Temporal,
    ) -> Result<()> {
        let context = self.scene.view_context(scene, view, &self.visibility, plan.anisotropy);
        let motion = motion_vectors(&context, on_host(&frame.previous));
        self.taa.advance(frame, view.size, || Ok(Vec::new()))?;
        let (to, before) = self.taa.of_mut(frame);
        let inputs = taa::Inputs {
            size: view.size,
            radiance: &self.accumulation,
            motion: &motion,
            history: before.map(|slot| taa::History { size: slot.size, pixels: &slot.images }),
            sample_weights: frame.sample_weights,
            is_changing: frame.is_changing,
        };
        taa::resolve(&inputs, to);
        self.accumulation
            .iter_mut()
            .zip(to)
            .for_each(|(color, pixel)| *color = pixel.resolved.into());
        Ok(())
    }

    fn fade(&self, &Fade { from, weights, split_row }: &Fade) -> Option<Vec<[f32; 4]>> {
        let slot = self.taa.get(Some(from))?;
        let (history, weight) = (taa::History { size: slot.size, pixels: &slot.images }, |row| {
            weights[usize::from(row >= split_row)]
        });
        Some(taa::fade(history, self.display_size, &self.accumulation, weight))
    }

    /// Takes one AOV from the frame that has just been drawn.
    fn take_picture(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        frame @ Frame { view, .. }: &Frame,
        aov: Aov,
    ) -> Picture {
        let context = self.scene.view_context(scene, view, &self.visibility, plan.anisotropy);
        let values = match aovs::shader_code(aov) {
            _ if aov == Aov::Motion
                && let Some(previous) = &frame.picture_before =>
            {
                let motion = motion_vectors(&context, on_host(previous)).into_iter();
                let on_surfaces =
                    motion.map(|at| if at.depth.is_finite() { at.vector } else { Vec2::ZERO });
                Values::Floats(on_surfaces.flat_map(<[f32; 2]>::from).collect())
            }
            Some(code) => Values::Floats(context.aov(code, aov.channels())),
            None if aov.is_index() => {
                Values::Ids(aovs::indices(aov, &self.visibility.pixels, scene))
            }
            None if self.accumulation.is_empty() => Values::Absent,
            None => Values::Floats(std::mem::take(&mut self.accumulation).into_flattened()),
        };
        let display = (aov == Aov::Color).then(|| std::mem::take(&mut self.display));
        triptych_picture::from_parts(view.size.into(), aov, values, display)
    }
}

pub fn load_environment(sky: &Sky) -> Result<SkyImages> {
    let light = sky.light()?;
    let step = format_args!("preparing the environment map {}", sky.name());
    let _reservation = memory::reserve(size_of_val(&light.radiance.texels[..]) as u64, step)?;
    Ok(SkyImages::new(&light, &albedo_tables()))
}

fn on_host(Previous { view, tables }: &Previous) -> PreviousFrame<'_> {
    PreviousFrame { view, tables }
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
        *image = triptych_base::pages::zeroed_image(count);
    }
}
