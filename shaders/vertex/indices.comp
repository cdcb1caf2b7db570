#version 460
// Writes the index buffer for a run of the visible list, and a draw for each class in it.

#include "vertex/draw.glsl"

// VkDrawIndexedIndirectCommand
SHARED struct IndexedDraw {
    uint index_count;
    uint instance_count;
    uint first_index;
    int vertex_offset;
    uint first_instance;
};

SHARED struct WriteIndices {
    DrawVertices draw;
    BufferIndex firsts; // For each slot of the whole list, the triangles before it.
    BufferIndex triangle_ranges;
    BufferIndex indices;
    BufferIndex draws;
};

PUSH(WriteIndices);
WRITES(Uints3, indices);
WRITES(IndexedDraw, draws);
layout(local_size_x_id = 0) in;

// Where a class starts, counted within the run.
uint start_in_run(uint which) {
    uint first = push.draw.first_slot;
    return clamp(class_start(push.draw.list.ranges, which), first, first + RUN_CLUSTERS) - first;
}

// The triangles before a slot of the list, or before its end.
uint triangles_before(uint slot) {
    bool is_listed = slot < class_start(push.draw.list.ranges, CLASS_COUNT);
    return is_listed ? AT(uints, push.firsts, slot) : AT(ranges, push.triangle_ranges, 0).wanted;
}

// Where a slot of the run starts in the index buffer, in triangles.
uint place_in_run(uint slot) {
    return triangles_before(push.draw.first_slot + slot) - triangles_before(push.draw.first_slot);
}

void write(uint slot) {
    VisibleCluster cluster = AT(visible_clusters, push.draw.list.clusters, push.draw.first_slot + slot);
    Instance instance = load_instance(push.draw.scene, cluster.instance);
    Chunk chunk = load_chunk(push.draw.scene, instance, cluster.first_triangle);
    uint first = place_in_run(slot);
    for (uint i = gl_LocalInvocationID.x; i < cluster.triangle_count; i += gl_WorkGroupSize.x) {
        uvec3 corners = wind(instance, load_corners(chunk, cluster.first_triangle + i));
        uvec3 encoded = uvec3(i, (corners.yz - cluster.first_vertex) | SHARED_BIT) | slot << SLOT_SHIFT;
        AT(indices, push.indices, first + i) = Uints3(encoded.x, encoded.y, encoded.z);
    }
}

void main() {
    uint i = gl_LocalInvocationID.x;
    if (gl_WorkGroupID.x == 0 && i < CLASS_COUNT) {
        uvec2 range = uvec2(place_in_run(start_in_run(i)), place_in_run(start_in_run(i + 1))) * 3;
        AT(draws, push.draws, i) = IndexedDraw(range.y - range.x, 1, range.x, 0, 0);
    }
    uint end = start_in_run(CLASS_COUNT);
    for (uint slot = start_in_run(0) + gl_WorkGroupID.x; slot < end; slot += gl_NumWorkGroups.x) write(slot);
}
