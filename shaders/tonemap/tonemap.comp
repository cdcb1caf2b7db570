#version 460
// Tone maps radiance to an 8-bit sRGB picture. A plain background is composited after the curve, so
// that it comes out as the very colour that was asked for.

#include "lib/pixels.glsl"
#include "tonemap/curves.glsl"

SHARED struct Tonemap {
    vec4 background; // As the radiance image holds it, with 0 in alpha for a transparent one.
    uvec2 size;
    uint shows_sky;
    float gain;
    StorageIndex from;
    StorageIndex to;
    uint padding[2];
};

PUSH(Tonemap);
layout(constant_id = 0) const uint CURVE = CURVE_NONE;

vec3 apply_curve(vec3 color) {
    switch (CURVE) {
    case CURVE_NEUTRAL: return neutral(color);
    case CURVE_ACES: return aces(color);
    case CURVE_AGX: return agx(color);
    default: return color;
    }
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;

    vec4 accumulation = load_rgba32f(push.from, pixel);
    float coverage = push.shows_sky != 0 ? 1 : accumulation.a;
    vec3 radiance = (accumulation.rgb - push.background.rgb * (1 - coverage)) / max(coverage, 1e-6);
    vec3 color = clamp(apply_curve(clamp(radiance * push.gain, 0, 1e12)), 0, 1);

    float alpha = mix(push.background.a, 1, coverage);
    color = mix(push.background.rgb, color, coverage) / max(alpha, 1e-6);
    store_rgba8(push.to, pixel, vec4(encode_srgb(color), alpha));
}
