// What the path tracer's shaders share: its parameters, the ray payload and the any-hit test.
#ifndef PATH_SHARED_GLSL
#define PATH_SHARED_GLSL

#define TRACED true
#include "lib/rays.glsl"
#include "lib/blend.glsl"
#include "lib/environment.glsl"
#include "path/hit.glsl"
#include "path/light_bvh.glsl"
#include "path/sampler.glsl"

// Whether diffuse bounces end at the next surface, and shadow rays pass through glass.
layout(constant_id = 1) const bool HYBRID = false;

// The piecewise 2D distribution for importance sampling the environment map. It has no cells if the
// map is uniform.
SHARED struct SkyDistribution {
    BufferIndex table; // The marginal CDF, each row's conditional CDF, and each cell's pdf.
    uint width;
    uint height;
};

// The emissive triangles, which NEE samples as area lights.
SHARED struct Emitters {
    LightBvh bvh;
    BufferIndex table;
    BufferIndex by_instance;
    BufferIndex cdfs; // Scaled to 2^32.
};

// The parameters that do not fit in the push constants.
SHARED struct Tracing {
    Environment environment;
    Sky sky;
    SkyDistribution sky_distribution;
    uint sample_index;
    uint seed;
    uint bounces;
    float max_radiance; // The firefly clamp on one indirect contribution.
    float anisotropy;
    float scene_radius;
    uint has_emission;  // Unlit materials count, though NEE does not sample them.
    float ao_radius;    // The distance within which a surface occludes, in hybrid lighting.
    uint padding;
};

SHARED struct TracePaths {
    SceneTables scene;
    BufferIndex view;
    BufferIndex tracing;
    RayTables rays;
    BufferIndex lights;
    LightBvh light_bvh;
    Emitters emitters;
    StorageIndex visibility;
    FragmentLists fragments;
    BufferIndex outputs; // The integrator's own parameters: a `Film`, or a `RealtimeFrame`.
};

PUSH(TracePaths);
READS(Tracing, tracings);

struct RayPayload {
    uint seed;
    bool is_shadow;     // Whether it is a shadow ray, and not a path's next segment.
    bool passes_glass;  // Whether it goes straight through what `transmittance_at` lets it.
    uvec2 ids;          // NONE if nothing was hit.
    vec2 barycentrics;  // The weights of the second and third corners.
    float distance;
    vec3 transmittance; // What the glass along the ray lets through.
};

// Samples a map on mip 0. Returns white where there is no map.
vec4 texel_at(Map map, Chunk chunk, uint triangle, vec2 barycentrics) {
    if (map.image == NONE) return vec4(1);
    uvec3 corners = load_corners(chunk, triangle);
    vec2 uv = mat3x2(load_uv(chunk, map.uv_set, corners.x), load_uv(chunk, map.uv_set, corners.y),
                     load_uv(chunk, map.uv_set, corners.z)) * vec3(1 - barycentrics.x - barycentrics.y, barycentrics);
    return sample_level(map.image, map.with, uv_basis_of(map) * uv + map.uv_offset, 0);
}

// The fraction of light that goes straight through glass. Metal transmits none, and in a path
// tracer neither does a volume or a rough wall.
vec3 transmittance_at(Instance instance, Material material, uvec2 ids, vec2 barycentrics, vec3 direction) {
    Hit hit = load_ray_hit(push.scene, ids, barycentrics).hit;
    LayerFactors factors = load_layers(push.scene, instance);
    vec2 roughness_metallic = vec2(material.roughness, material.metallic)
        * texel_at(material.metallic_roughness_map, hit.chunk, ids.y, barycentrics).gb;
    if (!HYBRID && (factors.thickness > 0 || roughness_metallic.x > MAX_CLEAR_ROUGHNESS)) return vec3(0);
    Map map = AT(layer_tables, push.scene.layers, instance.material).maps[LAYER_MAP_TRANSMISSION];
    float fresnel = factors.specular * mix(fresnel_f0(factors.ior), 1, schlick_weight(abs(dot(hit.face_normal, direction))));
    return factors.transmission * texel_at(map, hit.chunk, ids.y, barycentrics).r * (1 - roughness_metallic.y) * (1 - fresnel)
         * material.base_color.rgb * texel_at(material.base_color_map, hit.chunk, ids.y, barycentrics).rgb;
}

// The any-hit test. Blended surfaces use stochastic transparency, hashed so that the result does
// not depend on the order of the hits.
bool accepts_hit(inout RayPayload payload, uvec2 ids, vec2 barycentrics, vec3 direction) {
    Instance instance = load_instance(push.scene, ids.x);
    Material material = load_material(push.scene, instance);
    vec3 point = mask_point_of(push.scene, instance, material, ids.y, barycentrics);
    float opacity = opacity_at(material, point, (material.flags & MATERIAL_BLENDED) != 0);
    if (to_unit_float(hash(hash(payload.seed + ids.x) + ids.y)) >= opacity) return false;
    if (!LAYERED || !payload.passes_glass || (material.flags & MATERIAL_TRANSMITS) == 0) return true;
    payload.transmittance *= transmittance_at(instance, material, ids, barycentrics, direction);
    return max_component(payload.transmittance) <= 0;
}

#endif
