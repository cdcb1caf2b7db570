#version 460
// Writes each visible cluster's triangle count, whose prefix sum places it in the index buffer.

#include "lib/cull.glsl"

SHARED struct CountTriangles {
    VisibleList list;
    BufferIndex counts;
};

PUSH(CountTriangles);
WRITES(uint, counts);
layout(local_size_x = CULL_GROUP) in;

void main() {
    uint count = class_start(push.list.ranges, CLASS_COUNT);
    for (uint slot = gl_GlobalInvocationID.x; slot < count; slot += gl_NumWorkGroups.x * CULL_GROUP) {
        AT(counts, push.counts, slot) = AT(visible_clusters, push.list.clusters, slot).triangle_count;
    }
}
