//! Shaders that each break the rules of descriptor indexing in one way.

use Rule::{MissingCapability as Capability, MissingDecoration as Decoration};

use super::*;

const BOTH: &[Rule] = &[Decoration, Capability];

macro_rules! faulty {
    ($($name:ident: $array:ident, $rules:expr, $code:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_breaks(&compute($code), ShaderKind::Compute, stringify!($array), $rules);
        }
    )*};
}

faulty! {
    no_qualifier: textures, BOTH, "USE(ID);";
    qualifier_on_the_constructor_alone: textures, &[Capability],
        "SAMPLE(NU(sampler2D(textures[ID], samplers[0])));";
    qualifier_on_the_index_alone: textures, &[Decoration], "USE(NU(ID));";
    qualifier_lost_in_a_call: textures, BOTH,
        "void helper(uint i) { USE(i); } void main() { helper(NU(ID)); }";
    qualifier_lost_in_a_temporary: buffers, BOTH, "uint i = NU(ID); buffers[i].items[0] = 1;";
    qualifier_lost_with_a_handle_parameter: combined, &[Decoration],
        "void helper(sampler2D from) { SAMPLE(from); } void main() { helper(combined[NU(ID)]); }";

    sampler: samplers, BOTH, "SAMPLE(sampler2D(textures[push.a], samplers[ID]));";
    combined_image: combined, BOTH, "SAMPLE(combined[ID]);";
    image_fetch: textures, BOTH, "result = texelFetch(textures[ID], ivec2(0), 0);";
    image_size: combined, BOTH, "result.xy = textureSize(combined[ID], 0);";
    storage_image: images, BOTH, "imageStore(images[ID], ivec2(0), uvec4(1));";
    image_atomic: images, BOTH, "imageAtomicAdd(images[ID], ivec2(0), 1);";
    texel_buffer: texels, BOTH, "result = texelFetch(texels[ID], 0);";
    storage_buffer: buffers, BOTH, "counter = buffers[ID].items[0];";
    buffer_atomic: buffers, BOTH, "atomicAdd(buffers[ID].items[0], 1);";
    buffer_length: buffers, BOTH, "counter = buffers[ID].items.length();";
    uniform_buffer: uniforms, BOTH, "counter = uniforms[ID].value;";
    acceleration_structure: accels, &[Decoration],
        "rayQueryEXT query; rayQueryInitializeEXT(query, accels[ID], 0, 1, vec3(0), 0, vec3(1), 1);";

    index_through_arithmetic: textures, BOTH, "USE(uint(sqrt(float(ID * 3 + push.a))));";
    index_read_at_a_varying_address: textures, BOTH, "USE(table[ID]);";
    index_read_from_a_writable_buffer: textures, BOTH, "USE(counter);";
    index_read_from_a_writable_image: textures, BOTH, "USE(imageLoad(images[0], ivec2(0)).x);";
    index_from_an_atomic: textures, BOTH, "USE(atomicAdd(counter, 1));";
    index_from_shared_memory: textures, BOTH,
        "shared uint slot; void main() { slot = ID; USE(slot); }";
    index_from_a_subgroup_scan: textures, BOTH, "USE(subgroupExclusiveAdd(1));";
    index_from_a_ray_query: textures, BOTH,
        "rayQueryEXT query; rayQueryInitializeEXT(query, accels[0], 0, 1, vec3(0), 0, vec3(1), 1);
         rayQueryProceedEXT(query); USE(rayQueryGetIntersectionInstanceIdEXT(query, true));";
    index_from_an_out_parameter: textures, BOTH,
        "void pick(out uint i) { i = ID; } void main() { uint i = 0; pick(i); USE(i); }";
    index_from_a_built_in_out_parameter: textures, BOTH,
        "float whole = 0; modf(ID * 0.3, whole); USE(uint(whole));";
    index_through_a_global: textures, BOTH,
        "uint slot; void pick() { slot = ID; } void use() { USE(slot); } void main() { pick(); use(); }";
    index_from_a_local_array: textures, BOTH, "uint slots[2] = { 1, push.a }; USE(slots[ID & 1]);";
    index_after_a_varying_store: textures, BOTH,
        "uint slots[2] = { 1, 2 }; slots[ID & 1] = 7; USE(slots[0]);";
    helper_with_one_varying_caller: textures, BOTH,
        "void helper(uint i) { USE(i); } void main() { helper(push.a); helper(ID); }";

    index_chosen_by_a_branch: textures, BOTH, "uint i = 1; if (ID < 5) { i = 2; counter = 0; } USE(i);";
    index_chosen_by_a_select: textures, BOTH, "USE(ID < 5 ? 1 : 2);";
    index_chosen_by_a_switch: textures, BOTH,
        "uint i = 0; switch (ID) { case 0: i = 1; case 1: i += 2; break; default: i = 9; } USE(i);";
    index_chosen_by_an_early_return: textures, BOTH,
        "uint pick() { if (ID < 5) return 1; return 2; } void main() { USE(pick()); }";
    index_set_by_a_call_under_a_branch: textures, BOTH,
        "uint slot = 0; void bump() { slot++; } void main() { if (ID < 5) bump(); USE(slot); }";
    index_counted_by_a_varying_loop: textures, BOTH, "uint i = 0; while (i < ID) i++; USE(i);";
    index_counted_until_a_break: textures, BOTH,
        "uint i = 0; for (;;) { i++; if (table[i] == ID) break; } USE(i);";
    index_returned_from_a_loop: textures, BOTH,
        "uint find() { for (uint i = 0; ; i++) if (table[i] == ID) return i; } void main() { USE(find()); }";
    index_skewed_by_a_continue: textures, BOTH,
        "uint j = 0; for (uint i = 0; i < push.a; i++) { USE(j); if (i == ID) continue; j++; }";
}

#[test]
fn inputs_and_hit_data_vary() {
    let start = "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_ray_tracing : enable
        layout(binding = 0) buffer Block { uint item; } buffers[];";
    for (kind, declaration, index) in [
        (ShaderKind::Fragment, "layout(location = 0) flat in uint slot;", "slot"),
        (ShaderKind::Vertex, "", "gl_InstanceIndex"),
        (ShaderKind::RayGeneration, "", "gl_LaunchIDEXT.x"),
        (ShaderKind::ClosestHit, "", "gl_InstanceCustomIndexEXT"),
        (ShaderKind::ClosestHit, "hitAttributeEXT uint slot;", "slot"),
        (ShaderKind::AnyHit, "layout(shaderRecordEXT) buffer Record { uint slot; };", "slot"),
        (ShaderKind::Miss, "layout(location = 0) rayPayloadInEXT uint slot;", "slot"),
    ] {
        let source = format!("{start} {declaration} void main() {{ buffers[{index}].item = 1; }}");
        assert_breaks(&source, kind, "buffers", BOTH);
    }
}

#[test]
fn a_finding_gives_the_lines_of_the_access_the_branch_and_the_source() {
    let code = "uint i = 0, lane = ID;\nif (lane < 5) { i = table[0]; counter = 0; }\n\nUSE(i);";
    for words in compile_both(&compute(code), ShaderKind::Compute) {
        let text = findings(&words)[0].to_string();
        let reason = "depends on a branch or a loop (case.glsl:2) that depends on the input \
                      gl_LocalInvocationIndex (case.glsl:1)";
        assert!(text.starts_with("case.glsl:4: missing-decoration: textures: "), "{text}");
        assert!(text.contains(reason) && text.contains("nonuniformEXT(sampler2D("), "{text}");
    }
}

#[test]
fn without_names_a_finding_gives_the_binding_and_the_built_in() {
    let options = options(OptimizationLevel::Performance);
    let words = compile(&compute("counter = buffers[ID].items[0];"), ShaderKind::Compute, &options);
    let finding = &findings(&words)[0];
    assert_eq!((finding.array.as_str(), &finding.location), ("set 0, binding 3", &None));
    assert!(finding.reason.contains("LocalInvocationIndex"), "{finding}");
    assert_eq!(words[finding.offset / 4] & 0xffff, rspirv::spirv::Op::Load as u32);
}
