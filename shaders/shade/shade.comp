#version 460
// Lights what the visibility image shows, and folds it into the mean of the samples so far.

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
    StorageIndex visibility;
    StorageIndex mean; // Radiance, and coverage in alpha.
    uint earlier_samples;
};

PUSH(Shade);

vec3 radiance_of(View view, Hit hit) {
    Surface surface = surface_at(hit, load_material(push.scene, hit.instance), push.anisotropy);
    vec2 split = split_albedo(push.sky, facing(surface, hit.to_eye), surface.roughness);
    Brdf brdf = brdf_of(surface, hit.to_eye, split);
    vec3 radiance = surface.emissive + surface.occlusion * light_from_sky(push.sky, brdf, surface.roughness);
    for (uint i = 0; i < push.light_count; i++) {
        radiance += light_from(AT(lights, push.lights, i), brdf, view.eye + hit.position);
    }
    return radiance;
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.size))) return;

    uvec2 ids = load_rg32ui(push.visibility, pixel);
    vec4 value = vec4(push.background, 0);
    if (ids.x != NONE) {
        value = vec4(radiance_of(view, find_hit(push.scene, view, pixel, ids)), 1);
    } else if (push.shows_sky != 0) {
        value.rgb = sky_radiance(push.sky, camera_ray(view, pixel).direction);
    }
    if (push.earlier_samples > 0) {
        vec4 mean = load_rgba32f(push.mean, pixel);
        value = mean + (value - mean) / float(push.earlier_samples + 1);
    }
    store_rgba32f(push.mean, pixel, value);
}
