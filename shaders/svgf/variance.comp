#version 460
// Estimates the variance of each signal's running mean, from the moments of the 3×3 pixels around it. So a
// pixel that has just been disoccluded has an estimate too.

#include "svgf/weights.glsl"

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;
    GBufferSample texel = load_g_buffer(push.g_buffer, pixel);
    float footprint = load_albedos(push.albedos, pixel).footprint;

    vec3 totals = vec3(1e-9);
    vec4 sums[SIGNALS] = vec4[](vec4(0), vec4(0), vec4(0));
    for (int tap = 0; tap < 9 && texel.is_lit; tap++) {
        ivec2 other = pixel + ivec2(tap % 3, tap / 3) - 1;
        vec3 weights = geometry_weights(texel, footprint, other, vec3(0.25));
        totals += weights;
        for (uint signal = 0; signal < SIGNALS; signal++) {
            sums[signal] += weights[signal] * load_rgba32f(push.from[signal], clamp_pixel(other, push.size));
        }
    }
    // TAA averages away much of a short mean's noise, but none of a long one's, which so counts for fewer frames.
    vec3 frames = load_rgba32f(push.frames, pixel).xyz;
    frames = max(clamp(frames, 1, 4), frames / 6);
    for (uint signal = 0; signal < SIGNALS; signal++) {
        vec4 mean = sums[signal] / totals[signal];
        float variance = max(mean.a - brightness(mean.rgb * mean.rgb), 0) / frames[signal];
        store_rgba32f(push.to[signal], pixel, vec4(load_rgba32f(push.from[signal], pixel).rgb, variance));
    }
}
