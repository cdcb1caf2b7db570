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
    StorageIndex before_passes; // The radiance that users' passes have made `from` of; NONE if none has run.
    uint padding;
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

vec3 tone_map(vec3 radiance) {
    return clamp(apply_curve(clamp(radiance * push.gain, 0, 1e12)), 0, 1);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;

    vec4 accumulation = load_rgba32f(push.from, pixel);
    float coverage = push.shows_sky != 0 ? 1 : accumulation.a;
    vec3 background = push.background.rgb, glow = vec3(0);
    if (push.before_passes != NONE) {
        // Light that a pass adds, such as bloom, lies over the background too, and a pass may darken that.
        glow = max(accumulation.rgb - load_rgba32f(push.before_passes, pixel).rgb, 0);
        accumulation.rgb -= glow;
        background = min(min(background, accumulation.rgb / max(1 - coverage, 1e-6)) + tone_map(glow) * push.background.a, 1);
    }
    vec3 color = tone_map((accumulation.rgb - push.background.rgb * (1 - coverage)) / max(coverage, 1e-6) + glow);

    float alpha = mix(push.background.a, 1, coverage);
    color = mix(background, color, coverage) / max(alpha, 1e-6);
    store_rgba8(push.to, pixel, vec4(encode_srgb(color), alpha));
}
