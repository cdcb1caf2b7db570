#version 460
// Linear blend skinning, from the rest vertices in a geometry page to the posed ones beside them. It follows
// `crates/scene/src/deformer.rs`. A row of workgroups takes a chunk, and a thread a vertex.

#include "lib/surface.glsl"

// A chunk to skin. Its arrays start at these places in the page, in their own elements.
SHARED struct SkinnedChunk {
    Chunk posed;
    Chunk rest;
    uint influences;   // For each vertex in turn, this many pairs of a joint and a weight.
    uint influence_count;
    uint vertex_count;
    uint first_joint;  // The matrix before it is for a vertex with no weight.
};

SHARED struct JointMatrix {
    vec4 rows[3];
};

SHARED struct SkinVertices {
    BufferIndex chunks;
    uint chunk_count;
    BufferIndex joints;
};

SHARED const uint SKIN_GROUP = 64;
struct Influence { uint joint; float weight; };

PUSH(SkinVertices);
READS(SkinnedChunk, skinned_chunks);
READS(JointMatrix, joints);
READS(Influence, influences);
WRITES(Floats3, new_vec3s);
WRITES(vec4, new_vec4s);
layout(local_size_x = SKIN_GROUP) in;

mat4x3 load_joint(uint joint) {
    JointMatrix matrix = AT(joints, push.joints, joint);
    return transpose(mat3x4(matrix.rows[0], matrix.rows[1], matrix.rows[2]));
}

// Blends a vertex's joint matrices. Weights are renormalized: quantized ones do not sum to 1.
mat4x3 blend(SkinnedChunk chunk, uint vertex) {
    precise mat4x3 sum = mat4x3(0);
    float total = 0;
    for (uint i = 0; i < chunk.influence_count; i++) {
        Influence influence = AT(influences, chunk.rest.page, chunk.influences + vertex * chunk.influence_count + i);
        if (influence.weight > 0) sum += load_joint(chunk.first_joint + influence.joint) * influence.weight;
        total += influence.weight;
    }
    return total > 0 ? sum / total : load_joint(chunk.first_joint - 1);
}

void store_vec3(Chunk chunk, uint element, vec3 value) {
    AT(new_vec3s, chunk.page, element) = Floats3(value.x, value.y, value.z);
}

void skin(SkinnedChunk chunk, uint vertex) {
    mat4x3 m = blend(chunk, vertex);
    vec3 rest = load_position(chunk.rest, vertex);
    precise vec3 position = m[0] * rest.x + m[1] * rest.y + m[2] * rest.z + m[3];
    bool is_finite = all(lessThanEqual(abs(position), vec3(MAX_COORDINATE)));
    store_vec3(chunk.posed, chunk.posed.positions + vertex, is_finite ? position : vec3(0));

    // Normals use the cofactor matrix: the inverse transpose times the determinant.
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    float handedness = dot(m[2], cofactors[2]) < 0 ? -1 : 1;
    if (chunk.rest.normals != NONE) {
        vec3 normal = cofactors * load_vec3(chunk.rest, chunk.rest.normals + vertex);
        store_vec3(chunk.posed, chunk.posed.normals + vertex, normalize_or(normal, vec3(0)) * handedness);
    }
    if (chunk.rest.tangents != NONE) {
        vec4 tangent = AT(vec4s, chunk.rest.page, chunk.rest.tangents + vertex);
        AT(new_vec4s, chunk.posed.page, chunk.posed.tangents + vertex)
            = vec4(normalize_or(mat3(m) * tangent.xyz, vec3(1, 0, 0)), tangent.w * handedness);
    }
}

void main() {
    for (uint index = gl_WorkGroupID.y; index < push.chunk_count; index += gl_NumWorkGroups.y) {
        SkinnedChunk chunk = AT(skinned_chunks, push.chunks, index);
        for (uint vertex = gl_GlobalInvocationID.x; vertex < chunk.vertex_count; vertex += gl_NumWorkGroups.x * SKIN_GROUP) {
            skin(chunk, vertex);
        }
    }
}
