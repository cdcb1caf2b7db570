//! Public models, from the folder that `TRIPTYCH_CORPUS` names.

use std::fs;
use std::path::{Path, PathBuf};

use super::invariants;
use crate::import::tangents;
use crate::scene::Scene;

fn corpus() -> Option<PathBuf> {
    let folder = std::env::var_os("TRIPTYCH_CORPUS").map(PathBuf::from);
    if folder.is_none() {
        eprintln!("skipped: TRIPTYCH_CORPUS is not set");
    }
    folder
}

fn is_gltf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gltf" || extension == "glb")
}

fn count_gltf_files(path: &Path) -> usize {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| count_gltf_files(&entry.unwrap().path())).sum(),
        Err(_) => is_gltf(path).into(),
    }
}

#[test]
fn every_gltf_has_its_listed_triangles_or_names_the_extension_that_it_needs() {
    let Some(corpus) = corpus() else { return };
    let readme = fs::read_to_string(corpus.join("README.md")).unwrap();
    let (mut section, mut listed_files) = ("", 0);
    for line in readme.lines() {
        if let Some(heading) = line.strip_prefix("## `") {
            section = heading.split('`').next().unwrap();
        }
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let ["", file, _, _, triangles, extensions, ..] = cells[..] else { continue };
        let file = file.trim_matches('`');
        if !is_gltf(Path::new(file)) {
            continue;
        }
        listed_files += 1;
        let listed: u64 = triangles.replace(',', "").parse().unwrap();
        let lacking = (extensions.split(", ").filter_map(|name| name.strip_suffix("\\*")))
            .find(|name| !["KHR_lights_punctual", "KHR_mesh_quantization"].contains(name));
        let result = Scene::load(corpus.join(section).join(file)).map_err(|it| format!("{it:#}"));
        if let Some(cause) = lacking.or((listed == 0).then_some("points and lines")) {
            assert!(result.is_err_and(|error| error.contains(cause)), "{file}");
            continue;
        }
        let scene = result.unwrap();
        invariants::assert_upheld(&scene);
        if extensions.contains("EXT_mesh_gpu_instancing") {
            // The listed count includes the instances, which are left out.
            assert!((1..listed).contains(&scene.triangle_count()), "{file}");
        } else {
            assert_eq!(scene.triangle_count(), listed, "{file}");
        }
    }
    assert_eq!(listed_files, count_gltf_files(&corpus));
}

#[test]
fn generated_tangents_match_those_that_a_baker_supplied() {
    let Some(corpus) = corpus() else { return };
    let path = corpus.join("gltf/NormalTangentMirrorTest/NormalTangentMirrorTest.glb");
    let supplied = &Scene::load(path).unwrap().primitives[0];
    assert!([-1.0, 1.0].iter().all(|&w| supplied.tangents.iter().any(|tangent| tangent.w == w)));
    let mut generated = supplied.clone();
    generated.tangents.clear();
    tangents::provide(&mut generated, 0);
    let corners = supplied.triangles.as_flattened().iter().zip(generated.triangles.as_flattened());
    for (&theirs, &ours) in corners {
        let (theirs, ours) =
            (supplied.tangents[theirs as usize], generated.tangents[ours as usize]);
        assert!(theirs.abs_diff_eq(ours, 0.01), "{theirs} and {ours}");
    }
}
