#version 460
// Writes one AOV (arbitrary output variable): a property of the surface that each pixel shows.

#include "lib/motion.glsl"
#include "lib/pixels.glsl"
#include "shared/aov.glsl"

SHARED struct WriteAov {
    vec3 scene_centre;
    float scene_radius;
    SceneTables scene;
    BufferIndex view;
    float anisotropy;
    PreviousFrame previous;
    StorageIndex visibility;
    StorageIndex values;
    uint padding[3];
};

PUSH(WriteAov);
layout(constant_id = 0) const uint AOV = AOV_DEPTH;

vec3 value_of(View view, uvec2 ids, Hit hit) {
    Material material = load_material(push.scene, hit.instance);
    Map map = material.base_color_map;
    switch (AOV) {
    case AOV_DEPTH: return vec3(dot(hit.position, view.forward) * push.scene_radius, 0, 0);
    case AOV_BASE_COLOR: return base_color_at(hit, material, push.anisotropy);
    case AOV_NORMAL: return normal_at(hit, material, push.anisotropy);
    case AOV_POSITION: return (hit.position + view.eye) * push.scene_radius + push.scene_centre;
    case AOV_CAMERA_NORMAL:
        return normal_at(hit, material, push.anisotropy)
             * mat3(normalize(view.pixel_right), -normalize(view.pixel_down), -view.forward);
    case AOV_UV: return vec3(hit.footprints[0].uv, 0);
    case AOV_BARYCENTRIC: return hit.weights;
    case AOV_MOTION: return vec3(motion_vector(push.previous, view, ids, hit), 0);
    default: return vec3(clamp(texture_lod(hit, map, push.anisotropy), 0, map.last_level), 0, 0);
    }
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;

    uvec2 ids = load_rg32ui(push.visibility, pixel);
    vec4 value = ids.x == NONE ? vec4(0) : vec4(value_of(view, ids, reconstruct_hit(push.scene, view, pixel, ids)), 1);
    store_rgba32f(push.values, pixel, value);
}
