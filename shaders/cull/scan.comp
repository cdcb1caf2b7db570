#version 460
// Turns each item's count of children into the place of its first child, and writes the children's ranges.

#include "cull/scan.glsl"

// The smallest `maxComputeWorkGroupCount` that Vulkan allows.
const uint MAX_GROUPS = 65535;

WRITES(Ranges, new_ranges);

Ranges ranges_of(uint start, uvec4 class_sizes) {
    Ranges result;
    for (uint c = 0; c < CLASS_COUNT; c++) {
        result.start[c] = min(start, push.child_capacity);
        start += class_sizes[c];
        uint groups = (min(start, push.child_capacity) - result.start[c] + push.group_children - 1) / push.group_children;
        uint rows = groups / MAX_GROUPS + 1;
        result.groups[c * 3] = (groups + rows - 1) / rows;
        result.groups[c * 3 + 1] = rows;
        result.groups[c * 3 + 2] = 1;
    }
    result.start[CLASS_COUNT] = min(start, push.child_capacity);
    result.wanted = start;
    return result;
}

void main() {
    uint thread = gl_LocalInvocationID.x, start = push.previous == NONE ? 0 : AT(ranges, push.previous, 0).wanted;
    uvec2 items = thread_items();
    uvec4 own = sum_of(items);
    scan_workgroup(own);
    uvec4 before = prefixes[thread] - own;
    if (push.group_sums != NONE) {
        scan_workgroup(thread < gl_NumWorkGroups.x ? AT(group_sums, push.group_sums, thread) : uvec4(0));
        if (gl_WorkGroupID.x > 0) before += prefixes[gl_WorkGroupID.x - 1];
    }

    uint place = start + before.x + before.y + before.z + before.w;
    for (uint item = items.x; item < items.y; item++) {
        uint children = AT(counts, push.counts, item);
        AT(counts, push.counts, item) = place;
        place += children;
    }
    if (gl_GlobalInvocationID.x == 0) AT(new_ranges, push.child_ranges, 0) = ranges_of(start, prefixes[SCAN_THREADS - 1]);
}
