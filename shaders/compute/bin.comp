#version 460
// Links each large triangle into the list of every tile that it touches. A workgroup takes a
// triangle, and its threads share out the tiles of the bounding box.

#include "compute/large.glsl"

SHARED struct BinLarge {
    BufferIndex view;
    BufferIndex triangles;
    uint triangle_capacity;
    BufferIndex counts;
    BufferIndex heads;
    BufferIndex links;
    uint link_capacity;
};

PUSH(BinLarge);
WRITES(RasterCounts, counts);
WRITES(uint, heads);
WRITES(Link, links);
layout(local_size_x_id = 0) in;
// How many links a thread reserves at once, where threads would contend for the counter.
layout(constant_id = 1) const uint RESERVE = 1;

bool touches(LargeTriangle triangle, uvec2 first_pixel) {
    ivec3 rise = (max(triangle.per_x, 0) + max(triangle.per_y, 0)) * int(TILE_SIZE - 1);
    return covers(edges_at(triangle, first_pixel) + rise);
}

void main() {
    View view = load_view(push.view);
    uint count = AT(counts, push.counts, 0).queued + AT(counts, push.counts, 0).clipped;
    uint link = 0;
    for (uint index = gl_WorkGroupID.x; index < min(count, push.triangle_capacity); index += gl_NumWorkGroups.x) {
        LargeTriangle triangle = AT(large_triangles, push.triangles, index);
        uvec2 span = unpack_tiles(triangle.tile_span);
        for (uint i = gl_LocalInvocationID.x; i < span.x * span.y; i += gl_WorkGroupSize.x) {
            uvec2 tile = unpack_tiles(triangle.first_tile) + uvec2(i % span.x, i / span.x);
            if (!touches(triangle, first_pixel_of(view, tile))) continue;
            if (link % RESERVE == 0) link = atomicAdd(AT(counts, push.counts, 0).links, RESERVE);
            if (link < push.link_capacity) {
                uint next = atomicExchange(AT(heads, push.heads, tile_index(view, tile)), link);
                AT(links, push.links, link) = Link(index, next);
            }
            link++;
        }
    }
}
