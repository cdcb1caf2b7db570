// The sky and punctual lights.
#ifndef LIB_LIGHTS_GLSL
#define LIB_LIGHTS_GLSL

#include "lib/bsdf.glsl"

// The images of a `PrefilteredEnvironment`, and the table that the material needs to reflect them.
SHARED struct Sky {
    SampledIndex radiance;
    SampledIndex glossy;
    SampledIndex diffuse;
    SamplerIndex with;
    float glossy_levels;
    float scale;         // The images were divided by this, to fit half floats.
    uint z_up;           // The top of the sky is +Z, not +Y.
    Albedos albedos;
};

// In scene space, and in the units of KHR_lights_punctual.
SHARED struct Light {
    vec3 position;       // For a directional light, the unit vector towards it.
    float is_local;      // 0 for a directional light, else 1.
    vec3 cone_axis;      // Scaled so that the falloff is dot(cone_axis, to_light) + cone_offset.
    float cone_offset;
    vec3 intensity;
    float inverse_range;
};

READS(Light, lights);

vec2 sky_uv(Sky sky, vec3 direction) {
    if (sky.z_up != 0) direction = vec3(direction.x, direction.z, -direction.y);
    // atan is undefined at the poles.
    float turn = direction.x == 0 && direction.z == 0 ? 0 : atan(direction.z, direction.x);
    return vec2(0.5 + turn / (2 * PI), 0.5 - atan(direction.y, length(direction.xz)) / PI);
}

vec3 sky_direction(Sky sky, vec2 uv) {
    float turn = (uv.x - 0.5) * 2 * PI, ring = sin(uv.y * PI);
    vec3 direction = normalize(vec3(ring * cos(turn), cos(uv.y * PI), ring * sin(turn)));
    return sky.z_up != 0 ? vec3(direction.x, -direction.z, direction.y) : direction;
}

vec3 sky_at(Sky sky, vec2 uv) {
    return sample_level(sky.radiance, sky.with, uv, 0).rgb * sky.scale;
}

vec3 sky_radiance(Sky sky, vec3 direction) {
    return sky_at(sky, sky_uv(sky, direction));
}

// Over π.
vec3 sky_irradiance(Sky sky, vec3 normal) {
    return sample_level(sky.diffuse, sky.with, sky_uv(sky, normal), 0).rgb * sky.scale;
}

vec3 sky_blurred(Sky sky, vec3 direction, float roughness) {
    vec2 uv = sky_uv(sky, direction);
    float blur = sqrt(roughness) * sky.glossy_levels;
    vec3 glossy = sample_level(sky.glossy, sky.with, uv, max(blur - 1, 0)).rgb * sky.scale;
    if (blur < 1) glossy = mix(sky_at(sky, uv), glossy, blur);
    return glossy;
}

vec3 sky_reflected(Sky sky, vec3 normal, vec3 to_eye, float roughness) {
    // A rough lobe leans from the mirror direction to the normal (Lagarde and de Rousiers 2014).
    float smoothness = 1 - roughness * roughness;
    float mirror_share = smoothness * (sqrt(smoothness) + 1 - smoothness);
    return sky_blurred(sky, mix(normal, reflect(-to_eye, normal), mirror_share), roughness);
}

// A stretched lobe is the round one of its smoother axis, swept along the other. The albedo table
// knows only the round one, so each tap also takes the sweep's own masking.
vec3 sky_swept(Sky sky, Ggx ggx, float roughness) {
    const uint TAPS = 16;
    Ggx sweep = ggx;
    sweep.alpha = max(vec2(ggx.alpha.x - ggx.alpha.y * ggx.alpha.y / ggx.alpha.x, 0), MIN_ALPHA);
    float blur = max(roughness, sqrt(sweep.alpha.x / 4));
    vec3 sum = vec3(0);
    for (uint tap = 0; tap < TAPS; tap++) {
        vec3 facet = visible_facet(sweep, vec2(fract(tap * 0.618034), (tap + 0.5) / TAPS));
        vec3 light = reflect(-sweep.view, facet);
        vec2 lobe = ggx_lobe(sweep, facet, light);
        if (light.z > 0 && lobe.y > 0) sum += lobe.x / lobe.y * sky_blurred(sky, ggx.frame * light, blur);
    }
    return sum / TAPS;
}

// The split-sum approximation (Karis, "Real Shading in Unreal Engine 4", 2013), with no shadows.
vec3 light_from_sky(Sky sky, Bsdf bsdf, Layers layers, float roughness) {
    vec3 glossy = layers.of.anisotropy > 0 ? sky_swept(sky, bsdf.base, roughness)
                                           : sky_reflected(sky, bsdf.normal, bsdf.to_eye, roughness);
    vec3 radiance = bsdf.base_albedo * glossy + (bsdf.diffuse + bsdf.sheen_albedo) * sky_irradiance(sky, bsdf.normal);
    if (layers.of.coat > 0) {
        radiance += bsdf.coat_albedo * sky_reflected(sky, layers.coat_normal, bsdf.to_eye, layers.of.coat_roughness);
    }
    return radiance;
}

// What a light gives at a point, to a surface that faces it.
struct Incident {
    vec3 direction; // Towards the light.
    float distance;
    vec3 irradiance;
};

Incident incident(Light light, vec3 position) {
    vec3 offset = light.position - position * light.is_local;
    float squared = max(dot(offset, offset), 1e-14);
    vec3 to_light = offset * inversesqrt(squared);
    float reach = squared * light.inverse_range * light.inverse_range;
    float cone = clamp(dot(light.cone_axis, to_light) + light.cone_offset, 0, 1);
    vec3 irradiance = light.intensity * (max(1 - reach * reach, 0) * cone * cone / squared);
    return Incident(to_light, light.is_local != 0 ? sqrt(squared) : 1e9, irradiance);
}

#endif
