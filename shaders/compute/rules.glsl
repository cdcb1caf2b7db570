// The software rasterizer's rules, the same as a GPU's: vertices snap to 1/256 pixel, and a pixel
// centre on an edge is covered only if that is a top or a left edge (the top-left rule).
//
// A fragment's key is its depth above its ID, so the greatest key is the nearest fragment. The ID
// is the triangle's place in the visible list, inverted so that a tie goes to the one drawn first.
#ifndef COMPUTE_RULES_GLSL
#define COMPUTE_RULES_GLSL

#include "lib/barycentrics.glsl"
#include "lib/cull.glsl"

SHARED const uint SUBPIXEL_BITS = 8;
const int SUBPIXELS = 1 << SUBPIXEL_BITS;
const int HALF_PIXEL = SUBPIXELS / 2;

// Triangles are clipped this many pixels from the picture's centre, which keeps the difference of
// any two snapped coordinates under 2^23.
const float GUARD_BAND = 16000;

SHARED const uint TILE_SIZE = 8;

// The length of each list, including the items that did not fit.
SHARED struct RasterCounts {
    uint queued;
    uint clipped; // The triangles beyond one that clipping made of a queued one.
    uint links;
};

uint encode_id(uint slot, uint triangle) {
    return ~(slot << CLUSTER_BITS | triangle);
}

// The instance and the triangle that an ID names.
uvec2 decode_id(VisibleList list, uint id) {
    VisibleCluster cluster = AT(visible_clusters, list.clusters, ~id >> CLUSTER_BITS);
    return uvec2(cluster.instance, cluster.first_triangle + (~id & (CLUSTER_TRIANGLES - 1)));
}

struct Triangle {
    Instance instance;
    Chunk chunk;
    uvec3 corners;
    vec4 a, b, c; // In clip space.
};

Triangle load_triangle(Instance instance, Chunk chunk, mat4 clip_from_object, uint triangle) {
    uvec3 corners = wind(instance, load_corners(chunk, triangle));
    return Triangle(instance, chunk, corners,
                    to_clip(clip_from_object, load_position(chunk, corners.x)),
                    to_clip(clip_from_object, load_position(chunk, corners.y)),
                    to_clip(clip_from_object, load_position(chunk, corners.z)));
}

Triangle triangle_with_id(SceneTables scene, VisibleList list, uint id) {
    uvec2 decoded = decode_id(list, id);
    Instance instance = load_instance(scene, decoded.x);
    mat4 clip_from_object = AT(instance_views, list.instance_views, decoded.x).clip_from_object;
    return load_triangle(instance, load_chunk(scene, instance, decoded.y), clip_from_object, decoded.y);
}

// The guard band in normalised device coordinates.
vec2 guard_band(View view) {
    return 2 * GUARD_BAND / vec2(view.size);
}

bool needs_clipping(vec2 guard, vec4 clip) {
    return clip.z > clip.w || any(greaterThan(abs(clip.xy), guard * clip.w));
}

ivec2 snap(View view, vec4 clip) {
    vec2 half_size = vec2(view.size * HALF_PIXEL);
    precise vec2 position = clip.xy * (1 / clip.w) * half_size + half_size;
    return ivec2(roundEven(position));
}

// Returns 1 for counter-clockwise on the screen, -1 for clockwise and 0 for no area, from 64-bit
// products.
int winding(ivec2 a, ivec2 b, ivec2 c) {
    ivec2 high, low;
    imulExtended(c - a, (b - a).yx, high, low);
    if (high.x != high.y) return high.x > high.y ? 1 : -1;
    return low.x == low.y ? 0 : uint(low.x) > uint(low.y) ? 1 : -1;
}

// Depth over the screen: `depth` at `origin`, which is in subpixels, and its change for each subpixel. The operations
// are those of `crates/cpu/src/raster/setup.rs`, in the same order, so that both rasterizers give the same bits.
struct DepthPlane {
    vec2 origin;
    vec2 slopes;
    float depth;
    float min_depth, max_depth;
};

vec3 depths_of(vec4 a, vec4 b, vec4 c) {
    const float MIN_DEPTH = 1.17549435e-38;
    precise vec3 depths = vec3(a.z, b.z, c.z) * (1 / vec3(a.w, b.w, c.w));
    return max(depths, MIN_DEPTH);
}

// The plane through the snapped corners. That of the exact ones may be far off at a pixel that only a snapped sliver
// covers.
DepthPlane depth_plane(ivec2 a, ivec2 b, ivec2 c, vec3 depths) {
    // Twice the area needs 47 bits. Where it is small, wrapping integers have it exactly.
    ivec2 ab = b - a, ac = c - a;
    precise float rounded = float(ac.x) * float(ab.y) - float(ac.y) * float(ab.x);
    float area = abs(rounded) < 1 << 30 ? float(ac.x * ab.y - ac.y * ab.x) : rounded;
    precise vec2 rises = (depths.yz - depths.x) * (1 / area);
    precise vec2 slopes = vec2(rises.y * ab.y - rises.x * ac.y, rises.x * ac.x - rises.y * ab.x);
    return DepthPlane(vec2(a), slopes, depths.x,
                      min(depths.x, min(depths.y, depths.z)), max(depths.x, max(depths.y, depths.z)));
}

float depth_at(DepthPlane plane, uvec2 pixel) {
    precise vec2 offset = vec2(ivec2(pixel) * SUBPIXELS + HALF_PIXEL) - plane.origin;
    precise float depth = plane.depth + plane.slopes.x * offset.x + plane.slopes.y * offset.y;
    return clamp(depth, plane.min_depth, plane.max_depth);
}

// The pixels whose centres the bounding box holds, within the scissor. Both ends are inclusive.
struct Box {
    ivec2 first;
    ivec2 last;
};

Box pixels_between(View view, ivec2 low, ivec2 high) {
    return Box(max((low + HALF_PIXEL - 1) >> SUBPIXEL_BITS, ivec2(view.scissor_min)),
               min((high - HALF_PIXEL) >> SUBPIXEL_BITS, ivec2(view.scissor_end) - 1));
}

bool is_empty(Box box) {
    return any(greaterThan(box.first, box.last));
}

// Edge functions (Pineda 1988) of a counter-clockwise triangle, one in each component, each for
// the edge opposite a corner. At p, they are per_x * (p.x - x) + per_y * (p.y - y) - bias, and
// none is negative where the triangle covers p.
struct Edges {
    ivec3 per_x, per_y;
    ivec3 x, y;
    ivec3 bias;
};

Edges edges_of(ivec2 a, ivec2 b, ivec2 c) {
    Edges edges;
    edges.x = ivec3(b.x, c.x, a.x);
    edges.y = ivec3(b.y, c.y, a.y);
    edges.per_x = edges.y.yzx - edges.y;
    edges.per_y = edges.x - edges.x.yzx;
    // A left edge has the inside to its right; a top edge is level, with the inside below.
    ivec3 inward = mix(edges.per_x, edges.per_y, equal(edges.per_x, ivec3(0)));
    edges.bias = ivec3(lessThanEqual(inward, ivec3(0)));
    return edges;
}

bool covers(ivec3 edge_values) {
    return (edge_values.x | edge_values.y | edge_values.z) >= 0;
}

// Tiles start at the scissor's corner.
uvec2 first_pixel_of(View view, uvec2 tile) {
    return view.scissor_min + tile * TILE_SIZE;
}

uint tile_index(View view, uvec2 tile) {
    return tile.y * ((view.scissor_end.x - view.scissor_min.x + TILE_SIZE - 1) / TILE_SIZE) + tile.x;
}

// Keys lie tile by tile, so that a cluster's are close together in memory.
uint key_index(View view, uvec2 pixel) {
    uvec2 from_corner = pixel - view.scissor_min, within = from_corner % TILE_SIZE;
    return (tile_index(view, from_corner / TILE_SIZE) * TILE_SIZE + within.y) * TILE_SIZE + within.x;
}

#endif
