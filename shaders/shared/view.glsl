// The camera. lib/view.glsl gives its conventions.
#ifndef SHARED_VIEW_GLSL
#define SHARED_VIEW_GLSL

#include "shared/indices.glsl"

SHARED struct View {
    mat4 clip_from_eye; // Includes the jitter.
    vec3 eye;
    float near;
    vec3 forward;
    uint orthographic;
    vec3 pixel_right;   // One pixel's step: at unit depth, or at any depth when orthographic.
    float far;
    vec3 pixel_down;
    float lod_error;    // In pixels; 0 draws the exact geometry.
    vec2 axis_pixel;    // Where the view axis meets the picture, after jitter.
    uvec2 size;
    uvec2 scissor_min;
    uvec2 scissor_end;
    vec2 point_sizes;   // The least and the greatest, in pixels. Between them, a point is as wide as its spacing.
    float line_width;
    float splat_near;   // The depth below which a splat's centre is culled.
};

#endif
