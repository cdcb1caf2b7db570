#version 460
// Closest hit: reports the triangle, its barycentrics and the distance.
#extension GL_EXT_ray_tracing : require

#include "path/shared.glsl"

layout(location = 0) rayPayloadInEXT RayPayload payload;
hitAttributeEXT vec2 barycentrics;

void main() {
    payload.ids = ids_of_hit(push.rays, gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID);
    payload.barycentrics = barycentrics;
    payload.distance = gl_HitTEXT;
}
