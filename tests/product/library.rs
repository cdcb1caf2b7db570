//! What the library offers beyond the program: meshes built in code, names and errors.

use triptych::{Aov, Error, Mesh, Picture, Pipeline, Renderer, Scene, Settings};

use crate::support::{each_backend, pixel_grid};

/// A triangle that covers the centre of pixel `column` in the top row.
fn triangle(column: f32) -> Mesh {
    let positions =
        [[9.0, 9.0, 9.0], [column, 0.0, 0.0], [column, -1.5, 0.0], [column + 1.0, 0.0, 0.0]];
    Mesh::new(positions, [[1, 2, 3]])
}

#[test]
fn meshes_keep_their_order_attributes_and_sidedness() {
    let [mut tinted, mut flipped, mut culled] = [0.0, 1.0, 2.0].map(triangle);
    (tinted.base_color, tinted.colors) = ([0.5, 1.0, 1.0], vec![[0.5, 0.25, 1.0]; 4]);
    tinted.normals = vec![[0.0, 3.0, 4.0]; 4];
    flipped.triangles = vec![[1, 3, 2]];
    (culled.triangles, culled.double_sided) = (vec![[1, 3, 2]], false);
    let scene = Scene::from_meshes([tinted, flipped, culled]).unwrap();
    each_backend(|backend| {
        let aovs = [Aov::Instance, Aov::BaseColor, Aov::Normal];
        let [ids, colors, normals] = backend.render(&scene, &pixel_grid([3, 1]), aovs);
        assert_eq!(ids.ids().unwrap(), [0, 1, -1], "{}", backend.name);
        let found = colors.floats().unwrap()[..6].iter().chain(&normals.floats().unwrap()[..6]);
        let exact = [0.25, 0.25, 1.0, 1.0, 1.0, 1.0, 0.0, 0.6, 0.8, 0.0, 0.0, 1.0];
        assert!(
            found.zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-5),
            "{}",
            backend.name
        );
    });
}

#[test]
fn invalid_mesh_is_rejected_with_its_index_and_field() {
    let error_after = |corrupt: fn(&mut Mesh)| {
        let mut meshes = [0.0, 1.0].map(triangle);
        corrupt(&mut meshes[1]);
        Scene::from_meshes(meshes).unwrap_err().to_string()
    };
    assert_eq!(error_after(|mesh| mesh.triangles.clear()), "mesh 1: it has no triangles");
    assert!(error_after(|mesh| mesh.triangles[0][1] = 4).contains("vertex 4"));
    assert!(error_after(|mesh| mesh.positions[2][0] = f32::NAN).contains("positions[2]"));
    assert!(error_after(|mesh| mesh.normals = vec![[0.0; 3]]).contains("1 normals for 4"));
    assert!(error_after(|mesh| mesh.colors = vec![[255.0; 3]; 4]).contains("colors"));
    assert!(error_after(|mesh| mesh.roughness = f32::NAN).contains("roughness"));
    assert!(Scene::from_meshes([]).is_err());
}

#[test]
fn errors_display_their_causes_and_enum_names_round_trip() {
    let error: Box<dyn std::error::Error + Send + Sync> = Scene::load("no.glb").unwrap_err().into();
    assert!(error.to_string().starts_with("cannot load no.glb: "), "{error}");
    assert_eq!("base-color".parse::<Aov>().unwrap().to_string(), "base-color");
    assert!("gpu".parse::<Pipeline>().unwrap_err().to_string().contains("auto, compute"));
}

/// Asserts the `Send` and `Sync` guarantees, which the API snapshot in `surface/` cannot see.
const _: () = {
    const fn assert_send<T: Send + 'static>() {}
    const fn assert_send_sync<T: Send + Sync + 'static>() {}
    assert_send::<Renderer>();
    assert_send_sync::<(
        Scene,
        Mesh,
        Settings,
        triptych::DeviceOptions,
        Picture,
        triptych::Difference,
        Error,
    )>();
};
