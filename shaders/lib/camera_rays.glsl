// What the `rt` and `query` pipelines share.
#ifndef LIB_CAMERA_RAYS_GLSL
#define LIB_CAMERA_RAYS_GLSL

#include "lib/rays.glsl"
#include "lib/blend.glsl"
#include "lib/view.glsl"

SHARED struct TraceVisibility {
    SceneTables scene;
    BufferIndex view;
    RayTables rays;
    StorageIndex visibility;
    OitWriter oit;
};

PUSH(TraceVisibility);

// The any-hit test for camera rays; see `resolve_alpha`.
bool accepts_camera_hit(uvec2 pixel, uvec2 ids, vec2 barycentrics) {
    Instance instance = load_instance(push.scene, ids.x);
    Material material = load_material(push.scene, instance);
    return resolve_alpha(push.oit, material,
                         mask_point_of(push.scene, instance, material, ids.y, barycentrics), pixel, ids);
}

#endif
