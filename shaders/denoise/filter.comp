#version 460
// One round of the filter: 5×5 taps, `stride` pixels apart.

#include "denoise/shared.glsl"

// How much of a difference makes a neighbour count for 1/e.
const float DEVIATIONS = 2;
const float NORMAL_DISTANCE = 0.2;
const float ALBEDO_DISTANCE = 0.4;
const float DEPTH_SHARE = 0.01;

const float SYMMETRY = 0.9;

// From the side that changes less, since the other may lie across an edge.
float depth_slope(ivec2 pixel, ivec2 way, float depth) {
    float ahead = is_inside(pixel + way) ? load_rgba32f(push.shape, pixel + way).w - depth : 1e9;
    float behind = is_inside(pixel - way) ? depth - load_rgba32f(push.shape, pixel - way).w : 1e9;
    return abs(ahead) < abs(behind) ? ahead : behind;
}

float squared(vec3 v) {
    return dot(v, v);
}

struct Centre {
    ivec2 pixel;
    vec4 light;
    vec4 shape;
    vec3 albedo;
    vec2 slopes;
};

// How much the pixel at `offset` is like the centre, from 0 to 1.
float likeness(Centre centre, ivec2 offset, out vec4 light) {
    ivec2 other = centre.pixel + offset;
    light = vec4(0);
    if (!is_inside(other)) return 0;
    light = load_rgba32f(push.from, other);
    vec4 gap = load_rgba32f(push.shape, other) - centre.shape;
    float rise = dot(centre.slopes, vec2(offset));
    // Both variances count, so that a bright speck is spread out and not merely passed over.
    return exp(-sqrt(squared(light.rgb - centre.light.rgb) / 3) / (DEVIATIONS * sqrt(centre.light.a + light.a) + 1e-9)
               - squared(gap.xyz) / (NORMAL_DISTANCE * NORMAL_DISTANCE)
               - squared(albedo_at(other) - centre.albedo) / (ALBEDO_DISTANCE * ALBEDO_DISTANCE)
               - abs(gap.w - rise) / (DEPTH_SHARE * centre.shape.w + abs(rise) + 1e-9));
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel)) return;
    vec4 shape = load_rgba32f(push.shape, pixel);
    vec2 slopes = vec2(depth_slope(pixel, ivec2(1, 0), shape.w), depth_slope(pixel, ivec2(0, 1), shape.w));
    Centre centre = Centre(pixel, load_rgba32f(push.from, pixel), shape, albedo_at(pixel), slopes);

    vec4 sum = centre.light;
    float total = 1;
    for (int i = 0; i < 12; i++) {
        ivec2 tap = ivec2(i % 5, i / 5) - 2;
        vec4 near, far;
        vec2 weights = vec2(likeness(centre, tap * int(push.stride), near), likeness(centre, -tap * int(push.stride), far));
        // Opposite taps count nearly alike, or a gradient that ends at an edge would be flattened.
        weights = mix(weights, vec2(min(weights.x, weights.y)), SYMMETRY);
        // The B3 spline: 1, 4, 6, 4, 1.
        vec2 spline = mix(6 - 2 * vec2(abs(tap)), vec2(1), equal(abs(tap), ivec2(2))) / 6;
        weights *= spline.x * spline.y;
        sum += near * weights.x * vec4(1, 1, 1, weights.x) + far * weights.y * vec4(1, 1, 1, weights.y);
        total += weights.x + weights.y;
    }
    sum /= vec4(vec3(total), total * total);
    store_rgba32f(push.to, pixel, push.onto == NONE ? sum : load_rgba32f(push.onto, pixel) + vec4(sum.rgb * centre.albedo, 0));
}
