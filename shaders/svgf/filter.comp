#version 460
// One iteration of the edge-avoiding à-trous filter (Dammertz et al. 2010), with 3×3 taps `stride` pixels
// apart. With a stride of 0 it leaves the signals as they are, and estimates their variance.

#include "svgf/shared.glsl"

// The difference in brightness, in standard deviations, at which a neighbour's weight falls to 1/e.
const vec3 SIGMA = vec3(2, 4, 2);

SHARED struct FilterSignals {
    uvec2 size;
    StorageIndex surfaces;
    StorageIndex modulations;
    StorageIndex frames;
    StorageIndex from[SIGNALS]; // Alpha is the variance, or at first the second moment.
    StorageIndex to[SIGNALS];
    uint stride;
};

PUSH(FilterSignals);
layout(constant_id = 0) const bool ESTIMATES_VARIANCE = false;

// How much of each signal a texel takes from another, whatever their light.
vec3 geometry_weights(Texel texel, float footprint, Texel other, float pixels) {
    vec3 turn = other.normal - texel.normal;
    float lobe = 0.02 + texel.roughness * texel.roughness, surface = surface_weight(texel, footprint, other, pixels);
    vec3 exponents = dot(turn, turn) * vec3(8, 4, 4 + 1 / (lobe * lobe)) + vec3(0, 0, 8 * abs(other.roughness - texel.roughness));
    return surface * exp(-exponents) * vec3(vec2(other.has_diffuse == texel.has_diffuse), 1);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;
    Texel texel = load_texel(push.surfaces, pixel);
    vec4 centre[SIGNALS], sums[SIGNALS];
    for (uint signal = 0; signal < SIGNALS; signal++) centre[signal] = sums[signal] = load_rgba32f(push.from[signal], pixel);

    vec3 totals = vec3(1);
    if (texel.is_lit) {
        float footprint = load_modulation(push.modulations, pixel).footprint;
        for (int tap = 0; tap < 9; tap++) {
            ivec2 offset = ivec2(tap % 3, tap / 3) - 1;
            if (tap == 4) continue;
            uvec2 other = clamp_pixel(pixel + offset * int(push.stride), push.size);
            vec3 weights = geometry_weights(texel, footprint, load_texel(push.surfaces, other), push.stride)
                         * float(other == pixel + offset * int(push.stride));
            for (uint signal = 0; signal < SIGNALS; signal++) {
                vec4 light = load_rgba32f(push.from[signal], other);
                float weight = weights[signal];
                if (!ESTIMATES_VARIANCE) {
                    // Both variances count, so that a firefly is spread out and not merely passed over.
                    float difference = brightness(abs(light.rgb - centre[signal].rgb));
                    weight *= exp(-difference / (SIGMA[signal] * sqrt(light.a + centre[signal].a) + 1e-20)) / (1 << abs(offset.x) + abs(offset.y));
                }
                sums[signal] += weight * vec4(light.rgb, light.a * (ESTIMATES_VARIANCE ? 1 : weight));
                totals[signal] += weight;
            }
        }
    }
    vec3 frames = ESTIMATES_VARIANCE ? max(load_rgba32f(push.frames, pixel).xyz, 1) : vec3(1);
    for (uint signal = 0; signal < SIGNALS; signal++) {
        vec4 mean = sums[signal] / totals[signal];
        float expected = brightness(mean.rgb);
        vec4 result = vec4(mean.rgb, mean.a / totals[signal]);
        if (ESTIMATES_VARIANCE) result = vec4(centre[signal].rgb, max(mean.a - expected * expected, 0) / frames[signal]);
        store_rgba32f(push.to[signal], pixel, result);
    }
}
