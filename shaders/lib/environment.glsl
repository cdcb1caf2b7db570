// What surrounds the scene besides the environment map: the background, the sun and the ground.
#ifndef LIB_ENVIRONMENT_GLSL
#define LIB_ENVIRONMENT_GLSL

#include "lib/lights.glsl"
#include "shared/lights.glsl"

SHARED struct Environment {
    vec3 background;
    uint shows_sky;
    Sun sun;
    GroundPlane ground;
    SampledIndex ground_shadow; // NONE if there is no ground.
    uint is_transparent;
    uint padding[2];
};

READS(Environment, environments);

// The radiance of the sun's disc along a unit vector.
float sun_radiance(Sun sun, vec3 direction) {
    vec3 offset = direction - sun.direction;
    return dot(offset, offset) < SUN_RADIUS * SUN_RADIUS ? sun.irradiance / (PI * SUN_RADIUS * SUN_RADIUS) : 0;
}

// The fraction of the light that the scene keeps from the point of the ground that a ray meets.
float ground_shadow(Environment environment, Sky sky, Ray ray) {
    vec3 from = ray.origin - environment.ground.centre, direction = ray.direction;
    if (sky.z_up != 0) {
        from = from.xzy;
        direction = direction.xzy;
    }
    if (environment.ground_shadow == NONE || direction.y >= 0) return 0;
    // Homogeneous coordinates keep a ray towards the horizon finite.
    vec2 point = direction.xz * from.y - from.xz * direction.y;
    float reach = environment.ground.reach * direction.y;
    vec2 uv = 0.5 + 0.5 * point * inversesqrt(point * point + reach * reach + 1e-30);
    return sample_level(environment.ground_shadow, sky.albedos.with, uv, 0).r;
}

// What a camera ray sees behind the scene: radiance, and in alpha the ground's shadow.
vec4 backdrop_along(Environment environment, Sky sky, Ray ray) {
    vec3 radiance = environment.background;
    if (environment.shows_sky != 0) {
        radiance = sky_radiance(sky, ray.direction) + sun_radiance(environment.sun, normalize(ray.direction));
    }
    float shadow = ground_shadow(environment, sky, ray);
    return vec4(radiance * (1 - shadow), shadow);
}

#endif
