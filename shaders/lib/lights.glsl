// Light from the sky and from punctual lights, with no shadows.
#ifndef LIB_LIGHTS_GLSL
#define LIB_LIGHTS_GLSL

#include "lib/brdf.glsl"

// The images of a `SkyLight`, and the table of the specular lobe's directional albedo.
SHARED struct Sky {
    SampledIndex radiance;
    SampledIndex glossy;
    SampledIndex diffuse;
    SamplerIndex with;
    float glossy_levels;
    float scale;         // The images were divided by this, to fit half floats.
    uint z_up;           // The top of the sky is +Z, not +Y.
    SampledIndex table;
    SamplerIndex table_with;
    float table_size;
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

vec3 sky_radiance(Sky sky, vec3 direction) {
    return sample_level(sky.radiance, sky.with, sky_uv(sky, direction), 0).rgb * sky.scale;
}

vec2 split_albedo(Sky sky, float n_dot_v, float roughness) {
    vec2 entry = vec2(sqrt(n_dot_v), roughness) * (sky.table_size - 1);
    return sample_level(sky.table, sky.table_with, (entry + 0.5) / sky.table_size, 0).xy;
}

// The split-sum approximation (Karis, "Real Shading in Unreal Engine 4", 2013).
vec3 light_from_sky(Sky sky, Brdf brdf, float roughness) {
    // A rough lobe leans from the mirror direction to the normal (Lagarde and de Rousiers 2014).
    float smoothness = 1 - roughness * roughness;
    float mirror_share = smoothness * (sqrt(smoothness) + 1 - smoothness);
    vec2 uv = sky_uv(sky, mix(brdf.normal, reflect(-brdf.to_eye, brdf.normal), mirror_share));

    float blur = sqrt(roughness) * sky.glossy_levels;
    vec3 glossy = sample_level(sky.glossy, sky.with, uv, max(blur - 1, 0)).rgb;
    if (blur < 1) glossy = mix(sample_level(sky.radiance, sky.with, uv, 0).rgb, glossy, blur);
    vec3 diffuse = sample_level(sky.diffuse, sky.with, sky_uv(sky, brdf.normal), 0).rgb;
    return (brdf.specular_albedo * glossy + brdf.diffuse_albedo * diffuse) * sky.scale;
}

vec3 light_from(Light light, Brdf brdf, vec3 position) {
    vec3 offset = light.position - position * light.is_local;
    float squared = max(dot(offset, offset), 1e-14);
    vec3 to_light = offset * inversesqrt(squared);
    float reach = squared * light.inverse_range * light.inverse_range;
    float cone = clamp(dot(light.cone_axis, to_light) + light.cone_offset, 0, 1);
    return light.intensity * (max(1 - reach * reach, 0) * cone * cone / squared) * reflected(brdf, to_light);
}

#endif
