// The path tracer, with next-event estimation (NEE), multiple importance sampling (MIS) and Russian
// roulette. A path starts at the visibility buffer, whichever pipeline drew it.
//
// crates/cpu/src/path/ is the same integrator in Rust.
#ifndef PATH_INTEGRATOR_GLSL
#define PATH_INTEGRATOR_GLSL

#include "path/film.glsl"
#include "path/vertex.glsl"

// The pixels of a column that one thread takes. It starts a new path as soon as one ends, so on a
// device with few, wide threads a long path does not leave the other lanes idle.
layout(constant_id = 2) const uint ROWS = 1;

// Records the denoiser's albedo and normal at the first surface past mirrors and clear glass.
void record_guides(inout Path path, Bsdf bsdf) {
    if (path.result.normal != vec3(0) || (bsdf.base.is_mirror && bsdf.lobe_probabilities.x + bsdf.lobe_probabilities.w < 0.1)) return;
    path.result.albedo = min(path.throughput / path.eta_scale * total_albedo(bsdf), 1);
    path.result.normal = bsdf.normal;
}

// Adds the emission at the path's hit, scatters there, and traces the next ray. Returns whether the
// path continues.
bool extend_path(Tracing tracing, inout Path path) {
    RayHit ray_hit = load_path_hit(path);
    if (!add_emission(tracing, path, ray_hit)) return false;
    Vertex vertex = make_vertex(tracing, path, ray_hit);
    BsdfSample sampled = straight_through(path);
    if (!vertex.boundary.is_false) {
        record_guides(path, vertex.bsdf);
        sample_lights_nee(tracing, path, vertex, light_kinds(tracing));
        vec2 choices = next_2d(path.rng);
        sampled = scatter(tracing, path, vertex, choices.x);
        if (!survives_roulette(path, choices.y)) return false;
    }
    return trace_segment(tracing, path, vertex, sampled);
}

// Traces a path for each of a thread's ROWS pixels. `column` counts in pixels across the scissor,
// and in runs of ROWS down it.
void trace_column(uvec2 column) {
    View view = load_view(push.view);
    Tracing tracing = AT(tracings, push.tracing, 0);
    uvec2 pixel = view.scissor_min + column * uvec2(1, ROWS);
    uint end = pixel.x < view.scissor_end.x ? min(pixel.y + ROWS, view.scissor_end.y) : 0;

    Path path;
    bool is_alive = false;
    while (pixel.y < end) {
        if (!is_alive) is_alive = begin_path(tracing, view, pixel, sampler_for(pixel, tracing.sample_index, tracing.seed), path);
        if (is_alive) is_alive = extend_path(tracing, path);
        if (!is_alive) {
            add_sample(pixel, path.result, tracing.sample_index);
            pixel.y++;
        }
    }
}

#endif
