// What the three rasterizers share: the lists that culling makes, and the tests that make them.
//
// Every list keeps the scene's draw order (by class, then instance, then cluster). It is packed by
// a prefix sum, not by appending, so that a depth tie always goes to the same triangle.
#ifndef LIB_CULL_GLSL
#define LIB_CULL_GLSL

#include "lib/levels.glsl"
#include "lib/pyramid.glsl"
#include "lib/scene.glsl"

// Clusters are tested this many at a time: one bit each in a uint.
SHARED const uint BATCH_CLUSTERS = 32;
SHARED const uint CULL_GROUP = 32;

// What one pass over the scene culls by.
//
// With occlusion a frame has two. The first draws what the last frame's pyramid does not hide. The
// second draws what that did hide, and the pyramid of the first does not. So the old pyramid is only
// a guess, and whatever has happened since, nothing that can be seen is lost.
SHARED struct Culling {
    BufferIndex view;
    uint cones;
    BufferIndex groups;
    BufferIndex members;
    StorageIndex old_pyramid; // NONE if there is none.
    BufferIndex old_view;
    StorageIndex new_pyramid; // NONE in the first pass.
    BufferIndex pending;      // A flag for each instance that the first pass leaves something of.
};

// An instance as this frame's camera sees it.
SHARED struct InstanceView {
    mat4 clip_from_object;
    vec4 eye; // In object space. When orthographic, w is 0 and xyz points at the viewer.
    Tolerance tolerance;
    float stretch;    // The most that a length grows from object space to scene space.
    uint first_group; // Of its first batch; NONE where it is drawn exactly.
    uint was_hidden;  // In the old pyramid.
    uint padding;
};

// How a list divides into classes. Class c runs from start[c] to start[c + 1].
SHARED struct Ranges {
    uint start[CLASS_COUNT + 1];
    uint wanted;                  // The list's length, had it room.
    uint groups[CLASS_COUNT * 3]; // For each class, indirect arguments: workgroups for all its items.
};

// The instances that passed, cut into batches of clusters.
SHARED struct Batches {
    Culling culling;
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

// From object space to scene space.
vec4 placed(Instance instance, float stretch, vec4 sphere) {
    return vec4(basis_of(instance) * sphere.xyz + origin_of(instance), sphere.w * stretch);
}

// Both passes ask the old pyramid through this one call, and so get the same answer.
bool is_unoccluded(Culling culling, vec4 sphere, inout bool was_hidden) {
    was_hidden = was_hidden || (culling.old_pyramid != NONE && is_hidden(culling.old_pyramid, culling.old_view, sphere));
    return culling.new_pyramid == NONE ? !was_hidden : !is_hidden(culling.new_pyramid, culling.view, sphere);
}

// A run of an instance's exact clusters, or the members of one of its groups.
struct Batch {
    uint index; // Of the instance.
    Instance instance;
    InstanceView seen;
    bool is_first;
    uint first;
    uint count; // Zero for a group that is out of view, or finer than it need be.
};

Batch find_batch(SceneTables scene, View view, Batches batches, uint number) {
    uint low = 0, high = batches.instance_count;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (AT(uints, batches.firsts, middle) <= number) low = middle; else high = middle;
    }
    uint within = number - AT(uints, batches.firsts, low);
    Batch batch;
    batch.index = AT(uints, batches.draw_order, low);
    batch.instance = load_instance(scene, batch.index);
    batch.seen = AT(instance_views, batches.instance_views, batch.index);
    batch.is_first = within == 0;
    if (batch.seen.first_group == NONE) {
        batch.first = within * BATCH_CLUSTERS;
        batch.count = min(batch.instance.cluster_count - batch.first, BATCH_CLUSTERS);
        return batch;
    }
    Group group = AT(groups, batches.culling.groups, batch.seen.first_group + within);
    bool is_wanted = group.error > allowed_in(batch.seen.tolerance, group.sphere)
                  && !is_outside_frustum(view, batch.seen.clip_from_object, group.sphere);
    batch.first = group.first_member;
    batch.count = is_wanted ? group.member_count : 0;
    return batch;
}

// Within the primitive.
uint cluster_in(Culling culling, Batch batch, uint lane) {
    return batch.seen.first_group == NONE ? batch.first + lane : AT(members, culling.members, batch.first + lane).cluster;
}

// Whether this pass is to draw one of the batch's clusters. Sets `defers` if it is a first pass that
// leaves the cluster to the second.
bool is_cluster_visible(SceneTables scene, View view, Culling culling, Batch batch, uint lane, inout bool defers) {
    if (batch.seen.first_group != NONE) {
        Member member = AT(members, culling.members, batch.first + lane);
        if (member.error > allowed_in(batch.seen.tolerance, member.sphere)) return false;
    }
    Cluster cluster = load_cluster(scene, batch.instance, cluster_in(culling, batch, lane));
    bool one_sided = (batch.instance.flags & CLASS_DOUBLE_SIDED) == 0;
    if (culling.cones != 0 && one_sided && faces_away(batch.seen.eye, cluster)) return false;
    if (is_outside_frustum(view, batch.seen.clip_from_object, cluster.sphere)) return false;

    bool was_hidden = batch.seen.was_hidden != 0;
    bool passes = is_unoccluded(culling, placed(batch.instance, batch.seen.stretch, cluster.sphere), was_hidden);
    defers = defers || (was_hidden && culling.new_pyramid == NONE && culling.pending != NONE);
    return passes && (culling.new_pyramid == NONE || was_hidden);
}

#endif
