// Points and lines. Each is stored as a degenerate triangle, so that it has an ID and attributes as triangles do.
#ifndef SHARED_POINTS_GLSL
#define SHARED_POINTS_GLSL

#include "shared/indices.glsl"

// The size in pixels of a point that has too few neighbours for a spacing.
SHARED const float ISOLATED_POINT_SIZE = 4.0;

// An instance of points or of lines. Its clusters are batches, which are numbered across all such instances.
SHARED struct PointRun {
    uint instance;
    uint first_batch;
};

#endif
