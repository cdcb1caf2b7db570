#version 460
// Fills one level of the Hi-Z pyramid: the first from a rasterizer's depths, and each other from
// the one before. Depth is reversed and never negative, so the smallest bits are the farthest.

#include "lib/pixels.glsl"
#include "lib/hi_z.glsl"

SHARED struct FillPyramid {
    uvec2 picture;
    StorageIndex pyramid;
    uint level;
    BufferIndex depths; // Row by row; each is the farthest of a column of `rows` pixels.
    uint rows;
};

PUSH(FillPyramid);

void main() {
    uvec2 texel = gl_GlobalInvocationID.xy;
    if (any(greaterThan(texel, last_texel(push.picture, push.level)))) return;

    uint farthest = NONE;
    if (push.level == 0) {
        uvec2 low = texel << PYRAMID_BITS, last = min((texel + 1) << PYRAMID_BITS, push.picture) - 1;
        for (uint y = low.y / push.rows; y <= last.y / push.rows; y++) {
            for (uint x = low.x; x <= last.x; x++) {
                // A negative zero would pass for the nearest.
                farthest = min(farthest, AT(uints, push.depths, y * push.picture.x + x) & 0x7fffffffu);
            }
        }
    } else {
        for (uint i = 0; i < 4; i++) {
            uvec2 finer = min(texel * 2 + uvec2(i % 2, i / 2), last_texel(push.picture, push.level - 1));
            farthest = min(farthest, floatBitsToUint(load_r32f(push.pyramid, pyramid_texel(push.picture, push.level - 1, finer))));
        }
    }
    store_r32f(push.pyramid, pyramid_texel(push.picture, push.level, texel), uintBitsToFloat(farthest));
}
