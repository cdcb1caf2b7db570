#version 460
// Counts what culling leaves, for the viewer's panel. No pipeline depends on it.

#include "lib/cull.glsl"

SHARED struct Survivors {
    uint instances;
    uint clusters;
    uint triangles_low;
    uint triangles_high;
};

SHARED struct TakeCensus {
    SceneTables scene;
    BufferIndex view;
    Batches batches;
    uint cones;
    BufferIndex survivors;
};

SHARED const uint CENSUS_GROUP = 64;

PUSH(TakeCensus);
WRITES(Survivors, totals);
layout(local_size_x = CENSUS_GROUP) in;

#define TOTAL AT(totals, push.survivors, 0)

void main() {
    View view = load_view(push.view);
    uint count = class_start(push.batches.ranges, CLASS_COUNT);
    for (uint index = gl_GlobalInvocationID.x; index < count; index += gl_NumWorkGroups.x * CENSUS_GROUP) {
        Batch batch = find_batch(push.batches, index);
        Instance instance = load_instance(push.scene, batch.instance);
        uint passed = 0, triangles = 0;
        for (uint lane = 0; lane < BATCH_CLUSTERS; lane++) {
            if (!is_cluster_visible(push.scene, view, push.batches, batch, lane, push.cones != 0)) continue;
            passed++;
            triangles += load_cluster(push.scene, instance, batch.first_cluster + lane).triangle_count;
        }
        if (batch.first_cluster == 0) atomicAdd(TOTAL.instances, 1);
        atomicAdd(TOTAL.clusters, passed);
        if (atomicAdd(TOTAL.triangles_low, triangles) > ~triangles) atomicAdd(TOTAL.triangles_high, 1);
    }
}
