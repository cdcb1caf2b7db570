//! Bakes occlusion: the share of the sky's light that reaches each point.
//!
//! Rays are weighted by the sky, so the maps hold the soft shadows of its lamps. They stay out of
//! the base colour, where they would spoil a render that traces its own.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Vec2, Vec3};
use rayon::prelude::*;

use super::bvh::Bvh;
use super::geometry::{Geometry, around};
use super::{Object, Shade, texture};
use crate::noise::Random;

/// Consecutive Fibonacci numbers, which make an even lattice on the unit square.
const RAYS: u32 = 233;
const STRIDE: u32 = 144;
/// The radiance of whatever blocks a ray: a stand-in for bounced light.
const BOUNCE: f32 = 0.1;
/// How far from a surface its rays start, in metres.
const LIFT: f32 = 0.004;
/// How many degrees of shade the placements of an evenly shaded object are sorted into.
const SHADES: u32 = 7;

/// The objects with occlusion in their materials. Evenly shaded ones are split by their shade.
pub fn bake(objects: Vec<Object>, sky: fn(Vec3) -> f32) -> Vec<Object> {
    let baker = Baker { bvh: Bvh::new(&objects), sky: SkySampler::new(sky) };
    let black = texture::grey("full shade", [1, 1], &[0.0]);
    let mut baked = Vec::new();
    for object in &objects {
        let mut add = |placements: Vec<Affine3A>, map, strength| {
            let mut shaded = object.clone().at(placements);
            shaded.material.occlusion = Some((map, strength));
            baked.push(shaded);
        };
        if let Shade::Map { width, height } = object.shade {
            let values = baker.map(object, width as usize, height as usize);
            let map = texture::grey(&format!("{} shade", object.name), [width, height], &values);
            add(object.placements.clone(), map, 1.0);
            continue;
        }
        // Steps of the square root are about even to the eye.
        let shade = |at| (baker.mean(object, at).sqrt() * SHADES as f32).round() as u32;
        let shades: Vec<u32> = object.placements.par_iter().map(shade).collect();
        for shade in (0..=SHADES).filter(|shade| shades.contains(shade)) {
            let alike = object.placements.iter().zip(&shades).filter(|(_, s)| **s == shade);
            let strength = 1.0 - (shade as f32 / SHADES as f32).powi(2);
            add(alike.map(|(at, _)| *at).collect(), black.clone(), strength);
        }
    }
    baked
}

struct Baker<'a> {
    bvh: Bvh<'a>,
    sky: SkySampler,
}

impl Baker<'_> {
    /// The light at a point of a placed surface, with the scene in the way and without.
    fn light(&self, placement: &Affine3A, (point, normal): (Vec3, Vec3), seed: usize) -> Vec2 {
        let normal = placement.transform_vector3(normal).normalize();
        let origin = placement.transform_point3(point) + normal * LIFT;
        let mut random = Random(seed as u64);
        let shift = Vec2::new(random.unit(), random.unit());
        let ray = |index: u32| {
            let lattice = Vec2::new(index as f32, (index * STRIDE % RAYS) as f32) / RAYS as f32;
            let (direction, radiance) = self.sky.sample((lattice + shift).fract());
            let cosine = direction.dot(normal).max(0.0);
            let blocked = cosine > 0.0 && self.bvh.blocks(origin.into(), direction.into());
            cosine * Vec2::new(if blocked { (BOUNCE / radiance).min(1.0) } else { 1.0 }, 1.0)
        };
        (0..RAYS).map(ray).sum()
    }

    fn mean(&self, object: &Object, placement: &Affine3A) -> f32 {
        let Geometry { positions, normals, .. } = &*object.geometry;
        let vertices = (0..positions.len()).step_by(positions.len().div_ceil(12));
        let light = |i: usize| self.light(placement, (positions[i], normals[i]), i);
        let sum: Vec2 = vertices.map(light).sum();
        sum.x / sum.y
    }

    fn map(&self, object: &Object, width: usize, height: usize) -> Vec<f32> {
        // A texel holds its value times its weight, and its weight, which is 0 off the surface.
        let texel = |(index, surface): (usize, Option<_>)| {
            let light = surface.map(|surface| self.light(&object.placements[0], surface, index));
            light.map_or(Vec2::ZERO, |light| Vec2::new(light.x / light.y, 1.0))
        };
        let surfaces = rasterise(&object.geometry, width, height);
        let mut texels: Vec<Vec2> = surfaces.into_par_iter().enumerate().map(texel).collect();
        // The blur hides the noise, and spreads the chart past its edges for filtering.
        for (dx, dy) in [(1, 0), (0, 1), (1, 0), (0, 1)] {
            let blurred = |index: usize| {
                let (x, y) = (index % width, index / width);
                let before = texels[y.saturating_sub(dy) * width + x.saturating_sub(dx)];
                let after = texels[(y + dy).min(height - 1) * width + (x + dx).min(width - 1)];
                before + 2.0 * texels[index] + after
            };
            texels = (0..texels.len()).map(blurred).collect();
        }
        texels.iter().map(|texel| if texel.y > 0.0 { texel.x / texel.y } else { 0.7 }).collect()
    }
}

/// The position and normal under each texel's centre.
fn rasterise(geometry: &Geometry, width: usize, height: usize) -> Vec<Option<(Vec3, Vec3)>> {
    let chart = if geometry.chart.is_empty() { &geometry.uvs } else { &geometry.chart };
    let size = Vec2::new(width as f32, height as f32);
    let mut texels = vec![None; width * height];
    for indices in geometry.triangles.iter().map(|triangle| triangle.map(usize::from)) {
        let [a, b, c] = indices.map(|index| chart[index] * size);
        let (low, high) = (a.min(b).min(c), a.max(b).max(c).ceil().min(size));
        for y in low.y as usize..high.y as usize {
            for x in low.x as usize..high.x as usize {
                let p = Vec2::new(x as f32, y as f32) + 0.5;
                let area = |from: Vec2, to: Vec2| (from - p).perp_dot(to - p);
                let weights =
                    Vec3::new(area(b, c), area(c, a), area(a, b)) / (b - a).perp_dot(c - a);
                if weights.cmpge(Vec3::splat(-1e-4)).all() {
                    let mix = |of: &[Vec3]| (0..3).map(|n| of[indices[n]] * weights[n]).sum();
                    texels[y * width + x] =
                        Some((mix(&geometry.positions), mix(&geometry.normals)));
                }
            }
        }
    }
    texels
}

/// Maps the unit square to directions as dense as the sky is bright.
struct SkySampler {
    /// For each of `SIZE`² cells of the square, a direction and the radiance from there.
    cells: Vec<(Vec3, f32)>,
}

impl SkySampler {
    const SIZE: usize = 256;

    fn new(sky: fn(Vec3) -> f32) -> Self {
        let centres = || (0..Self::SIZE).map(|index| (index as f32 + 0.5) / Self::SIZE as f32);
        let direction =
            |u: f32, v: f32| around(u * TAU) * (v * PI).sin() + Vec3::Y * (v * PI).cos();
        // The points of 0..1 that cut a density into equal parts.
        let quantiles = |density: &dyn Fn(f32) -> f32| -> Vec<f32> {
            let mut total = 0.0;
            let sums: Vec<f32> = centres()
                .map(|t| {
                    total += density(t);
                    total
                })
                .collect();
            let cell = |t: f32| sums.partition_point(|&sum| sum < t * total);
            centres().map(|t| (cell(t) as f32 + 0.5) / Self::SIZE as f32).collect()
        };
        let ring = |v: f32| centres().map(|u| sky(direction(u, v))).sum::<f32>() * (v * PI).sin();
        let row = |v: f32| {
            let columns = quantiles(&|u| sky(direction(u, v)));
            columns.into_iter().map(move |u| (direction(u, v), sky(direction(u, v))))
        };
        Self { cells: quantiles(&ring).into_iter().flat_map(row).collect() }
    }

    fn sample(&self, point: Vec2) -> (Vec3, f32) {
        let cell = point * Self::SIZE as f32;
        self.cells[cell.y as usize * Self::SIZE + cell.x as usize]
    }
}
