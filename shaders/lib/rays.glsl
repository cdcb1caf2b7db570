// What the ray-tracing pipeline and ray queries share: turning a hit into IDs.
#ifndef LIB_RAYS_GLSL
#define LIB_RAYS_GLSL

#define TRACES_RAYS
#include "lib/mask.glsl"
#include "lib/view.glsl"

// One geometry of one placed bottom-level structure: a chunk of an instance. A top-level
// instance's custom index is the first of its geometries in this table.
SHARED struct RayGeometry {
    uint instance;
    uint first_triangle;
};

SHARED struct TraceVisibility {
    SceneTables scene;
    BufferIndex view;
    AccelIndex top_level;
    BufferIndex geometries;
    StorageIndex visibility;
};

PUSH(TraceVisibility);
READS(RayGeometry, geometries);

uvec2 ids_of_hit(uint custom_index, uint geometry_index, uint primitive) {
    RayGeometry geometry = AT(geometries, push.geometries, custom_index + geometry_index);
    return uvec2(geometry.instance, geometry.first_triangle + primitive);
}

// `later` holds the weights of the second and third corners, as a hit reports them.
bool is_hit_solid(uvec2 ids, vec2 later) {
    Instance instance = load_instance(push.scene, ids.x);
    Material material = load_material(push.scene, instance);
    Chunk chunk = load_chunk(push.scene, instance, ids.y);
    mat3 mask = mask_triangle(material, chunk, load_corners(chunk, ids.y));
    return is_solid(material, mask * vec3(1 - later.x - later.y, later));
}

#endif
