#version 460
// Small triangles, with one 64-bit atomic for each fragment.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require

#include "compute/small.glsl"

WRITES(uint64_t, keys);

void depth_test_and_write(uint index, uint depth, uint id) {
    atomicMax(AT(keys, push.keys, index), packUint2x32(uvec2(id, depth)));
}
