// The path tracer, with next-event estimation (NEE), multiple importance sampling (MIS) and Russian
// roulette. A path starts at the visibility buffer, whichever pipeline drew it.
//
// The including shader defines `trace`, with a ray-tracing pipeline or with a ray query.
// crates/cpu/src/path/ is the same integrator in Rust.
#ifndef PATH_INTEGRATOR_GLSL
#define PATH_INTEGRATOR_GLSL

#include "path/bounce.glsl"
#include "path/film.glsl"
#include "path/lights.glsl"
#include "path/media.glsl"

// The pixels of a column that one thread takes. It starts a new path as soon as one ends, so on a
// device with few, wide threads a long path does not leave the other lanes idle.
layout(constant_id = 2) const uint ROWS = 1;

// Traces one ray. With `first_hit_only`, the payload's IDs say only whether something was hit.
void trace(vec3 origin, vec3 direction, float t_max, bool first_hit_only, inout RayPayload payload);

struct Path {
    Sampler rng;
    vec3 direction;     // The ray that led to the hit.
    float distance;
    uvec2 ids;
    vec2 barycentrics;
    mat2x3 ray_offsets; // To neighbouring pixels' rays, or the cone's edges, for the mip level.
    float spread;       // The ray cone's angle, in radians.
    vec3 throughput;
    float eta_scale;    // Refraction's scaling of the throughput, which Russian roulette ignores.
    float first_throughput;  // The throughput after the first bounce, against which Russian roulette judges.
    float pdf;          // The pdf of the last BSDF sample, for MIS.
    uvec4 media;        // The volumes that the ray is in; see path/media.glsl.
    float wavelength;   // In nanometres.
    bool is_dispersed;  // Whether the path's course depends on its wavelength.
    float clarity;      // How much of a transparent background shows, if the ray leaves the scene.
    bool has_scattered; // Whether it has sampled a lobe that is not a mirror.
    uint bounces;
    bool is_last_hit;   // The hit adds its emission, and the path ends.
    PathRadiance result;
};

// What radiance that reaches the eye after `bounces` bounces adds to the sample. Indirect light is
// clamped against fireflies.
vec3 contribution(Tracing tracing, Path path, uint bounces, vec3 radiance) {
    if (LAYERED && path.is_dispersed) radiance *= spectral_weight(path.wavelength);
    if (bounces > 1) radiance *= min(tracing.max_radiance / max(max_component(radiance), 1e-30), 1);
    return radiance;
}

// Adds radiance to the sample's emission, direct light or indirect light, by its number of bounces.
void add_radiance(Tracing tracing, inout Path path, uint bounces, vec3 radiance) {
    radiance = contribution(tracing, path, bounces, radiance);
    path.result.emission.rgb += bounces == 0 ? radiance : vec3(0);
    path.result.direct += bounces == 1 ? radiance : vec3(0);
    path.result.indirect += bounces > 1 ? radiance : vec3(0);
}

// Starts a path at the pixel's primary hit, and returns whether there is one. Among blended
// fragments it picks one at random, in proportion to how much each shows.
bool begin_path(Tracing tracing, View view, uvec2 pixel, out Path path) {
    Ray ray = camera_ray(view, pixel);
    path = Path(sampler_for(pixel, tracing.sample_index, tracing.seed), normalize(ray.direction), 0,
                load_rg32ui(push.visibility, pixel), vec2(0), mat2x3(0), 0, vec3(1), 1, 1, 0, uvec4(NONE), 0,
                false, float(tracing.environment.is_transparent), false, 0, false, NO_RADIANCE);
    vec2 random = next_2d(path.rng);
    path.wavelength = sample_wavelength(random.y);
    float transmittance = 1, choice = random.x;
    for (uint link = first_fragment(push.fragments, pixel); link != NONE;) {
        Fragment fragment = AT(fragments, push.fragments.fragments, link);
        transmittance *= 1 - fragment.alpha;
        if (choice >= transmittance) path.ids = uvec2(fragment.instance, fragment.triangle);
        link = choice >= transmittance ? NONE : fragment.next;
    }
    if (path.ids.x == NONE) {
        path.result.emission = backdrop_along(tracing.environment, tracing.sky, ray);
        return false;
    }
    Hit hit = reconstruct_hit(push.scene, view, pixel, path.ids);
    float depth = dot(hit.position, view.forward);
    path.barycentrics = hit.weights.yz;
    path.ray_offsets = mat2x3(view.pixel_right, view.pixel_down) * (view.orthographic != 0 ? 1 : depth);
    path.spread = view.orthographic != 0 ? 0 : length(view.pixel_right);
    path.result.emission.a = 1;
    path.result.depth = depth;
    return true;
}

// The surface at a path's hit.
struct Vertex {
    RayHit ray_hit;
    Bsdf bsdf;
    Boundary boundary;
    float clarity;      // The path's clarity if it goes through the surface.
    bool is_clear_wall; // Whether the shadow rays of punctual lights and the sun go straight through it.
};

// NEE: one sample of each kind of light in the scene, each with its shadow ray and MIS weight.
void sample_lights_nee(Tracing tracing, inout Path path, Vertex vertex) {
    Hit hit = vertex.ray_hit.hit;
    uint kinds = uint(tracing.sky_distribution.width > 0) | uint(push.emitters.instance_count > 0) << 1
        | uint(push.light_count > 0) << 2 | uint(tracing.environment.sun.irradiance > 0) << 3;
    for (; kinds != 0; kinds &= kinds - 1) {
        vec2 random = next_2d(path.rng);
        bool is_sky = (kinds & 1) != 0, is_delta = (kinds & 3) == 0;
        LightSample light;
        if (is_sky) {
            light = sample_sky(tracing.sky, tracing.sky_distribution, random);
            light.weight *= 1 - ground_shadow(tracing.environment, tracing.sky, Ray(hit.position, light.direction));
        } else if ((kinds & 2) != 0) {
            light = sample_emitter(hit.position, next_2d(path.rng), random);
        } else if ((kinds & 4) != 0) {
            light = sample_punctual(hit.position, vertex.bsdf, random.x);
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
        RayPayload payload = RayPayload(next_bits(path.rng), true, HYBRID || is_delta, uvec2(0), vec2(0), 0, vec3(1));
        if (!(max_component(radiance) > 0)) continue;

        // The origin is offset from the hit, so the ray is aimed again at a light that is near.
        vec3 origin = offset_ray_origin(vertex.ray_hit, light.direction);
        vec3 segment = light.direction * light.distance + (hit.position - origin);
        bool is_near = light.distance < FAR;
        trace(origin, is_near ? normalize_or(segment, light.direction) : light.direction,
              is_near ? length(segment) : FAR, true, payload);
        if (LAYERED) {
            uvec4 media = crosses ? vertex.boundary.beyond : vertex.boundary.before;
            radiance *= payload.transmittance * exp(-absorption_of(media, tracing.scene_radius) * light.distance);
        }
        if (payload.ids.x == NONE) add_radiance(tracing, path, path.bounces + 1, radiance);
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

// Records the denoiser's albedo and normal at the first surface past mirrors and clear glass.
void record_guides(inout Path path, Bsdf bsdf) {
    if (path.result.normal != vec3(0) || (bsdf.base.is_mirror && bsdf.lobe_probabilities.x + bsdf.lobe_probabilities.w < 0.1)) return;
    vec3 albedo = bsdf.diffuse + bsdf.diffuse_transmitted + bsdf.base_albedo + bsdf.transmitted_albedo
                + bsdf.sheen_albedo + bsdf.coat_albedo;
    path.result.albedo = min(path.throughput / path.eta_scale * albedo, 1);
    path.result.normal = bsdf.normal;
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

// Adds NEE at a surface and samples its BSDF. The direction's weight is black if the path ends.
BsdfSample scatter(Tracing tracing, inout Path path, RayHit ray_hit, Surface surface, Layers layers, Boundary boundary) {
    bool is_volume = layers.bounds_volume && layers.factors.transmission > 0;
    if (is_volume) {
        uint outside = ray_hit.hit.is_back_face ? boundary.beyond.x : boundary.before.x;
        layers.factors.ior = dispersed_ior(ray_hit.hit.instance.material, path.wavelength)
                           / dispersed_ior(outside, path.wavelength);
    }
    Bsdf bsdf = make_bsdf(ray_hit.hit, surface, layers, tracing.sky.albedos);
    bool is_glass = layers.factors.transmission > 0;
    float clarity = is_glass ? path.clarity * (1 - surface.roughness) * (1 - surface.roughness) : 0;
    record_guides(path, bsdf);
    sample_lights_nee(tracing, path, Vertex(ray_hit, bsdf, boundary, clarity,
                                            is_glass && !is_volume && surface.roughness <= MAX_CLEAR_ROUGHNESS));

    vec2 choices = next_2d(path.rng), random = next_2d(path.rng);
    BsdfSample sampled = resample_bsdf(bsdf, choices.x, random, is_volume ? to_unit_float(next_bits(path.rng)) : 0);
    bool passes_glass = LAYERED && sampled.transmits && !sampled.is_diffuse;
    path.throughput *= sampled.weight;
    if (passes_glass && is_volume) path.eta_scale /= bsdf.eta * bsdf.eta;
    path.is_dispersed = path.is_dispersed || (passes_glass && is_volume && layers.factors.dispersion > 0);
    path.clarity = passes_glass ? clarity : 0;
    path.has_scattered = path.has_scattered || sampled.pdf > 0;
    path.bounces++;
    path.is_last_hit = path.bounces == tracing.bounces || (HYBRID && sampled.is_diffuse);
    if (!survives_roulette(path, choices.y)) sampled.weight = vec3(0);
    return sampled;
}

// Adds the emission at the path's hit, scatters there, and traces the next ray. Returns whether the
// path continues.
bool extend_path(Tracing tracing, inout Path path) {
    RayHit ray_hit = load_ray_hit(push.scene, path.ids, path.barycentrics);
    set_wo(ray_hit, -path.direction, path.ray_offsets);
    Hit hit = ray_hit.hit;
    Material material = load_material(push.scene, hit.instance);
    float distance = path.distance, anisotropy = path.bounces == 0 ? tracing.anisotropy : 1;
    if (LAYERED) path.throughput *= exp(-absorption_of(path.media, tracing.scene_radius) * distance);

    bool is_unlit = (material.flags & MATERIAL_UNLIT) != 0;
    vec3 radiance = emitted(hit, material, anisotropy);
    if (max_component(radiance) > 0 && push.emitters.instance_count > 0) {
        radiance *= mis_weight(path.pdf, emitter_pdf(path.ids.x, ray_hit, distance));
    }
    if (is_unlit || (HYBRID && path.is_last_hit)) {
        vec3 ambient = AMBIENT_FRACTION * min(distance / tracing.ao_radius, 1)
                     * sky_irradiance(tracing.sky, hit.is_back_face ? -hit.face_normal : hit.face_normal);
        radiance += base_color_at(hit, material, anisotropy) * (is_unlit ? vec3(1) : ambient);
    }
    add_radiance(tracing, path, path.bounces, path.throughput * radiance);
    if (is_unlit || path.is_last_hit) return false;

    Layers layers = layers_at(push.scene, hit, anisotropy);
    Boundary boundary = Boundary(path.media, path.media, false);
    if (layers.bounds_volume && layers.factors.transmission > 0) {
        boundary = boundary_of(path.media, hit.instance.material, hit.is_back_face);
    }
    // A path goes straight through a false boundary. No shadow ray does, so its pdf becomes 0.
    BsdfSample sampled = BsdfSample(path.direction, vec3(1), 0, 0, false, true);
    if (!boundary.is_false) sampled = scatter(tracing, path, ray_hit, surface_at(hit, material, anisotropy), layers, boundary);
    if (!(max_component(sampled.weight) > 0)) return false;
    path.pdf = sampled.pdf;
    if (LAYERED) path.media = sampled.transmits ? boundary.beyond : boundary.before;

    bool only_sky_counts = !HYBRID && path.is_last_hit && tracing.has_emission == 0;
    RayPayload payload = RayPayload(next_bits(path.rng), false, false, uvec2(0), vec2(0), 0, vec3(1));
    Ray ray = Ray(offset_ray_origin(ray_hit, sampled.direction), sampled.direction);
    trace(ray.origin, ray.direction, FAR, only_sky_counts, payload);
    if (payload.ids.x == NONE) {
        add_escaped(tracing, path, ray);
        return false;
    }

    // Ray cones (Akenine-Möller et al. 2019), with no regard for curvature.
    path.spread += SPREAD_PER_ALPHA * sampled.alpha;
    path.ray_offsets = mat2x3(orthonormal_basis(sampled.direction))
        * (length(path.ray_offsets[0]) + path.spread * payload.distance);
    path.direction = sampled.direction;
    path.distance = payload.distance;
    path.ids = payload.ids;
    path.barycentrics = payload.barycentrics;
    return !only_sky_counts;
}

// Traces a path for each of a thread's ROWS pixels. `column` counts in pixels across the scissor,
// and in runs of ROWS down it.
void trace_column(uvec2 column) {
    View view = load_view(push.view);
    Tracing tracing = AT(tracings, push.tracing, 0);
    uvec2 pixel = view.scissor_min + column * uvec2(1, ROWS);
    uint end = pixel.x < view.scissor_end.x ? min(pixel.y + ROWS, view.scissor_end.y) : 0;

    Path path;
    bool is_alive = false;
    while (pixel.y < end) {
        if (!is_alive) is_alive = begin_path(tracing, view, pixel, path);
        if (is_alive) is_alive = extend_path(tracing, path);
        if (!is_alive) {
            add_sample(pixel, path.result, tracing.sample_index);
            pixel.y++;
        }
    }
}

#endif
