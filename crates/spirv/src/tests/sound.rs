//! Shaders that index correctly, though a cruder analysis would flag them.

use super::*;

macro_rules! sound {
    ($($name:ident: $code:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_breaks(&compute($code), ShaderKind::Compute, "", &[]);
        }
    )*};
}

sound! {
    qualifier_on_both_indices_and_the_constructor:
        "SAMPLE(NU(sampler2D(textures[NU(ID)], samplers[NU(ID)])));";
    qualifier_inside_a_helper:
        "void helper(uint i) { SAMPLE(combined[NU(i)]); } void main() { helper(ID); }";
    qualified_images:
        "imageStore(images[NU(ID)], ivec2(0), uvec4(imageAtomicAdd(images[NU(ID)], ivec2(1), 1)));
         result = texelFetch(textures[NU(ID)], textureSize(combined[NU(ID)], 0), 0);";
    qualified_buffers:
        "buffers[NU(ID)].items[1] += uniforms[NU(ID)].value + buffers[NU(ID)].items.length();";
    qualified_acceleration_structure:
        "rayQueryEXT query; rayQueryInitializeEXT(query, accels[NU(ID)], 0, 1, vec3(0), 0, vec3(1), 1);";

    constant_index: "layout(constant_id = 0) const uint SLOT = 1; void main() { USE(SLOT + 2); }";
    push_constant_index: "USE(min(push.a * 2, push.b));";
    workgroup_index: "USE(gl_WorkGroupID.x + gl_NumWorkGroups.y);";
    read_only_data_at_a_uniform_address: "USE(table[table[push.a]] + uniforms[push.b].value);";
    texel_at_a_uniform_address: "USE(uint(texelFetch(textures[push.a], ivec2(push.b), 0).x));";
    varying_address_in_one_buffer: "buffers[push.a].items[ID] = atomicAdd(buffers[1].items[ID], 1);";
    subgroup_reduction: "USE(subgroupMax(ID));";
    waterfall_loop:
        "for (bool done = false; !done;) {
             uint i = subgroupBroadcastFirst(ID);
             if (i == ID) { USE(i); done = true; }
         }";

    uniform_index_through_a_helper: "void helper(uint i) { USE(i); } void main() { helper(push.a); }";
    uniform_handle_through_a_helper:
        "void helper(sampler2D from) { SAMPLE(from); } void main() { helper(combined[push.a]); }";
    helper_that_another_caller_gives_varying_values:
        "uint next(uint i) { return i + 1; } void main() { counter = next(ID); USE(next(push.a)); }";
    helper_with_a_varying_second_argument:
        "uint first(uint i, inout uint j) { j += i; return i; }
         void main() { uint j = ID; USE(first(push.a, j)); counter = j; }";
    uniform_member_beside_a_varying_one:
        "struct Pair { uint lane, slot; }; Pair make() { return Pair(ID, push.a); }
         void use(Pair pair) { USE(pair.slot); counter = pair.lane; } void main() { use(make()); }";
    uniform_component_beside_a_varying_one: "uvec2 both = uvec2(ID, push.a); USE(both.y); counter = both.x;";
    variable_overwritten_with_a_uniform_value: "uint i = ID; counter = i; i = push.a; USE(i);";
    global_overwritten_by_a_helper:
        "uint slot; void reset() { slot = push.a; } void main() { slot = ID; counter = slot; reset(); USE(slot); }";

    uniform_index_under_a_varying_branch: "if (ID < 5) { uint i = push.a + 1; USE(i); }";
    index_chosen_by_a_uniform_branch: "uint i = 1; if (push.a < 5) { i = 2; if (ID < 5) counter = 0; } USE(i);";
    uniform_branch_with_a_varying_return: "uint i = 1; if (push.a < 5) { if (ID < 5) return; i = 2; } USE(i);";
    counter_inside_a_varying_loop: "for (uint i = 0; i < ID; i++) USE(i);";
    counter_past_a_varying_continue: "for (uint i = 0; i < push.a; i++) { if (i == ID) continue; USE(i); }";
    counter_after_a_uniform_loop: "uint i = 0; while (table[i] != 0) { if (ID == i) counter = 0; i++; } USE(i);";
    index_that_a_varying_loop_leaves_alone:
        "uint i; do { i = push.a + 1; } while (atomicAdd(counter, i) < 9); USE(i);";
}

#[test]
fn a_draws_index_and_a_mesh_workgroups_payload_are_uniform() {
    let start = "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) buffer Block { uint item; } buffers[];";
    let vertex = format!("{start} void main() {{ buffers[gl_DrawID].item = 1; }}");
    assert_breaks(&vertex, ShaderKind::Vertex, "", &[]);
    let mesh = format!(
        "{start}
        #extension GL_EXT_mesh_shader : require
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        taskPayloadSharedEXT uint slots[4];
        void main() {{ buffers[slots[gl_WorkGroupID.x]].item = 1; }}"
    );
    assert_breaks(&mesh, ShaderKind::Mesh, "", &[]);
}
