// Levels of detail (LOD): a hierarchy of simplified clusters, cut by projected error (Karis et al.
// 2021).
//
// Neighbouring clusters form a group, which is simplified into new clusters with the same border.
// A cluster is drawn when it is fine enough, and what its group was simplified into is not. Both
// sides of that step test the same sphere and error, and each step's contain those of the steps
// below it. So every part of the surface is drawn exactly once, and neighbours meet.
#ifndef LIB_LEVELS_GLSL
#define LIB_LEVELS_GLSL

#include "lib/bindless.glsl"
#include "shared/geometry.glsl"

READS(Group, groups);
READS(Member, members);

// The least error that is allowed anywhere in the sphere; with a negative radius, the greatest.
float allowed_error(Tolerance tolerance, vec4 sphere) {
    precise vec3 parts = tolerance.gradient * sphere.xyz;
    precise float allowed = parts.x + parts.y + parts.z + tolerance.at_origin - tolerance.steepness * sphere.w;
    return max(allowed, 0);
}

// The first of these groups whose `error`, or `min_error`, is within what is allowed.
uint first_within(BufferIndex table, uint low, uint high, float allowed, bool by_min_error) {
    while (low < high) {
        uint middle = (low + high) / 2;
        float error = by_min_error ? AT(groups, table, middle).min_error : AT(groups, table, middle).error;
        if (error <= allowed) high = middle; else low = middle + 1;
    }
    return low;
}

#endif
