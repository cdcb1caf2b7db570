#version 460
// Divides the scattered light by the albedo, and estimates the variance of what results.

#include "denoise/shared.glsl"

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (!is_inside(ivec2(pixel))) return;

    // One pixel's samples say little, so its neighbours' count too.
    vec4 sums = vec4(0);
    for (int i = 0; i < 9; i++) {
        ivec2 other = ivec2(pixel) + ivec2(i % 3, i / 3) - 1;
        if (!is_inside(other)) continue;
        vec4 light = load_rgba32f(push.from, other);
        float scale = 1 / brightness(albedo_at(other)), mean = brightness(light.rgb) * scale;
        sums += vec4(light.a * scale * scale, mean * mean, mean, 1) * (i == 4 ? 4 : i % 2 + 1);
    }
    sums /= sums.w;
    // With very few samples, only the spread among the pixels shows the noise.
    float spread = sums.x - (push.samples < 4 ? sums.z * sums.z : sums.y);
    vec3 light = load_rgba32f(push.from, pixel).rgb / albedo_at(pixel);
    store_rgba32f(push.to, pixel, vec4(light, clamp(spread, 0, 1e30) / push.samples));
}
