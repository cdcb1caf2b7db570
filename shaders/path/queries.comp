#version 460
// Traces paths with ray queries.
#extension GL_EXT_ray_query : require

#include "path/shared.glsl"
#include "path/integrator.glsl"
#include "lib/pixels.glsl"

void trace(vec3 origin, vec3 direction, float reach, bool any_will_do, inout Probe probe) {
    rayQueryEXT query;
    uint flags = any_will_do ? gl_RayFlagsTerminateOnFirstHitEXT : 0;
    rayQueryInitializeEXT(query, ACCEL(push.rays.top_level), flags, 0xff, origin, 0, direction, reach);
    while (rayQueryProceedEXT(query)) {
        if (stops(probe, IDS_OF(push.rays, query, false), rayQueryGetIntersectionBarycentricsEXT(query, false))) {
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) {
        probe.ids = uvec2(NONE);
    } else if (!any_will_do) {
        probe.ids = IDS_OF(push.rays, query, true);
        probe.later = rayQueryGetIntersectionBarycentricsEXT(query, true);
        probe.distance = rayQueryGetIntersectionTEXT(query, true);
    }
}

void main() {
    trace_column(gl_GlobalInvocationID.xy);
}
