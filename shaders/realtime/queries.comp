#version 460
// Traces real-time lighting with ray queries.
#extension GL_EXT_ray_query : require

#include "path/trace_query.glsl"
#include "realtime/integrator.glsl"
#include "lib/pixels.glsl"

void main() {
    trace_pixel(gl_GlobalInvocationID.xy);
}
