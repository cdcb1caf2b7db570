// What the denoiser's spatial passes share: their parameters, and the edge-stopping by geometry.
#ifndef SVGF_WEIGHTS_GLSL
#define SVGF_WEIGHTS_GLSL

#include "svgf/shared.glsl"

SHARED struct FilterSignals {
    uvec2 size;
    StorageIndex g_buffer;
    StorageIndex albedos;
    StorageIndex frames;
    StorageIndex from[SIGNALS]; // Alpha is the variance, or at first the second moment.
    StorageIndex to[SIGNALS];
    uint stride;
};

PUSH(FilterSignals);

// How much of each signal a texel may take from the one at `other`. `strictness`, up to 1, scales
// how much their normals count.
vec3 geometry_weights(GBufferSample texel, float footprint, ivec2 other, vec3 strictness) {
    GBufferSample neighbour = load_g_buffer(push.g_buffer, clamp_pixel(other, push.size));
    vec3 turn = neighbour.normal - texel.normal;
    float lobe = 0.02 + texel.roughness * neighbour.roughness;
    vec3 exponents = dot(turn, turn) * strictness * vec3(32, 16, 16 + 4 / (lobe * lobe)) + vec3(0, 0, 8 * abs(neighbour.roughness - texel.roughness));
    float surface = is_inside(other, push.size) ? surface_weight(texel, footprint, neighbour, push.stride) : 0;
    return surface * exp(-exponents) * vec3(vec2(neighbour.has_diffuse == texel.has_diffuse), 1);
}

#endif
