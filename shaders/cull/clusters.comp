#version 460
// Culls each batch's clusters, and records which passed. A thread takes a whole batch, as those of
// distant instances hold only a cluster or two.

#include "lib/cull.glsl"

SHARED struct CullClusters {
    SceneTables scene;
    Batches batches;
    BufferIndex passed; // A bit for each cluster of each batch.
    BufferIndex counts;
};

PUSH(CullClusters);
WRITES(uint, results);
layout(local_size_x = CULL_GROUP) in;

void main() {
    View view = load_view(push.batches.culling.view);
    uint count = class_start(push.batches.ranges, CLASS_COUNT);
    for (uint index = gl_GlobalInvocationID.x; index < count; index += gl_NumWorkGroups.x * CULL_GROUP) {
        Batch batch = find_batch(push.scene, view, push.batches, index);
        uint passed = 0;
        bool defers = false;
        for (uint lane = 0; lane < batch.count; lane++) {
            if (is_cluster_visible(push.scene, view, push.batches.culling, batch, lane, defers)) passed |= 1u << lane;
        }
        if (defers) atomicOr(AT(results, push.batches.culling.pending, batch.index), 1u);
        AT(results, push.passed, index) = passed;
        AT(results, push.counts, index) = bitCount(passed);
    }
}
