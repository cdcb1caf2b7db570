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
layout(local_size_x = CULL_GROUP) in;

void main() {
    View view = load_view(push.batches.culling.view);
    uint count = class_start(push.batches.ranges, CLASS_COUNT);
    for (uint index = gl_GlobalInvocationID.x; index < count; index += gl_NumWorkGroups.x * CULL_GROUP) {
        uint passed = AT(uints, push.passed, index);
        if (passed == 0) continue;

        Batch batch = find_batch(push.scene, view, push.batches, index);
        for (uint slot = AT(uints, push.firsts, index); passed != 0 && slot < push.capacity; slot++) {
            Cluster cluster = load_cluster(push.scene, batch.instance, cluster_in(push.batches.culling, batch, findLSB(passed)));
            AT(lists, push.list, slot) =
                VisibleCluster(batch.index, cluster.first_triangle, cluster.triangle_count, cluster.first_vertex);
            passed &= passed - 1;
        }
    }
}
