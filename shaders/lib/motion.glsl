// Motion vectors: where the point that a pixel shows was in the frame before.
#ifndef LIB_MOTION_GLSL
#define LIB_MOTION_GLSL

#include "lib/surface.glsl"
#include "shared/motion.glsl"

SHARED struct PreviousFrame {
    BufferIndex view;      // It has this frame's size and jitter, so that neither counts as motion.
    BufferIndex instances; // NONE if nothing has moved.
    BufferIndex chunk_starts;
    BufferIndex positions;
};

READS(PreviousInstance, previous_instances);

vec3 interpolate_position(Chunk chunk, Hit hit) {
    vec3 first = load_position(chunk, hit.corners.x);
    return first + (load_position(chunk, hit.corners.y) - first) * hit.weights.y
                 + (load_position(chunk, hit.corners.z) - first) * hit.weights.z;
}

// A hit's point in the scene space of the frame before, less `eye`.
vec3 previous_position(PreviousFrame previous, uvec2 ids, Hit hit, vec3 eye) {
    Instance instance = hit.instance;
    Chunk chunk = hit.chunk;
    if (previous.instances != NONE) {
        PreviousInstance earlier = AT(previous_instances, previous.instances, ids.x);
        instance.rows = earlier.rows;
        if (earlier.first_chunk != NONE) {
            chunk.page = previous.positions;
            chunk.positions = AT(uints, previous.chunk_starts, earlier.first_chunk + (ids.y >> CHUNK_BITS));
        }
    }
    return basis_of(instance) * interpolate_position(chunk, hit) + (origin_of(instance) - eye);
}

// The way in pixels from a hit's point to where it was. Both ends are projected, since a rasterizer
// may name a triangle that the pixel's centre just misses.
vec2 motion_vector(PreviousFrame previous, View view, uvec2 ids, Hit hit) {
    View earlier = load_view(previous.view);
    vec3 point = basis_of(hit.instance) * interpolate_position(hit.chunk, hit) + (origin_of(hit.instance) - view.eye);
    return project(earlier, previous_position(previous, ids, hit, earlier.eye)) - project(view, point);
}

// The motion vector of the background, which moves as the environment map does.
vec2 background_motion(PreviousFrame previous, View view, uvec2 pixel) {
    vec3 direction = camera_ray(view, pixel).direction;
    return project(load_view(previous.view), direction) - project(view, direction);
}

#endif
