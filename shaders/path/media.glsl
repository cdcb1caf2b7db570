// Nested dielectrics and dispersion.
//
// A path keeps a stack of the volumes that it is in, as in Schmidt and Budge, "Simple Nested
// Dielectrics in Ray Traced Images" (2002). glTF gives no priorities, so where volumes overlap, the
// one that was entered last holds.
#ifndef PATH_MEDIA_GLSL
#define PATH_MEDIA_GLSL

#include "path/shared.glsl"

// The stacks of materials on the two sides of a surface. The innermost is in x, and NONE is air.
struct Boundary {
    uvec4 before;
    uvec4 beyond;
    bool is_false; // Whether it lies within a volume that was entered later, and so does nothing.
};

float ior_of(uint material) {
    return material == NONE ? 1 : AT(layer_tables, push.scene.layers, material).factors.ior;
}

// The index of refraction at a wavelength in nanometres, by the two-term Cauchy equation of
// KHR_materials_dispersion.
float dispersed_ior(uint material, float wavelength) {
    if (material == NONE) return 1;
    float ior = ior_of(material), dispersion = AT(layer_tables, push.scene.layers, material).factors.dispersion;
    return max(ior + (ior - 1) * dispersion / 20 * (523655 / (wavelength * wavelength) - 1.5168), 1);
}

float sample_wavelength(float random) {
    return 395 + 300 * random;
}

// A wavelength's colour over its pdf. Each primary is a tent filter, so the mean is white.
vec3 spectral_weight(float wavelength) {
    return 4 * max(1 - abs(wavelength - vec3(620, 545, 470)) / 75, 0);
}

// The Beer-Lambert coefficient of the innermost volume, per unit of scene space.
vec3 absorption_of(uvec4 media, float scene_radius) {
    return media.x == NONE ? vec3(0) : AT(layer_tables, push.scene.layers, media.x).factors.absorption * scene_radius;
}

// The boundary of a volume that a ray has hit. A solid may have several materials, so the volume
// that a ray leaves is known by its index of refraction.
Boundary boundary_of(uvec4 media, uint material, bool is_back_face) {
    uint depth = 4;
    for (uint i = 0; is_back_face && i < depth && media[i] != NONE; i++) {
        if (ior_of(media[i]) == ior_of(material)) depth = i;
    }
    uvec4 pushed = uvec4(material, media.xyz);
    uvec4 popped = mix(uvec4(media.yzw, NONE), media, lessThan(uvec4(0, 1, 2, 3), uvec4(depth)));
    // A back face of no volume on the stack is of one that the path began in.
    return Boundary(is_back_face && depth == 4 ? pushed : media, is_back_face ? popped : pushed, depth > 0 && depth < 4);
}

#endif
