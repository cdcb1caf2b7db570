// The batches of points and lines, and the keys that they are drawn into: a depth above an ID, where zero is empty.
#ifndef POINTS_RUNS_GLSL
#define POINTS_RUNS_GLSL

#include "lib/scene.glsl"
#include "lib/search.glsl"
#include "lib/view.glsl"
#include "shared/points.glsl"

SHARED struct PointRuns {
    BufferIndex table;
    uint count;
    uint batch_count;
};

READS(PointRun, point_runs);

PointRun run_of(PointRuns runs, uint batch) {
    FIND_RUN(run, runs.count, AT(point_runs, runs.table, middle).first_batch, batch)
    return AT(point_runs, runs.table, run);
}

uint key_index(View view, uvec2 pixel) {
    uvec2 at = pixel - view.scissor_min;
    return at.y * (view.scissor_end.x - view.scissor_min.x) + at.x;
}

#endif
