#version 460
// Lists each splat once for each tile that it touches, from near to far. The first dispatch only counts each
// workgroup's entries.

#include "splats/scan.glsl"

SHARED struct BinSplats {
    BufferIndex view;
    BufferIndex order;        // The splats' depths and numbers, sorted.
    uint splat_count;
    BufferIndex tiles;        // Each splat's rectangle of tiles.
    BufferIndex group_counts;
    BufferIndex entries;      // A tile and a splat each. NONE in the first dispatch.
    uint capacity;
    BufferIndex entry_count;  // The number of entries that were wanted.
};

PUSH(BinSplats);
WRITES(uint, counts);
layout(local_size_x = SPLAT_THREADS) in;

void main() {
    uint thread = gl_LocalInvocationID.x, columns = tile_counts(load_view(push.view)).x;
    uvec2 own = group_items(push.splat_count);
    bool writes_entries = push.entries != NONE;
    uint start = 0;
    for (uint group = 0; writes_entries && group < gl_WorkGroupID.x; group++) start = saturating_add(start, AT(counts, push.group_counts, group));

    for (uint first = own.x; first < own.y; first += SPLAT_THREADS) {
        uint splat = AT(uvec2s, push.order, min(first + thread, own.y - 1)).y;
        uvec4 tiles = first + thread < own.y ? unpack_tiles(AT(uvec2s, push.tiles, splat)) : uvec4(0);
        uint width = tiles.z - tiles.x, count = width * (tiles.w - tiles.y);
        uvec2 sums = writes_entries ? scan_workgroup(count) : uvec2(0, count);
        uint place = min(saturating_add(start, sums.x), push.capacity);
        for (uint i = 0; writes_entries && i < min(count, push.capacity - place); i++) {
            AT(new_uvec2s, push.entries, place + i) = uvec2((tiles.y + i / width) * columns + tiles.x + i % width, splat);
        }
        start = saturating_add(start, sums.y);
    }

    if (!writes_entries) {
        uint total = scan_workgroup(start).y;
        if (thread == 0) AT(counts, push.group_counts, gl_WorkGroupID.x) = total;
    } else if (thread == 0 && gl_WorkGroupID.x == gl_NumWorkGroups.x - 1) {
        AT(counts, push.entry_count, 0) = start;
    }
}
