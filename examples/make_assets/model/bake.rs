//! Bakes ambient occlusion: the fraction of the environment's light that reaches each point.
//!
//! Rays importance-sample the environment map, so the maps hold the soft shadows of its lamps. The
//! shadows stay out of the base colour, where they would spoil a render that traces its own.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Vec2, Vec3};
use rayon::prelude::*;

use super::bvh::Bvh;
use super::geometry::{Geometry, around};
use super::{Object, OcclusionBake, texture};
use crate::noise::Random;

/// Consecutive Fibonacci numbers, which make an even lattice on the unit square.
const RAYS: u32 = 233;
const STRIDE: u32 = 144;
/// The radiance of whatever blocks a ray: a stand-in for bounced light.
const BOUNCE_RADIANCE: f32 = 0.1;
/// The offset of ray origins along the normal, in metres, which avoids self-intersection.
const RAY_OFFSET: f32 = 0.004;
/// The number of steps to which per-instance occlusion is quantised.
const OCCLUSION_LEVELS: u32 = 7;

/// Adds occlusion to the objects' materials. An object with per-instance occlusion is split into
/// one object for each level.
pub fn bake(objects: Vec<Object>, environment: fn(Vec3) -> f32) -> Vec<Object> {
    let baker =
        Baker { bvh: Bvh::new(&objects), environment: EnvironmentSampler::new(environment) };
    let black = texture::occlusion_map("full shade", [1, 1], &[0.0]);
    let mut baked = Vec::new();
    for object in &objects {
        let mut add = |transforms: Vec<Affine3A>, map, strength| {
            let mut shaded = object.clone().at(transforms);
            shaded.material.occlusion = Some((map, strength));
            baked.push(shaded);
        };
        if let OcclusionBake::Map { width, height } = object.occlusion_bake {
            let values = baker.map(object, width as usize, height as usize);
            let map =
                texture::occlusion_map(&format!("{} shade", object.name), [width, height], &values);
            add(object.transforms.clone(), map, 1.0);
            continue;
        }
        // Steps of the square root are roughly perceptually uniform.
        let level = |at| (baker.mean(object, at).sqrt() * OCCLUSION_LEVELS as f32).round() as u32;
        let levels: Vec<u32> = object.transforms.par_iter().map(level).collect();
        for level in (0..=OCCLUSION_LEVELS).filter(|level| levels.contains(level)) {
            let alike = object.transforms.iter().zip(&levels).filter(|(_, s)| **s == level);
            let strength = 1.0 - (level as f32 / OCCLUSION_LEVELS as f32).powi(2);
            add(alike.map(|(at, _)| *at).collect(), black.clone(), strength);
        }
    }
    baked
}

struct Baker<'a> {
    bvh: Bvh<'a>,
    environment: EnvironmentSampler,
}

impl Baker<'_> {
    /// The relative irradiance at a point of an instance, with occlusion (x) and without (y).
    fn irradiance(&self, transform: &Affine3A, (point, normal): (Vec3, Vec3), seed: usize) -> Vec2 {
        let normal = transform.transform_vector3(normal).normalize();
        let origin = transform.transform_point3(point) + normal * RAY_OFFSET;
        let mut random = Random(seed as u64);
        let shift = Vec2::new(random.unit(), random.unit());
        let ray = |index: u32| {
            let lattice = Vec2::new(index as f32, (index * STRIDE % RAYS) as f32) / RAYS as f32;
            let (direction, radiance) = self.environment.sample((lattice + shift).fract());
            let cosine = direction.dot(normal).max(0.0);
            let is_occluded = cosine > 0.0 && self.bvh.occludes(origin.into(), direction.into());
            cosine
                * Vec2::new(
                    if is_occluded { (BOUNCE_RADIANCE / radiance).min(1.0) } else { 1.0 },
                    1.0,
                )
        };
        (0..RAYS).map(ray).sum()
    }

    fn mean(&self, object: &Object, transform: &Affine3A) -> f32 {
        let Geometry { positions, normals, .. } = &*object.geometry;
        let vertices = (0..positions.len()).step_by(positions.len().div_ceil(12));
        let irradiance = |i: usize| self.irradiance(transform, (positions[i], normals[i]), i);
        let sum: Vec2 = vertices.map(irradiance).sum();
        sum.x / sum.y
    }

    fn map(&self, object: &Object, width: usize, height: usize) -> Vec<f32> {
        // A texel holds its value times its weight, and its weight, which is 0 off the surface.
        let texel = |(index, surface): (usize, Option<_>)| {
            let irradiance =
                surface.map(|surface| self.irradiance(&object.transforms[0], surface, index));
            irradiance.map_or(Vec2::ZERO, |irradiance| Vec2::new(irradiance.x / irradiance.y, 1.0))
        };
        let surfaces = rasterize(&object.geometry, width, height);
        let mut texels: Vec<Vec2> = surfaces.into_par_iter().enumerate().map(texel).collect();
        // The blur hides the noise, and dilates the map past its edges for filtering.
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
fn rasterize(geometry: &Geometry, width: usize, height: usize) -> Vec<Option<(Vec3, Vec3)>> {
    let lightmap_uvs =
        if geometry.lightmap_uvs.is_empty() { &geometry.uvs } else { &geometry.lightmap_uvs };
    let size = Vec2::new(width as f32, height as f32);
    let mut texels = vec![None; width * height];
    for indices in geometry.triangles.iter().map(|triangle| triangle.map(usize::from)) {
        let [a, b, c] = indices.map(|index| lightmap_uvs[index] * size);
        let (min, max) = (a.min(b).min(c), a.max(b).max(c).ceil().min(size));
        for y in min.y as usize..max.y as usize {
            for x in min.x as usize..max.x as usize {
                let p = Vec2::new(x as f32, y as f32) + 0.5;
                let area = |from: Vec2, to: Vec2| (from - p).perp_dot(to - p);
                let barycentrics =
                    Vec3::new(area(b, c), area(c, a), area(a, b)) / (b - a).perp_dot(c - a);
                if barycentrics.cmpge(Vec3::splat(-1e-4)).all() {
                    let interpolate = |attribute: &[Vec3]| {
                        (0..3).map(|n| attribute[indices[n]] * barycentrics[n]).sum()
                    };
                    texels[y * width + x] =
                        Some((interpolate(&geometry.positions), interpolate(&geometry.normals)));
                }
            }
        }
    }
    texels
}

/// Importance-samples the environment map: maps the unit square to directions, with a pdf
/// proportional to radiance.
struct EnvironmentSampler {
    /// For each of `SIZE`² cells of the square, a direction and the radiance from there.
    cells: Vec<(Vec3, f32)>,
}

impl EnvironmentSampler {
    const SIZE: usize = 256;

    fn new(environment: fn(Vec3) -> f32) -> Self {
        let centres = || (0..Self::SIZE).map(|index| (index as f32 + 0.5) / Self::SIZE as f32);
        let direction =
            |u: f32, v: f32| around(u * TAU) * (v * PI).sin() + Vec3::Y * (v * PI).cos();
        // The inverse CDF of an unnormalised pdf over 0..1, at each cell's centre.
        let inverse_cdf = |pdf: &dyn Fn(f32) -> f32| -> Vec<f32> {
            let mut total = 0.0;
            let cdf: Vec<f32> = centres()
                .map(|t| {
                    total += pdf(t);
                    total
                })
                .collect();
            let cell = |t: f32| cdf.partition_point(|&sum| sum < t * total);
            centres().map(|t| (cell(t) as f32 + 0.5) / Self::SIZE as f32).collect()
        };
        let marginal =
            |v: f32| centres().map(|u| environment(direction(u, v))).sum::<f32>() * (v * PI).sin();
        let row = |v: f32| {
            let columns = inverse_cdf(&|u| environment(direction(u, v)));
            columns.into_iter().map(move |u| (direction(u, v), environment(direction(u, v))))
        };
        Self { cells: inverse_cdf(&marginal).into_iter().flat_map(row).collect() }
    }

    fn sample(&self, point: Vec2) -> (Vec3, f32) {
        let cell = point * Self::SIZE as f32;
        self.cells[cell.y as usize * Self::SIZE + cell.x as usize]
    }
}
