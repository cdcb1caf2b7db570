#version 460
// Demodulates the scattered light by the albedo, and estimates the result's variance.

#include "denoise/shared.glsl"

// The mean brightness of a pixel's samples, and their mean square. The picture's edge is mirrored.
vec2 moments_at(ivec2 pixel) {
    ivec2 last = ivec2(push.size) - 1;
    uvec2 inside = uvec2(max(last - abs(last - abs(pixel)), 0));
    vec4 light = load_rgba32f(push.from, inside);
    float scale = 1 / brightness(albedo_at(inside));
    return vec2(brightness(light.rgb), light.a * scale) * scale;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;

    // Two estimates, each too high. The sample variance overlooks stratification. The spatial one,
    // from the mixed difference of each 2×2 block of pixels, takes some of the picture's own detail
    // for noise.
    float sample_variance = 0, spatial_variance = 0, above[5];
    for (int y = -2; y <= 2; y++) {
        float last_step = 0;
        for (int x = -2; x <= 2; x++) {
            vec2 moments = moments_at(pixel + ivec2(x, y));
            sample_variance += (moments.y - moments.x * moments.x) * max(2 - abs(x), 0) * max(2 - abs(y), 0) / 16;
            float step = y > -2 ? moments.x - above[x + 2] : 0;
            spatial_variance += x > -2 ? (step - last_step) * (step - last_step) / 64 : 0;
            above[x + 2] = moments.x;
            last_step = step;
        }
    }
    float variance = push.samples < 4
        ? 2 * spatial_variance : min(sample_variance / push.samples, 2 * spatial_variance);
    store_rgba32f(push.to, pixel, vec4(load_rgba32f(push.from, pixel).rgb / albedo_at(pixel), clamp(variance, 0, 1e30)));
}
