#version 460
// Traces paths with ray queries.
#extension GL_EXT_ray_query : require

#include "path/trace_query.glsl"
#include "path/integrator.glsl"
#include "lib/pixels.glsl"

void main() {
    trace_column(gl_GlobalInvocationID.xy);
}
