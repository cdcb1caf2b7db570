// Rasterizes small triangles, one to a thread, and queues the rest for the tiles.
//
// The including shader defines how a fragment is kept, which depends on the device's atomics.
#ifndef COMPUTE_SMALL_GLSL
#define COMPUTE_SMALL_GLSL

#extension GL_EXT_control_flow_attributes : require

#include "compute/rules.glsl"
#include "lib/blend.glsl"

SHARED struct DrawSmall {
    SceneTables scene;
    BufferIndex view;
    VisibleList list;
    uint first_class;
    uint end_class;
    uint second_pass;    // Without 64-bit atomics: depth is settled, and IDs are now written.
    BufferIndex keys;
    BufferIndex touched; // A flag for each tile, or NONE.
    BufferIndex counts;
    BufferIndex queue;
    uint queue_capacity;
    OitWriter oit;
};

PUSH(DrawSmall);
WRITES(RasterCounts, counts);
WRITES(uint, queues);
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const bool MASKED = false;
// The widest small triangle, in pixels. Up to 64, edge functions fit in 32 bits.
layout(constant_id = 2) const int SMALL_SIZE = 8;

void depth_test_and_write(uint index, uint depth, uint id);

void queue(uint id) {
    if (push.second_pass != 0) return;
    uint slot = atomicAdd(AT(counts, push.counts, 0).queued, 1);
    if (slot < push.queue_capacity) AT(queues, push.queue, slot) = id;
}

// Rasterizes a triangle whose snapped corners are counter-clockwise.
void rasterize(View view, Triangle triangle, ivec2 a, ivec2 b, ivec2 c, DepthPlane plane, Box box, uint id) {
    Material material;
    mat3 mask;
    Barycentrics planes;
    uvec2 ids;
    if (MASKED) {
        ids = decode_id(push.list, id);
        material = load_material(push.scene, triangle.instance);
        mask = mask_triangle(material, triangle.chunk, triangle.corners);
        planes = barycentrics_of(triangle.a, triangle.b, triangle.c);
    }

    Edges edges = edges_of(a, b, c);
    ivec2 centre = box.first * SUBPIXELS + HALF_PIXEL;
    ivec3 row = edges.per_x * (centre.x - edges.x) + edges.per_y * (centre.y - edges.y);
    ivec3 right = edges.per_x * SUBPIXELS, down = edges.per_y * SUBPIXELS;
    row -= edges.bias;

    // The box is walked as one line of pixels, so that threads whose boxes differ in shape stay in
    // step. Coverage is found for 32 of them before any is drawn, so that threads draw together too.
    ivec2 size = box.last - box.first + 1;
    float rows_per_pixel = 1.0 / size.x;
    ivec3 values = row;
    int column = 0;
    for (int start = 0; start < size.x * size.y; start += 32) {
        int count = min(size.x * size.y - start, 32);
        uint covered = 0;
        for (int first_bit = 0; first_bit < count; first_bit += 4) {
            [[unroll]] for (int bit = 0; bit < 4; bit++) {
                covered |= uint(covers(values)) << (first_bit + bit);
                bool wraps = ++column == size.x;
                column = wraps ? 0 : column;
                row = wraps ? row + down : row;
                values = wraps ? row : values + right;
            }
        }
        for (covered &= ~0u >> (32 - count); covered != 0; covered &= covered - 1) {
            int place = start + findLSB(covered);
            int y = int((place + 0.5) * rows_per_pixel), x = place - y * size.x;
            uvec2 pixel = uvec2(box.first + ivec2(x, y));
            uint index = key_index(view, pixel), depth = floatBitsToUint(depth_at(plane, pixel));
            if (MASKED) {
                // An early depth test spares the texture read. Keys only grow, so a stale one is safe; but the OIT lists
                // must not depend on timing.
                bool uses_oit = (material.flags & push.oit.material_flags) != 0;
                if (!uses_oit && depth < AT(uints, push.keys, index * 2 + 1)) continue;
                vec3 point = mask * weights_at(planes, ndc_of(view, vec2(pixel) + 0.5));
                if (!resolve_alpha(push.oit, material, point, pixel, ids)) continue;
            }
            if (push.touched != NONE) atomicOr(AT(queues, push.touched, index / (TILE_SIZE * TILE_SIZE)), 1u);
            depth_test_and_write(index, depth, id);
        }
    }
}

void draw(View view, Triangle triangle, uint id) {
    vec2 guard = guard_band(view);
    if (needs_clipping(guard, triangle.a) || needs_clipping(guard, triangle.b) || needs_clipping(guard, triangle.c)) {
        bool too_near = triangle.a.z > triangle.a.w && triangle.b.z > triangle.b.w && triangle.c.z > triangle.c.w;
        if (!too_near) queue(id);
        return;
    }
    ivec2 a = snap(view, triangle.a), b = snap(view, triangle.b), c = snap(view, triangle.c);
    ivec2 low = min(a, min(b, c)), high = max(a, max(b, c));
    Box box = pixels_between(view, low, high);
    int orientation = winding(a, b, c);
    bool double_sided = (triangle.instance.flags & CLASS_DOUBLE_SIDED) != 0;
    if (is_empty(box) || orientation == 0 || (orientation < 0 && !double_sided)) return;

    if (any(greaterThan(high - low, ivec2(SMALL_SIZE * SUBPIXELS)))) {
        queue(id);
    } else {
        DepthPlane plane = depth_plane(a, b, c, depths_of(triangle.a, triangle.b, triangle.c));
        bool front = orientation > 0;
        rasterize(view, triangle, a, front ? b : c, front ? c : b, plane, box, id);
    }
}

void main() {
    View view = load_view(push.view);
    uint first = class_start(push.list.ranges, push.first_class);
    uint end = class_start(push.list.ranges, push.end_class);
    for (uint slot = first + gl_WorkGroupID.x; slot < end; slot += gl_NumWorkGroups.x) {
        VisibleCluster cluster = AT(visible_clusters, push.list.clusters, slot);
        Instance instance = load_instance(push.scene, cluster.instance);
        Chunk chunk = load_chunk(push.scene, instance, cluster.first_triangle);
        mat4 clip_from_object = AT(instance_views, push.list.instance_views, cluster.instance).clip_from_object;
        for (uint i = gl_LocalInvocationID.x; i < cluster.triangle_count; i += gl_WorkGroupSize.x) {
            draw(view, load_triangle(instance, chunk, clip_from_object, cluster.first_triangle + i),
                 encode_id(slot, i));
        }
    }
}

#endif
