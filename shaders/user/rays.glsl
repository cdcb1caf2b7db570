// Ray queries on the scene's TLAS, for a pass with uses = ["rays"].
#ifndef USER_RAYS_GLSL
#define USER_RAYS_GLSL

#include "lib/rays.glsl"
#include "path/hit.glsl"
#include "user/surface.glsl"

// A ray starts this far along, in scene radii, so as not to hit the surface that it leaves.
const float RAY_START = 1e-4;

uint api_scene_tlas() {
    return push.tlas;
}

// Traces a ray in scene space, with the alpha test. Returns the IDs of its hit, or NONE.
uvec2 query_hit(vec3 origin, vec3 direction, float t_max, uint flags, out vec2 barycentrics) {
    barycentrics = vec2(0);
    // Vulkan leaves a ray with a NaN, or one that ends before it starts, undefined.
    if (!(t_max > RAY_START) || !(dot(abs(origin) + abs(direction), vec3(1)) < 1e30)) return uvec2(NONE);
    SceneTables tables = PASS_SCENE.tables;
    RayTables rays = RayTables(push.tlas, PASS_SCENE.ray_geometries);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, ACCEL(push.tlas), flags, 0xff, origin, RAY_START, direction, t_max);
    while (rayQueryProceedEXT(query)) {
        uvec2 ids = IDS_OF(rays, query, false);
        Instance instance = load_instance(tables, ids.x);
        Material material = load_material(tables, instance);
        vec3 point = mask_point_of(tables, instance, material, ids.y, rayQueryGetIntersectionBarycentricsEXT(query, false));
        if (passes_alpha_test(material, point)) rayQueryConfirmIntersectionEXT(query);
    }
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) return uvec2(NONE);
    barycentrics = rayQueryGetIntersectionBarycentricsEXT(query, true);
    return IDS_OF(rays, query, true);
}

bool api_is_occluded(vec3 origin, vec3 direction, float max_distance) {
    vec2 barycentrics;
    float t_max = max_distance / PASS_FRAME.scene_radius;
    return query_hit(api_scene_from_world(origin), normalize(direction), t_max, gl_RayFlagsTerminateOnFirstHitEXT, barycentrics).x != NONE;
}

api_Surface api_trace_ray(vec3 origin, vec3 direction, float max_distance) {
    vec2 barycentrics;
    vec3 start = api_scene_from_world(origin), unit = normalize(direction);
    uvec2 ids = query_hit(start, unit, max_distance / PASS_FRAME.scene_radius, 0, barycentrics);
    if (ids.x == NONE) return no_surface();
    RayHit ray_hit = load_ray_hit(PASS_SCENE.tables, ids, barycentrics);
    set_wo(ray_hit, -unit, mat2x3(vec3(0), vec3(0)));
    return describe_hit(ray_hit.hit, ids.x, ray_hit.hit.position, distance(start, ray_hit.hit.position));
}

#endif
