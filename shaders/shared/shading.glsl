// Materials, their layers, punctual lights, and the constants of the BSDF.
#ifndef SHARED_SHADING_GLSL
#define SHARED_SHADING_GLSL

#include "shared/indices.glsl"

// A texture as a material reads it. The image is NONE where there is no map.
SHARED struct Map {
    SampledIndex image;
    SamplerIndex with;
    vec2 size;
    vec2 uv_axes[2]; // With `uv_offset`, the texture transform.
    vec2 uv_offset;
    float last_level;
    uint uv_set;
    uint is_smooth;  // Whether anisotropic filtering applies.
    uint padding;
};

SHARED const uint MATERIAL_BLENDED = 1;
SHARED const uint MATERIAL_TRANSMITS = 2;
SHARED const uint MATERIAL_UNLIT = 4;

SHARED struct Material {
    vec4 base_color;
    vec3 emissive;
    float alpha_cutoff;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    Map base_color_map;
    Map metallic_roughness_map;
    Map normal_map;
    Map occlusion_map;
    Map emissive_map;
    uint flags;
    uint padding;
};

SHARED const uint LAYER_MAP_SPECULAR = 0;
SHARED const uint LAYER_MAP_SPECULAR_COLOR = 1;
SHARED const uint LAYER_MAP_TRANSMISSION = 2;
SHARED const uint LAYER_MAP_THICKNESS = 3;
SHARED const uint LAYER_MAP_COAT = 4;
SHARED const uint LAYER_MAP_COAT_ROUGHNESS = 5;
SHARED const uint LAYER_MAP_COAT_NORMAL = 6;
SHARED const uint LAYER_MAP_SHEEN_COLOR = 7;
SHARED const uint LAYER_MAP_SHEEN_ROUGHNESS = 8;
SHARED const uint LAYER_MAP_ANISOTROPY = 9;
SHARED const uint LAYER_MAP_IRIDESCENCE = 10;
SHARED const uint LAYER_MAP_FILM_THICKNESS = 11;
SHARED const uint LAYER_MAP_DIFFUSE_TRANSMISSION = 12;
SHARED const uint LAYER_MAP_DIFFUSE_TRANSMISSION_COLOR = 13;
SHARED const uint LAYER_MAP_COUNT = 14;

SHARED struct LayerFactors {
    vec3 specular_color;
    float specular;
    vec3 absorption;          // The Beer-Lambert coefficient, per unit of the model's length.
    float thickness;          // In the mesh's units. 0 is a thin wall, and anything else bounds a volume.
    vec3 sheen_color;
    float sheen_roughness;
    float ior;
    float transmission;
    float coat;
    float coat_roughness;
    vec2 anisotropy_direction; // The direction of the anisotropy, in tangent space.
    float anisotropy;
    float coat_normal_scale;
    float iridescence;
    float film_ior;
    float film_min_thickness; // In nanometres: the thickness where the map is 0.
    float film_thickness;
    vec3 diffuse_transmission_color;
    float diffuse_transmission;
    float dispersion;         // 20 over the Abbe number.
    uint padding[3];
};

SHARED struct LayerTable {
    LayerFactors factors;
    Map maps[LAYER_MAP_COUNT];
    uint present; // A bit for each map that the material has.
    uint padding[3];
};

// A punctual light, in scene space and in the units of KHR_lights_punctual.
SHARED struct Light {
    vec3 position;  // For a directional light, the unit vector towards it.
    float is_local; // 0 for a directional light, else 1.
    vec3 cone_axis; // Scaled so that the falloff is dot(cone_axis, wi) + cone_offset.
    float cone_offset;
    vec3 intensity;
    float inverse_range;
};

// The least GGX alpha. Traced lighting treats anything smoother as a perfect mirror. Direct
// lighting clamps to it, as a mirror would show a point light in no pixel at all.
SHARED const float MIN_ALPHA = 0.002;
SHARED const float MIN_COSINE = 1e-4;
// The fit in `sheen_lambda` does not hold below this roughness.
SHARED const float MIN_SHEEN_ROUGHNESS = 0.07;
// The table of glass's directional albedo has a slice for this many indices of refraction.
SHARED const uint GLASS_SLICES = 32;

// The Fresnel F0 of an index of refraction of 1.5: the core material's, and every coat's.
SHARED const float DIELECTRIC_F0 = 0.04;

#endif
