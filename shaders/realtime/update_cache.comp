#version 460
// Adds this frame's samples to each cell of the radiance cache, and evicts the cells that get none.

#include "lib/pixels.glsl"
#include "realtime/cache.glsl"

// The threads cover the table in rows of this many slots.
SHARED const uint CACHE_ROW = 256;

const float MAX_CACHE_SAMPLES = 1024;
const uint MAX_IDLE_FRAMES = 32;

PUSH(RadianceCache);

void main() {
    uint slot = gl_GlobalInvocationID.y * CACHE_ROW + gl_GlobalInvocationID.x;
    if (AT(cache_cells, push.cells, slot).key == 0) return;
    CacheCell cell = AT(cache_cells, push.cells, slot);
    cell.idle_frames = cell.new_samples > 0 ? 0 : cell.idle_frames + 1;
    if (cell.idle_frames > MAX_IDLE_FRAMES) cell.key = 0;

    float kept = push.is_stale != 0 || cell.key == 0 ? 0 : min(MAX_CACHE_SAMPLES / max(cell.samples, 1), 1);
    cell.samples = kept * cell.samples + cell.new_samples;
    cell.new_samples = 0;
    for (uint color = 0; color < 3; color++) {
        float units = cell.new_radiance[2 * color] + 4294967296.0 * cell.new_radiance[2 * color + 1];
        cell.radiance[color] = kept * cell.radiance[color] + units * RADIANCE_UNIT;
        cell.albedo[color] = kept * cell.albedo[color] + cell.new_albedo[color] * ALBEDO_UNIT;
        cell.new_radiance[2 * color] = cell.new_radiance[2 * color + 1] = cell.new_albedo[color] = 0;
    }
    AT(cache_cells, push.cells, slot) = cell;
}
