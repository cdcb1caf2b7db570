// Tone curves, each from linear radiance to linear display light with sRGB primaries.
#ifndef TONEMAP_CURVES_GLSL
#define TONEMAP_CURVES_GLSL

#include "lib/bindless.glsl"

SHARED const float NEUTRAL_FRESNEL = 0.04;
SHARED const float NEUTRAL_KNEE = 0.8 - NEUTRAL_FRESNEL;
SHARED const float NEUTRAL_DESATURATION = 0.15;

// Khronos PBR Neutral, from its specification: colours below the knee keep their hue and contrast.
vec3 neutral(vec3 color) {
    float min_channel = min(min(color.r, min(color.g, color.b)), 2 * NEUTRAL_FRESNEL);
    color -= min_channel - min_channel * min_channel / (4 * NEUTRAL_FRESNEL);
    float peak = max(color.r, max(color.g, color.b)), headroom = 1 - NEUTRAL_KNEE;
    if (peak <= NEUTRAL_KNEE) return color;
    float compressed = 1 - headroom * headroom / (peak + headroom - NEUTRAL_KNEE);
    return mix(vec3(compressed), color * (compressed / peak), 1 / (NEUTRAL_DESATURATION * (peak - compressed) + 1));
}

// The matrices are written by row, and polynomials from the constant term up.
SHARED const mat3 ACES_INPUT = mat3(0.59719, 0.35458, 0.04823, 0.076, 0.90834, 0.01566, 0.0284, 0.13383, 0.83777);
SHARED const mat3 ACES_OUTPUT = mat3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);
SHARED const float ACES_NUMERATOR[3] = float[](-0.000090537, 0.0245786, 1.0);
SHARED const float ACES_DENOMINATOR[3] = float[](0.238081, 0.432951, 0.983729);

vec3 quadratic(vec3 x, float terms[3]) {
    return (terms[2] * x + terms[1]) * x + terms[0];
}

// Stephen Hill's fit of the ACES reference and output transforms.
vec3 aces(vec3 color) {
    color *= ACES_INPUT;
    return quadratic(color, ACES_NUMERATOR) / quadratic(color, ACES_DENOMINATOR) * ACES_OUTPUT;
}

SHARED const mat3 AGX_INSET = mat3(0.8424791, 0.0423282, 0.0423757, 0.0784336, 0.8784686, 0.0784336, 0.0792237, 0.0791661, 0.879143);
SHARED const float AGX_DARKEST = -12.47393;
SHARED const float AGX_BRIGHTEST = 4.026069;
SHARED const float AGX_CONTRAST[7] = float[](-0.00232, 0.1191, 0.4298, -6.868, 31.96, -40.14, 15.5);
SHARED const float AGX_GAMMA = 2.2;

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
