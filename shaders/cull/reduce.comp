#version 460
// Sums the counts of each workgroup's items, for `scan.comp`.

#include "cull/scan.glsl"

void main() {
    scan_workgroup(sum_of(thread_items()));
    if (gl_LocalInvocationID.x == 0) AT(group_sums, push.group_sums, gl_WorkGroupID.x) = prefixes[SCAN_THREADS - 1];
}
