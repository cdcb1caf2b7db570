//! Tests environment maps against closed forms and brute-force quadrature.

mod brdf;
mod files;
mod prefilter;
mod studio;

use std::f32::consts::PI;

use glam::Vec3;
use triptych_scene::{FloatImage, PrefilteredEnvironment};

/// The glossy levels, then the diffuse image.
fn prefiltered_images(sky: &PrefilteredEnvironment) -> impl Iterator<Item = &FloatImage> {
    sky.glossy.iter().chain([&sky.diffuse])
}

/// Each texel's direction, and its radiance times its solid angle.
fn lights(image: &FloatImage) -> Vec<(Vec3, Vec3)> {
    let directions = FloatImage::from_directions(image.width, image.height, |d| d).texels;
    let cell = 2.0 * PI * PI / image.texels.len() as f32;
    let light = |(d, &texel): (Vec3, &Vec3)| (d, texel * cell * d.x.hypot(d.z));
    directions.into_iter().zip(&image.texels).map(light).collect()
}

/// Evenly spread directions, from pole to pole, on a Fibonacci spiral.
fn fibonacci_sphere(count: u32) -> impl Iterator<Item = Vec3> {
    (0..count).map(move |i| {
        let y = 1.0 - 2.0 * i as f32 / (count - 1) as f32;
        let (ring, turn) = ((1.0 - y * y).sqrt(), i as f32 * PI * (3.0 - 5f32.sqrt()));
        Vec3::new(ring * turn.cos(), y, ring * turn.sin())
    })
}

#[track_caller]
fn assert_near(found: Vec3, expected: Vec3, tolerance: f32) {
    let near = (found - expected).abs().cmple(expected * tolerance).all();
    assert!(near, "{found} is not within {tolerance} of {expected}, relatively");
}
