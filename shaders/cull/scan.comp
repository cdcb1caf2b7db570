#version 460
// Turns each item's count of children into the place of its first child: an exclusive prefix sum.
// One workgroup, in which each thread sums a run of its own.

#include "lib/cull.glsl"

SHARED struct Scan {
    BufferIndex counts;
    BufferIndex ranges;   // The items' ranges.
    BufferIndex child_ranges;
    uint child_capacity;
    uint group_children;  // How many children each workgroup of the indirect dispatch takes.
    BufferIndex previous; // The ranges of children that these are to follow, or NONE.
};

const uint THREADS = 128;
// The smallest `maxComputeWorkGroupCount` that Vulkan allows.
const uint MAX_GROUPS = 65535;

PUSH(Scan);
WRITES(uint, counts);
WRITES(Ranges, new_ranges);
layout(local_size_x = THREADS) in;

shared uint run_sums[THREADS];
shared uint starts[CLASS_COUNT + 1];

void main() {
    uint thread = gl_LocalInvocationID.x;
    uint count = class_start(push.ranges, CLASS_COUNT);
    // Runs cover one place more than there are items: the end of the last class.
    uint run = count / THREADS + 1;
    uint first = thread * run, end = min(first + run, count + 1);

    uint sum = 0;
    for (uint item = first; item < min(end, count); item++) sum += AT(counts, push.counts, item);
    run_sums[thread] = sum;
    barrier();

    Ranges items = AT(ranges, push.ranges, 0);
    sum = push.previous == NONE ? 0 : AT(ranges, push.previous, 0).wanted;
    for (uint other = 0; other < thread; other++) sum += run_sums[other];
    for (uint item = first; item < end; item++) {
        for (uint c = 0; c <= CLASS_COUNT; c++) {
            if (item == items.start[c]) starts[c] = sum;
        }
        if (item == count) break;
        uint children = AT(counts, push.counts, item);
        AT(counts, push.counts, item) = sum;
        sum += children;
    }
    barrier();

    if (thread != 0) return;
    Ranges result;
    result.wanted = starts[CLASS_COUNT];
    for (uint c = 0; c <= CLASS_COUNT; c++) result.start[c] = min(starts[c], push.child_capacity);
    for (uint c = 0; c < CLASS_COUNT; c++) {
        uint groups = (result.start[c + 1] - result.start[c] + push.group_children - 1) / push.group_children;
        uint rows = groups / MAX_GROUPS + 1;
        result.groups[c * 3] = (groups + rows - 1) / rows;
        result.groups[c * 3 + 1] = rows;
        result.groups[c * 3 + 2] = 1;
    }
    AT(new_ranges, push.child_ranges, 0) = result;
}
