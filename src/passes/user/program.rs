//! A pass file's shaders and textures, ready for any device that has what they need.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use triptych_pass::{
    Blend, Block, ColorSpace, CompiledStage, DepthLoad, DepthTest, ImageKind, Library, MAX_PIXELS,
    Named, PassDescription, PassKind, Requirements, Source, Stage, TextureFile, Use,
};
use triptych_scene::{Filter, Revision, Sampler, Texture, Wrap};
use triptych_spirv::glsl;

use crate::gpu::{Device, Feature, FormatUse, Program, Shader};
use crate::shared::PIXEL_GROUP;

macro_rules! library {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../../shaders/", $name)))),*] };
}

/// The shader files that the generated declarations may include.
const LIBRARY: Library = library! {
    "lib/barycentrics.glsl" "lib/bindless.glsl" "lib/bindless.slang" "lib/cull.glsl" "lib/hi_z.glsl" "lib/levels.glsl"
    "lib/mask.glsl" "lib/punctual.glsl" "lib/rays.glsl" "lib/scene.glsl" "lib/search.glsl" "lib/surface.glsl" "lib/view.glsl"
    "path/hit.glsl" "shared/geometry.glsl" "shared/indices.glsl" "shared/shading.glsl" "shared/view.glsl"
    "user/geometry.glsl" "user/interface.glsl" "user/language.glsl" "user/language.slang" "user/lights.glsl"
    "user/rays.glsl" "user/scene.glsl" "user/surface.glsl"
};

pub struct PassProgram {
    pub revision: Revision,
    pub block: Block,
    /// The shaders of each of the block's passes, and what each needs of a device.
    pub shaders: Vec<(Program, Vec<Requirements>)>,
    pub textures: Vec<(Texture, Sampler)>,
    /// Every file that the program was made from, with the pass file first.
    pub files: Vec<PathBuf>,
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only a window has a mouse"))]
    pub reads_mouse: bool,
}

impl PassProgram {
    pub fn load(path: &Path) -> Result<Self> {
        let triptych_pass::PassFile { block, programs, mut files, reads_mouse } =
            triptych_pass::load(path, LIBRARY)?;
        let shaders = block.passes.iter().zip(programs).map(|(pass, stages)| {
            let shaders =
                stages.iter().map(|stage| shader_of(pass, stage)).collect::<Result<Vec<_>>>()?;
            Ok((
                Program::of(&shaders),
                stages.into_iter().map(|stage| stage.requirements).collect(),
            ))
        });
        let textures = block.textures.iter().map(|Named { name, place, what }| {
            ensure!(
                !what.file.to_string_lossy().contains(char::is_control),
                "{place}: textures.{name}: a \\ starts an escape in TOML; write the path with /"
            );
            files.push(path.with_file_name("").join(&what.file));
            load_texture(&files[files.len() - 1], what)
                .with_context(|| format!("{place}: textures.{name}"))
        });
        let (shaders, textures) =
            (shaders.collect::<Result<_>>()?, textures.collect::<Result<_>>()?);
        Ok(Self { revision: Revision::next(), block, shaders, textures, files, reads_mouse })
    }

    /// A pass that has been built with the program. Its `source` has its block.
    pub fn built_in<const N: usize>(name: &str, source: &str, shaders: [&Arc<Shader>; N]) -> Self {
        let block = Source::of_shader(name, source)
            .and_then(|source| triptych_pass::parse(&source, name, true));
        let requirements =
            Requirements { local_size: [PIXEL_GROUP, PIXEL_GROUP, 1], ..Default::default() };
        Self {
            revision: Revision::next(),
            block: block.expect("its block is valid"),
            shaders: vec![(Program::of(shaders), vec![requirements])],
            textures: Vec::new(),
            files: vec![name.into()],
            reads_mouse: false,
        }
    }

    /// The name of the file, without its extension.
    pub fn name(&self) -> String {
        self.files[0].file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub fn needs_visibility(&self) -> bool {
        let tests_scene_depth = |pass: &PassDescription| matches!(pass.kind, PassKind::Raster(raster) if raster.state.depth_test != DepthTest::None && raster.depth_load == DepthLoad::Scene);
        self.block.uses(Use::Surface)
            || self.block.reads().any(|image| matches!(image.what, ImageKind::Aov(_)))
            || self.block.passes.iter().any(tests_scene_depth)
    }

    /// Refuses a device that cannot run the passes beside a picture of this size.
    pub fn check_device(&self, device: &Device, picture: [u32; 2]) -> Result<()> {
        let (block, name) = (&self.block, &device.adapter.name);
        for (pass, (program, requirements)) in block.passes.iter().zip(&self.shaders) {
            let check = || {
                ensure!(
                    !block.uses(Use::Rays) || device.features.has(Feature::Query),
                    "it uses rays, and ray queries are not available on {name}"
                );
                ensure!(
                    pass.stages()[0] != Stage::Mesh || device.features.has(Feature::Mesh),
                    "mesh shaders are not available on {name}"
                );
                let mut stages = program.shaders.iter().zip(requirements);
                stages.try_for_each(|(shader, needs)| check_limits(device, shader.stage, needs))
            };
            check().with_context(|| pass.place.clone())?;
            for Named { name: image, place, what } in pass.reads.iter().chain(&pass.writes) {
                check_image(device, *what, block, picture)
                    .with_context(|| format!("{place}: `{image}`"))?;
            }
            if let PassKind::Raster(raster) = pass.kind {
                let usage = if raster.state.blend == Blend::None {
                    FormatUse::Attachment
                } else {
                    FormatUse::Blending
                };
                let format = pass.writes[0].what.format(block.at);
                ensure!(
                    device.supports(format, usage),
                    "{}: {name} does not support {format} {usage}",
                    pass.place
                );
            }
        }
        Ok(())
    }
}

fn check_limits(device: &Device, stage: glsl::Stage, needs: &Requirements) -> Result<()> {
    let (limits, name, [x, y, z]) = (device.limits(), &device.adapter.name, needs.local_size);
    ensure!(
        needs.local_size.iter().zip(limits.workgroup_size).all(|(&side, limit)| side <= limit)
            && x * y * z <= limits.workgroup_threads,
        "its workgroup is {x}x{y}x{z}, and {name} allows {} threads",
        limits.workgroup_threads
    );
    let max_bytes =
        if stage == glsl::Stage::Mesh { limits.mesh_shared_bytes } else { limits.shared_bytes };
    ensure!(
        needs.shared_bytes <= max_bytes,
        "it has {} bytes of shared memory, and {name} allows {max_bytes}",
        needs.shared_bytes
    );
    ensure!(
        needs.subgroup_operations & !device.subgroup_operations(stage) == 0,
        "it has subgroup operations that {name} lacks in that shader stage"
    );
    ensure!(
        !needs.has_draw_parameters || limits.has_draw_parameters,
        "{name} lacks shaderDrawParameters"
    );
    Ok(())
}

fn check_image(device: &Device, kind: ImageKind, block: &Block, picture: [u32; 2]) -> Result<()> {
    let (format, name, max_side) =
        (kind.format(block.at), &device.adapter.name, device.limits().max_image_dimension);
    ensure!(
        device.supports(format, FormatUse::Storage),
        "{name} does not support {format} {}",
        FormatUse::Storage
    );
    let [width, height] =
        if let ImageKind::Scratch(scratch) = kind { scratch.size_for(picture) } else { picture };
    ensure!(
        width.max(height) <= max_side && u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "it would be {width}x{height}, and the limits are {max_side} a side and {MAX_PIXELS} pixels"
    );
    Ok(())
}

fn shader_of(pass: &PassDescription, compiled: &CompiledStage) -> Result<Arc<Shader>> {
    let stage = match compiled.stage {
        Stage::Compute => glsl::Stage::Compute,
        Stage::Vertex => glsl::Stage::Vertex,
        Stage::Mesh => glsl::Stage::Mesh,
        Stage::Fragment => glsl::Stage::Fragment,
    };
    let name = if stage == glsl::Stage::Compute {
        pass.label.clone()
    } else {
        format!("{} ({})", pass.label, compiled.stage)
    };
    let mut shader = Shader::guarded(&name, stage, &compiled.words);
    shader.entry_point = CString::new(compiled.entry_point.name.clone())?;
    if let PassKind::Raster(raster) = pass.kind {
        shader.state = raster.state;
    }
    Ok(shader.into())
}

fn load_texture(path: &Path, file: &TextureFile) -> Result<(Texture, Sampler)> {
    let color_space = match file.color_space {
        ColorSpace::Srgb => triptych_scene::ColorSpace::Srgb,
        ColorSpace::Linear => triptych_scene::ColorSpace::Linear,
    };
    let filter =
        if file.filter == triptych_pass::Filter::Linear { Filter::Linear } else { Filter::Nearest };
    let wrap = match file.wrap {
        triptych_pass::Wrap::Repeat => Wrap::Repeat,
        triptych_pass::Wrap::Mirror => Wrap::Mirror,
        triptych_pass::Wrap::Clamp => Wrap::Clamp,
    };
    let sampler =
        Sampler { mag_filter: filter, min_filter: filter, mip: Some(filter), wrap: [wrap; 2] };
    Ok((triptych_import::load_texture(path, color_space)?, sampler))
}
