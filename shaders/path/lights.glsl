// Next-event estimation: picking a direction towards the sky, an emissive triangle or a punctual light.
#ifndef PATH_LIGHTS_GLSL
#define PATH_LIGHTS_GLSL

#include "path/hit.glsl"
#include "path/shared.glsl"

// Farther than across the scene, whose radius is 1.
const float FAR = 4;

SHARED struct Emitter {
    float density;   // The instance's chance, over its primitive's area in object space.
    uint first_sum;
    uint triangle_count;
};

READS(Emitter, emitters);
READS(float, floats);

struct LightSample {
    vec3 direction;
    float distance;
    vec3 weight;     // Radiance over density. Black if there is no sample.
    float density;   // By solid angle; 0 for a light that no path can hit.
};

const LightSample NO_LIGHT = LightSample(vec3(0, 1, 0), 0, vec3(0), 0);

// Veach's power heuristic: the share of the strategy that has density `own`.
float share_of(float own, float other) {
    if (own == 0) return 1;
    float ratio = min(other / own, 1e15);
    return 1 / (1 + ratio * ratio);
}

// Picks one of `count` items by their running sums, and stretches what is left of `random` to [0, 1).
uint pick(BufferIndex table, uint first, uint count, inout float random) {
    uint target = uint(random * 4294967296.0), low = 0, high = count - 1;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (AT(uints, table, first + middle) > target) high = middle; else low = middle + 1;
    }
    uint start = low == 0 ? 0 : AT(uints, table, first + low - 1), end = AT(uints, table, first + low);
    random = min(float(target - start) / float(max(end - start, 1)), 0.99999994);
    return low;
}

// The sky

// A cell is picked, and the point spread by a tent, so the density is bilinear as the sky itself is.
float sky_density(SkyMap map, vec2 uv) {
    if (map.width == 0) return 0;
    vec2 at = uv * vec2(map.width, map.height) - 0.5, within = fract(at);
    uvec2 columns = uvec2(floor(at.x) + vec2(0, 1) + map.width) % map.width;
    uvec2 rows = map.height + (map.height + uvec2(clamp(floor(at.y) + vec2(0, 1), 0, map.height - 1))) * map.width;
    vec2 left = vec2(AT(floats, map.table, rows.x + columns.x), AT(floats, map.table, rows.y + columns.x));
    vec2 right = vec2(AT(floats, map.table, rows.x + columns.y), AT(floats, map.table, rows.y + columns.y));
    vec2 across = mix(left, right, within.x);
    return mix(across.x, across.y, within.y) / (2 * PI * PI * max(sin(uv.y * PI), 1e-6));
}

LightSample sample_sky(Sky sky, SkyMap map, vec2 random) {
    uint row = pick(map.table, 0, map.height, random.y);
    uint column = pick(map.table, map.height + row * map.width, map.width, random.x);
    vec2 tent = mix(sqrt(2 * random) - 1, 1 - sqrt(2 - 2 * random), greaterThan(random, vec2(0.5)));
    vec2 uv = (vec2(column, row) + 0.5 + tent) / vec2(map.width, map.height);
    // Past a pole it comes back, as a clamped image's edge does.
    uv = vec2(fract(uv.x), 1 - abs(1 - abs(uv.y)));
    float density = sky_density(map, uv);
    if (density <= 0) return NO_LIGHT;
    return LightSample(sky_direction(sky, uv), FAR, sky_at(sky, uv) / density, density);
}

// Emissive triangles

// A single-sided surface glows only from its front.
vec3 emitted(Hit hit, Material material, float anisotropy) {
    bool is_dark_side = hit.is_behind && (hit.instance.flags & CLASS_DOUBLE_SIDED) == 0;
    if (is_dark_side || material.emissive == vec3(0)) return vec3(0);
    vec3 radiance = material.emissive * sample_map(hit, material.emissive_map, anisotropy).rgb;
    if (load_layers(push.scene, hit.instance).coat == 0) return radiance;
    Layers layers = layers_at(push.scene, hit, anisotropy);
    return radiance * (1 - layers.of.coat * mix(DIELECTRIC_F0, 1, grazing_share(abs(dot(layers.coat_normal, hit.to_eye)))));
}

// By solid angle, of `sample_emitter` picking this point from this far away.
float emitter_density(uint instance, RayHit at, float distance) {
    float by_area = AT(emitters, push.emitters.by_instance, instance).density * at.object_area_per_area;
    return min(by_area * distance * distance / max(abs(dot(at.hit.face_normal, at.hit.to_eye)), 1e-9), 1e30);
}

LightSample sample_emitter(vec3 from, vec2 choices, vec2 random) {
    uint instance = pick(push.emitters.sums, 0, push.emitters.instance_count, choices.x);
    Emitter emitter = AT(emitters, push.emitters.by_instance, instance);
    // Few triangles leave enough of a number to place the point too, which keeps the pair even.
    bool are_few = emitter.triangle_count <= 256;
    float choice = are_few ? random.x : choices.y;
    uint triangle = pick(push.emitters.sums, emitter.first_sum, emitter.triangle_count, choice);
    float root = sqrt(are_few ? choice : random.x);
    vec2 later = root * vec2(random.y, 1 - random.y);

    RayHit at = point_on(push.scene, uvec2(instance, triangle), later);
    face(at, unit_or(from - at.hit.position, vec3(0)), mat2x3(0));
    Hit hit = at.hit;
    Material material = load_material(push.scene, hit.instance);
    float distance = length(hit.position - from), density = emitter_density(instance, at, distance);
    if (!(density > 0)) return NO_LIGHT;
    vec3 radiance = emitted(hit, material, 1);
    if ((hit.instance.flags & CLASS_MASKED) != 0) {
        vec3 point = mask_point_of(push.scene, hit.instance, material, triangle, later);
        radiance *= opacity_at(material, point, (material.flags & MATERIAL_BLENDED) != 0);
    }
    // The shadow ray ends as far before the emitter as a ray would start from it.
    float margin = 2 * at.error / max(abs(dot(hit.face_normal, hit.to_eye)), 1e-3) + 1e-5 * distance;
    return LightSample(-hit.to_eye, max(distance - margin, 0), radiance / density, density);
}

// Punctual lights

// Picks one in proportion to the light that it would give.
LightSample sample_punctual(vec3 from, Bsdf bsdf, float choice) {
    LightSample picked = NO_LIGHT;
    float total = 0, own = 1;
    bool sees_behind = LAYERED && greatest(bsdf.transmitted) > 0;
    for (uint i = 0; i < push.light_count; i++) {
        Incident light = incident(AT(lights, push.lights, i), from);
        bool is_facing = sees_behind || dot(bsdf.side, light.direction) > 0;
        float worth = is_facing ? greatest(light.irradiance) * (0.1 + abs(dot(bsdf.normal, light.direction))) : 0;
        if (worth <= 0) continue;
        total += worth;
        float chance = worth / total;
        if (choice < chance) {
            picked = LightSample(light.direction, min(light.distance * (1 - 1e-5), FAR), light.irradiance, 0);
            own = worth;
        }
        choice = min(choice < chance ? choice / chance : (choice - chance) / (1 - chance), 0.99999994);
    }
    picked.weight *= total / own;
    return picked;
}

#endif
