// Punctual lights, as KHR_lights_punctual defines them.
#ifndef LIB_PUNCTUAL_GLSL
#define LIB_PUNCTUAL_GLSL

#include "lib/bindless.glsl"
#include "shared/shading.glsl"

READS(Light, lights);

// A punctual light's irradiance at a point, on a surface that faces it.
struct IncidentLight {
    vec3 direction; // Towards the light.
    float distance;
    vec3 irradiance;
};

IncidentLight incident_light(Light light, vec3 position) {
    vec3 offset = light.position - position * light.is_local;
    float distance_squared = max(dot(offset, offset), 1e-14);
    vec3 wi = offset * inversesqrt(distance_squared);
    float range_ratio_squared = distance_squared * light.inverse_range * light.inverse_range;
    float cone = clamp(dot(light.cone_axis, wi) + light.cone_offset, 0, 1);
    vec3 irradiance = light.intensity
        * (max(1 - range_ratio_squared * range_ratio_squared, 0) * cone * cone / distance_squared);
    return IncidentLight(wi, light.is_local != 0 ? sqrt(distance_squared) : 1e9, irradiance);
}

#endif
