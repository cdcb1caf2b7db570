// Light sampling for next-event estimation (NEE): the environment map, emissive triangles,
// punctual lights and the sun.
#ifndef PATH_LIGHTS_GLSL
#define PATH_LIGHTS_GLSL

#include "path/shared.glsl"

READS(Emitter, emitters);
READS(InstanceEmitters, instance_emitters);
READS(float, floats);

// The kinds of light, as bits.
const uint LIGHTS_SKY = 1, LIGHTS_EMITTERS = 2, LIGHTS_PUNCTUAL = 4, LIGHTS_SUN = 8;

// The kinds of light that NEE has to sample. It leaves an even environment to BSDF sampling.
uint light_kinds(Tracing tracing) {
    return (tracing.sky_distribution.width > 0 ? LIGHTS_SKY : 0) | (push.emitters.bvh.light_count > 0 ? LIGHTS_EMITTERS : 0)
         | (push.light_bvh.light_count > 0 ? LIGHTS_PUNCTUAL : 0) | (tracing.environment.sun.irradiance > 0 ? LIGHTS_SUN : 0);
}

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

vec2 sample_sky_uv(SkyDistribution map, vec2 random) {
    uint row = sample_cdf(map.table, 0, map.height, random.y);
    uint column = sample_cdf(map.table, map.height + row * map.width, map.width, random.x);
    vec2 tent = mix(sqrt(2 * random) - 1, 1 - sqrt(2 - 2 * random), greaterThan(random, vec2(0.5)));
    vec2 uv = (vec2(column, row) + 0.5 + tent) / vec2(map.width, map.height);
    // A sample past a pole is reflected back, to match the image's clamped edge.
    return vec2(fract(uv.x), 1 - abs(1 - abs(uv.y)));
}

LightSample sample_sky(Sky sky, SkyDistribution map, vec2 random) {
    vec2 uv = sample_sky_uv(map, random);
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

// The emitter that holds a triangle of an emissive instance.
Emitter emitter_of(uvec2 ids) {
    InstanceEmitters own = AT(instance_emitters, push.emitters.by_instance, ids.x);
    return AT(emitters, push.emitters.table, own.first + ids.y / own.run_length);
}

// The pdf, over its area in object space, with which `sample_emitter_point` picks a point of an emitter.
float emitter_area_pdf(Emitter emitter, Receiver receiver) {
    return light_probability(push.emitters.bvh, receiver, emitter.leaf) * emitter.inverse_area;
}

// Converts a pdf over an area in object space to one over the solid angle, seen from this distance.
float solid_angle_pdf(float object_area_pdf, RayHit ray_hit, float distance) {
    float area_pdf = object_area_pdf * ray_hit.object_area_per_area;
    return min(area_pdf * distance * distance / max(abs(dot(ray_hit.hit.face_normal, ray_hit.hit.wo)), 1e-9), 1e30);
}

struct EmitterPoint {
    uint emitter;
    uint triangle; // Within the emitter.
    vec2 barycentrics;
};

// Picks an emitter with the light BVH, one of its triangles by area, and a point on that.
EmitterPoint sample_emitter_point(Receiver receiver, vec2 choices, vec2 random, out float object_area_pdf) {
    uint index = pick_light(push.emitters.bvh, receiver, choices.x, object_area_pdf);
    Emitter emitter = AT(emitters, push.emitters.table, index);
    object_area_pdf *= emitter.inverse_area;
    // With few triangles, one number has the precision to place the point too, which keeps the pair
    // stratified.
    bool are_few = emitter.triangle_count <= 256;
    float choice = are_few ? random.x : choices.y;
    uint triangle = sample_cdf(push.emitters.cdfs, emitter.first_cdf, emitter.triangle_count, choice);
    return EmitterPoint(index, triangle, sqrt(are_few ? choice : random.x) * vec2(random.y, 1 - random.y));
}

// Loads a point of an emitter as it is seen from `from`, and returns its radiance times its opacity.
vec3 load_emitter_point(EmitterPoint point, vec3 from, out RayHit ray_hit) {
    Emitter emitter = AT(emitters, push.emitters.table, point.emitter);
    uint triangle = emitter.first_triangle + point.triangle;
    ray_hit = load_ray_hit(push.scene, uvec2(emitter.instance, triangle), point.barycentrics);
    set_wo(ray_hit, normalize_or(from - ray_hit.hit.position, vec3(0)), mat2x3(0));
    Instance instance = ray_hit.hit.instance;
    Material material = load_material(push.scene, instance);
    vec3 radiance = emitted(ray_hit.hit, material, 1);
    if ((instance.flags & CLASS_MASKED) == 0) return radiance;
    vec3 mask_point = mask_point_of(push.scene, instance, material, triangle, point.barycentrics);
    return radiance * opacity_at(material, mask_point, (material.flags & MATERIAL_BLENDED) != 0);
}

// The length of a shadow ray, which ends as far before an emitter as a ray would start from it.
float shadow_distance(RayHit ray_hit, float distance) {
    float margin = 2 * ray_hit.error / max(abs(dot(ray_hit.hit.face_normal, ray_hit.hit.wo)), 1e-3);
    return max(distance * (1 - 1e-5) - margin, 0);
}

LightSample sample_emitter(Receiver receiver, vec2 choices, vec2 random) {
    float area_pdf;
    RayHit ray_hit;
    vec3 radiance = load_emitter_point(sample_emitter_point(receiver, choices, random, area_pdf), receiver.position, ray_hit);
    float distance = length(ray_hit.hit.position - receiver.position), pdf = solid_angle_pdf(area_pdf, ray_hit, distance);
    if (!(pdf > 0)) return NO_LIGHT;
    return LightSample(-ray_hit.hit.wo, shadow_distance(ray_hit, distance), radiance / pdf, pdf);
}

// Punctual lights

LightSample sample_punctual(Receiver receiver, float choice) {
    float probability;
    uint index = pick_light(push.light_bvh, receiver, choice, probability);
    if (!(probability > 0)) return NO_LIGHT;
    IncidentLight light = incident_light(AT(lights, push.lights, index), receiver.position);
    return LightSample(light.direction, min(light.distance * (1 - 1e-5), FAR), light.irradiance / probability, 0);
}

// The sun

// Picks a point of the sun's disc. Only a path that has met nothing but mirrors and clear glass sees
// the disc, so the sample takes no part in MIS.
LightSample sample_sun(Sun sun, vec2 random) {
    vec2 disc = vec2(cos(2 * PI * random.x), sin(2 * PI * random.x)) * sqrt(random.y) * SUN_RADIUS;
    return LightSample(normalize(orthonormal_basis(sun.direction) * vec3(disc, 1)), FAR, vec3(sun.irradiance), 0);
}

#endif
