// The camera, for rasterizers and for rays.
//
// Eye space is scene space with the eye at its origin. Depth is reversed: 1 at the near plane,
// falling to 0. Pixel coordinates run right and down, with centres at +0.5.
#ifndef LIB_VIEW_GLSL
#define LIB_VIEW_GLSL

#include "lib/bindless.glsl"
#include "shared/view.glsl"

READS(View, views);

View load_view(BufferIndex view) {
    return AT(views, view, 0);
}

vec2 ndc_of(View view, vec2 position) {
    return position * 2 / vec2(view.size) - 1;
}

// A ray in scene space. The direction has unit depth, so distance along the ray is depth.
struct Ray {
    vec3 origin;
    vec3 direction;
};

Ray camera_ray(View view, uvec2 pixel) {
    vec2 steps = vec2(pixel) + 0.5 - view.axis_pixel;
    vec3 offset = steps.x * view.pixel_right + steps.y * view.pixel_down;
    return view.orthographic != 0 ? Ray(view.eye + offset, view.forward) : Ray(view.eye, view.forward + offset);
}

// Where a point in eye space lies in the picture, in pixels. One behind the eye lies far outside it.
vec2 project(View view, vec3 point) {
    float depth = view.orthographic != 0 ? 1 : max(dot(point, view.forward), view.near);
    vec2 squared_steps = vec2(dot(view.pixel_right, view.pixel_right), dot(view.pixel_down, view.pixel_down));
    return view.axis_pixel + vec2(dot(point, view.pixel_right), dot(point, view.pixel_down)) / (squared_steps * depth);
}

#endif
