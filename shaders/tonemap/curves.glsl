// Tone curves, each from linear radiance to linear display light with sRGB primaries.
#ifndef TONEMAP_CURVES_GLSL
#define TONEMAP_CURVES_GLSL

#include "shared/curves.glsl"

// Khronos PBR Neutral, from its specification: colours below the knee keep their hue and contrast.
vec3 neutral(vec3 color) {
    float min_channel = min(min(color.r, min(color.g, color.b)), 2 * NEUTRAL_FRESNEL);
    color -= min_channel - min_channel * min_channel / (4 * NEUTRAL_FRESNEL);
    float peak = max(color.r, max(color.g, color.b)), headroom = 1 - NEUTRAL_KNEE;
    if (peak <= NEUTRAL_KNEE) return color;
    float compressed = 1 - headroom * headroom / (peak + headroom - NEUTRAL_KNEE);
    return mix(vec3(compressed), color * (compressed / peak), 1 / (NEUTRAL_DESATURATION * (peak - compressed) + 1));
}

vec3 quadratic(vec3 x, float terms[3]) {
    return (terms[2] * x + terms[1]) * x + terms[0];
}

// Stephen Hill's fit of the ACES reference and output transforms.
vec3 aces(vec3 color) {
    color *= ACES_INPUT;
    return quadratic(color, ACES_NUMERATOR) / quadratic(color, ACES_DENOMINATOR) * ACES_OUTPUT;
}

// Troy Sobotka's AgX, with Benjamin Wrensch's polynomial for its contrast curve.
vec3 agx(vec3 color) {
    vec3 x = clamp((log2(max(AGX_INSET * color, 1e-10)) - AGX_DARKEST) / (AGX_BRIGHTEST - AGX_DARKEST), 0, 1);
    vec3 sum = vec3(0);
    for (int term = AGX_CONTRAST.length() - 1; term >= 0; term--) sum = sum * x + AGX_CONTRAST[term];
    return pow(max(inverse(AGX_INSET) * sum, 1e-10), vec3(AGX_GAMMA));
}

vec3 encode_srgb(vec3 linear) {
    vec3 curve = 1.055 * pow(max(linear, 0.003), vec3(1 / 2.4)) - 0.055;
    return mix(curve, linear * 12.92, lessThanEqual(linear, vec3(0.0031308)));
}

#endif
