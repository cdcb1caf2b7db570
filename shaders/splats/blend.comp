#version 460
// Blends each pixel's splats from front to back, in display values. One whose centre lies behind the pixel's surface
// counts only where that leaves the pixel uncovered. The splat at which transmittance falls below a half gives the
// pixel its IDs, and so its depth.

#include "lib/pixels.glsl"
#include "lib/search.glsl"
#include "splats/shared.glsl"

SHARED struct BlendSplats {
    BufferIndex view;
    BufferIndex batches;
    uint batch_count;
    BufferIndex projected;
    BufferIndex entries;
    BufferIndex starts;
    StorageIndex depths;   // NONE if the scene has only splats.
    StorageIndex radiance; // Its alpha is the surfaces' coverage. NONE if no colour is wanted.
    StorageIndex layer;    // The splats' colour, and the transmittance of those in front of the surface.
    StorageIndex behind;   // The opacity of the others, as a share of the pixel.
    StorageIndex visibility;
};

PUSH(BlendSplats);
READS(ProjectedSplat, projected);

// A pixel on a surface's antialiased edge may have coverage and no depth, and then takes its nearest neighbour's.
float hiding_depth(View view, uvec2 pixel) {
    float nearest = NO_SURFACE;
    for (int i = 0; i < 9; i++) {
        ivec2 at = clamp(ivec2(pixel) + ivec2(i % 3, i / 3) - 1, ivec2(0), ivec2(view.size) - 1);
        nearest = min(nearest, load_r32f(push.depths, uvec2(at)));
    }
    return nearest;
}

uvec2 ids_of(uint splat) {
    FIND_RUN(index, push.batch_count, AT(splat_batches, push.batches, middle).first_splat, splat)
    SplatBatch batch = AT(splat_batches, push.batches, index);
    return uvec2(batch.instance, batch.first_element + splat - batch.first_splat);
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;
    float surface = push.depths == NONE ? NO_SURFACE : load_r32f(push.depths, pixel), limit = surface;
    float uncovered = push.depths == NONE || push.radiance == NONE ? 1 : 1 - load_rgba32f(push.radiance, pixel).a;
    if (surface == NO_SURFACE && uncovered < 1) limit = hiding_depth(view, pixel);

    uvec2 cell = gl_WorkGroupID.xy / (SPLAT_TILE / PIXEL_GROUP);
    uint tile = cell.y * tile_counts(view).x + cell.x, median = NONE;
    vec3 color = vec3(0);
    float transmittance = 1, in_front = 1;
    uint end = AT(uints, push.starts, tile + 1);
    for (uint at = AT(uints, push.starts, tile); at < end && transmittance >= MIN_SPLAT_TRANSMITTANCE; at++) {
        uint number = AT(uvec2s, push.entries, at).y;
        ProjectedSplat splat = AT(projected, push.projected, number);
        vec2 d = vec2(pixel) + 0.5 - splat.centre;
        vec4 rgba = vec4(unpackHalf2x16(splat.color.x), unpackHalf2x16(splat.color.y));
        float power = -0.5 * (splat.conic.x * d.x * d.x + splat.conic.z * d.y * d.y) - splat.conic.y * d.x * d.y;
        float alpha = min(rgba.a * exp(min(power, 0)), MAX_SPLAT_ALPHA);
        if (alpha < MIN_SPLAT_ALPHA) continue;
        color += rgba.rgb * (alpha * transmittance * (splat.depth < limit ? 1 : uncovered));
        if (transmittance >= 0.5) median = splat.depth < surface ? number : NONE;
        transmittance *= 1 - alpha;
        if (splat.depth < limit) in_front = transmittance;
    }
    store_rgba32f(push.layer, pixel, vec4(color, in_front));
    store_r32f(push.behind, pixel, (in_front - transmittance) * uncovered);
    if (transmittance < 0.5 && median != NONE) store_rg32ui(push.visibility, pixel, ids_of(median));
}
