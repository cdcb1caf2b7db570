// Rasterizes points and lines, after Schütz, Kerbl and Wimmer, "Software Rasterization of 2 Billion Points in Real
// Time" (2022): a workgroup culls a batch, and each thread keeps its nearest fragments with an atomic maximum.
//
// The operations are in the order of crates/cpu/src/points/, so that both cover the same pixels.
#include "lib/cull.glsl"
#include "points/runs.glsl"

SHARED struct DrawPoints {
    SceneTables scene;
    BufferIndex view;
    PointRuns runs;
    uint second_pass; // Without 64-bit atomics, whether depths are done and IDs are due.
    BufferIndex keys;
};

PUSH(DrawPoints);
layout(local_size_x_id = 0) in;

void depth_test_and_write(uint index, uint depth, uint id);

// The pixels whose centres lie within `half_size` of a point, as the first and the one after the last.
uvec2 span(float centre, float half_size, uint low, uint high) {
    precise vec2 ends = centre + (0.5 + vec2(-half_size, half_size));
    return uvec2(clamp(floor(ends), float(low), float(high)));
}

// A point's pixel coordinates, its reversed depth, and the reciprocal of its w.
vec4 to_screen(View view, vec4 clip) {
    precise float inverse_w = 1 / clip.w;
    precise vec2 half_size = vec2(view.size) / 2, at = clip.xy * inverse_w * half_size + half_size;
    precise float depth = clip.z * inverse_w;
    return vec4(at, depth, inverse_w);
}

// `spacing` is the distance to the point's neighbours, in pixels at a w of 1.
void draw_point(View view, vec4 clip, float spacing, uint id) {
    if (!(clip.z > 0 && clip.z <= clip.w)) return;
    vec4 at = to_screen(view, clip);
    precise float size = clamp(spacing > 0 ? spacing * at.w : ISOLATED_POINT_SIZE, view.point_sizes.x, view.point_sizes.y);
    uvec2 columns = span(at.x, size / 2, view.scissor_min.x, view.scissor_end.x);
    uvec2 rows = span(at.y, size / 2, view.scissor_min.y, view.scissor_end.y);
    for (uvec2 pixel = uvec2(columns.x, columns.x < columns.y ? rows.x : rows.y); pixel.y < rows.y;) {
        depth_test_and_write(key_index(view, pixel), floatBitsToUint(at.z), id);
        pixel = pixel.x + 1 < columns.y ? pixel + uvec2(1, 0) : uvec2(columns.x, pixel.y + 1);
    }
}

// Clips a segment to the frustum, widened by `margin` (Liang and Barsky 1984), and steps along its major axis.
void draw_line(View view, vec2 margin, vec4 a, vec4 b, uint id) {
    vec2 kept = vec2(0, 1);
    for (uint plane = 0; plane < 5; plane++) {
        uint axis = plane / 2;
        float side = plane % 2 == 0 ? -1 : 1, reach = axis == 0 ? margin.x : axis == 1 ? margin.y : 1;
        precise float from = a.w * reach + a[axis] * side, to = b.w * reach + b[axis] * side, t = from / (from - to);
        if (from < 0 && to < 0) return;
        if (from < 0) kept.x = max(kept.x, t);
        if (to < 0) kept.y = min(kept.y, t);
    }
    precise vec4 first = a + (b - a) * kept.x, last = a + (b - a) * kept.y;
    if (!(kept.x <= kept.y && min(first.w, last.w) > 0)) return;
    vec3 from = to_screen(view, first).xyz, to = to_screen(view, last).xyz;
    bool is_steep = abs(to.y - from.y) > abs(to.x - from.x);
    uvec2 low = is_steep ? view.scissor_min.yx : view.scissor_min, high = is_steep ? view.scissor_end.yx : view.scissor_end;
    if (is_steep) {
        from = from.yxz;
        to = to.yxz;
    }
    precise vec3 step = to - from;
    precise float inverse = step.x != 0 ? 1 / step.x : 0, slope = step.y * inverse;
    precise float half_width = view.line_width / 2, half_across = half_width * sqrt(1 + slope * slope);
    uint end = span(max(from.x, to.x), half_width, low.x, high.x).y;
    for (uint along = span(min(from.x, to.x), half_width, low.x, high.x).x; along < end; along++) {
        precise float t = clamp((float(along) + 0.5 - from.x) * inverse, 0, 1);
        precise vec2 at = from.yz + step.yz * t;
        uvec2 across = span(at.x, half_across, low.y, high.y);
        for (; across.x < across.y; across.x++) {
            uvec2 pixel = is_steep ? uvec2(across.x, along) : uvec2(along, across.x);
            depth_test_and_write(key_index(view, pixel), floatBitsToUint(max(at.y, 1e-30)), id);
        }
    }
}

bool is_culled(mat4 clip_from_object, vec2 margin, vec4 sphere) {
    mat4 rows = transpose(clip_from_object);
    bool is_outside = false;
    for (uint i = 0; i < 5; i++) {
        vec4 plane = rows[3] * (i < 2 ? margin.x : i < 4 ? margin.y : 1) + rows[i / 2] * (i % 2 == 0 ? -1 : 1);
        is_outside = is_outside || is_behind_plane(plane, vec4(sphere.xyz, 1.001 * sphere.w));
    }
    return is_outside;
}

void main() {
    View view = load_view(push.view);
    precise vec2 margin = 1 + 2 * (max(view.point_sizes.y, view.line_width) + 1) / vec2(view.size);
    for (uint batch = gl_WorkGroupID.x; batch < push.runs.batch_count; batch += gl_NumWorkGroups.x) {
        PointRun run = run_of(push.runs, batch);
        Instance instance = load_instance(push.scene, run.instance);
        Cluster cluster = load_cluster(push.scene, instance, batch - run.first_batch);
        mat4 clip_from_object = clip_matrix_of(view, instance);
        if (is_culled(clip_from_object, margin, cluster.sphere)) continue;

        Chunk chunk = load_chunk(push.scene, instance, cluster.first_triangle);
        mat3 basis = basis_of(instance);
        float scale = (length(basis[0]) + length(basis[1]) + length(basis[2])) / 3;
        float spacing = cluster.cone_cutoff * scale / length(view.pixel_down);
        bool is_line = (instance.flags & FLAG_LINES) != 0;
        for (uint element = gl_LocalInvocationID.x; element < cluster.triangle_count; element += gl_WorkGroupSize.x) {
            uint vertex = cluster.first_vertex + (is_line ? 2 * element : element), id = batch << CLUSTER_BITS | element;
            vec4 clip = to_clip(clip_from_object, load_position(chunk, vertex));
            if (is_line) {
                draw_line(view, margin, clip, to_clip(clip_from_object, load_position(chunk, vertex + 1)), id);
            } else {
                draw_point(view, clip, spacing, id);
            }
        }
    }
}
