#version 460
// Points and lines without 64-bit atomics: one pass for the nearest depth, and a second for the ID that has it.

#include "points/draw.glsl"

WRITES(uint, key_halves);

void depth_test_and_write(uint index, uint depth, uint id) {
    if (push.second_pass == 0) {
        atomicMax(AT(key_halves, push.keys, index * 2 + 1), depth);
    } else if (AT(key_halves, push.keys, index * 2 + 1) == depth) {
        atomicMax(AT(key_halves, push.keys, index * 2), id);
    }
}
