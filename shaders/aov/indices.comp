#version 460
// Writes an AOV of indices for a user's pass: the visibility buffer's IDs, looked up in a table from the host.

#include "lib/pixels.glsl"
#include "shared/geometry.glsl"

SHARED struct WriteIndexAov {
    uvec2 size;
    StorageIndex visibility;
    BufferIndex table; // As `index_table` in src/render/aovs.rs lays it out.
    uint is_by_triangle;
    StorageIndex values;
};

PUSH(WriteIndexAov);
layout(set = 0, binding = BINDING_STORAGE, r32i) writeonly uniform iimage2D r32i_images[];

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, push.size))) return;
    uvec2 ids = load_rg32ui(push.visibility, pixel);
    uint value = ids.x == NONE ? NONE : AT(uints, push.table, ids.x);
    if (ids.x != NONE && push.is_by_triangle != 0) {
        uint chunk = AT(uints, push.table, value + (ids.y >> CHUNK_BITS));
        value = AT(uints, push.table, chunk + (ids.y & (CHUNK_TRIANGLES - 1)));
    }
    imageStore(r32i_images[push.values], ivec2(pixel), ivec4(value));
}
