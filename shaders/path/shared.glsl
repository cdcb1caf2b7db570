// What all of the path tracer's shaders know: its parameters, and what stops a ray.
#ifndef PATH_SHARED_GLSL
#define PATH_SHARED_GLSL

#define TRACED true
#include "lib/rays.glsl"
#include "lib/blend.glsl"
#include "lib/lights.glsl"
#include "path/sampler.glsl"

// Whether diffuse bounces end at the next surface, and shadow rays pass through glass.
layout(constant_id = 1) const bool HYBRID = false;

// Where to look for the sky's light: a grid over its image. It has no cells if anywhere will do.
SHARED struct SkyMap {
    BufferIndex table; // The running sums down the rows, those along each row, and each cell's density.
    uint width;
    uint height;
};

// The instances that glow.
SHARED struct Emitters {
    BufferIndex by_instance;
    BufferIndex sums;  // Running sums, as shares of 2^32: of all instances, and of each primitive's triangles.
    uint instance_count; // 0 if none glows.
};

// The means that the denoiser needs. `seen` is NONE when there is none.
SHARED struct Guides {
    StorageIndex seen;     // What reaches the eye unscattered, and coverage.
    StorageIndex direct;   // What has scattered once, and the square of its brightness.
    StorageIndex indirect; // The rest, likewise.
    StorageIndex albedo;
    StorageIndex shape;    // The normal, and depth.
};

// What there is no room for in the push constants.
SHARED struct Tracing {
    vec3 background;
    uint shows_sky;
    Sky sky;
    SkyMap sky_map;
    uint sample_index;
    uint seed;
    uint bounces;
    float most_radiance; // Of one indirect contribution.
    float anisotropy;
    float scene_radius;
    uint anything_glows; // Unlit materials count, though they are no emitters.
};

SHARED struct TracePaths {
    SceneTables scene;
    BufferIndex view;
    BufferIndex tracing;
    RayTables rays;
    BufferIndex lights;
    uint light_count;
    Emitters emitters;
    StorageIndex visibility;
    FragmentLists fragments;
    StorageIndex accumulation;
    Guides guides;
};

PUSH(TracePaths);
READS(Tracing, tracings);

// A ray's question and its answer.
struct Probe {
    uint seed;
    bool is_shadow; // Of a light, and not a path's next step.
    uvec2 ids;      // NONE if nothing was hit.
    vec2 later;     // The weights of the second and third corners.
    float distance;
};

// On mip 0, and white where there is no map.
vec4 texel_at(Map map, Chunk chunk, uint triangle, vec2 later) {
    if (map.image == NONE) return vec4(1);
    uvec3 corners = load_corners(chunk, triangle);
    vec2 uv = mat3x2(load_uv(chunk, map.uv_set, corners.x), load_uv(chunk, map.uv_set, corners.y),
                     load_uv(chunk, map.uv_set, corners.z)) * vec3(1 - later.x - later.y, later);
    return sample_level(map.image, map.with, uv_basis_of(map) * uv + map.uv_offset, 0);
}

// About the share of light that goes straight through glass. Metal lets none.
float transmitted_at(Instance instance, Material material, uint triangle, vec2 later) {
    Chunk chunk = load_chunk(push.scene, instance, triangle);
    Map map = AT(layer_tables, push.scene.layers, instance.material).maps[LAYER_MAP_TRANSMISSION];
    return load_layers(push.scene, instance).transmission * texel_at(map, chunk, triangle, later).r
         * (1 - material.metallic * texel_at(material.metallic_roughness_map, chunk, triangle, later).b)
         * dot(material.base_color.rgb * texel_at(material.base_color_map, chunk, triangle, later).rgb, vec3(0.3));
}

// A blended surface stops its share of rays. Which ones does not depend on the order of the hits.
bool stops(Probe probe, uvec2 ids, vec2 later) {
    Instance instance = load_instance(push.scene, ids.x);
    Material material = load_material(push.scene, instance);
    vec3 point = mask_point_of(push.scene, instance, material, ids.y, later);
    float opacity = opacity_at(material, point, (material.flags & MATERIAL_BLENDED) != 0);
    if (HYBRID && LAYERED && probe.is_shadow && (material.flags & MATERIAL_TRANSMITS) != 0) {
        opacity *= 1 - transmitted_at(instance, material, ids.y, later);
    }
    return fraction_of(hash(hash(probe.seed + ids.x) + ids.y)) < opacity;
}

#endif
