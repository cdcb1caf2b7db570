#version 460
// Direct lighting: lights what a pixel shows, and folds it into the mean of the samples so far.

#include "lib/blend.glsl"
#include "lib/lights.glsl"
#include "lib/pixels.glsl"

SHARED struct Shade {
    vec3 background;
    uint shows_sky;
    SceneTables scene;
    Sky sky;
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

Shaded shade(View view, Hit hit) {
    Material material = load_material(push.scene, hit.instance);
    Surface surface = surface_at(hit, material, push.anisotropy);
    if ((material.flags & MATERIAL_UNLIT) != 0) return Shaded(surface.base_color, vec3(0));
    Layers layers = layers_at(push.scene, hit, push.anisotropy);
    Bsdf bsdf = bsdf_of(hit, surface, layers, push.sky.albedos);

    vec3 radiance = surface.emissive * (1 - bsdf.coat_albedo)
                  + surface.occlusion * light_from_sky(push.sky, bsdf, layers, surface.roughness);
    for (uint i = 0; i < push.light_count; i++) {
        Incident light = incident(AT(lights, push.lights, i), view.eye + hit.position);
        radiance += light.irradiance * scatter(bsdf, light.direction).value;
    }
    if (!LAYERED || layers.of.transmission == 0) return Shaded(radiance, vec3(0));

    // Glass bends nothing here. The smoother it is, the more it shows of what is straight behind
    // it, and the less of a blur of the sky.
    mat3 basis = basis_of(hit.instance);
    float scale = (length(basis[0]) + length(basis[1]) + length(basis[2])) / 3 * push.scene_radius;
    vec3 passing = bsdf.transmitted_albedo * exp(-layers.of.absorption * (hit.is_behind ? 0 : layers.of.thickness * scale));
    float clarity = (1 - surface.roughness) * (1 - surface.roughness);
    radiance += passing * (1 - clarity) * sky_blurred(push.sky, -hit.to_eye, surface.roughness);
    return Shaded(radiance, passing * clarity);
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = view.scissor_min + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.scissor_end))) return;

    // Front to back: the fragments, and then the solid surface.
    vec3 radiance = vec3(0), through = vec3(1);
    uint link = BLENDS ? first_fragment(push.fragments, pixel) : NONE;
    bool is_solid;
    do {
        is_solid = !BLENDS || link == NONE;
        uvec2 ids = load_rg32ui(push.visibility, pixel);
        float alpha = 1;
        if (!is_solid) {
            Fragment fragment = AT(fragments, push.fragments.fragments, link);
            ids = uvec2(fragment.instance, fragment.triangle);
            alpha = fragment.alpha;
            link = fragment.next;
        }
        if (ids.x != NONE) {
            Shaded shaded = shade(view, find_hit(push.scene, view, pixel, ids));
            radiance += through * alpha * shaded.radiance;
            through *= is_solid ? vec3(0) : mix(vec3(1), shaded.transmittance, alpha);
        }
    } while (!is_solid);

    vec3 behind = push.background;
    if (push.shows_sky != 0 && greatest(through) > 0) behind = sky_radiance(push.sky, camera_ray(view, pixel).direction);
    // What tinted glass lets through in some colours only counts as its own light.
    vec4 value = vec4(radiance + through * behind, 1 - min(through.r, min(through.g, through.b)));
    if (push.sample_index > 0) {
        vec4 accumulation = load_rgba32f(push.accumulation, pixel);
        value = accumulation + (value - accumulation) / float(push.sample_index + 1);
    }
    store_rgba32f(push.accumulation, pixel, value);
}
