// The path tracer. A path starts at what the visibility image shows, whichever pipeline drew it.
//
// The including shader defines `trace`, with a ray-tracing pipeline or with a ray query.
#ifndef PATH_INTEGRATOR_GLSL
#define PATH_INTEGRATOR_GLSL

#include "path/bounce.glsl"
#include "path/film.glsl"
#include "path/lights.glsl"

// The pixels of a column that one thread takes. It starts a new path as soon as one ends, so on a
// device with few, wide threads a long path does not leave the other lanes idle.
layout(constant_id = 2) const uint ROWS = 1;

// A path that carries less than this plays Russian roulette.
const float FULL_STAKE = 0.25;
// From here on every path does, so that one between perfect mirrors ends too.
const uint LONG_PATH = 64;
// How much a ray's cone widens at a bounce, in radians for an alpha of 1.
const float SPREAD_PER_ALPHA = 0.1;
// Hybrid lighting: how far away a surface still occludes, and how much of the sky is taken to reach it.
const float OCCLUSION_REACH = 0.25;
const float AMBIENT_SHARE = 0.5;

// With `any_will_do`, the probe's IDs say only whether something was hit.
void trace(vec3 origin, vec3 direction, float reach, bool any_will_do, inout Probe probe);

struct Path {
    Sampler random;
    vec3 direction;   // Of the ray that has led to the hit.
    float distance;
    uvec2 ids;
    vec2 later;
    mat2x3 aside;     // Where the neighbouring pixels' rays start, or the cone's edges, for the mip level.
    float spread;     // Of the cone, in radians.
    vec3 throughput;
    float squeeze;    // What refraction has done to the throughput, and will undo.
    float density;    // Of the last bounce.
    vec3 absorption;  // Of the volume that the ray is in.
    uint bounces;
    bool is_ending;   // The hit counts for what it emits, and no more.
    Exposure exposure;
};

void gather(Tracing tracing, inout Path path, uint bounces, vec3 radiance) {
    radiance *= path.throughput;
    if (bounces > 1) radiance *= min(tracing.most_radiance / max(greatest(radiance), 1e-30), 1);
    path.exposure.seen.rgb += bounces == 0 ? radiance : vec3(0);
    path.exposure.direct += bounces == 1 ? radiance : vec3(0);
    path.exposure.indirect += bounces > 1 ? radiance : vec3(0);
}

// Returns whether the pixel shows a surface. Of blended ones, each has its chance by how much it shows.
bool begin(Tracing tracing, View view, uvec2 pixel, out Path path) {
    Ray ray = camera_ray(view, pixel);
    path = Path(sampler_for(pixel, tracing.sample_index, tracing.seed), normalize(ray.direction), 0,
                load_rg32ui(push.visibility, pixel), vec2(0), mat2x3(0), 0, vec3(1), 1, 0, vec3(0), 0, false, NO_EXPOSURE);
    float through = 1, choice = next_pair(path.random).x;
    for (uint link = first_fragment(push.fragments, pixel); link != NONE;) {
        Fragment fragment = AT(fragments, push.fragments.fragments, link);
        through *= 1 - fragment.alpha;
        if (choice >= through) path.ids = uvec2(fragment.instance, fragment.triangle);
        link = choice >= through ? NONE : fragment.next;
    }
    if (path.ids.x == NONE) {
        path.exposure.seen.rgb = tracing.shows_sky != 0 ? sky_radiance(tracing.sky, ray.direction) : tracing.background;
        return false;
    }
    Hit hit = find_hit(push.scene, view, pixel, path.ids);
    float depth = dot(hit.position, view.forward);
    path.later = hit.weights.yz;
    path.aside = mat2x3(view.pixel_right, view.pixel_down) * (view.orthographic != 0 ? 1 : depth);
    path.spread = view.orthographic != 0 ? 0 : length(view.pixel_right);
    path.exposure.seen.a = 1;
    path.exposure.depth = depth;
    return true;
}

// Of the volume that a ray enters, or stays in, when it leaves in `direction`.
vec3 absorption_towards(Tracing tracing, Path path, Hit hit, Layers layers, vec3 direction) {
    if (!layers.bounds_volume || layers.of.transmission == 0) return path.absorption;
    bool is_inwards = dot(hit.face_normal, direction) < 0;
    if (is_inwards) return layers.of.absorption * tracing.scene_radius;
    return hit.is_behind ? vec3(0) : path.absorption;
}

// One sample of each kind of light that the scene has, each with its shadow ray.
void gather_lights(Tracing tracing, inout Path path, RayHit at, Layers layers, Bsdf bsdf) {
    Hit hit = at.hit;
    uint kinds = uint(tracing.sky_map.width > 0) | uint(push.emitters.instance_count > 0) << 1 | uint(push.light_count > 0) << 2;
    for (; kinds != 0; kinds &= kinds - 1) {
        vec2 random = next_pair(path.random);
        LightSample light;
        if ((kinds & 1) != 0) {
            light = sample_sky(tracing.sky, tracing.sky_map, random);
        } else if ((kinds & 2) != 0) {
            light = sample_emitter(hit.position, next_pair(path.random), random);
        } else {
            light = sample_punctual(hit.position, bsdf, random.x);
        }
        Scatter found = scatter(bsdf, light.direction);
        vec3 radiance = light.weight * found.value * share_of(light.density, found.density);
        Probe probe = Probe(next_bits(path.random), true, uvec2(0), vec2(0), 0);
        if (!(greatest(radiance) > 0)) continue;

        // The ray starts beside the point, so it is aimed again at a light that is near.
        vec3 origin = leave(at, light.direction), way = light.direction * light.distance + (hit.position - origin);
        bool is_near = light.distance < FAR;
        trace(origin, is_near ? unit_or(way, light.direction) : light.direction, is_near ? length(way) : FAR, true, probe);
        if (LAYERED) radiance *= exp(-absorption_towards(tracing, path, hit, layers, light.direction) * light.distance);
        if (probe.ids.x == NONE) gather(tracing, path, path.bounces + 1, radiance);
    }
}

// The denoiser looks past mirrors and clear glass, to the first surface that scatters.
void note_guides(inout Path path, Bsdf bsdf) {
    if (path.exposure.normal != vec3(0) || (bsdf.base.is_mirror && bsdf.chances.x < 0.1)) return;
    vec3 albedo = bsdf.diffuse + bsdf.base_albedo + bsdf.transmitted_albedo + bsdf.sheen_albedo + bsdf.coat_albedo;
    path.exposure.albedo = min(path.throughput / path.squeeze * albedo, 1);
    path.exposure.normal = bsdf.normal;
}

// Returns whether the path goes on.
bool survives_roulette(inout Path path, float random) {
    float stake = greatest(path.throughput) / path.squeeze;
    // The first bounce is spared, as direct light shows noise the most.
    float chance = path.bounces == 1 ? float(stake > 0) : min(stake / FULL_STAKE, path.bounces < LONG_PATH ? 1 : 0.95);
    if (!(random < chance)) return false;
    path.throughput /= chance;
    return true;
}

// Gathers the light at the path's hit, and finds the next. Returns whether there is one.
bool advance(Tracing tracing, inout Path path) {
    RayHit at = point_on(push.scene, path.ids, path.later);
    face(at, -path.direction, path.aside);
    Hit hit = at.hit;
    Material material = load_material(push.scene, hit.instance);
    float distance = path.distance, anisotropy = path.bounces == 0 ? tracing.anisotropy : 1;
    if (LAYERED) path.throughput *= exp(-path.absorption * distance);

    bool is_unlit = (material.flags & MATERIAL_UNLIT) != 0;
    vec3 radiance = emitted(hit, material, anisotropy);
    if (greatest(radiance) > 0 && push.emitters.instance_count > 0) {
        radiance *= share_of(path.density, emitter_density(path.ids.x, at, distance));
    }
    if (is_unlit || (HYBRID && path.is_ending)) {
        vec3 ambient = AMBIENT_SHARE * min(distance / OCCLUSION_REACH, 1)
                     * sky_irradiance(tracing.sky, hit.is_behind ? -hit.face_normal : hit.face_normal);
        radiance += base_color_at(hit, material, anisotropy) * (is_unlit ? vec3(1) : ambient);
    }
    gather(tracing, path, path.bounces, radiance);
    if (is_unlit || path.is_ending) return false;

    Layers layers = layers_at(push.scene, hit, anisotropy);
    Bsdf bsdf = bsdf_of(hit, surface_at(hit, material, anisotropy), layers, tracing.sky.albedos);
    note_guides(path, bsdf);
    gather_lights(tracing, path, at, layers, bsdf);

    vec2 choices = next_pair(path.random);
    Bounce bounce = sample_bsdf(bsdf, choices.x, next_pair(path.random));
    path.throughput *= bounce.weight;
    if (LAYERED && bounce.transmits && bsdf.glass > 0) path.squeeze /= bsdf.eta * bsdf.eta;
    path.bounces++;
    if (!survives_roulette(path, choices.y)) return false;
    path.is_ending = path.bounces == tracing.bounces || (HYBRID && bounce.is_diffuse);
    path.density = bounce.density;
    path.absorption = LAYERED ? absorption_towards(tracing, path, hit, layers, bounce.direction) : vec3(0);

    bool only_sky_counts = !HYBRID && path.is_ending && tracing.anything_glows == 0;
    Probe probe = Probe(next_bits(path.random), false, uvec2(0), vec2(0), 0);
    trace(leave(at, bounce.direction), bounce.direction, FAR, only_sky_counts, probe);
    if (probe.ids.x == NONE) {
        vec2 uv = sky_uv(tracing.sky, bounce.direction);
        gather(tracing, path, path.bounces, sky_at(tracing.sky, uv) * share_of(path.density, sky_density(tracing.sky_map, uv)));
        return false;
    }

    // Ray cones (Akenine-Möller et al. 2019), with no regard for curvature.
    path.spread += SPREAD_PER_ALPHA * bounce.alpha;
    path.aside = mat2x3(frame_around(bounce.direction)) * (length(path.aside[0]) + path.spread * probe.distance);
    path.direction = bounce.direction;
    path.distance = probe.distance;
    path.ids = probe.ids;
    path.later = probe.later;
    return !only_sky_counts;
}

// `column` counts in pixels across the scissor, and in runs of ROWS down it.
void trace_column(uvec2 column) {
    View view = load_view(push.view);
    Tracing tracing = AT(tracings, push.tracing, 0);
    uvec2 pixel = view.scissor_min + column * uvec2(1, ROWS);
    uint end = pixel.x < view.scissor_end.x ? min(pixel.y + ROWS, view.scissor_end.y) : 0;

    Path path;
    bool is_alive = false;
    while (pixel.y < end) {
        if (!is_alive) is_alive = begin(tracing, view, pixel, path);
        if (is_alive) is_alive = advance(tracing, path);
        if (!is_alive) {
            expose(pixel, path.exposure, tracing.sample_index);
            pixel.y++;
        }
    }
}

#endif
