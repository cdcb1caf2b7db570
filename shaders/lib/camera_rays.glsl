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
    Gather gather;
};

PUSH(TraceVisibility);

bool hit_hides(uvec2 pixel, uvec2 ids, vec2 later) {
    Instance instance = load_instance(push.scene, ids.x);
    Material material = load_material(push.scene, instance);
    return hides(push.gather, material, mask_point_of(push.scene, instance, material, ids.y, later), pixel, ids);
}

#endif
