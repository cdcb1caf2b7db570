#version 460
// Counts what culling leaves, for the viewer's panel and for `bench`. No pipeline depends on it.

#include "lib/cull.glsl"

SHARED struct CullStats {
    uint instances;
    uint clusters;
    uint triangles_low;
    uint triangles_high;
};

SHARED struct CountCullStats {
    SceneTables scene;
    Batches batches;
    BufferIndex cull_stats;
};

PUSH(CountCullStats);
WRITES(CullStats, totals);
layout(local_size_x = CULL_GROUP) in;

#define TOTAL AT(totals, push.cull_stats, 0)

void main() {
    View view = load_view(push.batches.culling.view);
    uint count = class_start(push.batches.ranges, CLASS_COUNT);
    for (uint index = gl_GlobalInvocationID.x; index < count; index += gl_NumWorkGroups.x * CULL_GROUP) {
        Batch batch = find_batch(push.scene, view, push.batches, index);
        uint passed = 0, triangles = 0;
        bool defers = false;
        for (uint lane = 0; lane < batch.count; lane++) {
            if (!is_cluster_visible(push.scene, view, push.batches.culling, batch, lane, defers)) continue;
            passed++;
            triangles += load_cluster(push.scene, batch.instance, cluster_in(push.batches.culling, batch, lane)).triangle_count;
        }
        if (batch.is_first) atomicAdd(TOTAL.instances, 1);
        atomicAdd(TOTAL.clusters, passed);
        if (atomicAdd(TOTAL.triangles_low, triangles) > ~triangles) atomicAdd(TOTAL.triangles_high, 1);
    }
}
