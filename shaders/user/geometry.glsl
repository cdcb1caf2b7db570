// The scene's geometry, for the vertex or the mesh shader of a raster pass. It is what culling has left.
#ifndef USER_GEOMETRY_GLSL
#define USER_GEOMETRY_GLSL

#include "lib/cull.glsl"
#include "lib/search.glsl"
#include "lib/surface.glsl"
#include "user/scene.glsl"

// A draw has this many mesh workgroups in each row.
SHARED const uint MESHLET_ROW = 1024;

struct api_Vertex {
    vec4 clip;
    vec3 position;
    vec3 normal;
    vec2 uv;
    vec4 color;
    vec3 barycentric;
    int instance;
    bool is_double_sided;
};

struct api_Meshlet {
    uint slot;
    uint vertex_count;
    uint triangle_count;
};

uint visible_count() {
    return class_start(PASS_SCENE.cluster_ranges, CLASS_COUNT);
}

VisibleCluster visible_cluster(uint slot) {
    return AT(visible_clusters, PASS_SCENE.cluster_list, min(slot, max(visible_count(), 1) - 1));
}

// The vertices of one of a cluster's triangles, within their chunk, counter-clockwise from the front.
uvec3 cluster_corners(VisibleCluster cluster, uint triangle) {
    Instance instance = load_instance(PASS_SCENE.tables, cluster.instance);
    Chunk chunk = load_chunk(PASS_SCENE.tables, instance, cluster.first_triangle);
    return wind(instance, load_corners(chunk, cluster.first_triangle + min(triangle, cluster.triangle_count - 1)));
}

api_Vertex cluster_vertex(VisibleCluster cluster, uint vertex) {
    Instance instance = load_instance(PASS_SCENE.tables, cluster.instance);
    Chunk chunk = load_chunk(PASS_SCENE.tables, instance, cluster.first_triangle);
    vec3 local = load_position(chunk, vertex), normal = vec3(0);
    mat3 basis = basis_of(instance);
    if (chunk.normals != NONE) {
        normal = normalize_or(normal_matrix(instance) * load_vec3(chunk, chunk.normals + vertex), normal);
    }
    vec4 clip = to_clip(AT(instance_views, PASS_SCENE.cluster_views, cluster.instance).clip_from_object, local);
    return api_Vertex(clip, world_from_scene(basis * local + origin_of(instance)), normal, load_uv(chunk, 0, vertex),
                      load_color(chunk, vertex), vec3(0), instance_number(cluster.instance), (instance.flags & CLASS_DOUBLE_SIDED) != 0);
}

api_Vertex api_scene_vertex(uint index) {
    uint count = PASS_SCENE.triangle_vertices, triangle = index / count;
    uint corner = count == 3 ? index % 3 : (index % 6 + 1) / 2 % 3;
    FIND_RUN(slot, visible_count(), AT(uints, PASS_SCENE.first_triangles, middle), triangle)
    VisibleCluster cluster = visible_cluster(slot);
    uvec3 corners = cluster_corners(cluster, triangle - AT(uints, PASS_SCENE.first_triangles, slot));
    api_Vertex vertex = cluster_vertex(cluster, corners[corner]);
    vertex.barycentric = vec3(equal(uvec3(corner), uvec3(0, 1, 2)));
    return vertex;
}

api_Meshlet api_scene_meshlet(uvec3 workgroup) {
    uint slot = workgroup.y * MESHLET_ROW + workgroup.x, last = 0;
    if (slot >= visible_count()) return api_Meshlet(slot, 0, 0);
    VisibleCluster cluster = visible_cluster(slot);
    for (uint triangle = 0; triangle < cluster.triangle_count; triangle++) {
        uvec3 corners = cluster_corners(cluster, triangle);
        last = max(max(last, corners.x), max(corners.y, corners.z));
    }
    return api_Meshlet(slot, last + 1 - cluster.first_vertex, cluster.triangle_count);
}

api_Vertex api_meshlet_vertex(api_Meshlet meshlet, uint index) {
    VisibleCluster cluster = visible_cluster(meshlet.slot);
    return cluster_vertex(cluster, cluster.first_vertex + min(index, max(meshlet.vertex_count, 1) - 1));
}

uvec3 api_meshlet_triangle(api_Meshlet meshlet, uint index) {
    VisibleCluster cluster = visible_cluster(meshlet.slot);
    return cluster_corners(cluster, index) - cluster.first_vertex;
}

#endif
