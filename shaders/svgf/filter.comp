#version 460
// One iteration of the edge-avoiding à-trous filter (Dammertz et al. 2010), with 3×3 taps `stride` pixels
// apart. What a pixel does not take from a neighbour it keeps of its own light, so the filter conserves energy
// as far as two pixels weigh each other alike.

#include "svgf/weights.glsl"

// The difference in brightness, in standard deviations, at which a neighbour's weight falls to 1/e.
const vec3 SIGMA = vec3(3, 2.5, 2);
// The filter fades out below this relative noise, which TAA takes care of without blurring.
const float TOLERATED_NOISE = 0.07;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;
    GBufferSample texel = load_g_buffer(push.g_buffer, pixel);
    float footprint = load_albedos(push.albedos, pixel).footprint;
    vec4 centre[SIGNALS], taken[SIGNALS] = vec4[](vec4(0), vec4(0), vec4(0));
    for (uint signal = 0; signal < SIGNALS; signal++) centre[signal] = load_rgba32f(push.from[signal], pixel);

    // The later iterations would turn what the first leaves of a firefly into a grid of dots, and the
    // widest would flatten gradients.
    float tolerance = push.stride == 1 ? 2.5 : 1.4 * inversesqrt(push.stride);
    // A noisy pixel on a curved surface would find no neighbour with its normal.
    vec3 kept = vec3(1), strictness;
    for (uint signal = 0; signal < SIGNALS; signal++) {
        float square = brightness(centre[signal].rgb * centre[signal].rgb);
        strictness[signal] = max((square + 1e-36) / (square + 200 * centre[signal].a + 1e-36), 0.06);
    }
    for (int tap = 0; tap < 9; tap++) {
        ivec2 offset = ivec2(tap % 3, tap / 3) - 1, other = pixel + offset * int(push.stride);
        if (tap == 4 || !texel.is_lit) continue;
        // The kernel is the binomial one: 1, 2, 1.
        vec3 weights = geometry_weights(texel, footprint, other, strictness) / (4 << abs(offset.x) + abs(offset.y));
        for (uint signal = 0; signal < SIGNALS; signal++) {
            vec4 light = load_rgba32f(push.from[signal], clamp_pixel(other, push.size));
            // Both variances count, so that a firefly is spread out and not merely passed over.
            float variance = light.a + centre[signal].a + 1e-36;
            float difference = brightness(abs(light.rgb - centre[signal].rgb)) / (tolerance * SIGMA[signal]);
            float tolerated = TOLERATED_NOISE * brightness(light.rgb + centre[signal].rgb);
            float weight = weights[signal] * exp(-difference * difference / variance) * (variance / (variance + tolerated * tolerated));
            taken[signal] += weight * vec4(light.rgb, weight * light.a);
            kept[signal] -= weight;
        }
    }
    for (uint signal = 0; signal < SIGNALS; signal++) {
        store_rgba32f(push.to[signal], pixel, taken[signal] + kept[signal] * vec4(centre[signal].rgb, kept[signal] * centre[signal].a));
    }
}
