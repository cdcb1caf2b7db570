// A parallel exclusive prefix sum over the items of a list, by reduce-then-scan (Merrill and Grimshaw 2009).
// `reduce.comp` sums each workgroup's items, and `scan.comp` scans them on from the sum of the workgroups before.
// A short list has one workgroup, and needs only the scan.
//
// A sum has a component for each class.
#ifndef CULL_SCAN_GLSL
#define CULL_SCAN_GLSL

#include "lib/cull.glsl"

// The threads of a workgroup, and the most workgroups.
SHARED const uint SCAN_THREADS = 128;

SHARED struct Scan {
    BufferIndex counts;
    BufferIndex ranges;     // The items' ranges.
    BufferIndex group_sums; // NONE with one workgroup.
    BufferIndex child_ranges;
    uint child_capacity;
    uint group_children;    // How many children each workgroup of the indirect dispatch takes.
    BufferIndex previous;   // The ranges of children that these are to follow, or NONE.
};

PUSH(Scan);
WRITES(uint, counts);
WRITES(uvec4, group_sums);
layout(local_size_x = SCAN_THREADS) in;

// The first item of this thread, and the one after its last.
uvec2 thread_items() {
    uint count = class_start(push.ranges, CLASS_COUNT);
    uint run = count / (gl_NumWorkGroups.x * SCAN_THREADS) + 1;
    return min((gl_GlobalInvocationID.x + uvec2(0, 1)) * run, count);
}

uvec4 sum_of(uvec2 items) {
    uvec4 sum = uvec4(0);
    uint item = items.x;
    for (uint c = 0; c < CLASS_COUNT; c++) {
        for (uint end = min(items.y, class_start(push.ranges, c + 1)); item < end; item++) sum[c] += AT(counts, push.counts, item);
    }
    return sum;
}

shared uvec4 prefixes[SCAN_THREADS];

// Leaves in `prefixes` the inclusive prefix sums of the threads' values (Hillis and Steele 1986).
void scan_workgroup(uvec4 value) {
    uint thread = gl_LocalInvocationID.x;
    barrier();
    prefixes[thread] = value;
    for (uint stride = 1; stride < SCAN_THREADS; stride *= 2) {
        barrier();
        if (thread >= stride) value += prefixes[thread - stride];
        barrier();
        prefixes[thread] = value;
    }
    barrier();
}

#endif
