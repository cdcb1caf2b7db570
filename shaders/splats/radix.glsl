// One digit of a stable least-significant-digit radix sort of keys with values, by reduce-then-scan (Merrill and
// Grimshaw, "High Performance and Scalable Radix Sorting", 2011). It uses no subgroup operation.
//
// Each workgroup takes one partition of the entries. `histogram.comp` counts its digits, and `scatter.comp` moves it.
#ifndef SPLATS_RADIX_GLSL
#define SPLATS_RADIX_GLSL

#include "splats/shared.glsl"

SHARED const uint RADIX_BITS = 8;
SHARED const uint RADIX = 1 << RADIX_BITS;

SHARED struct SortDigit {
    BufferIndex from;
    BufferIndex to;
    BufferIndex histograms;  // Each workgroup's count of each digit.
    BufferIndex entry_count; // The number of entries, or NONE if they fill `capacity`.
    uint capacity;
    uint shift;
};

PUSH(SortDigit);
layout(local_size_x = SPLAT_THREADS) in;

uvec2 own_entries() {
    return group_items(push.entry_count == NONE ? push.capacity : min(AT(uints, push.entry_count, 0), push.capacity));
}

uint digit_of(uvec2 entry) {
    return (entry.x >> push.shift) & (RADIX - 1);
}

#endif
