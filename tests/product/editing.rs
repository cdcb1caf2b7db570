//! Editing a scene through its handles, checked against closed forms.

use glam::{DMat4, DVec3};
use triptych::{
    Aov, Background, ColorSpace, ErrorKind, Light, Material, Mesh, Model, Scene, Sky, Texture,
};

use crate::support::{
    each_backend, each_shading_backend, pixel_grid, project_path, srgb_to_linear,
};

/// A square that covers the top left pixel of a `pixel_grid`.
fn square() -> Mesh {
    let mut mesh = Mesh::new(
        [[0.0, 0.0, 0.0], [0.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
        [[0, 1, 2], [0, 2, 3]],
    );
    mesh.uvs = vec![[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]];
    mesh
}

fn at_column(column: f64) -> [[f64; 4]; 4] {
    DMat4::from_translation(DVec3::X * column).to_cols_array_2d()
}

fn plain(texel: [u8; 4], color_space: ColorSpace) -> Texture {
    Texture::from_rgba8([1, 1], &[texel], color_space).unwrap()
}

#[test]
fn objects_are_added_moved_hidden_and_removed() {
    each_backend(|backend| {
        let (mut scene, model, settings) =
            (Scene::default(), Model::from_mesh(square()).unwrap(), pixel_grid([4, 1]));
        let mut expect = |scene: &Scene, ids: [i32; 4]| {
            assert_eq!(backend.ids(scene, &settings, Aov::Instance), ids, "{}", backend.name)
        };
        expect(&scene, [-1; 4]);
        let [first, second] = [(); 2].map(|()| scene.add(&model));
        scene.set_transform(second, at_column(3.0)).unwrap();
        expect(&scene, [0, -1, -1, 1]);
        let before = scene.clone();
        scene.set_transform(first, at_column(1.0)).unwrap();
        expect(&scene, [-1, 0, -1, 1]);
        expect(&before, [0, -1, -1, 1]);
        scene.set_visible(first, false).unwrap();
        expect(&scene, [-1, -1, -1, 1]);
        assert_eq!(scene.bounds(), [[3.0, -1.0, 0.0], [4.0, 0.0, 0.0]]);
        scene.remove(first).unwrap();
        expect(&scene, [-1, -1, -1, 0]);
    });
}

#[test]
fn a_mesh_shows_its_texture_the_right_way_up_and_follows_its_replacement() {
    let texels = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [128, 128, 128, 255]];
    let mut mesh = square();
    mesh.base_color_texture = Some(Texture::from_rgba8([2, 2], &texels, ColorSpace::Srgb).unwrap());
    each_shading_backend(|backend| {
        let mut scene = Scene::default();
        let object = scene.add_mesh(mesh.clone()).unwrap();
        scene
            .set_transform(object, DMat4::from_scale(DVec3::splat(2.0)).to_cols_array_2d())
            .unwrap();
        let mut expect = |scene: &Scene, texels: [[u8; 4]; 4]| {
            let found = backend.floats(scene, &pixel_grid([2, 2]), Aov::BaseColor);
            let exact =
                texels.iter().flat_map(|texel| &texel[..3]).map(|&level| srgb_to_linear(level));
            assert!(
                found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 5e-3),
                "{}: {found:?}",
                backend.name
            );
        };
        expect(&scene, texels);
        let (id, _) = scene.textures().next().unwrap();
        scene.set_texture(id, plain([9, 99, 199, 255], ColorSpace::Srgb)).unwrap();
        expect(&scene, [[9, 99, 199, 255]; 4]);
    });
}

#[test]
fn instances_share_a_material_until_one_is_given_its_own() {
    each_shading_backend(|backend| {
        let (mut scene, model) = (Scene::default(), Model::from_mesh(square()).unwrap());
        let [first, second] = [(); 2].map(|()| scene.add(&model));
        scene.set_transform(second, at_column(1.0)).unwrap();
        let colored = |color: [f32; 4]| {
            let mut material = Material::default();
            material.base_color = color;
            material
        };
        scene
            .set_material(scene.object_materials(first).unwrap()[0], colored([1.0, 0.0, 0.0, 1.0]))
            .unwrap();
        assert_eq!(
            backend.floats(&scene, &pixel_grid([2, 1]), Aov::BaseColor),
            [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]
        );
        let blue = scene.add_material(colored([0.0, 0.0, 1.0, 1.0])).unwrap();
        scene.set_object_material(second, 0, blue).unwrap();
        assert_eq!(
            backend.floats(&scene, &pixel_grid([2, 1]), Aov::BaseColor),
            [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]
        );
    });
}

#[test]
fn an_added_light_falls_off_with_the_square_of_its_distance_and_can_be_removed() {
    let mut settings = pixel_grid([1, 1]);
    (settings.sky, settings.background) = (Sky::None, Background::Transparent);
    each_shading_backend(|backend| {
        let mut scene = Scene::from_meshes([square()]).unwrap();
        let mut red = |scene: &Scene| backend.floats(scene, &settings, Aov::Color)[0];
        let light = scene.add_light(Light::directional([0.0, 0.0, -5.0], [1.0; 3])).unwrap();
        let at_one_lux = red(&scene);
        assert!((0.3..0.4).contains(&at_one_lux), "{at_one_lux}");
        for distance in [2.0, 4.0] {
            scene.set_light(light, Light::point([0.5, -0.5, distance], [8.0; 3])).unwrap();
            let lux = f64::from(red(&scene) / at_one_lux);
            assert!((lux * distance * distance - 8.0).abs() < 1e-2, "{lux}");
        }
        scene.remove_light(light).unwrap();
        assert_eq!(red(&scene), 0.0);
    });
}

#[test]
fn the_bounds_of_a_turned_object_are_those_of_its_vertices() {
    let mut scene = Scene::default();
    let object = scene
        .add_mesh(Mesh::new([[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], [[0, 1, 2]]))
        .unwrap();
    scene
        .set_transform(
            object,
            DMat4::from_rotation_z(std::f64::consts::FRAC_PI_4).to_cols_array_2d(),
        )
        .unwrap();
    let ([min, max], half) = (scene.bounds().map(DVec3::from), 0.5_f64.sqrt());
    assert!(
        min.abs_diff_eq(DVec3::X * -half, 1e-12)
            && max.abs_diff_eq(DVec3::new(half, half, 0.0), 1e-12)
    );
}

#[test]
fn a_models_parts_leave_with_its_last_user_and_its_materials_can_be_put_back_unchanged() {
    let (mut scene, model) =
        (Scene::default(), Model::load(project_path("assets/scene.glb")).unwrap());
    let [first, second] = [(); 2].map(|()| scene.add(&model));
    let counts = |scene: &Scene| [scene.materials().count(), scene.textures().count()];
    let all = counts(&scene);
    assert_eq!(all, counts(&Scene::from(model)));
    let materials: Vec<_> =
        scene.materials().map(|(id, material)| (id, material.clone())).collect();
    materials.iter().for_each(|(id, material)| scene.set_material(*id, material.clone()).unwrap());

    let (textured, _) = materials
        .iter()
        .find(|(_, material)| {
            material.base_color_texture.is_some() && material.normal_texture.is_none()
        })
        .unwrap();
    let borrower = scene.add_mesh(square()).unwrap();
    scene.set_object_material(borrower, 0, *textured).unwrap();
    scene.remove(first).unwrap();
    assert_eq!(counts(&scene), [all[0] + 1, all[1]]);
    scene.remove(second).unwrap();
    assert!(scene.material(*textured).is_ok() && counts(&scene)[0] == 2 && counts(&scene)[1] > 0);
    scene.remove(borrower).unwrap();
    assert_eq!((counts(&scene), scene.lights().count()), ([0, 0], 0));
}

#[test]
fn a_bad_edit_is_refused_with_its_cause_and_changes_nothing() {
    let (mut scene, mut other) = (Scene::default(), Scene::default());
    let [object, removed] = [(); 2].map(|()| scene.add_mesh(square()).unwrap());
    scene.remove(removed).unwrap();
    let (material, foreign) = (
        scene.object_materials(object).unwrap()[0],
        other.add_texture(plain([0; 4], ColorSpace::Srgb)),
    );
    let [srgb, linear] =
        [ColorSpace::Srgb, ColorSpace::Linear].map(|space| scene.add_texture(plain([9; 4], space)));
    let with = |change: &dyn Fn(&mut Material)| {
        let mut material = Material::default();
        change(&mut material);
        material
    };
    let before = scene.material(material).unwrap().clone();
    let transposed = DMat4::from_translation(DVec3::ONE).transpose().to_cols_array_2d();
    let flat = DMat4::from_scale(DVec3::new(1.0, 0.0, 1.0)).to_cols_array_2d();
    let mut no_uvs = square();
    (no_uvs.uvs, no_uvs.base_color_texture) = (Vec::new(), Some(plain([0; 4], ColorSpace::Srgb)));
    for (result, cause) in [
        (scene.set_visible(removed, true), "the object is not in this scene"),
        (scene.set_transform(object, at_column(f64::NAN)), "not finite"),
        (scene.set_transform(object, transposed), "transpose"),
        (scene.set_transform(object, flat), "not invertible"),
        (scene.set_object_material(object, 1, material), "slot 1"),
        (scene.set_material(material, with(&|new| new.roughness = 2.0)), "roughness"),
        (
            scene.set_material(material, with(&|new| new.base_color_texture = Some(foreign))),
            "the texture is not",
        ),
        (scene.set_material(material, with(&|new| new.normal_texture = Some(srgb))), "Linear"),
        (scene.set_material(material, with(&|new| new.normal_texture = Some(linear))), "tangents"),
        (scene.set_texture(linear, plain([0; 4], ColorSpace::Srgb)), "cannot replace"),
        (scene.add_light(Light::directional([0.0; 3], [1.0; 3])).map(drop), "direction"),
        (scene.add_mesh(no_uvs).map(drop), "no uvs"),
        (scene.pose(Some("walk"), 0.0), "no animations"),
        (Texture::from_rgba8([2, 2], &[[0; 4]], ColorSpace::Srgb).map(drop), "1 texels"),
    ] {
        let error = result.expect_err(cause);
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
            "{error}"
        );
    }
    assert_eq!(
        (scene.transform(object).unwrap(), scene.material(material).unwrap()),
        (at_column(0.0), &before)
    );
    assert_eq!((scene.objects().count(), scene.lights().count()), (1, 0));
}

#[test]
fn hundreds_of_meshes_that_come_one_by_one_are_packed_again_and_all_stay_in_view() {
    crate::support::each_ray_tracing_backend(|backend| {
        let (mut scene, settings) = (Scene::default(), pixel_grid([300, 1]));
        for count in 1..=300 {
            let object = scene.add_mesh(square()).unwrap();
            scene.set_transform(object, at_column(f64::from(count - 1))).unwrap();
            let expected = (0..300).map(|column| if column < count { column } else { -1 });
            assert!(
                backend.ids(&scene, &settings, Aov::Instance).into_iter().eq(expected),
                "{count}"
            );
        }
    });
}
