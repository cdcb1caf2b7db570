//! What the library offers beyond the program: meshes built in code, names and errors.

use triptych::{Aov, Error, Mesh, Picture, Pipeline, Renderer, Scene, Settings};

use crate::support::{every_way, pixel_grid};

/// It covers the centre of pixel `column`, in the top row.
fn triangle(column: f32) -> Mesh {
    let positions =
        [[9.0, 9.0, 9.0], [column, 0.0, 0.0], [column, -1.5, 0.0], [column + 1.0, 0.0, 0.0]];
    Mesh::new(positions, [[1, 2, 3]])
}

#[test]
fn meshes_keep_their_order_their_attributes_and_their_sides() {
    let [mut tinted, mut turned, mut hidden] = [0.0, 1.0, 2.0].map(triangle);
    (tinted.base_color, tinted.colors) = ([0.5, 1.0, 1.0], vec![[0.5, 0.25, 1.0]; 4]);
    tinted.normals = vec![[0.0, 3.0, 4.0]; 4];
    turned.triangles = vec![[1, 3, 2]];
    (hidden.triangles, hidden.double_sided) = (vec![[1, 3, 2]], false);
    let scene = Scene::from_meshes([tinted, turned, hidden]).unwrap();
    every_way(|way| {
        let aovs = [Aov::Instance, Aov::BaseColor, Aov::Normal];
        let [ids, colors, normals] = way.render(&scene, &pixel_grid([3, 1]), aovs);
        assert_eq!(ids.ids().unwrap(), [0, 1, -1], "{}", way.name);
        let found = colors.floats().unwrap()[..6].iter().chain(&normals.floats().unwrap()[..6]);
        let exact = [0.25, 0.25, 1.0, 1.0, 1.0, 1.0, 0.0, 0.6, 0.8, 0.0, 0.0, 1.0];
        assert!(
            found.zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-5),
            "{}",
            way.name
        );
    });
}

#[test]
fn a_faulty_mesh_is_refused_with_its_number_and_its_field() {
    let refusal = |spoil: fn(&mut Mesh)| {
        let mut meshes = [0.0, 1.0].map(triangle);
        spoil(&mut meshes[1]);
        Scene::from_meshes(meshes).unwrap_err().to_string()
    };
    assert_eq!(refusal(|it| it.triangles.clear()), "mesh 1: it has no triangles");
    assert!(refusal(|it| it.triangles[0][1] = 4).contains("vertex 4"));
    assert!(refusal(|it| it.positions[2][0] = f32::NAN).contains("positions[2]"));
    assert!(refusal(|it| it.normals = vec![[0.0; 3]]).contains("1 normals for 4"));
    assert!(refusal(|it| it.colors = vec![[255.0; 3]; 4]).contains("colors"));
    assert!(refusal(|it| it.roughness = f32::NAN).contains("roughness"));
    assert!(Scene::from_meshes([]).is_err());
}

#[test]
fn an_error_gives_its_whole_story_and_names_go_both_ways() {
    let error: Box<dyn std::error::Error + Send + Sync> = Scene::load("no.glb").unwrap_err().into();
    assert!(error.to_string().starts_with("cannot load no.glb: "), "{error}");
    assert_eq!("base-color".parse::<Aov>().unwrap().to_string(), "base-color");
    assert!("gpu".parse::<Pipeline>().unwrap_err().to_string().contains("auto, compute"));
}

/// The listing in `surface.rs` cannot see these promises.
const _: () = {
    const fn is_sent<T: Send + 'static>() {}
    const fn is_shared<T: Send + Sync + 'static>() {}
    is_sent::<Renderer>();
    is_shared::<(
        Scene,
        Mesh,
        Settings,
        triptych::DeviceOptions,
        Picture,
        triptych::Difference,
        Error,
    )>();
};
