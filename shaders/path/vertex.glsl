// What happens at a path's vertex: emission, next-event estimation (NEE), BSDF sampling, Russian
// roulette and the next ray. The path tracer and real-time lighting each make a loop of these steps.
#ifndef PATH_VERTEX_GLSL
#define PATH_VERTEX_GLSL

#include "path/bounce.glsl"
#include "path/lights.glsl"
#include "path/state.glsl"

// Traces one ray. With `first_hit_only`, the payload's IDs say only whether something was hit. The
// shader defines it by including path/trace_pipeline.glsl or path/trace_query.glsl.
void trace(vec3 origin, vec3 direction, float t_max, bool first_hit_only, inout RayPayload payload);

// The surface at a path's hit.
struct Vertex {
    RayHit ray_hit;
    Bsdf bsdf;
    Boundary boundary;
    Receiver receiver;
    float clarity;      // The path's clarity if it goes through the surface.
    bool is_clear_wall; // Whether the shadow rays of punctual lights and the sun go straight through it.
    bool is_volume;
    bool disperses;
};

RayHit load_path_hit(Path path) {
    RayHit ray_hit = load_ray_hit(push.scene, path.ids, path.barycentrics);
    set_wo(ray_hit, -path.direction, path.ray_offsets);
    return ray_hit;
}

// Adds what the path's hit emits, and returns whether the path may scatter there.
bool add_emission(Tracing tracing, inout Path path, RayHit ray_hit) {
    Hit hit = ray_hit.hit;
    Material material = load_material(push.scene, hit.instance);
    float distance = path.distance, anisotropy = path.bounces == 0 ? tracing.anisotropy : 1;
    if (LAYERED) path.throughput *= exp(-absorption_of(path.media, tracing.scene_radius) * distance);

    bool is_unlit = (material.flags & MATERIAL_UNLIT) != 0;
    vec3 radiance = emitted(hit, material, anisotropy);
    if (max_component(radiance) > 0 && path.pdf > 0) {
        Receiver receiver = Receiver(hit.position + hit.wo * distance, path.receiver_normal);
        float area_pdf = emitter_area_pdf(emitter_of(path.ids), receiver);
        radiance *= mis_weight(path.pdf, solid_angle_pdf(area_pdf, ray_hit, distance));
    }
    if (is_unlit || (HYBRID && path.is_last_hit)) {
        vec3 ambient = AMBIENT_FRACTION * min(distance / tracing.ao_radius, 1)
                     * sky_irradiance(tracing.sky, hit.is_back_face ? -hit.face_normal : hit.face_normal);
        radiance += base_color_at(hit, material, anisotropy) * (is_unlit ? vec3(1) : ambient);
    }
    add_radiance(tracing, path, path.bounces, path.throughput * radiance);
    return !is_unlit && !path.is_last_hit;
}

// Sets up the BSDF, and the media on the two sides of the surface.
Vertex make_vertex(Tracing tracing, Path path, RayHit ray_hit) {
    Hit hit = ray_hit.hit;
    float anisotropy = path.bounces == 0 ? tracing.anisotropy : 1;
    Surface surface = surface_at(hit, load_material(push.scene, hit.instance), anisotropy);
    Layers layers = layers_at(push.scene, hit, anisotropy);
    bool is_glass = layers.factors.transmission > 0, is_volume = is_glass && layers.bounds_volume;
    Boundary boundary = Boundary(path.media, path.media, false);
    if (is_volume) {
        boundary = boundary_of(path.media, hit.instance.material, hit.is_back_face);
        uint outside = hit.is_back_face ? boundary.beyond.x : boundary.before.x;
        layers.factors.ior = dispersed_ior(hit.instance.material, path.wavelength) / dispersed_ior(outside, path.wavelength);
    }
    Bsdf bsdf = make_bsdf(hit, surface, layers, tracing.sky.albedos);
    bool transmits = LAYERED && max_component(bsdf.transmitted + bsdf.diffuse_transmitted) > 0;
    return Vertex(ray_hit, bsdf, boundary, Receiver(hit.position, transmits ? vec3(0) : bsdf.geometric_normal),
                  is_glass ? path.clarity * (1 - surface.roughness) * (1 - surface.roughness) : 0,
                  is_glass && !is_volume && surface.roughness <= MAX_CLEAR_ROUGHNESS, is_volume,
                  is_volume && layers.factors.dispersion > 0);
}

// Traces a shadow ray, and returns the fraction of a light's radiance that reaches the vertex.
vec3 trace_shadow(Tracing tracing, Vertex vertex, LightSample light, bool is_delta, uint seed) {
    RayPayload payload = RayPayload(seed, true, HYBRID || is_delta, uvec2(0), vec2(0), 0, vec3(1));
    // The origin is offset from the hit, so the ray is aimed again at a light that is near.
    vec3 origin = offset_ray_origin(vertex.ray_hit, light.direction);
    vec3 segment = light.direction * light.distance + (vertex.receiver.position - origin);
    bool is_near = light.distance < FAR;
    trace(origin, is_near ? normalize_or(segment, light.direction) : light.direction,
          is_near ? length(segment) : FAR, true, payload);
    if (payload.ids.x != NONE) return vec3(0);
    if (!LAYERED) return vec3(1);
    uvec4 media = dot(vertex.bsdf.geometric_normal, light.direction) <= 0 ? vertex.boundary.beyond : vertex.boundary.before;
    return payload.transmittance * exp(-absorption_of(media, tracing.scene_radius) * light.distance);
}

// NEE: one sample of each of these `LIGHTS_` kinds, each with its shadow ray and MIS weight.
void sample_lights_nee(Tracing tracing, inout Path path, Vertex vertex, uint kinds) {
    for (; kinds != 0; kinds &= kinds - 1) {
        vec2 random = next_2d(path.rng);
        bool is_sky = (kinds & LIGHTS_SKY) != 0, is_delta = (kinds & (LIGHTS_SKY | LIGHTS_EMITTERS)) == 0;
        LightSample light;
        if (is_sky) {
            light = sample_sky(tracing.sky, tracing.sky_distribution, random);
            light.weight *= 1 - ground_shadow(tracing.environment, tracing.sky, Ray(vertex.receiver.position, light.direction));
        } else if ((kinds & LIGHTS_EMITTERS) != 0) {
            light = sample_emitter(vertex.receiver, next_2d(path.rng), random);
        } else if ((kinds & LIGHTS_PUNCTUAL) != 0) {
            light = sample_punctual(vertex.receiver, random.x);
        } else {
            light = sample_sun(tracing.environment.sun, random);
        }
        BsdfEval evaluated = eval_bsdf(vertex.bsdf, light.direction);
        vec3 throughput = path.throughput * evaluated.value;
        bool crosses = LAYERED && dot(vertex.bsdf.geometric_normal, light.direction) <= 0;
        if (crosses && is_sky) throughput -= vertex.clarity * min_component(throughput);
        // An earlier vertex's shadow ray has already counted this light through this wall.
        if (crosses && is_delta && vertex.is_clear_wall && path.has_scattered) throughput = vec3(0);
        vec3 radiance = light.weight * throughput * mis_weight(light.pdf, evaluated.pdf);
        uint seed = next_bits(path.rng);
        if (!(max_component(radiance) > 0)) continue;
        vec3 transmittance = trace_shadow(tracing, vertex, light, is_delta, seed);
        if (transmittance != vec3(0)) add_radiance(tracing, path, path.bounces + 1, radiance * transmittance);
    }
}

// Adds what a path's ray sees when it leaves the scene. Through glass, a transparent background takes
// the place of the environment.
void add_escaped(Tracing tracing, inout Path path, Ray ray) {
    vec2 uv = sky_uv(tracing.sky, ray.direction);
    vec3 radiance = sky_at(tracing.sky, uv) * mis_weight(path.pdf, sky_pdf(tracing.sky_distribution, uv));
    float lit = 1 - ground_shadow(tracing.environment, tracing.sky, ray);
    float see_through = LAYERED ? path.clarity * min_component(path.throughput) : 0;
    path.result.emission.a = max(1 - see_through * lit, 0);
    vec3 weight = (path.throughput - see_through) * lit;
    add_radiance(tracing, path, path.bounces, weight * radiance);
    // The sun's image in a mirror or in glass goes with the emission, which no denoiser spreads.
    float sun = path.has_scattered ? 0 : sun_radiance(tracing.environment.sun, ray.direction);
    path.result.emission.rgb += contribution(tracing, path, path.bounces, weight * sun);
}

// Russian roulette. Returns whether the path continues.
bool survives_roulette(inout Path path, float random) {
    float max_throughput = max_component(path.throughput) / path.eta_scale;
    // The first bounce is spared, as direct light shows noise the most.
    if (path.bounces == 1) {
        path.first_throughput = clamp(max_throughput, MIN_ROULETTE_REFERENCE, 1);
        return max_throughput > 0;
    }
    float threshold = path.first_throughput * ROULETTE_THRESHOLD;
    float p_survive = min(max_throughput / threshold, path.bounces < LONG_PATH ? 1 : 0.95);
    if (!(random < p_survive)) return false;
    path.throughput /= p_survive;
    return true;
}

// Samples the BSDF, with `choice` to pick the lobe, and updates the path for that bounce.
BsdfSample scatter(Tracing tracing, inout Path path, Vertex vertex, float choice) {
    vec2 random = next_2d(path.rng);
    BsdfSample sampled = resample_bsdf(vertex.bsdf, choice, random, vertex.is_volume ? to_unit_float(next_bits(path.rng)) : 0);
    bool passes_glass = LAYERED && sampled.transmits && !sampled.is_diffuse;
    path.throughput *= sampled.weight;
    if (passes_glass && vertex.is_volume) path.eta_scale /= vertex.bsdf.eta * vertex.bsdf.eta;
    path.is_dispersed = path.is_dispersed || (passes_glass && vertex.disperses);
    path.clarity = passes_glass ? vertex.clarity : 0;
    path.has_scattered = path.has_scattered || sampled.pdf > 0;
    path.bounces++;
    path.is_last_hit = path.bounces == tracing.bounces || (HYBRID && sampled.is_diffuse);
    return sampled;
}

// The way on through a false boundary. No shadow ray goes through one, so the pdf is 0.
BsdfSample straight_through(Path path) {
    return BsdfSample(path.direction, vec3(1), 0, 0, false, true);
}

// Traces the path's next ray, and returns whether it has hit a surface that counts.
bool trace_segment(Tracing tracing, inout Path path, Vertex vertex, BsdfSample sampled) {
    if (!(max_component(sampled.weight) > 0)) return false;
    path.pdf = sampled.pdf;
    path.receiver_normal = vertex.receiver.normal;
    path.direction = sampled.direction;
    if (LAYERED) path.media = sampled.transmits ? vertex.boundary.beyond : vertex.boundary.before;

    bool only_sky_counts = !HYBRID && path.is_last_hit && tracing.has_emission == 0;
    RayPayload payload = RayPayload(next_bits(path.rng), false, false, uvec2(0), vec2(0), 0, vec3(1));
    Ray ray = Ray(offset_ray_origin(vertex.ray_hit, sampled.direction), sampled.direction);
    trace(ray.origin, ray.direction, FAR, only_sky_counts, payload);
    if (payload.ids.x == NONE) {
        add_escaped(tracing, path, ray);
        return false;
    }

    // Ray cones (Akenine-Möller et al. 2019), with no regard for curvature.
    path.spread += SPREAD_PER_ALPHA * sampled.alpha;
    path.ray_offsets = mat2x3(orthonormal_basis(sampled.direction))
        * (length(path.ray_offsets[0]) + path.spread * payload.distance);
    path.distance = payload.distance;
    path.ids = payload.ids;
    path.barycentrics = payload.barycentrics;
    return !only_sky_counts;
}

#endif
