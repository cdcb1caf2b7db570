#version 460
// Direct lighting: shades the visibility buffer and the OIT fragments with IBL and punctual lights,
// and accumulates the result as one sample.

#include "lib/blend.glsl"
#include "lib/environment.glsl"
#include "lib/pixels.glsl"

SHARED struct Shade {
    SceneTables scene;
    Sky sky;
    BufferIndex environment;
    BufferIndex view;
    BufferIndex lights;
    uint light_count;
    float anisotropy;
    float scene_radius;
    StorageIndex visibility;
    FragmentLists fragments;
    StorageIndex accumulation; // Radiance, and coverage in alpha.
    uint sample_index;
};

PUSH(Shade);
layout(constant_id = 1) const bool BLENDS = false;

struct Shaded {
    vec3 radiance;
    vec3 transmittance;
};

Shaded shade(View view, Sun sun, Hit hit) {
    Material material = load_material(push.scene, hit.instance);
    Surface surface = surface_at(hit, material, push.anisotropy);
    if ((material.flags & MATERIAL_UNLIT) != 0) return Shaded(surface.base_color, vec3(0));
    Layers layers = layers_at(push.scene, hit, push.anisotropy);
    Bsdf bsdf = make_bsdf(hit, surface, layers, push.sky.albedos);

    vec3 radiance = surface.emissive * (1 - bsdf.coat_albedo)
                  + surface.occlusion * eval_ibl(push.sky, bsdf, layers, surface.roughness);
    for (uint i = 0; i < push.light_count + uint(sun.irradiance > 0); i++) {
        IncidentLight light = IncidentLight(sun.direction, FAR, vec3(sun.irradiance));
        if (i < push.light_count) light = incident_light(AT(lights, push.lights, i), view.eye + hit.position);
        radiance += light.irradiance * eval_bsdf(bsdf, light.direction).value;
    }
    if (!LAYERED || layers.factors.transmission == 0) return Shaded(radiance, vec3(0));

    // Glass does not refract here. The smoother it is, the more it shows of what is straight behind
    // it, and the less of the prefiltered environment.
    mat3 basis = basis_of(hit.instance);
    float scale = (length(basis[0]) + length(basis[1]) + length(basis[2])) / 3 * push.scene_radius;
    vec3 transmitted = bsdf.transmitted_albedo
        * exp(-layers.factors.absorption * (hit.is_back_face ? 0 : layers.factors.thickness * scale));
    float clarity = (1 - surface.roughness) * (1 - surface.roughness);
    radiance += transmitted * (1 - clarity) * sky_prefiltered(push.sky, -hit.wo, surface.roughness);
    return Shaded(radiance, transmitted * clarity);
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = view.scissor_min + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.scissor_end))) return;
    Environment environment = AT(environments, push.environment, 0);

    // Composites front to back: the OIT fragments, and then the opaque surface.
    vec3 radiance = vec3(0), throughput = vec3(1);
    uint link = BLENDS ? first_fragment(push.fragments, pixel) : NONE;
    bool is_opaque;
    do {
        is_opaque = !BLENDS || link == NONE;
        uvec2 ids = load_rg32ui(push.visibility, pixel);
        float alpha = 1;
        if (!is_opaque) {
            Fragment fragment = AT(fragments, push.fragments.fragments, link);
            ids = uvec2(fragment.instance, fragment.triangle);
            alpha = fragment.alpha;
            link = fragment.next;
        }
        if (ids.x != NONE) {
            Shaded shaded = shade(view, environment.sun, reconstruct_hit(push.scene, view, pixel, ids));
            radiance += throughput * alpha * shaded.radiance;
            throughput *= is_opaque ? vec3(0) : mix(vec3(1), shaded.transmittance, alpha);
        }
    } while (!is_opaque);

    vec4 behind = vec4(0);
    Ray ray = camera_ray(view, pixel);
    if (max_component(throughput) > 0) behind = backdrop_along(environment, push.sky, ray);
    // Alpha has no colour, so what tinted glass lets through in some colours only counts as its own
    // light. Over a transparent background, that light is the environment's.
    vec3 tint = (throughput - min_component(throughput)) * (1 - behind.a);
    if (LAYERED && environment.is_transparent != 0 && max_component(tint) > 0) {
        radiance += tint * sky_radiance(push.sky, ray.direction);
    }
    vec4 value = vec4(radiance + throughput * behind.rgb, 1 - min_component(throughput) * (1 - behind.a));
    if (push.sample_index > 0) {
        vec4 mean = load_rgba32f(push.accumulation, pixel);
        value = mean + (value - mean) / float(push.sample_index + 1);
    }
    store_rgba32f(push.accumulation, pixel, value);
}
