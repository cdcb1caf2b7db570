//! Tests on public models, from the folder that `TRIPTYCH_CORPUS` names.

use std::fs;
use std::path::{Path, PathBuf};

use glam::DVec3;
use triptych_scene::Bounds;

use super::{import_in, posed};
use crate::tangents;

fn corpus() -> PathBuf {
    std::env::var_os("TRIPTYCH_CORPUS").expect("TRIPTYCH_CORPUS is set").into()
}

/// The corpus's folder of other formats, points and splats, for which it lists no triangles.
const UNCOUNTED: &str = "formats/";

fn is_model(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["gltf", "glb", "obj", "ply", "stl"].iter().any(|known| extension == *known)
}

fn count_models(path: &Path) -> usize {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| count_models(&entry.unwrap().path())).sum(),
        Err(_) => is_model(path).into(),
    }
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn every_model_has_its_listed_triangles_and_all_its_files() {
    let corpus = corpus();
    let readme = fs::read_to_string(corpus.join("README.md")).unwrap();
    let (mut section, mut listed_files) = ("", 0);
    for line in readme.lines() {
        if let Some(heading) = line.strip_prefix("## `") {
            section = heading.split('`').next().unwrap();
        }
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let ["", file, _, _, triangles, ..] = cells[..] else { continue };
        let path = corpus.join(section).join(file.trim_matches('`'));
        if section == UNCOUNTED || !is_model(&path) {
            continue;
        }
        listed_files += 1;
        let listed: u64 = triangles.replace(',', "").parse().unwrap();
        let (scene, warnings) = import_in(path.parent(), &fs::read(&path).unwrap()).expect(file);
        assert_eq!(scene.triangle_count(), listed, "{file}");
        assert!(warnings.is_empty(), "{file}: {warnings:?}");
    }
    assert_eq!(listed_files, count_models(&corpus) - count_models(&corpus.join(UNCOUNTED)));
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn generated_tangents_match_those_that_a_baker_supplied() {
    let corpus = corpus();
    let path = corpus.join("gltf/NormalTangentMirrorTest/NormalTangentMirrorTest.glb");
    let supplied = &super::load(path).unwrap().primitives[0];
    assert!([-1.0, 1.0].iter().all(|&w| supplied.tangents.iter().any(|tangent| tangent.w == w)));
    let mut generated = supplied.clone();
    generated.tangents.clear();
    tangents::ensure_tangents(&mut generated, 0, glam::Mat2::IDENTITY);
    let corners = supplied.triangles.as_flattened().iter().zip(generated.triangles.as_flattened());
    for (&theirs, &ours) in corners {
        let (theirs, ours) =
            (supplied.tangents[theirs as usize], generated.tangents[ours as usize]);
        assert!(theirs.abs_diff_eq(ours, 0.01), "{theirs} and {ours}");
    }
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn other_formats_have_the_triangles_and_the_size_that_trimesh_finds() {
    // Each size is in the file's units, and turned so that Y is up.
    for (file, triangles, metres_per_unit, size) in [
        ("3mf/box.3mf", 12, 0.001, [10.0, 30.0, 20.0]),
        ("3mf/featuretype.3MF", 2208, 0.0254, [5.0, 1.375, 2.5]),
        ("3mf/production_components.3mf", 8, 0.001, [25.0, 10.0, 10.0]),
        ("3mf/pyramids.3mf", 3276, 0.001, [346.7254, 25.0, 163.0814]),
        ("dae/ConcavePolygon.dae", 64, 1.0, [0.0, 1.485, 1.485]),
        ("dae/arm_base.dae", 576, 1.0, [0.16008, 0.1185, 0.16008]),
        ("dae/chassis.dae", 324, 1.0, [0.405, 0.2, 0.06]),
        ("dae/cube_UTF16LE.dae", 12, 0.01, [100.0; 3]),
        ("dae/cube_tristrips.dae", 12, 1.0, [100.0; 3]),
        ("dae/duck.dae", 4212, 0.01, [165.4784, 154.0406, 115.2534]),
        ("dae/hokuyo.dae", 1250, 1.0, [0.05, 0.0701, 0.05]),
        ("dae/kwxport_test_vcolors.dae", 12, 0.0254, [39.37; 3]),
        ("dae/teapot_instancenodes.DAE", 2048, 0.0254, [260.727, 68.5684, 89.6516]),
        ("off/Wuson.off", 3732, 1.0, [0.91996, 1.51582, 3.24448]),
        ("off/comments.off", 12, 1.0, [3.26598, 3.26598, 2.3094]),
    ] {
        let path = corpus().join(UNCOUNTED).join(file);
        let scene = import_in(path.parent(), &fs::read(&path).unwrap()).expect(file).0;
        let (found, size) =
            ((scene.bounds.max - scene.bounds.min) / metres_per_unit, DVec3::from(size));
        assert_eq!(scene.triangle_count(), triangles, "{file}");
        assert!(found.abs_diff_eq(size, 2e-4 * size.max_element()), "{file}: {found}");
    }
}

#[test]
#[ignore = "needs TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn fbx_poses_match_those_that_ufbx_evaluates() {
    for (file, seconds) in [
        ("animation_with_skeleton.fbx", 0.5),
        ("huesitos.fbx", 0.8),
        ("cubes_with_mirroring_and_pivot.fbx", 0.0),
        ("global_settings.fbx", 0.0),
    ] {
        let bytes = fs::read(corpus().join(UNCOUNTED).join("fbx").join(file)).unwrap();
        let target_axes = ufbx::CoordinateAxes::right_handed_y_up();
        let options = ufbx::LoadOpts { target_axes, target_unit_meters: 1.0, ..Default::default() };
        let scene = ufbx::load_memory(&bytes, options).unwrap();
        let options = ufbx::EvaluateOpts { evaluate_skinning: true, ..Default::default() };
        let scene =
            ufbx::evaluate_scene(&scene, &scene.anim, scene.anim.time_begin + seconds, options)
                .unwrap();
        let placed = scene.nodes.iter().filter_map(|node| Some((node, node.mesh.as_ref()?)));
        let expected = Bounds::of(placed.flat_map(|(node, mesh)| {
            mesh.skinned_position.values.iter().map(|&point| {
                let placed = ufbx::transform_position(&node.geometry_to_world, point);
                let ufbx::Vec3 { x, y, z } = if mesh.skinned_is_local { placed } else { point };
                DVec3::new(x, y, z)
            })
        }));
        let found = posed(import_in(None, &bytes).unwrap().0, seconds).bounds;
        let error = found.min.distance(expected.min).max(found.max.distance(expected.max));
        assert!(error < 1e-5 * expected.radius(), "{file}: {found:?}, not {expected:?}");
    }
}
