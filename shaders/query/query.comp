#version 460
// Traces one ray through each pixel of the scissor, from a compute shader.
#extension GL_EXT_ray_query : require

#include "lib/camera_rays.glsl"
#include "lib/pixels.glsl"

void main() {
    View view = load_view(push.view);
    uvec2 pixel = view.scissor_min + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.scissor_end))) return;

    Ray ray = camera_ray(view, pixel);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, ACCEL(push.rays.tlas), gl_RayFlagsCullBackFacingTrianglesEXT, 0xff,
                          ray.origin, view.near, ray.direction, view.far);
    // Opaque triangles commit themselves; only masked ones stop here.
    while (rayQueryProceedEXT(query)) {
        if (accepts_camera_hit(pixel, IDS_OF(push.rays, query, false),
                               rayQueryGetIntersectionBarycentricsEXT(query, false))) {
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    bool hit = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
    store_rg32ui(push.visibility, pixel, hit ? IDS_OF(push.rays, query, true) : uvec2(NONE));
}
