//! Checks a module against its block, and against what the program's pipelines can take.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use rspirv::spirv::{Capability, ExecutionModel, Op, StorageClass};
use triptych_spirv::glsl::external::{NotInstalled, run, spirv_val};
use triptych_spirv::guard::check_printfs;
use triptych_spirv::{Descriptor, DescriptorKind, EntryPoint, Module};

use crate::description::{Block, PassDescription, PassKind};
use crate::prelude::{STAND_IN, STAND_IN_SET};
use crate::schema::{Stage, Use};
use crate::state::Topology;

const MAX_PUSH_BYTES: u64 = 128;
/// The limits on a mesh shader that every device with them meets.
const MAX_MESH_THREADS: u64 = 128;
const MAX_MESH_OUTPUTS: u32 = 256;

/// The extensions that Vulkan 1.2 includes, or that go with a capability that is checked.
const EXTENSIONS: [&str; 8] = [
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_mesh_shader",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_ray_query",
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_float_controls",
];

/// What a module needs of a device, beyond the baseline.
#[derive(Clone, Default)]
pub struct Requirements {
    pub local_size: [u32; 3],
    pub shared_bytes: u64,
    /// The subgroup operations, as `VkSubgroupFeatureFlags`.
    pub subgroup_operations: u32,
    pub has_draw_parameters: bool,
}

/// Returns the module's entry point for a stage, and what it needs of a device.
pub fn check(
    words: &[u32],
    path: &str,
    block: &Block,
    pass: &PassDescription,
    stage: Stage,
) -> Result<(EntryPoint, Requirements)> {
    let module = Module::read(words).context(path.to_owned())?;
    check_accesses(&module, path, block, pass)?;
    check_printfs(&module)?;
    check_interface(&module, words[1], block, pass, stage).context(path.to_owned())
}

/// Checks the rules of SPIR-V itself, which the audit takes for granted. A driver may crash on a module that breaks them.
pub fn validate(words: &[u32], path: &str) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?.into_temp_path();
    std::fs::write(&file, bytemuck::cast_slice(words))?;
    match run(spirv_val().arg(&file)) {
        Ok(_) => {}
        Err(error) if error.is::<NotInstalled>() => {
            log::warn!("{path} is only partly validated: {error}")
        }
        Err(error) => bail!(
            "it is not valid SPIR-V for Vulkan 1.2: {}",
            error.to_string().trim_start_matches("error: ")
        ),
    }
    Ok(())
}

fn check_interface(
    module: &Module,
    version: u32,
    block: &Block,
    pass: &PassDescription,
    stage: Stage,
) -> Result<(EntryPoint, Requirements)> {
    ensure!(
        (0x1_0000..=0x1_0500).contains(&version),
        "its SPIR-V version is not from 1.0 to 1.5; compile it for Vulkan 1.2"
    );
    let model = match stage {
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Fragment => ExecutionModel::Fragment,
    };
    let entry_point = module.entry_point(model, pass.name.as_deref().unwrap_or("main"))?;
    let EntryPoint { local_size, mesh_outputs, .. } = entry_point;
    ensure!(!local_size.contains(&0), "its workgroup is empty");
    ensure!(
        stage != Stage::Vertex || entry_point.inputs.is_empty(),
        "a vertex shader has no vertex buffers to take inputs from; scene_vertex gives the scene's"
    );
    let draws_points =
        matches!(pass.kind, PassKind::Raster(raster) if raster.state.topology == Topology::Points);
    ensure!(
        stage != Stage::Vertex || !draws_points || module.uses_point_size(),
        "it draws points, so its vertex shader must write gl_PointSize"
    );
    let threads =
        local_size.iter().fold(1_u64, |product, &side| product.saturating_mul(side.into()));
    ensure!(
        stage != Stage::Mesh
            || threads <= MAX_MESH_THREADS
                && mesh_outputs.iter().all(|&count| count <= MAX_MESH_OUTPUTS),
        "a mesh shader has at most {MAX_MESH_THREADS} threads, and emits at most {MAX_MESH_OUTPUTS} vertices and primitives"
    );
    let push_bytes =
        module.variable_sizes(StorageClass::PushConstant).into_iter().max().unwrap_or(0);
    ensure!(
        push_bytes <= MAX_PUSH_BYTES,
        "its push constants take {push_bytes} bytes, and a pass is given {MAX_PUSH_BYTES}"
    );

    let shared_bytes =
        module.variable_sizes(StorageClass::Workgroup).into_iter().fold(0, u64::saturating_add);
    let mut requirements = Requirements { local_size, shared_bytes, ..Default::default() };
    for inst in module.globals() {
        match inst.op {
            Op::Extension => ensure!(
                EXTENSIONS.contains(&&*inst.string(0)),
                "it needs {:?}, which passes cannot use",
                inst.string(0)
            ),
            Op::Capability => require(inst.word(0), block, pass, &mut requirements)?,
            _ => {}
        }
    }
    Ok((entry_point, requirements))
}

fn require(
    capability: u32,
    block: &Block,
    pass: &PassDescription,
    requirements: &mut Requirements,
) -> Result<()> {
    use Capability::*;
    match Capability::from_u32(capability)
        .with_context(|| format!("it needs the unknown capability {capability}"))?
    {
        Shader
        | Matrix
        | ImageQuery
        | DerivativeControl
        | StorageImageExtendedFormats
        | RuntimeDescriptorArray
        | ShaderNonUniform
        | SampledImageArrayDynamicIndexing
        | StorageImageArrayDynamicIndexing
        | StorageBufferArrayDynamicIndexing
        | SampledImageArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing
        | StorageBufferArrayNonUniformIndexing => {}
        RayQueryKHR => ensure!(
            block.uses(Use::Rays),
            "it has ray queries, so its block needs uses = [\"rays\"]"
        ),
        MeshShadingEXT if pass.stages().contains(&Stage::Mesh) => {}
        DrawParameters => requirements.has_draw_parameters = true,
        // SPIR-V numbers these in the order of Vulkan's bits.
        GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformClustered
        | GroupNonUniformQuad
            if pass.stages() == [Stage::Compute] =>
        {
            requirements.subgroup_operations |= 1 << (capability - GroupNonUniform as u32)
        }
        StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat => {
            bail!("a storage image must declare its format")
        }
        other => bail!("it needs the capability {other:?}, which this pass cannot use"),
    }
    Ok(())
}

/// Checks each use of a descriptor, and each write through one.
fn check_accesses(
    module: &Module,
    path: &str,
    block: &Block,
    pass: &PassDescription,
) -> Result<()> {
    let descriptors = module.descriptors();
    let origin = |id| {
        let base = |&id: &u32| {
            module
                .definition(id)
                .filter(|inst| {
                    matches!(
                        inst.op,
                        Op::AccessChain
                            | Op::InBoundsAccessChain
                            | Op::Load
                            | Op::CopyObject
                            | Op::ImageTexelPointer
                    )
                })
                .map(|inst| inst.word(0))
        };
        std::iter::successors(Some(id), base).take(64).find_map(|id| descriptors.get(&id))
    };
    for inst in module.instructions[module.global_count..]
        .iter()
        .filter(|inst| !module.is_non_semantic(inst))
    {
        let is_write = matches!(inst.op, Op::Store | Op::CopyMemory | Op::ImageWrite)
            || inst.name().starts_with("Atomic") && inst.op != Op::AtomicLoad;
        let check = || {
            if let Some(descriptor) = inst.ids().iter().find_map(|id| descriptors.get(id)) {
                check_descriptor(descriptor, block, pass)?;
                let is_indexed = matches!(inst.op, Op::AccessChain | Op::InBoundsAccessChain)
                    && inst.operands.len() > 1;
                ensure!(is_indexed, "{} must be used one element at a time", descriptor.name);
            }
            if let Some(Descriptor { name, kind, image_format, .. }) =
                origin(inst.word(0)).filter(|_| is_write)
            {
                ensure!(
                    *kind == DescriptorKind::StorageImage2d,
                    "it writes to {name}, and a pass can write only the images of its block"
                );
                let is_declared = pass
                    .stores()
                    .iter()
                    .any(|image| image.what.format(block.at).spirv() == *image_format);
                ensure!(
                    is_declared,
                    "it writes to {name}, and `writes` has no storage image of that format"
                );
            }
            Ok(())
        };
        check().with_context(|| match module.place(inst.index) {
            offset if offset.starts_with("byte ") => format!("{path}: {offset}"),
            line => line,
        })?;
    }
    Ok(())
}

fn check_descriptor(descriptor: &Descriptor, block: &Block, pass: &PassDescription) -> Result<()> {
    let Descriptor { name, set, binding, kind, is_array, image_format, .. } = descriptor;
    let stood_in_for = name.strip_prefix(STAND_IN).and_then(|rest| rest.split_once('_'));
    if let Some((key, image)) = stood_in_for.filter(|_| *set == STAND_IN_SET) {
        bail!("the pass `{}` uses `{image}`, which is not in its `{key}`", pass.function());
    }
    ensure!(
        *set == 0 && *is_array && *kind != DescriptorKind::Other && *kind as u32 == *binding,
        "{name} is not part of the interface, whose set 0 has arrays of 2D textures at binding 0, of samplers at 1, of 2D \
         storage images at 2, of storage buffers at 3 and of acceleration structures at 4"
    );
    let formats = pass
        .reads
        .iter()
        .chain(&pass.history)
        .chain(pass.stores())
        .map(|image| image.what.format(block.at));
    let is_visibility =
        block.uses(Use::Surface) && *image_format == crate::format::Format::Rg32Uint.spirv();
    ensure!(
        *kind != DescriptorKind::StorageImage2d
            || is_visibility
            || formats.clone().any(|format| format.spirv() == *image_format),
        "{name} has a format that none of the block's images has; they are {}",
        Vec::from_iter(BTreeSet::from_iter(formats.map(|format| format.to_string()))).join(", ")
    );
    Ok(())
}
