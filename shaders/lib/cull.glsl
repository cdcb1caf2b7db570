// What the three rasterizers share: the lists that culling makes, and the tests that make them.
//
// Every list keeps the scene's draw order (by class, then instance, then cluster). It is packed by
// a prefix sum, not by appending, so that a depth tie always goes to the same triangle.
#ifndef LIB_CULL_GLSL
#define LIB_CULL_GLSL

#include "lib/scene.glsl"
#include "lib/view.glsl"

// Clusters are tested this many at a time: one bit each in a uint.
SHARED const uint BATCH_CLUSTERS = 32;

// An instance as this frame's camera sees it.
SHARED struct InstanceView {
    mat4 clip_from_object;
    vec4 eye; // In object space. When orthographic, w is 0 and xyz points at the viewer.
};

// How a list divides into classes. Class c runs from start[c] to start[c + 1].
SHARED struct Ranges {
    uint start[CLASS_COUNT + 1];
    uint wanted;                  // The list's length, had it room.
    uint groups[CLASS_COUNT * 3]; // For each class, indirect arguments: a workgroup for each item.
};

// The instances that passed, cut into batches of clusters.
SHARED struct Batches {
    BufferIndex instance_views;
    BufferIndex draw_order; // The instance at each place.
    BufferIndex firsts;     // The first batch of the instance at each place.
    BufferIndex ranges;
    uint instance_count;
};

SHARED struct VisibleCluster {
    uint instance;
    uint first_triangle;
    uint triangle_count;
    uint first_vertex;
};

// The clusters that passed.
SHARED struct VisibleList {
    BufferIndex instance_views;
    BufferIndex clusters;
    BufferIndex ranges;
};

READS(InstanceView, instance_views);
READS(Ranges, ranges);
READS(VisibleCluster, visible_clusters);

uint class_start(BufferIndex list_ranges, uint which) {
    return AT(ranges, list_ranges, 0).start[which];
}

// Shaders that share an edge must land it on the very same coordinates, hence `precise`.
vec4 to_clip(mat4 m, vec3 position) {
    precise vec4 clip = m[0] * position.x + m[1] * position.y + m[2] * position.z + m[3];
    return clip;
}

struct Batch {
    uint instance;
    uint first_cluster;
};

Batch find_batch(Batches batches, uint batch) {
    uint low = 0, high = batches.instance_count;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (AT(uints, batches.firsts, middle) <= batch) low = middle; else high = middle;
    }
    uint within = batch - AT(uints, batches.firsts, low);
    return Batch(AT(uints, batches.draw_order, low), within * BATCH_CLUSTERS);
}

bool is_behind(vec4 plane, vec4 sphere) {
    return dot(plane, vec4(sphere.xyz, 1)) < -sphere.w * length(plane.xyz);
}

// The planes come out of the matrix in object space (Gribb and Hartmann 2001), where the test
// holds under any scale or shear.
bool is_outside_frustum(View view, mat4 clip_from_object, vec4 sphere) {
    mat4 rows = transpose(clip_from_object);
    vec2 low = ndc_of(view, vec2(view.scissor_min)), high = ndc_of(view, vec2(view.scissor_end));
    return is_behind(rows[0] - low.x * rows[3], sphere) || is_behind(high.x * rows[3] - rows[0], sphere)
        || is_behind(rows[1] - low.y * rows[3], sphere) || is_behind(high.y * rows[3] - rows[1], sphere)
        || is_behind(rows[3] - rows[2], sphere);
}

// Whether the eye sees only the backs of the cluster's triangles: meshoptimizer's cone test.
bool faces_away(vec4 eye, Cluster cluster) {
    vec3 sight = cluster.sphere.xyz * eye.w - eye.xyz;
    return dot(sight, cluster.cone_axis) > cluster.cone_cutoff * length(sight) + cluster.sphere.w * eye.w;
}

// Tests one cluster of a batch, which may reach past the instance's last.
bool is_cluster_visible(SceneTables scene, View view, Batches batches, Batch batch, uint lane, bool cones) {
    Instance instance = load_instance(scene, batch.instance);
    if (batch.first_cluster + lane >= instance.cluster_count) return false;
    Cluster cluster = load_cluster(scene, instance, batch.first_cluster + lane);
    InstanceView seen = AT(instance_views, batches.instance_views, batch.instance);
    bool one_sided = (instance.flags & CLASS_DOUBLE_SIDED) == 0;
    if (cones && one_sided && faces_away(seen.eye, cluster)) return false;
    return !is_outside_frustum(view, seen.clip_from_object, cluster.sphere);
}

// How many of the lanes before this one are in the set.
uint rank_in(uint set, uint lane) {
    return bitCount(set & ((1u << lane) - 1));
}

#endif
