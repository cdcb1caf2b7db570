#version 460
// One round of the filter: 5×5 taps, `stride` pixels apart.

#include "denoise/shared.glsl"

// How much of a difference makes a neighbour count for 1/e.
const float DEVIATIONS = 2;
const float NORMAL_DISTANCE = 0.2;
const float ALBEDO_DISTANCE = 0.4;
const float DEPTH_SHARE = 0.01;

// From the side that changes less, since the other may lie across an edge.
float depth_slope(ivec2 pixel, ivec2 way, float depth) {
    float ahead = is_inside(pixel + way) ? load_rgba32f(push.shape, pixel + way).w - depth : 1e9;
    float behind = is_inside(pixel - way) ? depth - load_rgba32f(push.shape, pixel - way).w : 1e9;
    return abs(ahead) < abs(behind) ? ahead : behind;
}

float squared(vec3 v) {
    return dot(v, v);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel)) return;
    vec4 own = load_rgba32f(push.from, pixel), shape = load_rgba32f(push.shape, pixel);
    vec3 albedo = albedo_at(pixel);
    vec2 slopes = vec2(depth_slope(pixel, ivec2(1, 0), shape.w), depth_slope(pixel, ivec2(0, 1), shape.w));

    vec4 sum = vec4(0);
    float total = 0;
    for (int i = 0; i < 25; i++) {
        ivec2 tap = ivec2(i % 5, i / 5) - 2, offset = tap * int(push.stride), other = pixel + offset;
        if (!is_inside(other)) continue;
        vec4 light = load_rgba32f(push.from, other), its_shape = load_rgba32f(push.shape, other);
        float rise = dot(slopes, vec2(offset));
        // Both variances count, so that a bright speck is spread out and not merely passed over.
        float unlike = sqrt(squared(light.rgb - own.rgb) / 3) / (DEVIATIONS * sqrt(own.a + light.a) + 1e-9)
                     + squared(its_shape.xyz - shape.xyz) / (NORMAL_DISTANCE * NORMAL_DISTANCE)
                     + squared(albedo_at(other) - albedo) / (ALBEDO_DISTANCE * ALBEDO_DISTANCE)
                     + abs(its_shape.w - shape.w - rise) / (DEPTH_SHARE * shape.w + abs(rise) + 1e-9);
        // The B3 spline: 1, 4, 6, 4, 1.
        vec2 spline = mix(6 - 2 * vec2(abs(tap)), vec2(1), equal(abs(tap), ivec2(2)));
        float weight = spline.x * spline.y * exp(-unlike);
        sum += light * vec4(vec3(weight), weight * weight);
        total += weight;
    }
    sum /= vec4(vec3(total), total * total);
    store_rgba32f(push.to, pixel, push.seen == NONE ? sum : load_rgba32f(push.seen, pixel) + vec4(sum.rgb * albedo, 0));
}
