// Large triangles. Each is set up once, linked into the list of every tile that it touches, and
// drawn by the threads that own that tile's pixels, with no atomics.
#ifndef COMPUTE_LARGE_GLSL
#define COMPUTE_LARGE_GLSL

#include "compute/rules.glsl"

// Edge functions over whole pixels: per_x * x + per_y * y + constant. The constant needs 40 bits;
// see edges_at for how two 32-bit forms stand in for it.
SHARED struct LargeTriangle {
    ivec3 per_x;
    uint id;
    ivec3 per_y;
    uint masked;
    ivec3 constant_wrapped;
    float min_depth;
    vec3 constant_rounded;
    float max_depth;
    vec2 depth_origin; // These and the depths are a `DepthPlane`.
    vec2 depth_slopes;
    float depth;
    uint padding;
    uint first_tile;   // Two halves of 16 bits, as is the next.
    uint tile_span;    // Zero for a triangle that covers nothing.
};

// A node of a tile's linked list. Order within it does not matter, as keys break every tie.
SHARED struct Link {
    uint triangle;
    uint next;
};

READS(LargeTriangle, large_triangles);

uint pack_tiles(uvec2 tiles) {
    return tiles.x | tiles.y << 16;
}

uvec2 unpack_tiles(uint packed) {
    return uvec2(packed & 0xffff, packed >> 16);
}

// The 64-bit edge functions at a pixel, without asking the device for 64-bit integers. Near an
// edge the value fits in 32 bits, so wrapping arithmetic is exact. Far from it only the sign
// matters anywhere in the tile, and a float has that right.
ivec3 edges_at(LargeTriangle triangle, uvec2 pixel) {
    const float FAR = 1 << 29;
    vec3 rounded = vec3(triangle.per_x) * pixel.x + vec3(triangle.per_y) * pixel.y + triangle.constant_rounded;
    ivec3 wrapped = triangle.per_x * int(pixel.x) + triangle.per_y * int(pixel.y) + triangle.constant_wrapped;
    return mix(wrapped, ivec3(clamp(rounded, -FAR, FAR)), greaterThan(abs(rounded), vec3(FAR)));
}

#endif
