//! FBX, binary or text, through ufbx, which also resolves its units, axes and pivots.

mod animation;
mod convert;
mod deform;
mod material;
mod mesh;
mod nodes;
mod run;

use anyhow::{Result, ensure};
use triptych_base::memory;
use triptych_scene::Model;
use ufbx::{
    CoordinateAxes, IndexErrorHandling, InheritModeHandling, LoadOpts, SceneRoot, WarningType,
};

use super::scene_graph::{SceneGraph, UpAxis};
use super::text::Lines;
use super::{Folder, LoadOptions, Warnings};

const BINARY_SIGNATURE: &[u8] = b"Kaydara FBX";

pub(super) fn recognises(text: &[u8]) -> bool {
    let mut statements = Lines::new(text).filter(|words| !words.0.starts_with(b";"));
    text.starts_with(BINARY_SIGNATURE)
        || text.trim_ascii_start().starts_with(b"; FBX")
        || statements.next().is_some_and(|words| words.0.starts_with(b"FBXHeaderExtension:"))
}

/// Records in `folder` the file of every texture, even if a copy of it is embedded.
pub(super) fn record_sources(bytes: &[u8], folder: &Folder) -> Result<()> {
    let scene = parse(bytes, || LoadOpts { ignore_all_content: true, ..LoadOpts::default() })?;
    for texture in &scene.textures {
        material::path_of(texture, folder).inspect(|path| _ = folder.record_source(path));
    }
    Ok(())
}

pub(super) fn read(
    bytes: &[u8],
    load_options: &LoadOptions,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<Model> {
    ensure!(
        bytes.starts_with(BINARY_SIGNATURE) || closes_its_blocks(bytes),
        "the file is truncated"
    );
    ensure!(
        !bytes.starts_with(b"Kaydara FBX Binary   "),
        "the file is damaged: its zero bytes have become spaces, as saving it in a text editor does"
    );
    let y_up = CoordinateAxes::right_handed_y_up();
    let scene = parse(bytes, || LoadOpts {
        target_axes: if load_options.z_up { LoadOpts::default().target_axes } else { y_up },
        target_camera_axes: y_up,
        target_unit_meters: 1.0,
        // Helper nodes let each node's transform be its parent's times its own, as a rig has it.
        inherit_mode_handling: InheritModeHandling::HelperNodes,
        index_error_handling: IndexErrorHandling::NoIndex,
        use_blender_pbr_material: true,
        clean_skin_weights: true,
        skip_mesh_parts: true,
        ..LoadOpts::default()
    })?;
    for warning in &scene.metadata.warnings {
        use WarningType::{
            BadBase64Content, MissingGeometryData, TruncatedArray, UnsupportedVersion,
        };
        if [BadBase64Content, MissingGeometryData, TruncatedArray, UnsupportedVersion]
            .contains(&warning.type_)
        {
            warnings.add(format!("the file is flawed: {}", warning.description));
        }
    }
    let mut graph = SceneGraph::new(1.0, UpAxis::Y, load_options);
    let mut library = material::Library::new(&scene, folder, warnings);
    let meshes = nodes::read_all(&scene, &mut graph, &mut library, warnings)?;
    graph.animations = animation::read_all(&scene, bytes.len(), warnings)?;
    library.materials.finish(graph.flatten(meshes.model, warnings)?, &library.images, warnings)
}

/// Whether a text file closes each block that it opens. ufbx takes the end of the file for that.
fn closes_its_blocks(text: &[u8]) -> bool {
    let (mut depth, mut is_quoted, mut is_comment) = (0_i64, false, false);
    for byte in text {
        match byte {
            b'\n' | b'\r' => is_comment = false,
            _ if is_comment => {}
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b';' => is_comment = true,
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
    }
    depth <= 0
}

/// Parses a file. ufbx opens no other, and never takes this one for another format.
fn parse(bytes: &[u8], options: impl Fn() -> LoadOpts<'static>) -> Result<SceneRoot> {
    // ufbx ends a comment only at LF, so to it a text with CR line endings is one comment.
    let needs_lf = !bytes.starts_with(BINARY_SIGNATURE) && !bytes.contains(&b'\n');
    let _copy =
        memory::reserve(if needs_lf { bytes.len() as u64 } else { 0 }, "decoding its text")?;
    let with_lf =
        || Vec::from_iter(bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }));
    let converted = needs_lf.then(with_lf);
    let bytes = converted.as_deref().unwrap_or(bytes);
    run::within_memory(bytes.len(), "parsing it", |[temp_allocator, result_allocator]| {
        let file_format = ufbx::FileFormat::Fbx;
        ufbx::load_memory(
            bytes,
            LoadOpts { temp_allocator, result_allocator, file_format, ..options() },
        )
        .map_err(Box::new)
    })
}
