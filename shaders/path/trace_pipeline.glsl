// `trace`, with the ray-tracing pipeline whose hit and miss shaders are in this folder.
#ifndef PATH_TRACE_PIPELINE_GLSL
#define PATH_TRACE_PIPELINE_GLSL

#include "path/shared.glsl"

layout(location = 0) rayPayloadEXT RayPayload traced_payload;

void trace(vec3 origin, vec3 direction, float t_max, bool first_hit_only, inout RayPayload payload) {
    uint flags = first_hit_only ? gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT : 0;
    traced_payload = payload;
    traceRayEXT(ACCEL(push.rays.tlas), flags, 0xff, 0, 0, payload.is_shadow ? 1 : 0, origin, 0, direction, t_max, 0);
    payload = traced_payload;
}

#endif
