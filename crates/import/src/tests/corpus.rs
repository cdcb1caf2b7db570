//! Tests on public models, from the folder that `TRIPTYCH_CORPUS` names.

use std::fs;
use std::path::{Path, PathBuf};

use super::import_in;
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
        assert!(warnings.is_empty() || listed == 0, "{file}: {warnings:?}");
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
