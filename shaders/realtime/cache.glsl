// The radiance cache: a hash table of cells in space, each with the mean radiance that leaves the rough
// surfaces in it. A path that lands in a cell ends with that mean, in place of more bounces and shadow rays.
//
// The keys are those of Binder et al., "Massively Parallel Path Space Filtering" (2019). Some paths go on
// to train their cell, and end in the next, as in Müller et al., "Real-time Neural Radiance Caching for
// Path Tracing" (2021).
#ifndef REALTIME_CACHE_GLSL
#define REALTIME_CACHE_GLSL

#include "lib/bindless.glsl"

// The slots that a key may take, from the one that it hashes to.
const uint CACHE_PROBES = 8;
// A cell with fewer samples than this is not used.
const float MIN_CACHE_SAMPLES = 4;

// Sums are in fixed point, since integer atomics give the same result in any order.
const float RADIANCE_UNIT = 1.0 / (1 << 28), ALBEDO_UNIT = 1.0 / (1 << 12);

SHARED struct CacheCell {
    vec3 radiance;        // The sums over earlier frames. Their ratio is the radiance of a white surface.
    float samples;
    vec3 albedo;
    uint key;             // 0 in a free slot.
    uint new_radiance[6]; // This frame's sums: a low and a high word for each colour.
    uint new_albedo[3];
    uint new_samples;
    uint idle_frames;
    uint padding;
};

SHARED struct RadianceCache {
    vec4 grid_from_scene; // The offset and the scale to the cells' space, which stays as scene space changes.
    BufferIndex cells;    // NONE if the cache is not in use.
    uint capacity;        // A power of two.
    uint is_stale;        // Whether the scene has changed since the cells were trained.
    uint padding;
};

WRITES(CacheCell, cache_cells);

#endif
