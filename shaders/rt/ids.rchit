#version 460
// Closest hit: reports the instance and the triangle.
#extension GL_EXT_ray_tracing : require

#include "lib/camera_rays.glsl"

layout(location = 0) rayPayloadInEXT uvec2 ids;

void main() {
    ids = ids_of_hit(push.rays, gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID);
}
