#version 460
// Fetches and transforms the vertex that an index names.

#include "vertex/draw.glsl"

PUSH(DrawVertices);
layout(constant_id = 0) const bool MASKED = false;

layout(location = 0) flat out uvec2 ids;
layout(location = 1) out vec3 mask_point;

void main() {
    uint index = gl_VertexIndex, i = index & (SHARED_BIT - 1);
    VisibleCluster cluster = AT(visible_clusters, push.list.clusters, push.first_slot + (index >> SLOT_SHIFT));
    Instance instance = load_instance(push.scene, cluster.instance);
    Chunk chunk = load_chunk(push.scene, instance, cluster.first_triangle);
    uint triangle = cluster.first_triangle + i;
    uint vertex = (index & SHARED_BIT) != 0 ? cluster.first_vertex + i : load_corners(chunk, triangle).x;

    mat4 clip_from_object = AT(instance_views, push.list.instance_views, cluster.instance).clip_from_object;
    gl_Position = to_clip(clip_from_object, load_position(chunk, vertex));
    ids = uvec2(cluster.instance, triangle);
    if (MASKED) mask_point = mask_vertex(load_material(push.scene, instance), chunk, vertex);
}
