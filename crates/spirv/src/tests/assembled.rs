//! Patterns that compilers other than glslang emit, written as SPIR-V assembly.

use Rule::{MissingDecoration as Decoration, StoredHandle};

use super::*;

/// A compute shader with `%id`, which varies, and `%odd`, a condition that does. `body` ends `main`
/// but for its last return, and `functions` follow it.
pub fn assemble(annotations: &str, globals: &str, body: &str, functions: &str) -> Vec<u32> {
    let text = format!(
        r#"OpCapability Shader
        OpCapability Int64
        OpCapability VariablePointers
        OpCapability ShaderNonUniform
        OpCapability RuntimeDescriptorArray
        OpCapability SampledImageArrayNonUniformIndexing
        OpCapability StorageBufferArrayNonUniformIndexing
        OpExtension "SPV_KHR_non_semantic_info"
        %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %lane %textures %buffers
        OpExecutionMode %main LocalSize 64 1 1
        %file = OpString "case.hlsl"
        OpName %textures "textures"
        OpName %buffers "buffers"
        OpName %old_buffers "old_buffers"
        OpDecorate %lane BuiltIn LocalInvocationIndex
        OpDecorate %textures DescriptorSet 0
        OpDecorate %textures Binding 0
        OpDecorate %buffers Binding 1
        OpDecorate %Block Block
        OpDecorate %OldBlock BufferBlock
        {annotations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %uvec4 = OpTypeVector %uint 4
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %Image = OpTypeImage %uint 1D 2 0 0 1 Unknown
        %Block = OpTypeStruct %uint
        %OldBlock = OpTypeStruct %uint
        %Images = OpTypeRuntimeArray %Image
        %Blocks = OpTypeRuntimeArray %Block
        %OldBlocks = OpTypeRuntimeArray %OldBlock
        %Input = OpTypePointer Input %uint
        %Local = OpTypePointer Function %uint
        %ToImages = OpTypePointer UniformConstant %Images
        %ToImage = OpTypePointer UniformConstant %Image
        %LocalImage = OpTypePointer Function %Image
        %ToBlocks = OpTypePointer StorageBuffer %Blocks
        %ToBlock = OpTypePointer StorageBuffer %Block
        %ToItem = OpTypePointer StorageBuffer %uint
        %ToOldBlocks = OpTypePointer Uniform %OldBlocks
        %ToOldItem = OpTypePointer Uniform %uint
        %Main = OpTypeFunction %void
        %lane = OpVariable %Input Input
        %textures = OpVariable %ToImages UniformConstant
        %buffers = OpVariable %ToBlocks StorageBuffer
        %old_buffers = OpVariable %ToOldBlocks Uniform
        {globals}
        %main = OpFunction %void None %Main
        %entry = OpLabel
        %temporary = OpVariable %LocalImage Function
        %id = OpLoad %uint %lane
        %odd = OpIEqual %bool %id %one
        {body}
        OpReturn
        OpFunctionEnd
        {functions}"#
    );
    let artifact =
        Compiler::new().unwrap().assemble(&text, Some(&options(OptimizationLevel::Zero)));
    artifact.unwrap().as_binary().to_vec()
}

fn violations(words: &[u32]) -> Vec<(String, Rule)> {
    findings(words).into_iter().map(|finding| (finding.array, finding.rule)).collect()
}

/// Asserts that the module has just one fault, which decorating `operand` fixes and decorating
/// `others` does not.
#[track_caller]
fn assert_needs(operand: &str, others: &[&str], array: &str, parts: [&str; 3]) {
    let with = |ids: &[&str]| {
        let lines: String = ids.iter().map(|id| format!("OpDecorate {id} NonUniform\n")).collect();
        violations(&assemble(&lines, parts[0], parts[1], parts[2]))
    };
    assert_eq!(with(others), [(array.to_owned(), Decoration)]);
    assert_eq!(with(&[operand]), []);
}

const LOAD_IMAGE: &str = "%pointer = OpAccessChain %ToImage %textures %id
    %image = OpLoad %Image %pointer";

#[test]
fn a_chain_on_a_chain_needs_its_own_decoration() {
    let body = "%block = OpAccessChain %ToBlock %buffers %id
        %item = OpInBoundsAccessChain %ToItem %block %zero
        OpStore %item %one";
    assert_needs("%item", &["%id", "%block"], "buffers", ["", body, ""]);
}

#[test]
fn a_buffer_block_is_a_storage_buffer() {
    let body = "%item = OpAccessChain %ToOldItem %old_buffers %id %zero
        %old = OpAtomicIAdd %uint %item %one %zero %one";
    assert_needs("%item", &["%id", "%old"], "old_buffers", ["", body, ""]);
}

#[test]
fn a_copy_of_a_handle_needs_its_own_decoration() {
    let body = format!(
        "{LOAD_IMAGE}
        %copy = OpCopyObject %Image %image
        %texel = OpImageFetch %uvec4 %copy %zero"
    );
    assert_needs("%copy", &["%pointer", "%image"], "textures", ["", &body, ""]);
}

#[test]
fn a_handle_is_followed_out_of_one_function_and_into_another() {
    let globals = "%Get = OpTypeFunction %Image %uint
        %Use = OpTypeFunction %void %Image";
    let body = "%got = OpFunctionCall %Image %get %id
        %nothing = OpFunctionCall %void %use %got";
    let functions = "%get = OpFunction %Image None %Get
        %slot = OpFunctionParameter %uint
        %get_entry = OpLabel
        %pointer = OpAccessChain %ToImage %textures %slot
        %image = OpLoad %Image %pointer
        OpReturnValue %image
        OpFunctionEnd
        %use = OpFunction %void None %Use
        %given = OpFunctionParameter %Image
        %use_entry = OpLabel
        %texel = OpImageFetch %uvec4 %given %zero
        OpReturn
        OpFunctionEnd";
    assert_needs("%given", &["%image", "%got"], "textures", [globals, body, functions]);
}

#[test]
fn a_varying_choice_between_uniform_pointers_varies() {
    let body = "%first = OpAccessChain %ToItem %buffers %zero %zero
        %second = OpAccessChain %ToItem %buffers %one %zero
        %item = OpSelect %ToItem %odd %first %second
        OpStore %item %one";
    assert_needs("%item", &["%first", "%second"], "buffers", ["", body, ""]);
}

#[test]
fn a_switch_on_a_wide_selector_is_followed() {
    let body = "%wide = OpUConvert %ulong %id
        OpSelectionMerge %end None
        OpSwitch %wide %end 5000000000 %case
        %case = OpLabel
        OpBranch %end
        %end = OpLabel
        %slot = OpPhi %uint %zero %entry %one %case
        %item = OpAccessChain %ToItem %buffers %slot %zero
        OpStore %item %one";
    assert_needs("%item", &["%slot"], "buffers", ["", body, ""]);
}

#[test]
fn a_decoration_group_decorates() {
    let group = "OpDecorate %group NonUniform
        %group = OpDecorationGroup
        OpGroupDecorate %group %image";
    let body = format!("{LOAD_IMAGE}\n%texel = OpImageFetch %uvec4 %image %zero");
    assert_eq!(violations(&assemble(group, "", &body, "")), []);
}

#[test]
fn a_stored_handle_is_a_finding_and_is_followed_all_the_same() {
    let body = format!(
        "{LOAD_IMAGE}
        OpStore %temporary %image
        %again = OpLoad %Image %temporary
        %texel = OpImageFetch %uvec4 %again %zero"
    );
    let found = violations(&assemble("OpDecorate %image NonUniform", "", &body, ""));
    assert_eq!(found, [StoredHandle, Decoration].map(|rule| ("textures".to_owned(), rule)));
    let uniform = violations(&assemble("", "", &body.replace("%id", "%one"), ""));
    assert_eq!(uniform, [("textures".to_owned(), StoredHandle)]);
}

#[test]
fn non_semantic_debug_information_gives_the_line() {
    let globals = "%source = OpExtInst %void %debug DebugSource %file
        %line = OpConstant %uint 42";
    let body = format!(
        "{LOAD_IMAGE}
        %mark = OpExtInst %void %debug DebugLine %source %line %line %zero %zero
        %texel = OpImageFetch %uvec4 %image %zero"
    );
    let text = findings(&assemble("", globals, &body, ""))[0].to_string();
    assert!(text.starts_with("case.hlsl:42: "), "{text}");
}

#[test]
fn recursion_and_unstructured_loops_are_errors() {
    let error = |body| format!("{:#}", try_findings(&assemble("", "", body, "")).unwrap_err());
    assert!(error("%nothing = OpFunctionCall %void %main").contains("recursive"));
    let bare_loop = "OpBranch %again
        %again = OpLabel
        OpBranchConditional %odd %again %end
        %end = OpLabel";
    assert!(error(bare_loop).contains("not structured"));
}

#[test]
fn a_workgroup_size_constant_overrides_the_execution_mode() {
    let globals = "%uvec3 = OpTypeVector %uint 3
        %wide = OpSpecConstant %uint 2000
        %size = OpSpecConstantComposite %uvec3 %wide %one %one";
    for (annotations, width) in [("", 64), ("OpDecorate %size BuiltIn WorkgroupSize", 2000)] {
        let words = assemble(annotations, globals, "", "");
        let module = Module::read(&words).unwrap();
        let entry = module.entry_point(rspirv::spirv::ExecutionModel::GLCompute, "main").unwrap();
        assert_eq!(entry.local_size, [width, 1, 1]);
    }
}
