// The scene, as the functions of users' passes need it. What a block does not ask for is NONE.
#ifndef USER_SCENE_GLSL
#define USER_SCENE_GLSL

#include "lib/scene.glsl"
#include "user/interface.glsl"

SHARED struct PassScene {
    vec3 sun_direction;
    float sun_irradiance;
    SceneTables tables;
    BufferIndex instance_numbers; // Each instance's value in the `instance` AOV.
    StorageIndex visibility;
    float anisotropy;
    BufferIndex light_table;
    uint light_count;
    BufferIndex ray_geometries;
    BufferIndex cluster_views;    // With the next two, a `VisibleList`.
    BufferIndex cluster_list;
    BufferIndex cluster_ranges;
    BufferIndex first_triangles;  // For each slot of that list, the triangles before it.
    uint triangle_vertices;       // The vertices that are drawn for a triangle: 6 for its edges as lines, else 3.
};

READS(PassScene, pass_scenes);

#define PASS_SCENE AT(pass_scenes, push.scene, 0)

int instance_number(uint instance) {
    return int(AT(uints, PASS_SCENE.instance_numbers, instance));
}

#endif
