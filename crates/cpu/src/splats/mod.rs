//! The tile-based rasterizer of Gaussian splats: the twin of `shaders/splats/`.
//!
//! `project` → sort by depth → bin to rows of tiles → `blend` each tile → `composite`

mod blend;
mod composite;
mod project;

use std::time::{Duration, Instant};

use anyhow::Result;
use blend::{TILE, TileBlender};
pub use composite::Film;
use glam::UVec2;
use project::{Projected, Projector};
use rayon::prelude::*;
use triptych_base::memory;
use triptych_scene::Topology;
use triptych_scene::shared::{AOV_DEPTH, NO_SURFACE, View};

use crate::VisibilityBuffer;
use crate::shade::{SceneContext, ViewContext};

/// Blends a scene's splats over `film`, and gives `vis_buffer` the IDs of those that hide its surfaces. That must have
/// been drawn from `view`, with every surface opaque. Returns the times of projecting, sorting and blending.
pub fn draw(
    context: SceneContext,
    view: &View,
    vis_buffer: &mut VisibilityBuffer,
    film: Option<Film>,
) -> Result<[Duration; 3]> {
    let instances = (0..).zip(context.scene.instances());
    let instances = Vec::from_iter(
        instances.filter(|(_, instance)| instance.primitive.topology == Topology::Splats),
    );
    let count: usize =
        instances.iter().map(|(_, instance)| instance.primitive.positions.len()).sum();
    let bytes = count * (2 * size_of::<Projected>() + 40) + 4 * vis_buffer.pixels.len();
    let _reservation = memory::reserve(bytes as u64, format_args!("drawing {count} splats"))?;
    anyhow::ensure!(
        u32::try_from(count).is_ok(),
        "the scene places {count} splats, over the limit of 2^32"
    );

    let start = Instant::now();
    let mut projected = Vec::with_capacity(count);
    for (index, instance) in instances {
        let projector = Projector::new(
            view,
            index,
            &context.instances.table[index as usize],
            instance.primitive,
        );
        let elements =
            (0..instance.primitive.positions.len()).into_par_iter().with_min_len(1 << 10);
        projected
            .par_extend(elements.map(|element| projector.project(element).unwrap_or_default()));
    }
    let projecting = start.elapsed();
    let rows = bin_to_rows(&sorted(&projected), &projected, view.size.y);
    let sorting = start.elapsed() - projecting;

    let depths = surface_depths(context, view, vis_buffer);
    let band_pixels = (view.size.x * TILE.y) as usize;
    let mut films = film.map(|film| film.into_bands(band_pixels));
    let bands = vis_buffer
        .pixels
        .chunks_mut(band_pixels)
        .map(|ids| (ids, films.as_mut().and_then(Iterator::next)));
    let bands = Vec::from_iter(bands).into_iter().enumerate().par_bridge();
    bands.for_each_init(
        <(Box<TileBlender>, Vec<Vec<&Projected>>)>::default,
        |(blender, tiles), (row, (ids, mut film))| {
            tiles.resize_with(view.size.x.div_ceil(TILE.x) as usize, Vec::new);
            for splat in
                rows.iter().flat_map(|part| &part[row]).map(|&number| &projected[number as usize])
            {
                let columns = splat.first.x as usize / TILE.x as usize
                    ..(splat.end.x as usize).div_ceil(TILE.x as usize);
                tiles[columns].iter_mut().for_each(|tile| tile.push(splat));
            }
            for (column, splats) in (0..).zip(tiles).filter(|(_, splats)| !splats.is_empty()) {
                let corner = UVec2::new(column, row as u32) * TILE;
                blender.begin(corner, view.size, &depths, film.as_ref());
                dispatch!(context.level, simd => blender.blend(simd, splats));
                blender.finish(splats, ids, film.as_mut());
                splats.clear();
            }
        },
    );
    Ok([projecting, sorting, start.elapsed() - projecting - sorting])
}

/// The numbers of the splats that show, from near to far, and at equal depths in their own order.
fn sorted(projected: &[Projected]) -> Vec<u32> {
    let shown = projected.par_iter().enumerate().filter(|(_, splat)| splat.end.x > 0);
    let mut keys: Vec<_> = shown
        .map(|(number, splat)| u64::from(splat.depth.to_bits()) << 32 | number as u64)
        .collect();
    keys.par_sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}

/// Lists the splats that touch each row of tiles. Each task lists a stretch of `order`, and its lists follow those of
/// the task before.
fn bin_to_rows(order: &[u32], projected: &[Projected], height: u32) -> Vec<Vec<Vec<u32>>> {
    let bin = |numbers: &[u32]| {
        let mut rows = vec![Vec::new(); height.div_ceil(TILE.y) as usize];
        for &number in numbers {
            let Projected { first, end, .. } = projected[number as usize];
            let touched =
                first.y as usize / TILE.y as usize..(end.y as usize).div_ceil(TILE.y as usize);
            rows[touched].iter_mut().for_each(|row| row.push(number));
        }
        rows
    };
    order.par_chunks(order.len() / (4 * rayon::current_num_threads()) + 1024).map(bin).collect()
}

/// The depth of each pixel's surface in scene space. It is empty if the scene has only splats.
fn surface_depths(of_scene: SceneContext, view: &View, vis_buffer: &VisibilityBuffer) -> Vec<f32> {
    if !of_scene.scene.has_surfaces() {
        return Vec::new();
    }
    let mut depths = ViewContext { of_scene, view, vis_buffer, anisotropy: 1.0 }.aov(AOV_DEPTH, 1);
    let radius = of_scene.scene.space().radius as f32;
    depths
        .par_iter_mut()
        .for_each(|depth| *depth = if *depth > 0.0 { *depth / radius } else { NO_SURFACE });
    depths
}
