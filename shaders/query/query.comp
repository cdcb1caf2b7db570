#version 460
// Traces one ray through each pixel of the scissor, from a compute shader.
#extension GL_EXT_ray_query : require

#include "lib/rays.glsl"
#include "lib/pixels.glsl"

// `committed` must be a constant, so this cannot be a function.
#define IDS_OF(query, committed) ids_of_hit(                         \
    rayQueryGetIntersectionInstanceCustomIndexEXT(query, committed), \
    rayQueryGetIntersectionGeometryIndexEXT(query, committed),       \
    rayQueryGetIntersectionPrimitiveIndexEXT(query, committed))

void main() {
    View view = load_view(push.view);
    uvec2 pixel = view.scissor_min + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.scissor_end))) return;

    Ray ray = camera_ray(view, pixel);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, ACCEL(push.top_level), gl_RayFlagsCullBackFacingTrianglesEXT, 0xff,
                          ray.origin, view.near, ray.direction, view.far);
    // Opaque triangles commit themselves; only masked ones stop here.
    while (rayQueryProceedEXT(query)) {
        if (is_hit_solid(IDS_OF(query, false), rayQueryGetIntersectionBarycentricsEXT(query, false))) {
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    bool hit = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
    store_rg32ui(push.visibility, pixel, hit ? IDS_OF(query, true) : uvec2(NONE));
}
