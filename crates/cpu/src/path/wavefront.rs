//! A wavefront: the paths of one block of pixels, taken one bounce at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};
use fearless_simd_macros::simd;
use glam::{UVec2, Vec3, Vec3A, Vec4};
use triptych_scene::Backdrop;
use triptych_scene::shared::{MATERIAL_UNLIT, NONE};

use super::film::{Block, PathRadiance};
use super::group::{HitGroup, load_hits};
use super::integrator::shade_hits;
use super::lights::{mis_weight, sky_pdf};
use super::media::{Media, sample_wavelength};
use super::sampler::{Sampler, first_state};
use super::state::{Path, Queues, RayQueue};
use super::tracer::Tracer;
use crate::bvh::{Intersection, Traverser};
use crate::lanes::{LANES, TILE_HEIGHT, TILE_PIXELS, TILE_WIDTH, Vec3x8, packets};
use crate::math::sin_cos_turns;
use crate::shade::film::{Samples, clear};
use crate::shade::tile::Tile;

/// One thread's state, which serves block after block.
pub struct Wavefront<'a> {
    tracer: &'a Tracer<'a>,
    traverser: Traverser<'a>,
    paths: Vec<Path>,
    by_material: ByMaterial,
    group: Box<HitGroup<'a>>,
    queues: Queues,
    hits: Vec<Intersection>,
    /// The indices in `queues.segments` of the rays that have left the scene.
    escaped: Vec<u32>,
    backdrop: Box<Samples>,
}

/// The paths whose hits wait to be shaded.
struct ByMaterial {
    paths: Vec<Vec<u32>>,
    /// The materials that have any.
    waiting: Vec<u32>,
}

impl ByMaterial {
    #[inline]
    fn push(&mut self, material: u32, path: u32) {
        let paths = &mut self.paths[material as usize];
        if paths.is_empty() {
            self.waiting.push(material);
        }
        paths.push(path);
    }
}

impl<'a> Wavefront<'a> {
    pub fn new(tracer: &'a Tracer<'a>) -> Self {
        let (paths, group, queues, hits, escaped, backdrop) = Default::default();
        let materials = vec![Vec::new(); tracer.context.scene.materials.len()];
        let by_material = ByMaterial { paths: materials, waiting: Vec::new() };
        let traverser = tracer.rays.traverser(tracer.context);
        Self { tracer, traverser, paths, by_material, group, queues, hits, escaped, backdrop }
    }

    /// Adds one path to each pixel of a block.
    pub fn trace(&mut self, mut block: Block) {
        let tracer = self.tracer;
        let tiles = Tile::in_band(block.corner.y as usize / TILE_HEIGHT, tracer.context.view.size);
        let tiles = tiles.skip(block.corner.x as usize / TILE_WIDTH);
        for tile in tiles.take((block.size.x as usize).div_ceil(TILE_WIDTH)) {
            self.begin_paths(tile, &mut block);
        }
        while !self.by_material.waiting.is_empty() {
            let Self { by_material, group, paths, queues, .. } = self;
            for material in by_material.waiting.drain(..) {
                for ids in by_material.paths[material as usize].chunks(TILE_PIXELS) {
                    dispatch!(tracer.context.level, simd => load_hits(simd, tracer, (material, ids), group, paths));
                    dispatch!(tracer.context.level, simd => shade_hits(simd, tracer, (material, ids), group, paths, queues));
                }
                by_material.paths[material as usize].clear();
            }
            self.trace_shadows();
            self.trace_segments();
        }
        self.paths.drain(..).for_each(|path| block.add_sample(path.pixel, &path.result));
    }

    /// Starts a path at each primary hit of a tile, and adds the backdrop to its other pixels. Among
    /// blended fragments it picks one at random, in proportion to how much each shows.
    fn begin_paths(&mut self, tile: Tile, block: &mut Block) {
        let Tracer { context, environment, settings, .. } = self.tracer;
        let (view, oit_fragments) = (context.view, tile.oit_fragments(context));
        let pixel_of = |index: usize| {
            tile.corner + UVec2::new((index % TILE_WIDTH) as u32, (index / TILE_WIDTH) as u32)
        };
        let mut starts = Starts { states: [0; _], choices: [0.0; _], wavelengths: [0.0; _] };
        (0..)
            .zip(&mut starts.states)
            .for_each(|(index, state)| *state = first_state(pixel_of(index), settings.seed));
        dispatch!(context.level, simd => draw_first_numbers(simd, self.tracer.sample_index, &mut starts));

        // The fragments come layer by layer, from the front.
        let mut picked = [[NONE; 2]; TILE_PIXELS];
        if !oit_fragments.is_empty() {
            let mut transmittances = [1.0; TILE_PIXELS];
            for entry in oit_fragments {
                let index = tile.index_of(entry.pixel);
                transmittances[index] *= 1.0 - entry.fragment.alpha;
                if picked[index][0] == NONE && starts.choices[index] >= transmittances[index] {
                    picked[index] = [entry.fragment.instance, entry.fragment.triangle];
                }
            }
        }
        let first_row = (block.corner.y - tile.corner.y) as usize;
        let rows = first_row..first_row + block.size.y as usize;
        let mut has_backdrop = false;
        for index in rows.flat_map(|y| y * TILE_WIDTH..y * TILE_WIDTH + tile.width) {
            let pixel = pixel_of(index);
            let ids = match picked[index] {
                [NONE, _] => context.vis_buffer.pixels[(pixel.y * view.size.x + pixel.x) as usize],
                fragment => fragment,
            };
            if ids[0] == NONE {
                if !std::mem::replace(&mut has_backdrop, true) {
                    dispatch!(context.level, simd => clear(simd, view, environment, tile, &mut self.backdrop));
                }
                let value = Vec4::from(self.backdrop.0.each_ref().map(|column| column.0[index]));
                let light = [Vec3A::from_vec4(value), Vec3A::ZERO, Vec3A::ZERO];
                block.add_sample(
                    pixel,
                    &PathRadiance { light, coverage: value.w, ..PathRadiance::NONE },
                );
                continue;
            }
            let material = context.instances.table[ids[0] as usize].material;
            self.by_material.push(material, self.paths.len() as u32);
            self.paths.push(Path {
                direction: view.camera_ray(pixel).1.normalize(),
                throughput: Vec3A::ONE,
                hit: Intersection { ids, ..Intersection::MISS },
                sampler_state: starts.states[index],
                cone_width: 0.0,
                spread: if view.orthographic != 0 { 0.0 } else { view.pixel_right.length() },
                eta_scale: 1.0,
                first_throughput: 1.0,
                pdf: 0.0,
                receiver_normal: Vec3A::ZERO,
                media: Media::AIR,
                wavelength: sample_wavelength(starts.wavelengths[index]),
                clarity: f32::from(environment.backdrop == Backdrop::Transparent),
                bounces: 0,
                is_dispersed: false,
                has_scattered: false,
                is_last_hit: false,
                pixel,
                result: PathRadiance { coverage: 1.0, ..PathRadiance::NONE },
            });
        }
    }

    fn trace_shadows(&mut self) {
        let (RayQueue { rays, payloads, tasks }, context) =
            (&mut self.queues.shadows, self.tracer.context);
        let mut any_hit = |ray: usize, hit: &Intersection| {
            payloads[ray].accepts_hit(context, hit, rays[ray].direction)
        };
        self.traverser.any_hits(rays, &mut self.hits, &mut any_hit);
        for ((hit, payload), task) in self.hits.iter().zip(&*payloads).zip(&*tasks) {
            if hit.is_miss() {
                let radiance = task.radiance * Vec3A::from(payload.transmittance);
                self.paths[task.path as usize].add_radiance(
                    task.bounces,
                    radiance,
                    self.tracer.settings.max_radiance,
                );
            }
        }
        self.queues.shadows.clear();
    }

    /// Traces each path's next ray, and sorts those that hit something by material.
    fn trace_segments(&mut self) {
        let Self { tracer, traverser, paths, by_material, queues, hits, escaped, .. } = self;
        let (RayQueue { rays, payloads, tasks }, context) = (&mut queues.segments, tracer.context);
        let mut any_hit = |ray: usize, hit: &Intersection| {
            payloads[ray].accepts_hit(context, hit, rays[ray].direction)
        };
        let only_sky_counts = !tracer.settings.is_hybrid
            && !tracer.has_emission
            && tasks.iter().all(|&path| paths[path as usize].is_last_hit);
        match only_sky_counts {
            true => traverser.any_hits(rays, hits, &mut any_hit),
            false => traverser.closest_hits(rays, hits, &mut any_hit),
        }
        for ((ray, hit), &id) in (0..).zip(&*hits).zip(&*tasks) {
            let path = &mut paths[id as usize];
            if hit.is_miss() {
                escaped.push(ray);
                continue;
            }
            let index = context.instances.table[hit.ids[0] as usize].material;
            let material = context.material(index);
            let emits = || material.emissive != Vec3::ZERO || material.flags & MATERIAL_UNLIT != 0;
            if !path.is_last_hit || tracer.settings.is_hybrid || emits() {
                path.throughput *= path.media.transmittance(context, hit.distance);
                path.hit = *hit;
                by_material.push(index, id);
            }
        }
        dispatch!(context.level, simd => add_escaped(simd, tracer, &queues.segments, escaped, paths));
        escaped.clear();
        queues.segments.clear();
    }
}

/// The sampler states of a tile's pixels, and the first pair of random numbers of each.
struct Starts {
    states: [u32; TILE_PIXELS],
    choices: [f32; TILE_PIXELS],
    wavelengths: [f32; TILE_PIXELS],
}

#[simd]
fn draw_first_numbers<S: Simd>(simd: S, sample_index: u32, starts: &mut Starts) {
    for lanes in packets(TILE_PIXELS).map(|first| first..first + LANES) {
        let state = u32x8::from_slice(simd, &starts.states[lanes.clone()]);
        let mut sampler = Sampler { index: sample_index, state };
        let [choice, wavelength] = sampler.next_2d();
        choice.store_slice(&mut starts.choices[lanes.clone()]);
        wavelength.store_slice(&mut starts.wavelengths[lanes.clone()]);
        sampler.state.store_slice(&mut starts.states[lanes]);
    }
}

/// Adds what rays see when they leave the scene. Through glass, a transparent background takes the
/// place of the environment.
#[simd]
fn add_escaped<S: Simd>(
    simd: S,
    tracer: &Tracer,
    segments: &RayQueue<u32>,
    escaped: &[u32],
    paths: &mut [Path],
) {
    let environment = tracer.environment;
    for packet in escaped.chunks(LANES) {
        let indices: [_; LANES] =
            std::array::from_fn(|lane| packet[lane.min(packet.len() - 1)] as usize);
        let origin = Vec3x8::from_lanes(simd, indices.map(|index| segments.rays[index].origin));
        let direction =
            Vec3x8::from_lanes(simd, indices.map(|index| segments.rays[index].direction));
        let uv = environment.sky.uv(direction);
        let mut radiance = environment.sky.radiance(uv);
        if let Some(sampler) = tracer.sky_sampler {
            let pdf = f32x8::load_array(
                simd,
                indices.map(|index| paths[segments.tasks[index] as usize].pdf),
            );
            radiance =
                radiance * mis_weight(pdf, sky_pdf(sampler, uv, sin_cos_turns(uv[1] * 0.5)[0]));
        }
        let (sun, lit) = (
            environment.sun_radiance(simd, direction),
            1.0 - environment.ground_shadow(origin, direction),
        );
        for (lane, &index) in indices[..packet.len()].iter().enumerate() {
            let path = &mut paths[segments.tasks[index] as usize];
            let see_through = path.clarity * path.throughput.min_element();
            path.result.coverage = (1.0 - see_through * lit[lane]).max(0.0);
            let weight = (path.throughput - see_through) * lit[lane] * path.tint();
            let max_radiance = tracer.settings.max_radiance;
            path.add_radiance(path.bounces, weight * radiance.lane(lane), max_radiance);
            if sun[lane] > 0.0 && !path.has_scattered {
                path.add_glint(weight * sun[lane], max_radiance);
            }
        }
    }
}
