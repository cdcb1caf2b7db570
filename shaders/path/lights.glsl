// Light sampling for next-event estimation (NEE): the environment map, emissive triangles,
// punctual lights and the sun.
#ifndef PATH_LIGHTS_GLSL
#define PATH_LIGHTS_GLSL

#include "path/shared.glsl"

READS(Emitter, emitters);
READS(float, floats);

struct LightSample {
    vec3 direction;
    float distance;
    vec3 weight; // Radiance over pdf. Black if there is no sample.
    float pdf;   // Per solid angle; 0 for a delta light, which no path can hit.
};

const LightSample NO_LIGHT = LightSample(vec3(0, 1, 0), 0, vec3(0), 0);

// The MIS weight of the strategy that has `sampled_pdf`, by Veach's power heuristic.
float mis_weight(float sampled_pdf, float other_pdf) {
    if (sampled_pdf == 0) return 1;
    float ratio = min(other_pdf / sampled_pdf, 1e15);
    return 1 / (1 + ratio * ratio);
}

// Picks one of `count` items by binary search of their CDF, and remaps `random` to [0, 1) for
// reuse.
uint sample_cdf(BufferIndex table, uint first, uint count, inout float random) {
    uint target = uint(random * 4294967296.0), low = 0, high = count - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (AT(uints, table, first + middle) > target) high = middle; else low = middle + 1;
    }
    uint start = low == 0 ? 0 : AT(uints, table, first + low - 1), end = AT(uints, table, first + low);
    random = min(float(target - start) / float(max(end - start, 1)), 0.99999994);
    return low;
}

// The environment map

// The solid-angle pdf of `sample_sky`. That picks a cell and jitters by a tent filter, so the pdf
// is bilinear, as the environment map is.
float sky_pdf(SkyDistribution map, vec2 uv) {
    if (map.width == 0) return 0;
    vec2 cell = uv * vec2(map.width, map.height) - 0.5, within = fract(cell);
    uvec2 columns = uvec2(floor(cell.x) + vec2(0, 1) + map.width) % map.width;
    uvec2 rows = map.height + (map.height + uvec2(clamp(floor(cell.y) + vec2(0, 1), 0, map.height - 1))) * map.width;
    vec2 left = vec2(AT(floats, map.table, rows.x + columns.x), AT(floats, map.table, rows.y + columns.x));
    vec2 right = vec2(AT(floats, map.table, rows.x + columns.y), AT(floats, map.table, rows.y + columns.y));
    vec2 across = mix(left, right, within.x);
    return mix(across.x, across.y, within.y) / (2 * PI * PI * max(sin(uv.y * PI), 1e-6));
}

LightSample sample_sky(Sky sky, SkyDistribution map, vec2 random) {
    uint row = sample_cdf(map.table, 0, map.height, random.y);
    uint column = sample_cdf(map.table, map.height + row * map.width, map.width, random.x);
    vec2 tent = mix(sqrt(2 * random) - 1, 1 - sqrt(2 - 2 * random), greaterThan(random, vec2(0.5)));
    vec2 uv = (vec2(column, row) + 0.5 + tent) / vec2(map.width, map.height);
    // A sample past a pole is reflected back, to match the image's clamped edge.
    uv = vec2(fract(uv.x), 1 - abs(1 - abs(uv.y)));
    float pdf = sky_pdf(map, uv);
    if (pdf <= 0) return NO_LIGHT;
    return LightSample(sky_direction(sky, uv), FAR, sky_at(sky, uv) / pdf, pdf);
}

// Emissive triangles

// The emitted radiance. A single-sided surface emits only from its front.
vec3 emitted(Hit hit, Material material, float anisotropy) {
    bool is_dark_side = hit.is_back_face && (hit.instance.flags & CLASS_DOUBLE_SIDED) == 0;
    if (is_dark_side || material.emissive == vec3(0)) return vec3(0);
    vec3 radiance = material.emissive * sample_map(hit, material.emissive_map, anisotropy).rgb;
    if (load_layers(push.scene, hit.instance).coat == 0) return radiance;
    Layers layers = layers_at(push.scene, hit, anisotropy);
    return radiance * (1 - layers.factors.coat
                       * mix(DIELECTRIC_F0, 1, schlick_weight(abs(dot(layers.coat_normal, hit.wo)))));
}

// The solid-angle pdf with which `sample_emitter` picks this point from this distance.
float emitter_pdf(uint instance, RayHit ray_hit, float distance) {
    float area_pdf = AT(emitters, push.emitters.by_instance, instance).pdf * ray_hit.object_area_per_area;
    return min(area_pdf * distance * distance / max(abs(dot(ray_hit.hit.face_normal, ray_hit.hit.wo)), 1e-9), 1e30);
}

LightSample sample_emitter(vec3 from, vec2 choices, vec2 random) {
    uint instance = sample_cdf(push.emitters.cdfs, 0, push.emitters.instance_count, choices.x);
    Emitter emitter = AT(emitters, push.emitters.by_instance, instance);
    // With few triangles, one number has the precision to place the point too, which keeps the pair
    // stratified.
    bool are_few = emitter.triangle_count <= 256;
    float choice = are_few ? random.x : choices.y;
    uint triangle = sample_cdf(push.emitters.cdfs, emitter.first_cdf, emitter.triangle_count, choice);
    float root = sqrt(are_few ? choice : random.x);
    vec2 barycentrics = root * vec2(random.y, 1 - random.y);

    RayHit ray_hit = load_ray_hit(push.scene, uvec2(instance, triangle), barycentrics);
    set_wo(ray_hit, normalize_or(from - ray_hit.hit.position, vec3(0)), mat2x3(0));
    Hit hit = ray_hit.hit;
    Material material = load_material(push.scene, hit.instance);
    float distance = length(hit.position - from), pdf = emitter_pdf(instance, ray_hit, distance);
    if (!(pdf > 0)) return NO_LIGHT;
    vec3 radiance = emitted(hit, material, 1);
    if ((hit.instance.flags & CLASS_MASKED) != 0) {
        vec3 point = mask_point_of(push.scene, hit.instance, material, triangle, barycentrics);
        radiance *= opacity_at(material, point, (material.flags & MATERIAL_BLENDED) != 0);
    }
    // The shadow ray ends as far before the emitter as a ray would start from it.
    float margin = 2 * ray_hit.error / max(abs(dot(hit.face_normal, hit.wo)), 1e-3) + 1e-5 * distance;
    return LightSample(-hit.wo, max(distance - margin, 0), radiance / pdf, pdf);
}

// Punctual lights

// Picks a punctual light in proportion to its estimated contribution, by weighted reservoir
// sampling.
LightSample sample_punctual(vec3 from, Bsdf bsdf, float choice) {
    LightSample picked = NO_LIGHT;
    float total = 0, picked_importance = 1;
    bool transmits = LAYERED && max_component(bsdf.transmitted + bsdf.diffuse_transmitted) > 0;
    for (uint i = 0; i < push.light_count; i++) {
        IncidentLight light = incident_light(AT(lights, push.lights, i), from);
        bool is_facing = transmits || dot(bsdf.geometric_normal, light.direction) > 0;
        float importance = is_facing
            ? max_component(light.irradiance) * (0.1 + abs(dot(bsdf.normal, light.direction))) : 0;
        if (importance <= 0) continue;
        total += importance;
        float probability = importance / total;
        if (choice < probability) {
            picked = LightSample(light.direction, min(light.distance * (1 - 1e-5), FAR), light.irradiance, 0);
            picked_importance = importance;
        }
        choice = min(choice < probability
                     ? choice / probability : (choice - probability) / (1 - probability), 0.99999994);
    }
    picked.weight *= total / picked_importance;
    return picked;
}

// The sun

// Picks a point of the sun's disc. Only a path that has met nothing but mirrors and clear glass sees
// the disc, so the sample takes no part in MIS.
LightSample sample_sun(Sun sun, vec2 random) {
    vec2 disc = vec2(cos(2 * PI * random.x), sin(2 * PI * random.x)) * sqrt(random.y) * SUN_RADIUS;
    return LightSample(normalize(orthonormal_basis(sun.direction) * vec3(disc, 1)), FAR, vec3(sun.irradiance), 0);
}

#endif
