// The punctual lights, and after them the sun, for a pass with uses = ["lights"].
#ifndef USER_LIGHTS_GLSL
#define USER_LIGHTS_GLSL

#include "lib/punctual.glsl"
#include "user/scene.glsl"

struct api_IncidentLight {
    vec3 direction;
    float distance;
    vec3 irradiance;
};

int api_count_lights() {
    return int(PASS_SCENE.light_count) + int(PASS_SCENE.sun_irradiance > 0);
}

api_IncidentLight api_light_at(int index, vec3 position) {
    float radius = PASS_FRAME.scene_radius;
    if (uint(index) >= PASS_SCENE.light_count) {
        float irradiance = uint(index) == PASS_SCENE.light_count ? PASS_SCENE.sun_irradiance : 0;
        return api_IncidentLight(PASS_SCENE.sun_direction, 1e9 * radius, vec3(irradiance));
    }
    IncidentLight light = incident_light(AT(lights, PASS_SCENE.light_table, index), api_scene_from_world(position));
    return api_IncidentLight(light.direction, light.distance * radius, light.irradiance);
}

#endif
