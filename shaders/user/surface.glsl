// The surface at a pixel, for a pass with uses = ["surface"].
#ifndef USER_SURFACE_GLSL
#define USER_SURFACE_GLSL

#include "lib/surface.glsl"
#include "user/scene.glsl"

struct api_Surface {
    bool is_hit;
    int instance;
    vec3 position;
    float distance;
    vec3 normal;
    vec3 geometric_normal;
    vec3 tangent;
    vec2 uv;
    vec3 base_color;
    vec3 emissive;
    float metallic;
    float roughness;
    float occlusion;
    uint base_color_texture;
};

api_Surface no_surface() {
    return api_Surface(false, -1, vec3(0), 0, vec3(0), vec3(0), vec3(0), vec2(0), vec3(0), vec3(0), 0, 0, 0, NONE);
}

// Describes a hit that lies at `position` in scene space, and this far along its ray there.
api_Surface describe_hit(Hit hit, uint instance, vec3 position, float distance) {
    Material material = load_material(PASS_SCENE.tables, hit.instance);
    Surface surface = surface_at(hit, material, PASS_SCENE.anisotropy);
    return api_Surface(true, instance_number(instance), world_from_scene(position), distance * PASS_FRAME.scene_radius,
                       surface.normal, hit.is_back_face ? -hit.face_normal : hit.face_normal, tangent_frame(hit, true)[0],
                       hit.footprints[0].uv, surface.base_color, surface.emissive, surface.metallic, surface.roughness,
                       surface.occlusion, material.base_color_map.image);
}

api_Surface api_load_surface(ivec2 pixel) {
    View view = load_view(push.view);
    uvec2 at = uvec2(clamp(pixel, ivec2(0), ivec2(view.size) - 1)), ids = load_rg32ui(PASS_SCENE.visibility, at);
    if (ids.x == NONE) return no_surface();
    Hit hit = reconstruct_hit(PASS_SCENE.tables, view, at, ids);
    return describe_hit(hit, ids.x, hit.position + view.eye, -dot(hit.position, hit.wo));
}

#endif
