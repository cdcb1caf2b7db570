// Frustum, cone and Hi-Z occlusion culling of instances and clusters (meshlets), and the lists that
// it makes for the three rasterizers.
//
// Every list keeps the scene's draw order (by class, then instance, then cluster). It is packed by
// a prefix sum, not by appending, so that a depth tie always goes to the same triangle.
#ifndef LIB_CULL_GLSL
#define LIB_CULL_GLSL

#include "lib/levels.glsl"
#include "lib/hi_z.glsl"
#include "lib/scene.glsl"
#include "lib/search.glsl"

SHARED const uint CULL_GROUP = 32;

// The inputs of one culling pass.
//
// Two-pass Hi-Z occlusion culling: the first pass draws what the last frame's pyramid does not
// hide. The second draws what that did hide, and the pyramid of the first does not. So the old
// pyramid is only a guess, and whatever has happened since, nothing visible is lost.
SHARED struct Culling {
    BufferIndex view;
    uint cones;
    BufferIndex groups;
    BufferIndex members;
    StorageIndex old_pyramid; // NONE if there is none.
    BufferIndex old_view;
    StorageIndex new_pyramid; // NONE in the first pass.
    BufferIndex pending;      // A flag for each instance that has work left for the second pass.
};

// An instance as this frame's camera sees it.
SHARED struct InstanceView {
    mat4 clip_from_object;
    vec4 eye;         // In object space. When orthographic, w is 0 and xyz points at the viewer.
    Tolerance tolerance;
    float max_scale;  // The most that a length grows from object space to scene space.
    uint first_group; // The LOD group of its first batch; NONE where it is drawn exactly.
    uint was_hidden;  // Whether the old pyramid occludes it.
    uint padding;
};

// How a list divides into classes. Class c runs from start[c] to start[c + 1].
SHARED struct Ranges {
    uint start[CLASS_COUNT + 1];
    uint wanted;                  // The list's length before it is clamped to its capacity.
    uint groups[CLASS_COUNT * 3]; // For each class, indirect arguments: workgroups for all its items.
};

// The instances that passed culling, cut into batches of clusters.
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

// The clusters that passed culling.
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

// Transforms to clip space. Shaders that share an edge must land it on the very same coordinates,
// hence `precise`.
vec4 to_clip(mat4 m, vec3 position) {
    precise vec4 clip = m[0] * position.x + m[1] * position.y + m[2] * position.z + m[3];
    return clip;
}

// An instance's matrix from object space to clip space. Subtracting the eye first keeps precision where it shows:
// near the camera. The sums are in the CPU pipeline's order, so that both snap to the same subpixels.
mat4 clip_matrix_of(View view, Instance instance) {
    mat3 basis = basis_of(instance);
    mat4 m = view.clip_from_eye, result;
    for (uint i = 0; i < 3; i++) {
        precise vec4 column = m[0] * basis[i].x + m[1] * basis[i].y + m[2] * basis[i].z;
        result[i] = column;
    }
    result[3] = to_clip(m, origin_of(instance) - view.eye);
    return result;
}

bool is_behind_plane(vec4 plane, vec4 sphere) {
    return dot(plane, vec4(sphere.xyz, 1)) < -sphere.w * length(plane.xyz);
}

// Frustum culling. The planes come out of the matrix in object space (Gribb and Hartmann 2001),
// where the test holds under any scale or shear.
bool is_outside_frustum(View view, mat4 clip_from_object, vec4 sphere) {
    mat4 rows = transpose(clip_from_object);
    vec2 low = ndc_of(view, vec2(view.scissor_min)), high = ndc_of(view, vec2(view.scissor_end));
    return is_behind_plane(rows[0] - low.x * rows[3], sphere) || is_behind_plane(high.x * rows[3] - rows[0], sphere)
        || is_behind_plane(rows[1] - low.y * rows[3], sphere) || is_behind_plane(high.y * rows[3] - rows[1], sphere)
        || is_behind_plane(rows[3] - rows[2], sphere);
}

// Back-face cone culling, as in meshoptimizer: whether every triangle of the cluster faces away.
bool is_cone_culled(vec4 eye, Cluster cluster) {
    vec3 view_vector = cluster.sphere.xyz * eye.w - eye.xyz;
    return dot(view_vector, cluster.cone_axis) > cluster.cone_cutoff * length(view_vector) + cluster.sphere.w * eye.w;
}

// Transforms a bounding sphere from object space to scene space.
vec4 sphere_to_scene(Instance instance, float max_scale, vec4 sphere) {
    return vec4(basis_of(instance) * sphere.xyz + origin_of(instance), sphere.w * max_scale);
}

// Hi-Z culling for either pass. Both test the old pyramid through this one call, and so get the
// same answer.
bool is_unoccluded(Culling culling, vec4 sphere, inout bool was_hidden) {
    was_hidden = was_hidden || (culling.old_pyramid != NONE
                                && is_occluded_hiz(culling.old_pyramid, culling.old_view, sphere));
    return culling.new_pyramid == NONE ? !was_hidden : !is_occluded_hiz(culling.new_pyramid, culling.view, sphere);
}

// A run of an instance's exact clusters, or the members of one of its groups.
struct Batch {
    uint index; // The instance's index.
    Instance instance;
    InstanceView instance_view;
    bool is_first;
    uint first;
    uint count; // Zero for a group that is out of view, or finer than it need be.
};

Batch find_batch(SceneTables scene, View view, Batches batches, uint number) {
    FIND_RUN(place, batches.instance_count, AT(uints, batches.firsts, middle), number)
    uint within = number - AT(uints, batches.firsts, place);
    Batch batch;
    batch.index = AT(uints, batches.draw_order, place);
    batch.instance = load_instance(scene, batch.index);
    batch.instance_view = AT(instance_views, batches.instance_views, batch.index);
    batch.is_first = within == 0;
    if (batch.instance_view.first_group == NONE) {
        batch.first = within * BATCH_CLUSTERS;
        batch.count = min(batch.instance.cluster_count - batch.first, BATCH_CLUSTERS);
        return batch;
    }
    Group group = AT(groups, batches.culling.groups, batch.instance_view.first_group + within);
    bool is_wanted = group.error > allowed_error(batch.instance_view.tolerance, group.sphere)
                  && !is_outside_frustum(view, batch.instance_view.clip_from_object, group.sphere);
    batch.first = group.first_member;
    batch.count = is_wanted ? group.member_count : 0;
    return batch;
}

// The index, within the primitive, of the batch's cluster at `lane`.
uint cluster_in(Culling culling, Batch batch, uint lane) {
    return batch.instance_view.first_group == NONE
        ? batch.first + lane : AT(members, culling.members, batch.first + lane).cluster;
}

// Whether this pass is to draw one of the batch's clusters. Sets `defers` if it is a first pass that
// leaves the cluster to the second.
bool is_cluster_visible(SceneTables scene, View view, Culling culling, Batch batch, uint lane, inout bool defers) {
    if (batch.instance_view.first_group != NONE) {
        Member member = AT(members, culling.members, batch.first + lane);
        if (member.error > allowed_error(batch.instance_view.tolerance, member.sphere)) return false;
    }
    Cluster cluster = load_cluster(scene, batch.instance, cluster_in(culling, batch, lane));
    bool one_sided = (batch.instance.flags & CLASS_DOUBLE_SIDED) == 0;
    if (culling.cones != 0 && one_sided && is_cone_culled(batch.instance_view.eye, cluster)) return false;
    if (is_outside_frustum(view, batch.instance_view.clip_from_object, cluster.sphere)) return false;

    bool was_hidden = batch.instance_view.was_hidden != 0;
    bool passes = is_unoccluded(
        culling, sphere_to_scene(batch.instance, batch.instance_view.max_scale, cluster.sphere), was_hidden);
    defers = defers || (was_hidden && culling.new_pyramid == NONE && culling.pending != NONE);
    return passes && (culling.new_pyramid == NONE || was_hidden);
}

#endif
