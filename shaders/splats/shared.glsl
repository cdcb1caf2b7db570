// What the passes of the splat rasterizer share.
#ifndef SPLATS_SHARED_GLSL
#define SPLATS_SHARED_GLSL

#include "lib/view.glsl"
#include "shared/splats.glsl"

SHARED const uint SPLAT_TILE = 16;
SHARED const uint SPLAT_THREADS = 128;

// One chunk of one instance of splats. Splats are numbered across all batches.
SHARED struct SplatBatch {
    uint instance;
    uint first_splat;
    uint first_element; // Within the primitive.
    uint count;
    BufferIndex page;
    uint positions;     // Where each array starts in the page, in its own elements.
    uint gaussians;
    uint harmonics;
    uint coefficients;  // The number of spherical harmonics above the constant one: 0, 3, 8 or 15.
    uint is_antialiased;
};

// A splat in the picture.
SHARED struct ProjectedSplat {
    vec3 conic;  // The inverse of its covariance: xx, xy and yy.
    float depth;
    vec2 centre;
    uvec2 color; // RGB and opacity, as four halves.
};

READS(SplatBatch, splat_batches);
READS(uvec2, uvec2s);
WRITES(uvec2, new_uvec2s);

uvec2 tile_counts(View view) {
    return (view.size + SPLAT_TILE - 1) / SPLAT_TILE;
}

// Unpacks a rectangle of tiles: its first tile, and the one after its last.
uvec4 unpack_tiles(uvec2 packed) {
    return uvec4(packed.x & 0xffff, packed.x >> 16, packed.y & 0xffff, packed.y >> 16);
}

// This workgroup's share of `count` items, as the first and the one after the last.
uvec2 group_items(uint count) {
    uint share = (count / (gl_NumWorkGroups.x * SPLAT_THREADS) + 1) * SPLAT_THREADS;
    return min((gl_WorkGroupID.x + uvec2(0, 1)) * share, count);
}

// The sum of two counts, which stays at the largest uint once it has overflowed.
uint saturating_add(uint a, uint b) {
    return a + min(b, ~a);
}

#endif
