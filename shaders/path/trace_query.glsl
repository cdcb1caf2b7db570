// `trace`, with a ray query.
#ifndef PATH_TRACE_QUERY_GLSL
#define PATH_TRACE_QUERY_GLSL

#include "path/shared.glsl"

void trace(vec3 origin, vec3 direction, float t_max, bool first_hit_only, inout RayPayload payload) {
    rayQueryEXT query;
    uint flags = first_hit_only ? gl_RayFlagsTerminateOnFirstHitEXT : 0;
    rayQueryInitializeEXT(query, ACCEL(push.rays.tlas), flags, 0xff, origin, 0, direction, t_max);
    while (rayQueryProceedEXT(query)) {
        if (accepts_hit(payload, IDS_OF(push.rays, query, false),
                        rayQueryGetIntersectionBarycentricsEXT(query, false), direction)) {
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) {
        payload.ids = uvec2(NONE);
    } else if (!first_hit_only) {
        payload.ids = IDS_OF(push.rays, query, true);
        payload.barycentrics = rayQueryGetIntersectionBarycentricsEXT(query, true);
        payload.distance = rayQueryGetIntersectionTEXT(query, true);
    }
}

#endif
