#version 460
// Tests each instance against the frustum, and counts the batches of clusters that it brings.

#include "lib/cull.glsl"

SHARED struct CullInstances {
    SceneTables scene;
    BufferIndex view;
    BufferIndex draw_order;
    uint instance_count;
    BufferIndex instance_views;
    BufferIndex batch_counts;
};

SHARED const uint CULL_INSTANCES_GROUP = 64;

PUSH(CullInstances);
WRITES(InstanceView, new_views);
WRITES(uint, counts);
layout(local_size_x = CULL_INSTANCES_GROUP) in;

void main() {
    View view = load_view(push.view);
    uint stride = gl_NumWorkGroups.x * CULL_INSTANCES_GROUP;
    for (uint place = gl_GlobalInvocationID.x; place < push.instance_count; place += stride) {
        uint index = AT(uints, push.draw_order, place);
        Instance instance = load_instance(push.scene, index);

        // Subtracting the eye first keeps precision where it shows: near the camera.
        mat3 basis = basis_of(instance);
        vec3 offset = origin_of(instance) - view.eye;
        mat4 eye_from_object = mat4(basis);
        eye_from_object[3] = vec4(offset, 1);

        InstanceView seen;
        seen.clip_from_object = view.clip_from_eye * eye_from_object;
        bool parallel = view.orthographic != 0;
        seen.eye = vec4(inverse(basis) * -(parallel ? view.forward : offset), parallel ? 0 : 1);
        AT(new_views, push.instance_views, index) = seen;

        bool outside = is_outside_frustum(view, seen.clip_from_object, instance.sphere);
        uint batches = (instance.cluster_count + BATCH_CLUSTERS - 1) / BATCH_CLUSTERS;
        AT(counts, push.batch_counts, place) = outside ? 0 : batches;
    }
}
