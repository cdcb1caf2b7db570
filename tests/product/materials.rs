//! The material extensions, against their specs' formulas and against physics.

use std::f64::consts::{PI, TAU};

use glam::{DMat3, DVec3};
use serde_json::{Value, json};
use triptych::{Lighting, Sky};

use crate::lighting::{
    assert_near, environment_map, material, multiscatter, radiance, single_pixel_view,
    specular_brdf,
};
use crate::support::{Backend, Geometry, Model, each_shading_backend, srgb_to_linear};

const EYE: DVec3 = DVec3::new(-2.0, 2.0, 1.0);
const LIGHT_POSITION: DVec3 = DVec3::new(3.0, 4.0, 0.0);

pub fn with_extension(mut material: Value, extension: &str, members: Value) -> Value {
    material["extensions"][format!("KHR_materials_{extension}")] = members;
    material
}

pub fn matte(albedo: f64) -> Value {
    with_extension(material(albedo, 0.0, 1.0), "specular", json!({"specularFactor": 0}))
}

/// A named material for each extension, and one that combines several.
pub fn extension_materials(color: f64) -> Vec<(&'static str, Value)> {
    let plain = |metallic, roughness| material(color, metallic, roughness);
    let coated = |base, roughness: f64| {
        with_extension(
            base,
            "clearcoat",
            json!({"clearcoatFactor": 1, "clearcoatRoughnessFactor": roughness}),
        )
    };
    let sheen = |base, roughness: f64| {
        with_extension(
            base,
            "sheen",
            json!({"sheenColorFactor": [1, 1, 1], "sheenRoughnessFactor": roughness}),
        )
    };
    let anisotropic = |base| {
        with_extension(
            base,
            "anisotropy",
            json!({"anisotropyStrength": 0.5, "anisotropyRotation": 0.6}),
        )
    };
    let iridescent = |base| with_extension(base, "iridescence", json!({"iridescenceFactor": 1}));
    let thin = |roughness| {
        with_extension(plain(0.0, roughness), "transmission", json!({"transmissionFactor": 0.8}))
    };
    vec![
        (
            "tinted",
            with_extension(plain(0.0, 0.3), "specular", json!({"specularColorFactor": [9, 3, 1]})),
        ),
        ("dense", with_extension(plain(0.0, 0.2), "ior", json!({"ior": 2.4}))),
        ("coated", coated(plain(0.0, 0.6), 0.0)),
        ("roughly coated", coated(plain(1.0, 0.0), 0.3)),
        ("smooth sheen", sheen(plain(0.0, 0.8), 0.25)),
        ("rough sheen", sheen(plain(0.0, 0.8), 0.8)),
        ("brushed metal", anisotropic(plain(1.0, 0.3))),
        ("brushed plastic", anisotropic(plain(0.0, 0.2))),
        ("film", iridescent(plain(0.0, 0.2))),
        ("everything", coated(sheen(anisotropic(iridescent(plain(0.5, 0.4))), 0.5), 0.2)),
        (
            "leaf",
            with_extension(
                plain(0.0, 0.5),
                "diffuse_transmission",
                json!({"diffuseTransmissionFactor": 0.4}),
            ),
        ),
        ("thin glass", thin(0.0)),
        ("rough thin glass", thin(0.4)),
        ("rough solid glass", with_extension(thin(0.4), "volume", json!({"thicknessFactor": 1}))),
    ]
}

/// Measures a material's BRDF, as the radiance of a floor under an irradiance of 1.
fn measure_brdf(
    backend: &mut Backend,
    make: impl Fn(&mut Model) -> Value,
    lighting: Lighting,
) -> DVec3 {
    let mut model = Model::new();
    let (material, up) = (make(&mut model), [0.0, 1.0, 0.0].repeat(4));
    model.place(&Geometry::floor(7.0).with("NORMAL", up), material);
    model.light(
        json!({"type": "point", "intensity": 25.0 / 0.8}),
        json!({"translation": LIGHT_POSITION.to_array()}),
    );
    let mut settings = single_pixel_view(EYE, Sky::None);
    settings.lighting = lighting;
    radiance(backend, &model.scene(), &settings)
}

/// The BRDF of `KHR_materials_sheen`: the Charlie distribution times its visibility term.
fn sheen_brdf(roughness: f64, v: DVec3, l: DVec3) -> f64 {
    let (alpha, h) = (roughness * roughness, (v + l).normalize());
    let mix = |a: f64, b: f64| a + (b - a) * (1.0 - alpha).powi(2);
    let fit = |x: f64| {
        mix(21.5473, 25.3245) / (1.0 + mix(3.82987, 3.32435) * x.powf(mix(0.19823, 0.16801)))
            + mix(-1.97760, -1.27393) * x
            + mix(-4.32054, -4.85967)
    };
    let lambda =
        |cos: f64| if cos < 0.5 { fit(cos).exp() } else { (2.0 * fit(0.5) - fit(1.0 - cos)).exp() };
    let distribution = (2.0 + 1.0 / alpha) * (1.0 - h.y * h.y).powf(0.5 / alpha) / TAU;
    distribution / ((1.0 + lambda(v.y) + lambda(l.y)) * 4.0 * v.y * l.y)
}

/// The anisotropic GGX BRDF of `KHR_materials_anisotropy`, on the floor, whose bitangent is -Z.
fn anisotropic_brdf(roughness: f64, strength: f64, rotation: f64, v: DVec3, l: DVec3) -> f64 {
    let (ab, h) = (roughness * roughness, (v + l).normalize());
    let (at, t) =
        (ab + (1.0 - ab) * strength * strength, DVec3::new(rotation.cos(), 0.0, -rotation.sin()));
    let b = DVec3::Y.cross(t);
    let f = DVec3::new(ab * t.dot(h), at * b.dot(h), at * ab * h.y);
    let distribution = at * ab * (at * ab / f.length_squared()).powi(2) / PI;
    let extent = |w: DVec3| DVec3::new(at * t.dot(w), ab * b.dot(w), w.y).length();
    distribution * 0.5 / (l.y * extent(v) + v.y * extent(l))
}

#[test]
fn each_reflection_extension_matches_its_spec_s_brdf_in_every_lighting_mode() {
    let (v, l) = (EYE.normalize(), LIGHT_POSITION.normalize());
    let (black, none) = (material(0.0, 0.0, 0.5), matte(0.0));
    let tinted = json!({"specularFactor": 0.5, "specularColorFactor": [3, 3, 3]});
    let cases = [
        (
            with_extension(black.clone(), "ior", json!({"ior": 2})),
            specular_brdf(1.0 / 9.0, 0.5, v, l),
        ),
        (with_extension(black.clone(), "ior", json!({"ior": 0})), specular_brdf(1.0, 0.5, v, l)),
        (with_extension(black, "specular", tinted), 0.5 * specular_brdf(0.12, 0.5, v, l)),
        (matte(0.7), 0.7 / PI),
        (
            with_extension(
                none.clone(),
                "clearcoat",
                json!({"clearcoatFactor": 0.6, "clearcoatRoughnessFactor": 0.4}),
            ),
            0.6 * specular_brdf(0.04, 0.4, v, l),
        ),
        (
            with_extension(
                none,
                "sheen",
                json!({"sheenColorFactor": [0.5, 0.5, 0.5], "sheenRoughnessFactor": 0.8}),
            ),
            0.5 * sheen_brdf(0.8, v, l),
        ),
        (
            with_extension(
                material(1.0, 1.0, 0.3),
                "anisotropy",
                json!({"anisotropyStrength": 0.6, "anisotropyRotation": 0.7}),
            ),
            anisotropic_brdf(0.3, 0.6, 0.7, v, l) * multiscatter(1.0, 0.3, v),
        ),
    ];
    each_shading_backend(|backend| {
        for (material, exact) in cases.clone() {
            for lighting in [Lighting::Direct, Lighting::Hybrid, Lighting::Path] {
                assert_near(
                    measure_brdf(backend, |_| material.clone(), lighting).x,
                    exact,
                    &format!("{lighting:?} {material}"),
                );
            }
        }
    });
}

#[test]
fn each_map_scales_its_factor_by_its_own_channel() {
    let texel = [204, 153, 102, 178];
    let [r, g, b, a] = texel.map(|level| f64::from(level) / 255.0);
    let srgb = [0, 1, 2].map(|channel| srgb_to_linear(texel[channel]));
    let rotation = (2.0 * g - 1.0).atan2(2.0 * r - 1.0);
    let all = |members: [Value; 7]| {
        let names = [
            "specular",
            "transmission",
            "clearcoat",
            "sheen",
            "anisotropy",
            "iridescence",
            "diffuse_transmission",
        ];
        names.into_iter().zip(members).fold(material(0.3, 0.0, 0.5), |all, (name, extension)| {
            with_extension(all, name, extension)
        })
    };
    let factors = all([
        json!({"specularFactor": a, "specularColorFactor": srgb}),
        json!({"transmissionFactor": r}),
        json!({"clearcoatFactor": r, "clearcoatRoughnessFactor": g}),
        json!({"sheenColorFactor": srgb, "sheenRoughnessFactor": a}),
        json!({"anisotropyStrength": b, "anisotropyRotation": 0.3 + rotation}),
        json!({"iridescenceFactor": r, "iridescenceThicknessMaximum": 100.0 + 300.0 * g}),
        json!({"diffuseTransmissionFactor": a}),
    ]);
    let mapped = |model: &mut Model| {
        let map = model.texture([1, 1], json!({}), |_, _| texel);
        all([
            json!({"specularTexture": map, "specularColorTexture": map}),
            json!({"transmissionFactor": 1, "transmissionTexture": map}),
            json!({"clearcoatFactor": 1, "clearcoatTexture": map, "clearcoatRoughnessFactor": 1, "clearcoatRoughnessTexture": map}),
            json!({"sheenColorFactor": [1, 1, 1], "sheenColorTexture": map, "sheenRoughnessFactor": 1, "sheenRoughnessTexture": map}),
            json!({"anisotropyStrength": 1, "anisotropyRotation": 0.3, "anisotropyTexture": map}),
            json!({"iridescenceFactor": 1, "iridescenceTexture": map, "iridescenceThicknessTexture": map}),
            json!({"diffuseTransmissionFactor": 1, "diffuseTransmissionTexture": map}),
        ])
    };
    each_shading_backend(|backend| {
        let exact = measure_brdf(backend, |_| factors.clone(), Lighting::Direct);
        let found = measure_brdf(backend, mapped, Lighting::Direct);
        assert!((found / exact - 1.0).abs().max_element() < 0.003, "{found}, not {exact}");

        // The clearcoat's normal map tilts its normal towards +X.
        let coat_normal = DVec3::new(2.0 * 160.0 / 255.0 - 1.0, 1.0, -1.0 / 255.0).normalize();
        let normal_mapped = |model: &mut Model| {
            let map = model.texture([1, 1], json!({}), |_, _| [160, 128, 255, 255]);
            let coat = json!({"clearcoatFactor": 1, "clearcoatRoughnessFactor": 0.5, "clearcoatNormalTexture": map});
            with_extension(matte(0.0), "clearcoat", coat)
        };
        let [v, l] = [EYE, LIGHT_POSITION]
            .map(|point| glam::DQuat::from_rotation_arc(coat_normal, DVec3::Y) * point.normalize());
        assert_near(
            measure_brdf(backend, normal_mapped, Lighting::Direct).x,
            specular_brdf(0.04, 0.5, v, l) * l.y / 0.8,
            "coat normal",
        );
    });
}

/// A thin film's reflectance at normal incidence, by Airy's formula at each wavelength. The
/// colour-matching functions are the fits of Wyman, Sloan and Shirley (2013).
fn thin_film_reflectance(film_ior: f64, nanometres: f64, base_ior: f64) -> DVec3 {
    let (r12, r23) =
        ((1.0 - film_ior) / (1.0 + film_ior), (film_ior - base_ior) / (film_ior + base_ior));
    let (mut white, mut reflected) = (DVec3::ZERO, DVec3::ZERO);
    for wavelength in (380..780).map(f64::from) {
        let lobe = |height: f64, centre: f64, below: f64, above: f64| {
            let t = (wavelength - centre) * if wavelength < centre { below } else { above };
            height * (-0.5 * t * t).exp()
        };
        let xyz = DVec3::new(
            lobe(0.362, 442.0, 0.0624, 0.0374)
                + lobe(1.056, 599.8, 0.0264, 0.0323)
                + lobe(-0.065, 501.1, 0.049, 0.0382),
            lobe(0.821, 568.8, 0.0213, 0.0247) + lobe(0.286, 530.9, 0.0613, 0.0322),
            lobe(1.217, 437.0, 0.0845, 0.0278) + lobe(0.681, 459.0, 0.0385, 0.0725),
        );
        let interference = 2.0 * r12 * r23 * (TAU * 2.0 * film_ior * nanometres / wavelength).cos();
        reflected += xyz * (r12 * r12 + r23 * r23 + interference)
            / (1.0 + (r12 * r23).powi(2) + interference);
        white += xyz;
    }
    let rgb = DMat3::from_cols_array(&[
        3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.204, -0.4986, 0.0415, 1.057,
    ]);
    // The spec takes the mean over all wavelengths for grey, and only the fringes through XYZ.
    let grey = (r12 * r12 + r23 * r23 - 2.0 * (r12 * r23).powi(2)) / (1.0 - (r12 * r23).powi(2));
    grey + rgb * (reflected - white * grey) / white.y
}

#[test]
fn iridescence_matches_spectral_thin_film_interference() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    each_shading_backend(|backend| {
        for (film_ior, nanometres) in [(2.0, 150.0), (2.0, 260.0), (1.25, 330.0)] {
            let film = json!({"iridescenceFactor": 1, "iridescenceIor": film_ior, "iridescenceThicknessMaximum": nanometres});
            let scene = Model::of(
                &Geometry::floor(1.0),
                with_extension(material(0.0, 0.0, 0.0), "iridescence", film),
            )
            .scene();
            for lighting in [Lighting::Direct, Lighting::Path] {
                let mut settings = single_pixel_view(DVec3::new(0.0, 2.0, 0.01), white.clone());
                settings.lighting = lighting;
                let (found, exact) = (
                    radiance(backend, &scene, &settings),
                    thin_film_reflectance(film_ior, nanometres, 1.5),
                );
                assert!(
                    found.abs_diff_eq(exact, 0.008),
                    "{lighting:?}, {nanometres} nm: {found}, not {exact}"
                );
            }
        }
    });
}

#[test]
fn iridescence_is_linear_in_metalness() {
    let (_file, white) = environment_map(|_| DVec3::ONE);
    let film =
        json!({"iridescenceFactor": 1, "iridescenceIor": 1.8, "iridescenceThicknessMaximum": 250});
    each_shading_backend(|backend| {
        let [none, half, whole] = [0.0, 0.5, 1.0].map(|metallic| {
            let iridescent =
                with_extension(material(0.8, metallic, 0.0), "iridescence", film.clone());
            let scene = Model::of(&Geometry::floor(1.0), iridescent).scene();
            radiance(backend, &scene, &single_pixel_view(DVec3::new(0.0, 2.0, 0.01), white.clone()))
        });
        assert!(half.abs_diff_eq(none.midpoint(whole), 0.005), "{none}, {half}, {whole}");
    });
}

#[test]
fn clearcoat_masked_by_its_texture_does_not_dim_path_traced_emission() {
    let mut model = Model::new();
    let black = model.texture([1, 1], json!({}), |_, _| [0, 0, 0, 255]);
    let mut lamp = with_extension(
        matte(0.0),
        "clearcoat",
        json!({"clearcoatFactor": 1, "clearcoatTexture": black}),
    );
    lamp["emissiveFactor"] = json!([1, 1, 1]);
    model.place(&Geometry::floor(9.0), lamp);
    let mut settings = single_pixel_view(DVec3::new(0.0, 1.0, 5.0), Sky::None);
    settings.lighting = Lighting::Path;
    each_shading_backend(|backend| {
        assert_near(radiance(backend, &model.scene(), &settings).x, 1.0, "emission")
    });
}

#[test]
fn unlit_and_strongly_emissive_materials_show_their_own_colour_on_the_cpu_too() {
    let mut emissive = with_extension(
        material(0.0, 1.0, 1.0),
        "emissive_strength",
        json!({"emissiveStrength": 40}),
    );
    emissive["emissiveFactor"] = json!([0.5, 0, 0]);
    let cases = [
        (with_extension(material(0.3, 1.0, 0.2), "unlit", json!({})), Sky::Studio, 0.3),
        (emissive, Sky::None, 20.0),
    ];
    each_shading_backend(|backend| {
        for (material, sky, exact) in &cases {
            let scene = Model::of(&Geometry::floor(1.0), material.clone()).scene();
            for lighting in [Lighting::Direct, Lighting::Path] {
                let mut settings = single_pixel_view(EYE, sky.clone());
                settings.lighting = lighting;
                assert_near(
                    radiance(backend, &scene, &settings).x,
                    *exact,
                    &format!("{} {material}", backend.name),
                );
            }
        }
    });
}
