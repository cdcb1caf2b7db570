#version 460
// Finishes each tile: starts from what the small triangles left, draws the large ones over it in
// registers, and resolves the winning IDs into the visibility buffer.
#extension GL_EXT_control_flow_attributes : require

#include "compute/large.glsl"
#include "lib/blend.glsl"

SHARED struct DrawTiles {
    SceneTables scene;
    BufferIndex view;
    VisibleList list;
    BufferIndex keys;
    BufferIndex touched;  // In a second pass, the tiles that small triangles fell in; else NONE.
    BufferIndex farthest; // In a first pass, each thread's depth for the pyramid; else NONE.
    BufferIndex triangles;
    BufferIndex heads;
    BufferIndex links;
    StorageIndex visibility;
    OitWriter oit;
};

PUSH(DrawTiles);
WRITES(uvec2, keys);
WRITES(float, farthest);
READS(Link, links);
// Each thread owns ROWS pixels of one column.
layout(local_size_x = TILE_SIZE, local_size_y_id = 0) in;
layout(constant_id = 1) const uint ROWS = 1;
layout(constant_id = 2) const bool ANY_MASKED = false;

// Older versions of MoltenVK mistranslate an array whose length is a specialization constant.
uint ids[TILE_SIZE];
float depths[TILE_SIZE];

// Draws the listed triangles that are masked, or those that are not. Returns whether it skipped
// any.
bool draw(View view, uint link, uvec2 top, const bool masked) {
    bool skipped = false;
    vec2 top_ndc = ndc_of(view, vec2(top) + 0.5), row_step = vec2(0, 2) / vec2(view.size);
    while (link != NONE) {
        Link current = AT(links, push.links, link);
        link = current.next;
        LargeTriangle large = AT(large_triangles, push.triangles, current.triangle);
        if (ANY_MASKED && (large.masked != 0) != masked) {
            skipped = true;
            continue;
        }

        ivec3 values = edges_at(large, top);
        DepthPlane plane = DepthPlane(large.depth_origin, large.depth_slopes, large.depth, large.min_depth, large.max_depth);
        float new_depths[TILE_SIZE];
        uint wins = 0;
        [[unroll]] for (uint row = 0; row < ROWS; row++) {
            float depth = depth_at(plane, uvec2(top.x, top.y + row));
            bool nearer = depth > depths[row] || (depth == depths[row] && large.id > ids[row]);
            bool won = covers(values) && nearer;
            if (masked) {
                new_depths[row] = depth;
                wins |= won ? 1u << row : 0;
            } else {
                depths[row] = won ? depth : depths[row];
                ids[row] = won ? large.id : ids[row];
            }
            values += large.per_y;
        }

        if (masked && wins != 0) {
            Triangle triangle = triangle_with_id(push.scene, push.list, large.id);
            Material material = load_material(push.scene, triangle.instance);
            mat3 mask = mask_triangle(material, triangle.chunk, triangle.corners);
            Barycentrics planes = barycentrics_of(triangle.a, triangle.b, triangle.c);
            uvec2 decoded = decode_id(push.list, large.id);
            for (uint left = wins; left != 0; left &= left - 1) {
                uint row = findLSB(left);
                uvec2 pixel = uvec2(top.x, top.y + row);
                vec3 point = mask * weights_at(planes, top_ndc + row * row_step);
                bool is_inside = all(lessThan(pixel, view.scissor_end));
                if (!is_inside || !resolve_alpha(push.oit, material, point, pixel, decoded)) wins ^= 1u << row;
            }
            [[unroll]] for (uint row = 0; row < ROWS; row++) {
                bool won = (wins & 1u << row) != 0;
                depths[row] = won ? new_depths[row] : depths[row];
                ids[row] = won ? large.id : ids[row];
            }
        }
    }
    return skipped;
}

void main() {
    View view = load_view(push.view);
    uint tile = tile_index(view, gl_WorkGroupID.xy), head = AT(uints, push.heads, tile);
    if (push.touched != NONE && head == NONE && AT(uints, push.touched, tile) == 0) return;

    uvec2 top = first_pixel_of(view, gl_WorkGroupID.xy) + gl_LocalInvocationID.xy * uvec2(1, ROWS);
    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        uvec2 key = AT(keys, push.keys, key_index(view, top) + row * TILE_SIZE);
        ids[row] = key.x;
        depths[row] = uintBitsToFloat(key.y);
    }

    // Opaque triangles go first, to spare the texture reads of what they hide.
    if (draw(view, head, top, false)) draw(view, head, top, true);

    if (push.farthest != NONE && all(lessThan(top, view.size))) {
        float depth = depths[0];
        [[unroll]] for (uint row = 1; row < ROWS; row++) depth = top.y + row < view.size.y ? min(depth, depths[row]) : depth;
        AT(farthest, push.farthest, top.y / ROWS * view.size.x + top.x) = depth;
        // The second pass starts from what this one leaves.
        if (head != NONE) {
            [[unroll]] for (uint row = 0; row < ROWS; row++) {
                AT(keys, push.keys, key_index(view, top) + row * TILE_SIZE) = uvec2(ids[row], floatBitsToUint(depths[row]));
            }
        }
    }

    // A pixel mostly sees the cluster of the one above, which is then not looked up again.
    uint cluster_id = 0;
    uvec2 cluster_ids = uvec2(NONE);
    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        uvec2 pixel = uvec2(top.x, top.y + row);
        if (ids[row] != 0 && (ids[row] | (CLUSTER_TRIANGLES - 1)) != cluster_id) {
            cluster_id = ids[row] | (CLUSTER_TRIANGLES - 1);
            cluster_ids = decode_id(push.list, cluster_id);
        }
        if (all(lessThan(pixel, view.scissor_end))) {
            store_rg32ui(push.visibility, pixel, ids[row] == 0 ? uvec2(NONE) : cluster_ids + uvec2(0, cluster_id - ids[row]));
        }
    }
}
