// What glTF's material extensions add to the core material.
#ifndef LIB_LAYERS_GLSL
#define LIB_LAYERS_GLSL

#include "lib/surface.glsl"

// Whether any of the scene's materials has layers. Without it, none of their code is compiled.
layout(constant_id = 0) const bool LAYERED = false;

READS(LayerTable, layer_tables);

// The layers at one point, with every map applied.
struct Layers {
    LayerFactors factors;
    bool bounds_volume;
    vec3 coat_normal;
    vec3 anisotropy_direction;
};

const LayerFactors NO_LAYERS =
    LayerFactors(vec3(1), 1, vec3(0), 0, vec3(0), 0, 1.5, 0, 0, 0, vec2(1, 0), 0, 1, 0, 1.3, 0, 0,
                 vec3(1), 0, 0, uint[](0, 0, 0));

LayerFactors load_layers(SceneTables scene, Instance instance) {
    return LAYERED ? AT(layer_tables, scene.layers, instance.material).factors : NO_LAYERS;
}

Layers layers_at(SceneTables scene, Hit hit, float anisotropy) {
    LayerFactors factors = load_layers(scene, hit.instance);
    bool bounds_volume = factors.thickness > 0;
    vec3 coat_tangent_normal = vec3(0, 0, 1);
    uint present = LAYERED ? AT(layer_tables, scene.layers, hit.instance.material).present : 0;
    for (; present != 0; present &= present - 1) {
        uint role = findLSB(present);
        vec4 texel = sample_map(hit, AT(layer_tables, scene.layers, hit.instance.material).maps[role], anisotropy);
        vec3 signed = texel.xyz * 2 - 1;
        factors.specular *= role == LAYER_MAP_SPECULAR ? texel.a : 1;
        factors.specular_color *= role == LAYER_MAP_SPECULAR_COLOR ? texel.rgb : vec3(1);
        factors.transmission *= role == LAYER_MAP_TRANSMISSION ? texel.r : 1;
        factors.thickness *= role == LAYER_MAP_THICKNESS ? texel.g : 1;
        factors.coat *= role == LAYER_MAP_COAT ? texel.r : 1;
        factors.coat_roughness *= role == LAYER_MAP_COAT_ROUGHNESS ? texel.g : 1;
        factors.sheen_color *= role == LAYER_MAP_SHEEN_COLOR ? texel.rgb : vec3(1);
        factors.sheen_roughness *= role == LAYER_MAP_SHEEN_ROUGHNESS ? texel.a : 1;
        factors.iridescence *= role == LAYER_MAP_IRIDESCENCE ? texel.r : 1;
        factors.diffuse_transmission *= role == LAYER_MAP_DIFFUSE_TRANSMISSION ? texel.a : 1;
        factors.diffuse_transmission_color *= role == LAYER_MAP_DIFFUSE_TRANSMISSION_COLOR ? texel.rgb : vec3(1);
        if (role == LAYER_MAP_FILM_THICKNESS) {
            factors.film_thickness = mix(factors.film_min_thickness, factors.film_thickness, texel.g);
        }
        if (role == LAYER_MAP_COAT_NORMAL) coat_tangent_normal = vec3(signed.xy * factors.coat_normal_scale, signed.z);
        if (role == LAYER_MAP_ANISOTROPY) {
            factors.anisotropy_direction = mat2(factors.anisotropy_direction, -factors.anisotropy_direction.y, factors.anisotropy_direction.x) * signed.xy;
            factors.anisotropy *= texel.b;
        }
    }

    Layers layers = Layers(factors, bounds_volume, hit.wo, vec3(0));
    if (factors.coat > 0 || factors.anisotropy > 0) {
        mat3 frame = tangent_frame(hit, true);
        layers.coat_normal = shading_normal(hit, frame, coat_tangent_normal);
        layers.anisotropy_direction = frame * vec3(factors.anisotropy_direction, 0);
    }
    return layers;
}

#endif
