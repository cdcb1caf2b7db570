#version 460
// Clips each queued triangle to the guard band and the near plane, and sets up what is left.

#include "compute/large.glsl"

SHARED struct SetUpLarge {
    SceneTables scene;
    BufferIndex view;
    VisibleList list;
    BufferIndex queue;
    BufferIndex counts;
    BufferIndex triangles;
    uint capacity;
};

PUSH(SetUpLarge);
WRITES(RasterCounts, counts);
WRITES(LargeTriangle, new_triangles);
layout(local_size_x_id = 0) in;

// Each of the five planes can add a corner.
const uint MAX_CORNERS = 8;
vec4 polygon[MAX_CORNERS];
uint corner_count;

// Clips the polygon to one plane (Sutherland and Hodgman 1974).
void clip_polygon(vec4 plane) {
    vec4 kept[MAX_CORNERS];
    uint count = 0;
    for (uint i = 0; i < corner_count; i++) {
        vec4 from = polygon[i], to = polygon[i + 1 == corner_count ? 0 : i + 1];
        precise vec2 distances = vec2(dot(plane, from), dot(plane, to));
        bool from_inside = distances.x >= 0;
        if (from_inside && count < MAX_CORNERS) kept[count++] = from;
        if (from_inside != (distances.y >= 0) && count < MAX_CORNERS) {
            // Always from the inside out, so that both triangles at an edge cut it at one point.
            vec4 inside = from_inside ? from : to, outside = from_inside ? to : from;
            vec2 h = from_inside ? distances : distances.yx;
            precise vec4 cut = inside + (outside - inside) * (h.x / (h.x - h.y));
            kept[count++] = cut;
        }
    }
    for (uint i = 0; i < count; i++) polygon[i] = kept[i];
    corner_count = count;
}

void clip(vec2 guard) {
    for (uint side = 0; side < 5; side++) {
        float direction = (side & 1) == 0 ? 1 : -1;
        clip_polygon(side < 2 ? vec4(direction, 0, 0, guard.x)
                   : side < 4 ? vec4(0, direction, 0, guard.y) : vec4(0, 0, -1, 1));
    }
    // Rounding can leave a cut just outside a plane, or behind an eye that is close to it.
    for (uint i = 0; i < corner_count; i++) {
        polygon[i].w = max(polygon[i].w, polygon[i].z);
        polygon[i].xy = clamp(polygon[i].xy, -guard * polygon[i].w, guard * polygon[i].w);
    }
}

// The depth plane of the unclipped triangle, over normalised device coordinates: a cut at the near plane is too coarse to interpolate
// far depths from.
vec3 unclipped_plane(Triangle triangle) {
    Barycentrics planes = barycentrics_of(triangle.a, triangle.b, triangle.c);
    float volume = dot(planes.total, triangle.a.xyw);
    vec3 plane = triangle.a.z * planes.total + (triangle.b.z - triangle.a.z) * planes.second
               + (triangle.c.z - triangle.a.z) * planes.third;
    return abs(volume) > 1e-30 ? plane / volume : vec3(0);
}

// Fills in what depends on the corners, and leaves the span zero if they cover nothing.
void set_up(View view, vec4 p, vec4 q, vec4 r, bool double_sided, inout LargeTriangle large) {
    ivec2 a = snap(view, p), b = snap(view, q), c = snap(view, r);
    Box box = pixels_between(view, min(a, min(b, c)), max(a, max(b, c)));
    int orientation = winding(a, b, c);
    bool hidden = is_empty(box) || orientation == 0 || (orientation < 0 && !double_sided);
    uvec2 first_tile = (uvec2(box.first) - view.scissor_min) / TILE_SIZE;
    large.first_tile = pack_tiles(first_tile);
    large.tile_span = hidden ? 0 : pack_tiles((uvec2(box.last) - view.scissor_min) / TILE_SIZE - first_tile + 1);

    // Whole pixels step an edge function by multiples of SUBPIXELS, so flooring away the rest
    // keeps its sign at every pixel's centre.
    Edges edges = edges_of(a, orientation > 0 ? b : c, orientation > 0 ? c : b);
    ivec3 x = edges.x >> SUBPIXEL_BITS, y = edges.y >> SUBPIXEL_BITS;
    ivec3 rest = edges.per_x * (HALF_PIXEL - (edges.x & (SUBPIXELS - 1)))
               + edges.per_y * (HALF_PIXEL - (edges.y & (SUBPIXELS - 1))) - edges.bias;
    large.per_x = edges.per_x;
    large.per_y = edges.per_y;
    large.constant_wrapped = (rest >> SUBPIXEL_BITS) - edges.per_x * x - edges.per_y * y;
    large.constant_rounded = vec3(rest >> SUBPIXEL_BITS) - vec3(edges.per_x) * x - vec3(edges.per_y) * y;

    DepthPlane plane = depth_plane(a, b, c, depths_of(p, q, r));
    large.depth_origin = plane.origin;
    large.depth_slopes = plane.slopes;
    large.depth = plane.depth;
    large.min_depth = plane.min_depth;
    large.max_depth = plane.max_depth;
}

void main() {
    View view = load_view(push.view);
    vec2 guard = guard_band(view);
    uint queued = min(AT(counts, push.counts, 0).queued, push.capacity);
    for (uint slot = gl_GlobalInvocationID.x; slot < queued; slot += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        LargeTriangle large;
        large.id = AT(uints, push.queue, slot);
        Triangle triangle = triangle_with_id(push.scene, push.list, large.id);
        bool double_sided = (triangle.instance.flags & CLASS_DOUBLE_SIDED) != 0;
        large.masked = triangle.instance.flags & CLASS_MASKED;
        large.padding = 0;

        if (!needs_clipping(guard, triangle.a) && !needs_clipping(guard, triangle.b) && !needs_clipping(guard, triangle.c)) {
            set_up(view, triangle.a, triangle.b, triangle.c, double_sided, large);
            AT(new_triangles, push.triangles, slot) = large;
            continue;
        }
        polygon[0] = triangle.a;
        polygon[1] = triangle.b;
        polygon[2] = triangle.c;
        corner_count = 3;
        clip(guard);
        AT(new_triangles, push.triangles, slot).tile_span = 0;
        vec3 plane = unclipped_plane(triangle);
        for (uint i = 2; i < corner_count; i++) {
            set_up(view, polygon[0], polygon[i - 1], polygon[i], double_sided, large);
            if (large.tile_span == 0) continue;
            large.depth_origin = vec2(view.size * HALF_PIXEL);
            large.depth_slopes = plane.xy / large.depth_origin;
            large.depth = plane.z;
            uint place = i == 2 ? slot : queued + atomicAdd(AT(counts, push.counts, 0).clipped, 1);
            if (place < push.capacity) AT(new_triangles, push.triangles, place) = large;
        }
    }
}
