#version 460
// Finds where each tile's entries start, by binary search. One more start marks the end of the last tile's.

#include "splats/shared.glsl"

SHARED struct FindTileRanges {
    BufferIndex entries;
    BufferIndex entry_count;
    uint capacity;
    uint tile_count;
    BufferIndex starts;
};

PUSH(FindTileRanges);
WRITES(uint, starts);
layout(local_size_x = SPLAT_THREADS) in;

void main() {
    uint tile = gl_GlobalInvocationID.x, low = 0;
    if (tile > push.tile_count) return;
    for (uint high = min(AT(uints, push.entry_count, 0), push.capacity); low < high;) {
        uint middle = (low + high) / 2;
        if (AT(uvec2s, push.entries, middle).x < tile) low = middle + 1; else high = middle;
    }
    AT(starts, push.starts, tile) = low;
}
