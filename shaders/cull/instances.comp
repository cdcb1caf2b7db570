#version 460
// Culls each instance by frustum and Hi-Z, selects its LOD groups, and counts its batches of
// clusters.

#include "lib/cull.glsl"

SHARED struct CullInstances {
    SceneTables scene;
    Culling culling;
    BufferIndex draw_order;
    uint instance_count;
    uint keeps_all; // Even an instance that fails gets its view.
    BufferIndex instance_views;
    BufferIndex batch_counts;
};

PUSH(CullInstances);
WRITES(InstanceView, new_views);
WRITES(uint, counts);
layout(local_size_x = CULL_GROUP) in;

// An upper bound on how much the transform scales any direction; exact for a rotation.
float max_scale_of(mat3 basis) {
    vec3 sizes = max(abs(basis[0]), max(abs(basis[1]), abs(basis[2])));
    float size = max(sizes.x, max(sizes.y, sizes.z));
    mat3 squared = transpose(basis / size) * (basis / size);
    vec3 sums = abs(squared[0]) + abs(squared[1]) + abs(squared[2]);
    return size * sqrt(max(sums.x, max(sums.y, sums.z)));
}

// Culls an instance and writes its `InstanceView`. Returns its number of batches.
uint cull_instance(View view, uint index) {
    bool is_second = push.culling.new_pyramid != NONE;
    if (is_second && AT(counts, push.culling.pending, index) == 0) return 0;

    Instance instance = load_instance(push.scene, index);
    mat3 basis = basis_of(instance);
    InstanceView instance_view;
    instance_view.clip_from_object = clip_matrix_of(view, instance);
    instance_view.max_scale = max_scale_of(basis);
    bool was_hidden = false;
    bool passes = !is_outside_frustum(view, instance_view.clip_from_object, instance.sphere)
               && is_unoccluded(push.culling, sphere_to_scene(instance, instance_view.max_scale, instance.sphere),
                                was_hidden);
    if (!is_second && push.culling.pending != NONE) AT(counts, push.culling.pending, index) = uint(was_hidden);
    if (!passes && push.keeps_all == 0) return 0;

    bool parallel = view.orthographic != 0;
    instance_view.eye = vec4(inverse(basis) * -(parallel ? view.forward : origin_of(instance) - view.eye), parallel ? 0 : 1);
    instance_view.was_hidden = uint(was_hidden);
    instance_view.padding = 0;
    vec4 allowed = transpose(instance_view.clip_from_object)[3]
        * (view.lod_error * min(length(view.pixel_right), length(view.pixel_down)) / instance_view.max_scale);
    instance_view.tolerance = Tolerance(allowed.xyz, allowed.w, length(allowed.xyz), uint[](0, 0, 0));

    instance_view.first_group = NONE;
    uint batches = (instance.cluster_count + BATCH_CLUSTERS - 1) / BATCH_CLUSTERS;
    if (view.lod_error > 0 && instance.group_count > 0) {
        // Groups before these are too coarse for any part of it, and those after needlessly fine.
        vec3 centre = instance.sphere.xyz;
        float min_allowed = allowed_error(instance_view.tolerance, vec4(centre, instance.groups_radius));
        float max_allowed = allowed_error(instance_view.tolerance, vec4(centre, -instance.groups_radius));
        uint end = instance.first_group + instance.group_count;
        end = first_within(push.culling.groups, instance.first_group, end, min_allowed, false);
        instance_view.first_group = first_within(push.culling.groups, instance.first_group, end, max_allowed, true);
        batches = end - instance_view.first_group;
    }
    AT(new_views, push.instance_views, index) = instance_view;
    return passes ? batches : 0;
}

void main() {
    View view = load_view(push.culling.view);
    for (uint place = gl_GlobalInvocationID.x; place < push.instance_count; place += gl_NumWorkGroups.x * CULL_GROUP) {
        AT(counts, push.batch_counts, place) = cull_instance(view, AT(uints, push.draw_order, place));
    }
}
