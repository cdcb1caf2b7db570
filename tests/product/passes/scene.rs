//! What passes ask of the scene: its camera, surfaces, lights and rays.

use glam::Vec3;
use serde_json::json;
use triptych::{Aov, Light, Scene, Sun};

use super::{pass, render, small};
use crate::support::{Geometry, Model, look_at, with_renderer};

const LANGUAGES: [&str; 2] = ["a.glsl", "a.slang"];

#[test]
fn the_surface_at_a_pixel_and_a_ray_through_it_agree_with_the_aovs_and_the_camera() {
    let code = "vec4 pass_main(ivec2 pixel) {
        Surface seen = load_surface(pixel);
        if (!seen.is_hit) return vec4(-1, 0, 0, 0);
        vec3 point = world_from_uv(pixel_uv(pixel), load_depth(pixel)), start = world_from_uv(pixel_uv(pixel), 0);
        Surface hit = trace_ray(start, point - start, 1e6);
        float off = distance(seen.position, point) + distance(uv_from_world(point), pixel_uv(pixel))
            + distance(seen.base_color, load_base_color(pixel)) + distance(seen.normal, load_normal(pixel)) + distance(seen.uv, load_uv(pixel));
        return vec4(float(seen.instance), off, distance(hit.position, point) + abs(hit.distance - seen.distance), float(hit.instance));
    }";
    let block = "uses = [\"rays\"]\nreads = [\"depth\", \"base-color\", \"normal\", \"uv\"]";
    let (scene, passes) = (Scene::built_in(), LANGUAGES.map(|name| pass(name, block, code)));
    with_renderer(&[], |renderer| {
        for (pass, is_orthographic) in passes.iter().flat_map(|pass| [(pass, false), (pass, true)])
        {
            let mut settings = small();
            (settings.pipeline, settings.camera.ortho) =
                (triptych::Pipeline::Query, is_orthographic);
            let instances =
                renderer.render_aovs(&scene, &settings, &[Aov::Instance]).unwrap().remove(0);
            let found = render(renderer, &scene, &settings, [pass.clone()]);
            assert!(
                found.iter().map(|pixel| pixel[0] as i32).eq(instances
                    .ids()
                    .unwrap()
                    .iter()
                    .copied()),
                "{pass:?}"
            );
            assert!(found.iter().all(|pixel| pixel[1] < 1e-3), "{pass:?}");
            // Unlike the camera's rays, a pass's hit back faces, which a few pixels look through.
            let covered = Vec::from_iter(found.iter().filter(|pixel| pixel[0] >= 0.0));
            let alike =
                covered.iter().filter(|pixel| pixel[3] == pixel[0] && pixel[2] < 1e-3).count();
            assert!(
                covered.len() > 300 && alike * 100 >= covered.len() * 97,
                "{pass:?}: {alike} of {}",
                covered.len()
            );
        }
    });
}

#[test]
fn lights_fall_off_as_their_closed_form_says_and_a_blocker_shadows_them() {
    let code = "vec4 pass_main(ivec2 pixel) {
        vec3 point = load_surface(pixel).position;
        IncidentLight lamp = light_at(0, point), sun = light_at(count_lights() - 1, point);
        return vec4(point.x, point.z, is_occluded(point, lamp.direction, lamp.distance) ? 0 : lamp.irradiance.x, sun.irradiance.x * sun.direction.y);
    }";
    let mut model = Model::of(&Geometry::floor(40.0), json!({}));
    model.place(&Geometry::floor(1.0).transformed(|[x, _, z]| [x, 10.0, z]), json!({}));
    let (mut scene, mut settings) =
        (model.scene(), look_at([32, 32], [0.0, 8.0, 0.1], [0.0; 3], 60.0));
    scene.add_light(Light::point([0.0, 20.0, 0.0], [100.0; 3])).unwrap();
    settings.sun = Some(Sun::new(0.0, 30.0));
    with_renderer(&[], |renderer| {
        for name in LANGUAGES {
            let found = render(
                renderer,
                &scene,
                &settings,
                [pass(name, "uses = [\"rays\", \"lights\"]", code)],
            );
            assert!(
                found.iter().any(|pixel| pixel[2] == 0.0)
                    && found.iter().any(|pixel| pixel[2] > 0.0)
            );
            for [x, z, lamp, sun] in found {
                let expected = if x.abs().max(z.abs()) < 2.0 {
                    0.0
                } else {
                    100.0 / Vec3::new(x, 20.0, z).length_squared()
                };
                assert!(
                    (lamp - expected).abs() < 1e-4
                        && (sun - std::f32::consts::FRAC_PI_2).abs() < 1e-5,
                    "{name}: {x} {z} {lamp} {sun}"
                );
            }
        }
    });
}
