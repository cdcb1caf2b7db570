// How paths find, read and train the cells of the radiance cache.
#ifndef REALTIME_CACHE_LOOKUP_GLSL
#define REALTIME_CACHE_LOOKUP_GLSL

#include "lib/view.glsl"
#include "path/sampler.glsl"
#include "realtime/cache.glsl"

// A cell is up to this many pixels wide, wherever it is, so that each gets about as many samples.
const float CELL_PIXELS = 16;
// It is at most this fraction of the picture's height, since light leaks through a large cell.
const float MAX_CELL_HEIGHT = 1.0 / 24;

// The level of the cells at a point: their width in the grid's space is 2 to that power.
float cell_level(RadianceCache cache, View view, vec3 position) {
    float pixel = length(view.pixel_right) * (view.orthographic != 0 ? 1 : distance(position, view.eye));
    return floor(log2(max(min(CELL_PIXELS, MAX_CELL_HEIGHT * view.size.y) * pixel * cache.grid_from_scene.w, 1e-6)));
}

// The slot of a point's cell, which is made if there is none. NONE if all of its slots are taken.
uint find_cell(RadianceCache cache, vec3 position, vec3 normal, float level) {
    // The offset keeps the cells' faces off the round coordinates where walls tend to be.
    uvec3 cell = uvec3(ivec3(floor((position * cache.grid_from_scene.w + cache.grid_from_scene.xyz) * exp2(-level) + 0.37)));
    uvec3 octant = uvec3(round(normal * 0.9) + 1);
    uint kind = uint(level + 64) << 6 | octant.x << 4 | octant.y << 2 | octant.z;
    uint start = hash(hash(hash(hash(kind) + cell.x) + cell.y) + cell.z);
    uint key = hash(hash(hash(hash(~kind) ^ cell.z) ^ cell.y) ^ cell.x) | 1;
    // Eviction leaves gaps, so the key is sought in all its slots before it takes a free one.
    for (uint probe = 0; probe < 2 * CACHE_PROBES; probe++) {
        uint slot = start + probe % CACHE_PROBES & cache.capacity - 1, found = AT(cache_cells, cache.cells, slot).key;
        if (found == 0 && probe >= CACHE_PROBES) {
            found = atomicCompSwap(AT(cache_cells, cache.cells, slot).key, 0, key);
            if (found == 0) return slot;
        }
        if (found == key) return slot;
    }
    return NONE;
}

// Whether a cell knows the radiance of a surface of this albedo. A red cell cannot tell it for a blue one.
bool read_cell(RadianceCache cache, uint slot, vec3 albedo, out vec3 radiance) {
    float samples = AT(cache_cells, cache.cells, slot).samples;
    vec3 albedo_sum = AT(cache_cells, cache.cells, slot).albedo;
    radiance = albedo * AT(cache_cells, cache.cells, slot).radiance / max(albedo_sum, 1e-9);
    return samples >= MIN_CACHE_SAMPLES && all(lessThanEqual(albedo * samples, 16 * albedo_sum));
}

void train_cell(RadianceCache cache, uint slot, vec3 albedo, vec3 radiance) {
    for (uint color = 0; color < 3; color++) {
        float units = min(radiance[color], 1e9) / RADIANCE_UNIT, high = floor(units / 4294967296.0);
        uint low = uint(units - high * 4294967296.0);
        uint carry = uint(atomicAdd(AT(cache_cells, cache.cells, slot).new_radiance[2 * color], low) > ~low) + uint(high);
        if (carry > 0) atomicAdd(AT(cache_cells, cache.cells, slot).new_radiance[2 * color + 1], carry);
        atomicAdd(AT(cache_cells, cache.cells, slot).new_albedo[color], uint(ceil(albedo[color] / ALBEDO_UNIT)));
    }
    atomicAdd(AT(cache_cells, cache.cells, slot).new_samples, 1);
}

#endif
