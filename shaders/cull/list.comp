#version 460
// Writes the clusters that passed into the visible list.

#include "lib/cull.glsl"

SHARED struct ListClusters {
    SceneTables scene;
    Batches batches;
    BufferIndex passed;
    BufferIndex firsts; // Where each batch starts in the list.
    BufferIndex list;
    uint capacity;
};

PUSH(ListClusters);
WRITES(VisibleCluster, lists);
layout(local_size_x = BATCH_CLUSTERS) in;

void main() {
    uint lane = gl_LocalInvocationID.x;
    uint count = class_start(push.batches.ranges, CLASS_COUNT);
    for (uint index = gl_WorkGroupID.x; index < count; index += gl_NumWorkGroups.x) {
        uint passed = AT(uints, push.passed, index);
        uint slot = AT(uints, push.firsts, index) + rank_in(passed, lane);
        if ((passed >> lane & 1) == 0 || slot >= push.capacity) continue;

        Batch batch = find_batch(push.batches, index);
        Instance instance = load_instance(push.scene, batch.instance);
        Cluster cluster = load_cluster(push.scene, instance, batch.first_cluster + lane);
        AT(lists, push.list, slot) =
            VisibleCluster(batch.instance, cluster.first_triangle, cluster.triangle_count, cluster.first_vertex);
    }
}
