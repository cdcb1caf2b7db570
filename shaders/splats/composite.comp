#version 460
// Puts the blended splats over the tone-mapped picture, and over its radiance as if that were display values too.

#include "lib/pixels.glsl"
#include "tonemap/curves.glsl"

SHARED struct CompositeSplats {
    vec4 background; // As the radiance image holds it, with 0 in alpha for a transparent one.
    uvec2 size;
    uint shows_sky;
    StorageIndex layer;
    StorageIndex behind;
    StorageIndex from;
    StorageIndex to;
    uint is_radiance;
};

PUSH(CompositeSplats);

vec3 decode_srgb(vec3 code) {
    return mix(pow((code + 0.055) / 1.055, vec3(2.4)), code / 12.92, lessThanEqual(code, vec3(0.04045)));
}

// The splats over a pixel of display values with straight alpha. Those behind its surface replace the background.
vec4 composite(vec4 layer, float behind, vec4 under) {
    under.rgb *= under.a;
    vec4 background = push.shows_sky != 0 ? under : vec4(encode_srgb(push.background.rgb), push.background.a);
    vec4 sum = vec4(layer.rgb, 1 - layer.a + behind) + under * layer.a - background * behind;
    return vec4(max(sum.rgb, 0) / max(sum.a, 1e-6), sum.a);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;
    vec4 layer = load_rgba32f(push.layer, pixel);
    float behind = load_r32f(push.behind, pixel);
    if (push.is_radiance == 0) {
        store_rgba8(push.to, pixel, composite(layer, behind, load_rgba8(push.from, pixel)));
        return;
    }
    vec4 radiance = load_rgba32f(push.from, pixel);
    if (layer.a < 1 || behind > 0) {
        float alpha = push.shows_sky != 0 ? 1 : mix(push.background.a, 1, radiance.a);
        vec4 result = composite(layer, behind, vec4(encode_srgb(max(radiance.rgb, 0) / max(alpha, 1e-6)), alpha));
        radiance = vec4(decode_srgb(result.rgb) * result.a, 1 - layer.a + behind + layer.a * radiance.a);
    }
    store_rgba32f(push.to, pixel, radiance);
}
