#version 460
// Points and lines, with one 64-bit atomic for each fragment that passes an early depth test.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require

#include "points/draw.glsl"

WRITES(uint64_t, keys);

void depth_test_and_write(uint index, uint depth, uint id) {
    // Keys only grow, so a stale one lets too much through and never too little.
    if (AT(uints, push.keys, index * 2 + 1) <= depth) atomicMax(AT(keys, push.keys, index), packUint2x32(uvec2(id, depth)));
}
