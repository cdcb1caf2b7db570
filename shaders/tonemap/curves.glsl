// Tone curves, each from linear radiance to linear display light with sRGB primaries.
#ifndef TONEMAP_CURVES_GLSL
#define TONEMAP_CURVES_GLSL

// Khronos PBR Neutral, from its specification: colours below the knee keep their hue and contrast.
vec3 neutral(vec3 color) {
    const float FRESNEL = 0.04, KNEE = 0.8 - FRESNEL, DESATURATION = 0.15;
    float least = min(color.r, min(color.g, color.b));
    color -= least < 2 * FRESNEL ? least - least * least / (4 * FRESNEL) : FRESNEL;
    float peak = max(color.r, max(color.g, color.b));
    if (peak <= KNEE) return color;
    float compressed = 1 - (1 - KNEE) * (1 - KNEE) / (peak + 1 - 2 * KNEE);
    return mix(vec3(compressed), color * (compressed / peak), 1 / (DESATURATION * (peak - compressed) + 1));
}

// Stephen Hill's fit of the ACES reference and output transforms. The matrices are written by row.
vec3 aces(vec3 color) {
    color *= mat3(0.59719, 0.35458, 0.04823, 0.07600, 0.90834, 0.01566, 0.02840, 0.13383, 0.83777);
    color = (color * (color + 0.0245786) - 0.000090537) / (color * (0.983729 * color + 0.4329510) + 0.238081);
    return color * mat3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);
}

// Troy Sobotka's AgX, with Benjamin Wrensch's polynomial for its contrast curve.
vec3 agx(vec3 color) {
    const mat3 INSET = mat3(0.8424791, 0.0423282, 0.0423757, 0.0784336, 0.8784686, 0.0784336, 0.0792237, 0.0791661, 0.8791430);
    const float DARKEST = -12.47393, BRIGHTEST = 4.026069;
    vec3 x = clamp((log2(max(INSET * color, 1e-10)) - DARKEST) / (BRIGHTEST - DARKEST), 0, 1);
    x = (((((15.5 * x - 40.14) * x + 31.96) * x - 6.868) * x + 0.4298) * x + 0.1191) * x - 0.00232;
    return pow(max(inverse(INSET) * x, 1e-10), vec3(2.2));
}

vec3 encode_srgb(vec3 linear) {
    vec3 curve = 1.055 * pow(max(linear, 0.003), vec3(1 / 2.4)) - 0.055;
    return mix(curve, linear * 12.92, lessThanEqual(linear, vec3(0.0031308)));
}

#endif
