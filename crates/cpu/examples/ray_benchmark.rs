//! Times the BVH's build, and its traversal by incoherent rays, for `scripts/ray_benchmark.py`.
//!
//! The arguments are a model, a file of camera rays, and a folder. Those rays bounce at random, and the
//! folder gets the bounced rays and the triangles, so that a peer can do the same work. A ray is
//! six `f32`, a triangle is nine, and all surfaces count as opaque.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use glam::{Vec3, Vec3A};
use triptych_cpu::CpuScene;
use triptych_cpu::bvh::{Intersection, Ray};
use triptych_scene::FlatScene;

const BOUNCES: usize = 3;

fn main() -> Result<()> {
    let [_, model, camera_rays, folder] = &Vec::from_iter(std::env::args())[..] else {
        bail!("usage: ray_benchmark MODEL CAMERA_RAYS FOLDER")
    };
    let scene = FlatScene::from(triptych_import::load(model.as_ref(), &Default::default())?);
    let (mut cpu_scene, space) = (CpuScene::default(), scene.space());
    cpu_scene.sync(&scene)?;
    let start = Instant::now();
    cpu_scene.sync_rays(&scene)?;
    let build_ms = start.elapsed().as_secs_f64() * 1e3;

    let (mut traverser, mut hits) =
        (cpu_scene.rays().traverser(&cpu_scene.context(&scene)), Vec::new());
    let camera_rays: Vec<[Vec3; 2]> = bytemuck::pod_collect_to_vec(&std::fs::read(camera_rays)?);
    let mut rays = Vec::from_iter(camera_rays.iter().map(|&[origin, direction]| Ray {
        origin: space.point(origin.into()).as_vec3a(),
        direction: direction.normalize().into(),
        t_max: f32::MAX,
    }));
    let (mut bounced, mut state) = (Vec::new(), 1);
    for _ in 0..BOUNCES {
        traverser.closest_hits(&rays, &mut hits, &mut |_, _| true);
        rays =
            rays.iter().zip(&hits).filter_map(|(ray, hit)| bounce(ray, hit, &mut state)).collect();
        bounced.extend(&rays);
    }
    let [closest, shadow] = [true, false].map(|is_closest| {
        let start = Instant::now();
        for rays in bounced.chunks(2048) {
            match is_closest {
                true => traverser.closest_hits(rays, &mut hits, &mut |_, _| true),
                false => traverser.any_hits(rays, &mut hits, &mut |_, _| true),
            }
        }
        bounced.len() as f64 / start.elapsed().as_secs_f64() / 1e6
    });
    traverser.closest_hits(&bounced, &mut hits, &mut |_, _| true);
    println!("{build_ms} {closest} {shadow} {}", hits.iter().filter(|hit| !hit.is_miss()).count());

    let corners = scene.instances().flat_map(|instance| {
        let corners = instance.primitive.triangles.as_flattened().iter();
        corners.map(move |&corner| {
            let position = instance.primitive.positions[corner as usize].into();
            space.point(instance.transform.transform_point3(position)).as_vec3()
        })
    });
    let rays = bounced.iter().flat_map(|ray: &Ray| [ray.origin, ray.direction].map(Vec3::from));
    for (name, vectors) in [("triangles", Vec::from_iter(corners)), ("rays", rays.collect())] {
        std::fs::write(Path::new(folder).join(name), bytemuck::cast_slice(&vectors))?;
    }
    Ok(())
}

/// A ray from just before a hit, in a random direction of the hemisphere that the ray came from.
fn bounce(ray: &Ray, hit: &Intersection, state: &mut u64) -> Option<Ray> {
    let [u, v] = [(); 2].map(|()| {
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*state >> 40) as f32 / (1 << 24) as f32
    });
    let z = 2.0 * u - 1.0;
    let direction = Vec3A::from(
        (glam::Vec2::from_angle(v * std::f32::consts::TAU) * (1.0 - z * z).sqrt()).extend(z),
    );
    let origin = ray.origin + ray.direction * (hit.distance - 1e-4);
    (!hit.is_miss()).then(|| Ray {
        origin,
        direction: -direction * direction.dot(ray.direction).signum(),
        ..*ray
    })
}
