//! The prefilter conserves an environment map's energy, and distributes it as the GGX lobes say.

use glam::{DVec3, Vec3};
use triptych_scene::FloatImage;

use super::super::load;
use super::super::prefilter::prefilter;
use super::{assert_near, fibonacci_sphere, lights, prefiltered_images};

/// Sun texels in a 1024×512 map: an ordinary one, both sides of the seam, at and near the poles.
const SUNS: [(usize, usize); 5] = [(300, 171), (0, 256), (1023, 90), (700, 0), (40, 505)];

/// Returns a black map with one lit texel, that texel's direction, and its flux.
fn sun(x: usize, y: usize) -> (FloatImage, Vec3, Vec3) {
    let mut sky = FloatImage { width: 1024, height: 512, texels: vec![Vec3::ZERO; 1024 * 512] };
    sky.texels[y * 1024 + x] = Vec3::new(64000.0, 50000.0, 30000.0);
    let (direction, flux) = lights(&sky)[y * 1024 + x];
    (sky, direction, flux)
}

/// The integral over the sphere of the image as shading reads it.
fn energy(image: &FloatImage) -> Vec3 {
    // Solid angle changes quickly across the rows at the poles, so they are divided finely.
    let fine = FloatImage::from_directions(image.width, 8 * image.height, |d| image.sample(d));
    lights(&fine).iter().map(|(_, flux)| flux.as_dvec3()).sum::<DVec3>().as_vec3()
}

/// Karis's prefilter, as a plain sum over every texel.
fn brute_force(lights: &[(Vec3, Vec3)], normal: Vec3, alpha: f64) -> Vec3 {
    let normal = normal.as_dvec3();
    let lobe = |light: DVec3| {
        let cos_half = (light + normal).normalize_or_zero().dot(normal);
        light.dot(normal).max(0.0) / (cos_half * cos_half * (alpha * alpha - 1.0) + 1.0).powi(2)
    };
    let step = std::f64::consts::FRAC_PI_2 / 4000.0;
    let ring = |i: u32| {
        let (sin, cos) = ((f64::from(i) + 0.5) * step).sin_cos();
        lobe(normal * cos + normal.any_orthonormal_vector() * sin) * sin
    };
    let total = (0..4000).map(ring).sum::<f64>() * step * std::f64::consts::TAU;
    let sum: DVec3 = lights.iter().map(|(d, flux)| flux.as_dvec3() * lobe(d.as_dvec3())).sum();
    (sum / total).as_vec3()
}

fn alpha(level: usize, levels: usize) -> f64 {
    ((level + 1) as f64 / levels as f64).powi(4)
}

#[test]
fn directions_follow_the_documented_mapping() {
    let image = FloatImage::from_directions(6, 3, |direction| direction);
    assert!(image.texels[6 + 4].abs_diff_eq(Vec3::Z, 1e-6), "+Z is at u = 0.75");
    assert!(image.texels[0].y > 0.8, "+Y is on top");
    for &direction in &image.texels {
        assert!(image.sample(direction).abs_diff_eq(direction, 1e-5));
    }
    let across_the_seam = image.texels[6].midpoint(image.texels[11]);
    assert!(image.sample(Vec3::NEG_X).abs_diff_eq(across_the_seam, 1e-5));
}

#[test]
fn a_uniform_sky_of_any_size_stays_uniform_down_a_mip_chain() {
    let color = Vec3::new(0.25, 1.0, 3.0);
    for (width, height) in [(1, 1), (700, 37), (1000, 501)] {
        let sky = prefilter(FloatImage::from_directions(width, height, |_| color));
        for (level, image) in sky.glossy.iter().enumerate() {
            assert_eq!((image.width, image.height), (512 >> level, 256 >> level));
        }
        for image in prefiltered_images(&sky) {
            assert_eq!(image.texels.len(), (image.width * image.height) as usize);
            image.texels.iter().for_each(|&texel| assert_near(texel, color, 1e-4));
        }
    }
}

#[test]
fn a_sun_gives_the_cosine_law_and_keeps_its_energy_wherever_it_is() {
    for (x, y) in SUNS {
        let (image, sun_direction, flux) = sun(x, y);
        let sky = prefilter(image);
        for normal in fibonacci_sphere(2000) {
            let found = sky.diffuse.sample(normal) * std::f32::consts::PI / flux;
            let cosine = normal.dot(sun_direction);
            // Texels 2.8° wide round the terminator off, and flatten a cap around each pole.
            let smooth = cosine.abs() > 0.1 && normal.y.abs() < 0.996;
            let tolerance = if smooth { 0.005 } else { 0.025 };
            let is_close = found.abs_diff_eq(Vec3::splat(cosine.max(0.0)), tolerance);
            assert!(is_close, "sun at {x},{y}: {found} where the cosine is {cosine}");
        }
        prefiltered_images(&sky).for_each(|image| assert_near(energy(image), flux, 0.02));
    }
}

#[test]
fn a_sun_fades_steadily_with_no_firefly_or_blotch() {
    let (image, sun_direction, _) = sun(300, 171);
    for image in prefiltered_images(&prefilter(image)) {
        let step = std::f32::consts::PI / image.height as f32;
        for side in fibonacci_sphere(24).map(|d| d.reject_from(sun_direction).normalize()) {
            let angles = (1..image.height).map(|i| i as f32 * step);
            let values = angles.map(|a| image.sample(sun_direction * a.cos() + side * a.sin()).x);
            assert!(values.is_sorted_by(|near, far| near >= far), "{} wide", image.width);
        }
    }
}

#[test]
fn the_halo_of_a_sun_has_the_shape_of_ggx() {
    let (image, sun_direction, flux) = sun(300, 171);
    let sky = prefilter(image);
    for (level, image) in sky.glossy.iter().enumerate().skip(1) {
        let alpha = alpha(level, sky.glossy.len());
        // The core of a narrow lobe is as wide as a texel, so look beyond it.
        let angle = [0.0, 0.25, 0.4, 0.5, 0.5, 0.5][level];
        for side in fibonacci_sphere(12).map(|d| d.reject_from(sun_direction).normalize()) {
            let normal = sun_direction * f32::cos(angle) + side * f32::sin(angle);
            let expected = brute_force(&[(sun_direction, flux)], normal, alpha);
            assert_near(image.sample(normal), expected, 0.06);
        }
    }
}

#[test]
fn a_pole_has_one_value_from_every_side() {
    let sky = prefilter(sun(300, 171).0);
    for image in prefiltered_images(&sky) {
        for pole in [Vec3::Y, Vec3::NEG_Y] {
            for nudge in fibonacci_sphere(8) {
                assert_near(image.sample(pole + nudge * 1e-6), image.sample(pole), 1e-5);
            }
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let image = FloatImage::from_directions(64, 32, |d| (d * 9.0).map(f32::sin).abs());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| prefilter(image.clone()))
    });
    assert!(
        prefiltered_images(&one).zip(prefiltered_images(&three)).all(|(a, b)| a.texels == b.texels)
    );
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn photographed_skies_match_brute_force() {
    let corpus = std::env::var_os("TRIPTYCH_CORPUS").expect("TRIPTYCH_CORPUS is set");
    for name in ["noon_grass_1k.hdr", "aerodynamics_workshop_1k.hdr", "OrientationLatLong.exr"] {
        let sky = load(&std::path::Path::new(&corpus).join("env").join(name)).unwrap();
        assert_eq!((sky.radiance.width, sky.radiance.height), (1024, 512));
        let lights = lights(&sky.radiance);
        let total = lights.iter().map(|(_, flux)| flux.as_dvec3()).sum::<DVec3>().as_vec3();
        prefiltered_images(&sky).for_each(|image| assert_near(energy(image), total, 0.01));
        for (image, alpha) in [(&sky.glossy[3], alpha(3, sky.glossy.len())), (&sky.diffuse, 1.0)] {
            for normal in fibonacci_sphere(10) {
                assert_near(image.sample(normal), brute_force(&lights, normal, alpha), 0.05);
            }
        }
    }
}
