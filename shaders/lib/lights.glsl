// Image-based lighting (IBL) from the environment map (the sky).
#ifndef LIB_LIGHTS_GLSL
#define LIB_LIGHTS_GLSL

#include "lib/bsdf.glsl"
#include "lib/punctual.glsl"

// The images of a `PrefilteredEnvironment`, and the table of directional albedos that IBL needs.
SHARED struct Sky {
    SampledIndex radiance;
    SampledIndex glossy;
    SampledIndex diffuse;
    SamplerIndex with;
    float glossy_levels;
    float scale;         // The intensity, times what the images were divided by to fit half floats.
    float rotation;      // About the up axis, in turns from 0 to 1.
    uint z_up;           // The top of the sky is +Z, not +Y.
    Albedos albedos;
};

// A direction's coordinates in the equirectangular environment map.
vec2 sky_uv(Sky sky, vec3 direction) {
    if (sky.z_up != 0) direction = vec3(direction.x, direction.z, -direction.y);
    // atan is undefined at the poles.
    float phi = direction.x == 0 && direction.z == 0 ? 0 : atan(direction.z, direction.x);
    return vec2(fract(0.5 + phi / (2 * PI) + sky.rotation), 0.5 - atan(direction.y, length(direction.xz)) / PI);
}

vec3 sky_direction(Sky sky, vec2 uv) {
    float phi = (uv.x - 0.5 - sky.rotation) * 2 * PI, sin_theta = sin(uv.y * PI);
    vec3 direction = normalize(vec3(sin_theta * cos(phi), cos(uv.y * PI), sin_theta * sin(phi)));
    return sky.z_up != 0 ? vec3(direction.x, -direction.z, direction.y) : direction;
}

vec3 sky_at(Sky sky, vec2 uv) {
    return sample_level(sky.radiance, sky.with, uv, 0).rgb * sky.scale;
}

vec3 sky_radiance(Sky sky, vec3 direction) {
    return sky_at(sky, sky_uv(sky, direction));
}

// Diffuse IBL: the irradiance over π.
vec3 sky_irradiance(Sky sky, vec3 normal) {
    return sample_level(sky.diffuse, sky.with, sky_uv(sky, normal), 0).rgb * sky.scale;
}

// The environment's radiance, prefiltered for this roughness.
vec3 sky_prefiltered(Sky sky, vec3 direction, float roughness) {
    vec2 uv = sky_uv(sky, direction);
    float blur = sqrt(roughness) * sky.glossy_levels;
    vec3 glossy = sample_level(sky.glossy, sky.with, uv, max(blur - 1, 0)).rgb * sky.scale;
    if (blur < 1) glossy = mix(sky_at(sky, uv), glossy, blur);
    return glossy;
}

vec3 ibl_specular(Sky sky, vec3 normal, vec3 wo, float roughness) {
    // The dominant direction of a rough lobe leans from the mirror direction towards the normal
    // (Lagarde and de Rousiers 2014).
    float smoothness = 1 - roughness * roughness;
    float mirror_weight = smoothness * (sqrt(smoothness) + 1 - smoothness);
    return sky_prefiltered(sky, mix(normal, reflect(-wo, normal), mirror_weight), roughness);
}

// Anisotropic specular IBL: the isotropic lobe of the smoother axis, swept along the other. The
// albedo table is isotropic, so each tap also takes the sweep's own masking.
vec3 ibl_anisotropic(Sky sky, Ggx ggx, float roughness) {
    const uint TAPS = 16;
    Ggx sweep = ggx;
    sweep.alpha = max(vec2(ggx.alpha.x - ggx.alpha.y * ggx.alpha.y / ggx.alpha.x, 0), MIN_ALPHA);
    float blur = max(roughness, sqrt(sweep.alpha.x / 4));
    vec3 sum = vec3(0);
    for (uint tap = 0; tap < TAPS; tap++) {
        vec3 wm = sample_ggx_vndf(sweep, vec2(fract(tap * 0.618034), (tap + 0.5) / TAPS));
        vec3 wi = reflect(-sweep.wo, wm);
        vec2 lobe = eval_ggx(sweep, wm, wi);
        if (wi.z > 0 && lobe.y > 0) sum += lobe.x / lobe.y * sky_prefiltered(sky, ggx.frame * wi, blur);
    }
    return sum / TAPS;
}

// IBL by the split-sum approximation (Karis, "Real Shading in Unreal Engine 4", 2013), unshadowed.
vec3 eval_ibl(Sky sky, Bsdf bsdf, Layers layers, float roughness) {
    vec3 glossy = layers.factors.anisotropy > 0 ? ibl_anisotropic(sky, bsdf.base, roughness)
                                           : ibl_specular(sky, bsdf.normal, bsdf.wo, roughness);
    vec3 radiance = bsdf.base_albedo * glossy + (bsdf.diffuse + bsdf.sheen_albedo) * sky_irradiance(sky, bsdf.normal);
    if (layers.factors.diffuse_transmission > 0) radiance += bsdf.diffuse_transmitted * sky_irradiance(sky, -bsdf.normal);
    if (layers.factors.coat > 0) {
        radiance += bsdf.coat_albedo * ibl_specular(sky, layers.coat_normal, bsdf.wo, layers.factors.coat_roughness);
    }
    return radiance;
}

#endif
