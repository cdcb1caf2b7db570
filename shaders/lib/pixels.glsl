// The workgroup of a compute shader that runs once for each pixel, as `dispatch_pixels` expects.
#ifndef LIB_PIXELS_GLSL
#define LIB_PIXELS_GLSL

#include "lib/bindless.glsl"

SHARED const uint PIXEL_GROUP = 8;

layout(local_size_x = PIXEL_GROUP, local_size_y = PIXEL_GROUP) in;

#endif
