#version 460
// Tests each batch's clusters against the frustum and their cones, and notes which passed.

#include "lib/cull.glsl"

SHARED struct CullClusters {
    SceneTables scene;
    BufferIndex view;
    Batches batches;
    uint cones;
    BufferIndex passed; // A bit for each cluster of each batch.
    BufferIndex counts;
};

PUSH(CullClusters);
WRITES(uint, results);
layout(local_size_x = BATCH_CLUSTERS) in;

shared uint passed;

void main() {
    View view = load_view(push.view);
    uint lane = gl_LocalInvocationID.x;
    uint count = class_start(push.batches.ranges, CLASS_COUNT);
    for (uint index = gl_WorkGroupID.x; index < count; index += gl_NumWorkGroups.x) {
        if (lane == 0) passed = 0;
        barrier();
        Batch batch = find_batch(push.batches, index);
        if (is_cluster_visible(push.scene, view, push.batches, batch, lane, push.cones != 0)) {
            atomicOr(passed, 1u << lane);
        }
        barrier();
        if (lane == 0) {
            AT(results, push.passed, index) = passed;
            AT(results, push.counts, index) = bitCount(passed);
        }
    }
}
