//! What the library offers beyond the program: meshes built in code, camera matrices, sessions and errors.

use glam::{DMat4, DVec3};
use triptych::{
    Aov, DeviceOptions, Error, ErrorKind, Feature, LoadOptions, Mesh, Picture, Pipeline, Renderer,
    Scene, Settings, Sky,
};

use crate::support::{
    Shell, each_backend, each_shading_backend, pixel_grid, project_path, settings,
};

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
        triptych::Model,
        triptych::Material,
        triptych::Texture,
        triptych::RenderPlan,
        triptych::Sequence,
        triptych::Comparison,
        triptych::Timing,
    )>();
};

#[test]
fn a_plans_matrices_take_each_pixels_depth_back_to_its_surface() {
    let scene = Scene::from_meshes([Mesh::new(
        [[-3.0, -2.0, 0.0], [3.0, -2.0, 1.0], [0.0, 3.0, -1.0]],
        [[0, 1, 2]],
    )])
    .unwrap();
    let corners = [[-3.0, -2.0, 0.0], [3.0, -2.0, 1.0], [0.0, 3.0, -1.0]].map(DVec3::from);
    for ortho in [false, true] {
        let (mut renderer, mut settings) = (Renderer::default(), settings([48, 32]));
        (settings.pipeline, settings.camera.ortho) = (Pipeline::Cpu, ortho);
        let camera = renderer.plan(&scene, &settings).unwrap().camera();
        assert_eq!(camera, settings.camera.resolve(&scene, settings.size).unwrap());
        assert_eq!(camera.fov.is_none(), ortho);
        let [view, projection] = [camera.world_to_camera, camera.projection]
            .map(|columns| DMat4::from_cols_array_2d(&columns));
        let pictures =
            renderer.render_aovs(&scene, &settings, &[Aov::Depth, Aov::Barycentric]).unwrap();
        let pixels = pictures[0]
            .floats()
            .unwrap()
            .iter()
            .zip(pictures[1].floats().unwrap().chunks(3))
            .enumerate();
        let covered = pixels.filter(|(_, (depth, _))| **depth > 0.0).inspect(
            |&(pixel, (&depth, weights))| {
                let point: DVec3 = corners
                    .iter()
                    .zip(weights)
                    .map(|(corner, &weight)| corner * f64::from(weight))
                    .sum();
                let ndc = (projection * view).project_point3(point);
                let found =
                    [(ndc.x + 1.0) * 24.0, (1.0 - ndc.y) * 16.0, -view.transform_point3(point).z];
                let exact = [(pixel % 48) as f64 + 0.5, (pixel / 48) as f64 + 0.5, depth.into()];
                assert!(
                    DVec3::from(found).abs_diff_eq(exact.into(), 1e-3) && ndc.z.abs() < 1.0,
                    "{found:?}, {exact:?}"
                );
            },
        );
        assert!(covered.count() > 100);
    }
}

#[test]
fn a_session_reports_progress_and_a_cancelled_one_still_gives_whole_pictures() {
    let scene = Scene::from_meshes([triangle(0.0)]).unwrap();
    each_shading_backend(|backend| {
        let mut settings = settings([16, 16]);
        (settings.pipeline, settings.samples) = (backend.pipeline, Some(8));
        let aovs = [Aov::Color, Aov::Depth];
        let whole = backend.renderer.render_aovs(&scene, &settings, &aovs).unwrap();

        let mut session = backend.renderer.session(&scene, &settings, &aovs).unwrap();
        let mut progress = vec![session.progress()];
        while session.step().unwrap() {
            progress.push(session.progress());
        }
        assert!(
            progress.is_sorted_by(|a, b| a < b) && (progress[0], progress[9]) == (0.0, 1.0),
            "{progress:?}"
        );
        assert!(session.finish().unwrap()[0].floats() == whole[0].floats());

        let mut session = backend.renderer.session(&scene, &settings, &aovs).unwrap();
        session.cancel();
        while session.step().unwrap() {}
        assert_eq!(session.samples(), 1);
        let cancelled = session.finish().unwrap();
        assert!(
            cancelled[0].floats() != whole[0].floats()
                && cancelled[1].floats() == whole[1].floats()
        );
        assert!(cancelled[0].floats().unwrap().chunks(4).any(|pixel| pixel[3] == 1.0));
    });
}

#[test]
fn errors_have_their_kinds_and_name_settings_rather_than_flags() {
    let (shell, scene) = (Shell::new(), Scene::from_meshes([triangle(0.0)]).unwrap());
    std::fs::write(shell.path("bad.glb"), "glTF and then nothing of use").unwrap();
    let render = |change: &dyn Fn(&mut Settings)| {
        let (mut options, mut settings) = (DeviceOptions::default(), settings([8, 8]));
        (options.disable, settings.pipeline) = (vec![Feature::Mesh], Pipeline::Cpu);
        change(&mut settings);
        Renderer::new(&options).unwrap().render(&scene, &settings)
    };
    let mut variant = LoadOptions::default();
    variant.variant = Some("suede".into());
    for (result, kind, text) in [
        (Scene::load(shell.path("no.glb")).map(drop), ErrorKind::NotFound, "no.glb"),
        (Scene::load(shell.path("bad.glb")).map(drop), ErrorKind::InvalidData, "bad.glb"),
        (
            variant.load(project_path("assets/cornell.glb")).map(drop),
            ErrorKind::InvalidInput,
            "`LoadOptions::variant` suede",
        ),
        (
            render(&|settings| settings.lod_error = -1.0).map(drop),
            ErrorKind::InvalidInput,
            "`Settings::lod_error` -1",
        ),
        (
            render(&|settings| settings.camera.from_file = Some("x".into())).map(drop),
            ErrorKind::InvalidInput,
            "`Camera::from_file` x",
        ),
        (
            render(&|settings| settings.sky = Sky::File(shell.path("bad.glb"))).map(drop),
            ErrorKind::InvalidData,
            "environment map",
        ),
        (
            render(&|settings| settings.pipeline = Pipeline::Mesh).map(drop),
            ErrorKind::Unsupported,
            "mesh pipeline",
        ),
        (render(&|_| {}).unwrap().save(shell.path("bad.glb/a.png")), ErrorKind::Io, "a.png"),
        (triptych::audit_spirv(b"no module").map(drop), ErrorKind::InvalidData, "SPIR-V"),
    ] {
        let error = result.expect_err(text);
        assert!(
            error.kind() == kind && error.to_string().contains(text),
            "{:?}: {error}",
            error.kind()
        );
    }
}

#[test]
fn a_scene_keeps_the_warnings_of_its_models() {
    let shell = Shell::new();
    std::fs::write(shell.path("a.obj"), "mtllib gone.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
        .unwrap();
    let scene = Scene::load(shell.path("a.obj")).unwrap();
    assert!(
        matches!(&scene.warnings()[..], [only] if only.contains("a.obj") && only.contains("gone.mtl")),
        "{:?}",
        scene.warnings()
    );
}
