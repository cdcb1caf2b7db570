//! The stored studio environment is up to date, and lights a model well.

use glam::Vec3;

use super::super::prefilter::prefilter;
use super::super::{studio, uniform};
use super::{assert_near, fibonacci_sphere, prefiltered_images};

const STUDIO: &[u8] = include_bytes!("../../../../../assets/studio.exr");

#[test]
fn the_stored_levels_are_what_the_prefilter_gives() {
    let stored = studio(STUDIO);
    let fresh = prefilter(stored.radiance.clone());
    assert_eq!(stored.glossy.len(), fresh.glossy.len());
    for (stored, fresh) in prefiltered_images(&stored).zip(prefiltered_images(&fresh)) {
        assert_eq!((stored.width, stored.height), (fresh.width, fresh.height));
        // The radiance and the level were each rounded to a half float: 2⁻¹¹ twice.
        stored.texels.iter().zip(&fresh.texels).for_each(|(&a, &b)| assert_near(a, b, 1e-3));
    }
}

#[test]
fn white_is_nearly_white_from_the_front_and_lit_from_every_side() {
    let light = studio(STUDIO).diffuse;
    for front in [Vec3::Z, Vec3::new(0.4, 0.35, 1.0)] {
        assert_near(light.sample(front), Vec3::splat(0.9), 0.11);
    }
    for normal in fibonacci_sphere(200) {
        let min = if normal.y >= 0.0 { 0.4 } else { 0.15 };
        assert!((min..1.4).contains(&light.sample(normal).x), "facing {normal}");
    }
}

#[test]
fn a_uniform_sky_is_its_radiance_everywhere() {
    let color = Vec3::new(0.5, 1.0, 2.0);
    let sky = uniform(color);
    for image in prefiltered_images(&sky).chain([&sky.radiance]) {
        fibonacci_sphere(20)
            .for_each(|direction| assert_near(image.sample(direction), color, 1e-6));
    }
}
