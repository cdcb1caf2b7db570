// A prefix sum over a workgroup (Hillis and Steele 1986).
#ifndef SPLATS_SCAN_GLSL
#define SPLATS_SCAN_GLSL

#include "splats/shared.glsl"

shared uint prefixes[SPLAT_THREADS];

// Returns the sum of the values of the threads before this one, and that of all.
uvec2 scan_workgroup(uint value) {
    uint thread = gl_LocalInvocationID.x;
    barrier();
    prefixes[thread] = value;
    for (uint stride = 1; stride < SPLAT_THREADS; stride *= 2) {
        barrier();
        if (thread >= stride) value = saturating_add(value, prefixes[thread - stride]);
        barrier();
        prefixes[thread] = value;
    }
    barrier();
    return uvec2(thread > 0 ? prefixes[thread - 1] : 0, prefixes[SPLAT_THREADS - 1]);
}

#endif
