// The Hi-Z pyramid, for occlusion culling: the farthest depth in each square of 8 pixels, then of
// 16, and so on.
//
// Its levels lie side by side in one image, each with half the room of the one before.
#ifndef LIB_HI_Z_GLSL
#define LIB_HI_Z_GLSL

#include "lib/view.glsl"

SHARED const uint PYRAMID_BITS = 3;
// A test reads at most this many texels each way, and so the last level has no more.
SHARED const uint PYRAMID_SPAN = 4;

uvec2 last_texel(uvec2 picture, uint level) {
    return (picture - 1) >> (PYRAMID_BITS + level);
}

// Where a texel of a level lies in the pyramid's image.
uvec2 pyramid_texel(uvec2 picture, uint level, uvec2 texel) {
    uvec2 last = last_texel(picture, 0);
    uint room = 2u << (findMSB(max(last.x, last.y)) + 1);
    return texel + uvec2(room - (room >> level), 0);
}

// The Hi-Z test: whether a sphere in scene space lies wholly behind the pyramid's depths.
bool is_occluded_hiz(StorageIndex pyramid, BufferIndex pyramid_view, vec4 sphere) {
    View view = load_view(pyramid_view);
    mat4 m = view.clip_from_eye;
    vec4 centre = m * vec4(sphere.xyz - view.eye, 1);
    float rounding = 2e-6 * (1 + length(view.eye));
    vec4 extent = (sphere.w + rounding) * sqrt(m[0] * m[0] + m[1] * m[1] + m[2] * m[2]);
    vec4 clip_min = centre - extent, clip_max = centre + extent;
    if (clip_max.z >= clip_min.w) return false;

    // The rectangle reaches half a pixel beyond the centres that it may cover: ample room for
    // snapping.
    vec2 half_size = vec2(view.size) / 2, end = vec2(view.size - 1);
    uvec2 low = uvec2(clamp(min(clip_min.xy / clip_min.w, clip_min.xy / clip_max.w) * half_size + half_size,
                            vec2(0), end));
    uvec2 high = uvec2(clamp(max(clip_max.xy / clip_min.w, clip_max.xy / clip_max.w) * half_size + half_size,
                             vec2(0), end));
    float nearest = clip_max.z / clip_min.w * (1 + 1e-5);

    uint level = 0;
    low >>= PYRAMID_BITS;
    high >>= PYRAMID_BITS;
    for (; max(high.x - low.x, high.y - low.y) >= PYRAMID_SPAN; level++) {
        low /= 2;
        high /= 2;
    }
    uvec2 first = pyramid_texel(view.size, level, low), span = high - low + 1;
    for (uint i = 0; i < span.x * span.y; i++) {
        uvec2 texel = first + uvec2(i % span.x, i / span.x);
        if (load_r32f(pyramid, texel) <= nearest) return false;
    }
    return true;
}

#endif
