#version 460
// Puts each pixel's nearest point or line into the visibility buffer, unless the triangle there hides it.

#include "lib/pixels.glsl"
#include "lib/surface.glsl"
#include "points/runs.glsl"
#include "shared/oit.glsl"

SHARED struct ResolvePoints {
    SceneTables scene;
    BufferIndex view;
    PointRuns runs;
    BufferIndex keys;
    StorageIndex visibility;
};

PUSH(ResolvePoints);
READS(uvec2, keys);

// A point is wider than the place whose depth it has. So it shows if it is in front of the triangle's plane, and one
// that lies on a sloping surface is not cut in half.
bool is_hidden(View view, Hit point, Hit surface) {
    vec3 offset = point.position - surface.position;
    float height = dot(offset, surface.face_normal) * (dot(surface.face_normal, surface.wo) < 0 ? -1 : 1);
    return dot(offset, view.forward) > 0 && height < -COINCIDENT_DEPTH * dot(surface.position, view.forward);
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = view.scissor_min + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.scissor_end))) return;
    uvec2 key = AT(keys, push.keys, key_index(view, pixel));
    if (key.y == 0) return;

    uint batch = key.x >> CLUSTER_BITS;
    PointRun run = run_of(push.runs, batch);
    Cluster cluster = load_cluster(push.scene, load_instance(push.scene, run.instance), batch - run.first_batch);
    uvec2 ids = uvec2(run.instance, cluster.first_triangle + (key.x & (CLUSTER_TRIANGLES - 1)));
    uvec2 surface = load_rg32ui(push.visibility, pixel);
    if (surface.x != NONE && is_hidden(view, reconstruct_hit(push.scene, view, pixel, ids),
                                       reconstruct_hit(push.scene, view, pixel, surface))) return;
    store_rg32ui(push.visibility, pixel, ids);
}
