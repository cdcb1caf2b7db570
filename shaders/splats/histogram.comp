#version 460
// Counts the digits of each workgroup's entries.

#include "splats/radix.glsl"

WRITES(uint, histograms);
shared uint counts[RADIX];

void main() {
    uint thread = gl_LocalInvocationID.x;
    for (uint digit = thread; digit < RADIX; digit += SPLAT_THREADS) counts[digit] = 0;
    barrier();
    uvec2 own = own_entries();
    for (uint at = own.x + thread; at < own.y; at += SPLAT_THREADS) atomicAdd(counts[digit_of(AT(uvec2s, push.from, at))], 1);
    barrier();
    for (uint digit = thread; digit < RADIX; digit += SPLAT_THREADS) {
        AT(histograms, push.histograms, gl_WorkGroupID.x * RADIX + digit) = counts[digit];
    }
}
