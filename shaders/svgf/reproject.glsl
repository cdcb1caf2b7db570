// Where a pixel's light lay in the frame before, for what does not move with its first surface: the image
// in a mirror or in glass, and a glossy reflection.
#ifndef SVGF_REPROJECT_GLSL
#define SVGF_REPROJECT_GLSL

#include "svgf/shared.glsl"

// The motion vector of a virtual image that lies this far behind the pixel's first surface. It is exact
// for a flat mirror that stands still.
vec2 virtual_motion(Reprojection reprojection, View view, uvec2 pixel, vec4 motion, float distance) {
    View previous_view = load_view(reprojection.previous.view);
    Ray ray = camera_ray(view, pixel);
    vec4 to_previous = reprojection.previous_from_scene;
    vec3 surface = (ray.origin + ray.direction * motion.z) * to_previous.w + to_previous.xyz - previous_view.eye;
    return motion.xy + project(previous_view, surface + normalize(ray.direction) * distance * to_previous.w) - project(previous_view, surface);
}

// The distance from `point` to what the frame before saw at a position in its G-buffer, and the
// Gauss-Newton step that leads nearer to it.
float match_point(StorageIndex g_buffer, uvec2 size, vec3 point, vec2 position, out vec2 step) {
    ivec2 corner = ivec2(floor(position));
    vec3 corners[4];
    for (int tap = 0; tap < 4; tap++) corners[tap] = load_g_buffer(g_buffer, clamp_pixel(corner + ivec2(tap & 1, tap >> 1), size)).position;
    vec2 within = position - corner;
    vec3 top = mix(corners[0], corners[1], within.x), bottom = mix(corners[2], corners[3], within.x);
    vec3 error = point - mix(top, bottom, within.y);
    mat2x3 jacobian = mat2x3(mix(corners[1] - corners[0], corners[3] - corners[2], within.y), bottom - top);
    float scale = 1 / max(length(jacobian[0]) + length(jacobian[1]), 1e-12);
    jacobian *= scale;
    step = clamp(inverse(transpose(jacobian) * jacobian + mat2(1e-4)) * (error * jacobian) * scale, -8, 8);
    // Across an edge, the interpolated point lies on neither surface.
    float min_error = length(error);
    for (int tap = 0; tap < 4; tap++) min_error = min(min_error, distance(point, corners[tap]));
    return min_error;
}

// The motion vector of a point that is seen in mirrors or through glass of any shape: a search of the
// previous G-buffer, in the spirit of Zimmer et al., "Path-space Motion Estimation and Decomposition for
// Robust Animation Filtering" (2015). It starts from the virtual image, and from the first surface.
vec2 search_motion(Reprojection reprojection, StorageIndex g_buffer, View view, uvec2 pixel, vec4 motion, vec3 point) {
    vec2 best = motion.xy, best_step = vec2(0), image = virtual_motion(reprojection, view, pixel, motion, motion.w);
    if (distance(image, best) < 1e-3 && reprojection.previous.instances == NONE) return best;
    float min_error = 1e30, scale = float(view.size.y) / reprojection.history_size.y;
    for (int attempt = 0; attempt < 5; attempt++) {
        vec2 guess = attempt == 0 ? image : attempt == 1 ? motion.xy : best + best_step * scale, step;
        vec2 position = history_position(vec2(pixel) + 0.5 + guess - reprojection.jitter_change, view.size, reprojection.history_size);
        float error = match_point(g_buffer, reprojection.history_size, point, position, step);
        best_step *= attempt < 2 ? 1 : 0.5;
        // A guess has to be clearly better, or the motion of a flat mirror would tremble.
        if (error < 0.5 * min_error) {
            min_error = error;
            best = guess;
            best_step = step;
        }
    }
    return best;
}

// How far behind its surface a glossy reflection seems to lie. A convex surface draws the image closer, as
// the mirror equation says, and a rough one blurs it until it moves with the surface.
float reflection_depth(PathImages paths, uvec2 size, ivec2 pixel, GBufferSample texel, float footprint) {
    float sharpness = 1 - smoothstep(0.15, 0.45, texel.roughness);
    if (sharpness == 0) return 0;
    float inverse_distances = 0, rays = 0, curvature = 0, neighbours = 0;
    for (int tap = 0; tap < 9; tap++) {
        uvec2 other = clamp_pixel(pixel + ivec2(tap % 3, tap / 3) - 1, size);
        GBufferSample neighbour = load_g_buffer(paths.g_buffer, other);
        if (surface_weight(texel, footprint, neighbour, 1) < 0.5) continue;
        float ray_length = load_rgba32f(paths.signals[SIGNAL_SPECULAR], other).a;
        inverse_distances += ray_length > 0 ? 1 / ray_length : 0;
        rays += float(ray_length > 0);
        curvature += distance(neighbour.normal, texel.normal);
        neighbours += distance(neighbour.position, texel.position);
    }
    return rays > 0 ? sharpness / (inverse_distances / rays + 2 * curvature / max(neighbours, 1e-12)) : 0;
}

#endif
