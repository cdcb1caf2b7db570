#version 460
// One iteration of the à-trous filter: 5×5 taps, `stride` pixels apart.

#include "denoise/shared.glsl"

// The depth gradient along `axis`, from the side that changes less, since the other may lie across
// an edge.
float depth_slope(ivec2 pixel, ivec2 axis, float depth) {
    float ahead = is_inside(pixel + axis, push.size) ? load_rgba32f(push.normal_depth, pixel + axis).w - depth : -depth;
    float behind = is_inside(pixel - axis, push.size) ? depth - load_rgba32f(push.normal_depth, pixel - axis).w : depth;
    return abs(ahead) < abs(behind) ? ahead : behind;
}

float length_squared(vec3 v) {
    return dot(v, v);
}

struct Centre {
    ivec2 pixel;
    vec4 light;
    vec4 normal_depth;
    vec3 albedo;
    vec2 slopes;
    float normal_falloff; // One over the squared difference in normal at which a weight falls to 1/e.
    float depth_tolerance;
};

// The edge-stopping weight of the pixel at `offset`, from 0 to 1.
float edge_stopping_weight(Centre centre, ivec2 offset, out vec4 light) {
    ivec2 other = centre.pixel + offset;
    light = vec4(0);
    if (!is_inside(other, push.size)) return 0;
    light = load_rgba32f(push.from, other);
    vec4 normal_depth = load_rgba32f(push.normal_depth, other), difference = normal_depth - centre.normal_depth;
    if (min(normal_depth.w, centre.normal_depth.w) <= 0) return 0;
    float expected_depth_change = dot(centre.slopes, vec2(offset));
    // Both variances count, so that a firefly is spread out and not merely passed over.
    return exp(-sqrt(length_squared(light.rgb - centre.light.rgb) / 3)
               / (SIGMA_COLOR * sqrt(centre.light.a + light.a) + 1e-9)
               - length_squared(difference.xyz) * centre.normal_falloff
               - length_squared(albedo_at(other) - centre.albedo) / (SIGMA_ALBEDO * SIGMA_ALBEDO)
               - abs(difference.w - expected_depth_change) / (centre.depth_tolerance + abs(expected_depth_change)));
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_inside(pixel, push.size)) return;
    vec4 normal_depth = load_rgba32f(push.normal_depth, pixel);
    vec2 slopes = vec2(depth_slope(pixel, ivec2(1, 0), normal_depth.w),
                       depth_slope(pixel, ivec2(0, 1), normal_depth.w));
    float normal_variance = max(1 - length_squared(normal_depth.xyz), 0);
    float depth_deviation = sqrt(max(load_rgba32f(push.albedo, pixel).w - normal_depth.w * normal_depth.w, 0));
    Centre centre = Centre(pixel, load_rgba32f(push.from, pixel), normal_depth, albedo_at(pixel), slopes,
                           1 / (SIGMA_NORMAL * SIGMA_NORMAL + EDGE_TOLERANCE * normal_variance),
                           SIGMA_DEPTH * normal_depth.w + EDGE_TOLERANCE * depth_deviation + 1e-9);
    // A pixel on an edge takes light from whichever side it can.
    float symmetry = SYMMETRY * SIGMA_NORMAL * SIGMA_NORMAL * centre.normal_falloff;

    vec4 sum = centre.light;
    float total = 1;
    for (int i = 0; i < 12; i++) {
        ivec2 tap = ivec2(i % 5, i / 5) - 2;
        vec4 near, far;
        vec2 weights = vec2(edge_stopping_weight(centre, tap * int(push.stride), near),
                            edge_stopping_weight(centre, -tap * int(push.stride), far));
        weights = mix(weights, vec2(min(weights.x, weights.y)), symmetry);
        // The B3 spline: 1, 4, 6, 4, 1.
        vec2 spline = mix(6 - 2 * vec2(abs(tap)), vec2(1), equal(abs(tap), ivec2(2))) / 6;
        weights *= spline.x * spline.y;
        sum += near * weights.x * vec4(1, 1, 1, weights.x) + far * weights.y * vec4(1, 1, 1, weights.y);
        total += weights.x + weights.y;
    }
    sum /= vec4(vec3(total), total * total);
    store_rgba32f(push.to, pixel, push.onto == NONE ? sum : load_rgba32f(push.onto, pixel) + vec4(sum.rgb * centre.albedo, 0));
}
