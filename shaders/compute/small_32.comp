#version 460
// Small triangles without 64-bit atomics: one pass for the nearest depth, and a second for the ID
// of the fragment that has it. Both run this very code, so their depths match bit for bit.

#include "compute/small.glsl"

WRITES(uint, key_halves);

void depth_test_and_write(uint index, uint depth, uint id) {
    if (push.second_pass == 0) {
        // An ID that the frame's first pass over the scene left here no longer holds.
        if (atomicMax(AT(key_halves, push.keys, index * 2 + 1), depth) < depth) atomicAnd(AT(key_halves, push.keys, index * 2), 0u);
    } else if (AT(key_halves, push.keys, index * 2 + 1) == depth) {
        atomicMax(AT(key_halves, push.keys, index * 2), id);
    }
}
