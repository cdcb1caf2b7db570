// One path for each pixel of a real-time frame, made of the path tracer's own steps.
//
// The path first follows mirrors and clear glass, and the surface where it scatters takes the place of the
// pixel's own in the G-buffer: primary surface replacement (Panteleev, "Rendering Perfect Reflections and
// Refractions in Path-Traced Games", 2020). ReSTIR lights that surface, and the path ends in the radiance cache.
#ifndef REALTIME_INTEGRATOR_GLSL
#define REALTIME_INTEGRATOR_GLSL

#include "realtime/cache_lookup.glsl"
#include "realtime/restir.glsl"

// The most mirrors and glass surfaces that a path follows before it takes one for the G-buffer.
const uint MAX_REPLACEMENTS = 8;
// How far along a ray that leaves the scene its `GBufferSample` lies.
const float SKY_DISTANCE = 64;

// Glass both reflects and refracts. The path takes the stronger branch at each surface, and a second
// path takes one of the weaker ones, picked in proportion to its light.
struct PathSplit {
    uint bounce;
    float weight;
    float total; // The sum of all the weaker branches' weights.
};

// A cell of the radiance cache that the rest of the path trains.
struct Training {
    uint slot; // NONE if there is none.
    vec3 albedo;
    vec3 throughput; // What the pixel gets of the radiance that the path goes on to find.
};

// What a pixel's path finds, as `PathImages` holds it.
struct PixelSample {
    GBufferSample texel;
    SignalAlbedos albedos;
    vec4 unfiltered;
    vec3 signals[SIGNALS];
    float specular_distance;
    vec4 motion;
    vec3 previous_point;
};

// Neighbouring pixels take neighbouring points of one Sobol sequence, so that the error of their sum, which
// is what the denoiser leaves, is small: Ahmed and Wonka, "Screen-Space Blue-Noise Diffusion of Monte Carlo
// Sampling Error via Hierarchical Ordering of Pixels" (2020).
Sampler morton_sampler(uvec2 pixel, uint frame, uint seed) {
    uvec2 bits = (pixel | pixel << 8) & 0x00ff00ffu;
    bits = (bits | bits << 4) & 0x0f0f0f0fu;
    bits = (bits | bits << 2) & 0x33333333u;
    bits = (bits | bits << 1) & 0x55555555u;
    return Sampler(bits.x | bits.y << 1, hash(hash(seed) + frame));
}

// Returns the radiance that the path has gathered since the last call.
vec3 take_radiance(inout Path path) {
    vec3 radiance = path.result.emission.rgb + path.result.direct + path.result.indirect;
    path.result.emission.rgb = path.result.direct = path.result.indirect = vec3(0);
    return radiance;
}

// Returns the path's throughput, and has it go on with one of 1.
vec3 take_throughput(inout Path path) {
    vec3 throughput = path.throughput * (LAYERED && path.is_dispersed ? spectral_weight(path.wavelength) : vec3(1));
    path.throughput = vec3(1);
    path.eta_scale = path.first_throughput = 1;
    path.is_dispersed = false;
    return throughput;
}

// The albedo of the specular lobes, biased away from zero so that it can be divided by.
vec3 specular_albedo(Bsdf bsdf) {
    return total_albedo(bsdf) - (bsdf.diffuse + bsdf.diffuse_transmitted) + 1e-3;
}

// Divides the BSDF's value towards `wi` into its diffuse and its specular part, each over its albedo.
mat2x3 demodulate(Bsdf bsdf, vec3 wi, vec3 value) {
    bool reflects = dot(bsdf.geometric_normal, wi) > 0;
    float lambert = max(dot(bsdf.normal, reflects ? wi : -wi), 0) / PI;
    vec3 albedo = bsdf.diffuse + bsdf.diffuse_transmitted, own = reflects ? bsdf.diffuse : bsdf.diffuse_transmitted;
    // Irradiance is the same for a colour that this texel does not reflect, and its neighbours may need it.
    vec3 share = mix(vec3(reflects), own / max(albedo, 1e-20), greaterThan(albedo, vec3(0)));
    return mat2x3(lambert * share, max(value - lambert * own, 0) / specular_albedo(bsdf));
}

// Picks a branch at a surface that is all mirror or clear glass. Returns the `choice` that `scatter` takes
// it with, and undoes that function's division by its probability.
float choose_branch(inout Path path, Bsdf bsdf, bool is_second_path, inout PathSplit split) {
    float p_reflect = reflection_probability(base_fresnel(bsdf, bsdf.base.wo.z));
    float weaker = min(p_reflect, 1 - p_reflect), random = to_unit_float(next_bits(path.rng));
    bool splits = is_second_path && path.bounces == split.bounce;
    if (!is_second_path && weaker > 0) {
        float weight = weaker * max_component(path.throughput) / path.eta_scale;
        split.total += weight;
        if (random * split.total < weight) split = PathSplit(path.bounces, weight, split.total);
    }
    path.throughput *= splits ? weaker * split.total / split.weight : 1 - weaker;
    return (p_reflect > 0.5) != splits ? 0.5 * p_reflect : 0.5 + 0.5 * p_reflect;
}

// Makes a vertex the pixel's surface in the G-buffer, and adds its direct light.
void shade_primary(Tracing tracing, View view, uvec2 pixel, inout Path path, inout Vertex vertex, inout PixelSample result) {
    Bsdf bsdf = vertex.bsdf;
    vec3 diffuse = bsdf.diffuse + bsdf.diffuse_transmitted;
    bool shows_coat = LAYERED && bsdf.lobe_probabilities.z > 0.5 * bsdf.lobe_probabilities.y;
    float roughness = sqrt(shows_coat ? bsdf.coat.alpha.y : bsdf.base.alpha.y);
    result.texel = GBufferSample(vertex.receiver.position, bsdf.normal, roughness, max_component(diffuse) > 0, true);
    result.albedos = SignalAlbedos(path.throughput * diffuse, path.throughput * specular_albedo(bsdf), length(path.ray_offsets[0]));

    // The sharper a reflection, the less the denoiser can spread it, so the more samples it gets.
    vec4 p = bsdf.lobe_probabilities;
    float specular = p.y + p.z, wanted = max(specular, mix(0.5, 0.1, min(2 * roughness, 1)));
    if (specular > 1e-3 && specular < wanted) {
        vertex.bsdf.lobe_probabilities *= vec2((1 - wanted) / (1 - specular), wanted / specular).xyyx;
    }

    LightSample light = resample_lights(tracing, view, pixel, vertex, result.texel, result.albedos.footprint,
                                        vec2(pixel) + 0.5 + result.motion.xy, path.rng);
    BsdfEval evaluated = eval_bsdf(vertex.bsdf, light.direction);
    uint seed = next_bits(path.rng);
    if (!(max_component(light.weight * evaluated.value) > 0)) return;
    vec3 radiance = light.weight * mis_weight(light.pdf, evaluated.pdf) * trace_shadow(tracing, vertex, light, light.pdf == 0, seed);
    mat2x3 parts = demodulate(bsdf, light.direction, evaluated.value);
    radiance = contribution(tracing, path, path.bounces + 1, radiance);
    result.signals[SIGNAL_DIRECT] = parts[0] * radiance;
    result.signals[SIGNAL_SPECULAR] = parts[1] * radiance;
}

// Ends the path in the radiance cache if it can, or else has the rest of it train the vertex's cell. `alpha`
// is that of the lobe that led here. Returns whether the path goes on.
bool visit_cache(Tracing tracing, View view, inout Path path, Vertex vertex, float alpha, bool trains,
                 inout Training training, inout vec3 gathered) {
    RadianceCache cache = FRAME.cache;
    Bsdf bsdf = vertex.bsdf;
    vec4 p = bsdf.lobe_probabilities;
    float level = cell_level(cache, view, vertex.receiver.position);
    bool is_rough = p.x + p.w > 0.7 || (bsdf.base.alpha.y > 0.3 && bsdf.transmitted == vec3(0));
    // The cells would show where the lobe does not blur them.
    bool is_blurred = alpha * path.distance * cache.grid_from_scene.w > 2 * exp2(level);
    // After a change, training paths go on to their end, so that no light of the old scene lingers.
    bool is_trusted = training.slot == NONE || cache.is_stale == 0;
    if (cache.cells == NONE || !is_rough || !is_blurred || !is_trusted) return true;
    uint slot = find_cell(cache, vertex.receiver.position, bsdf.geometric_normal, level);
    if (slot == NONE) return true;

    vec3 albedo = total_albedo(bsdf), radiance;
    bool is_known = read_cell(cache, slot, albedo, radiance);
    if (is_known) add_radiance(tracing, path, path.bounces + 1, path.throughput * radiance);
    if (training.slot != NONE || (is_known && !trains)) return !is_known;
    gathered += take_radiance(path);
    training = Training(slot, albedo, take_throughput(path) * float(!is_known));
    return true;
}

// Notes where the point that a path has reached was in the frame before, and how far it lies behind the first.
void record_motion(View view, Path path, Hit hit, inout PixelSample result) {
    PreviousFrame previous = FRAME.reprojection.previous;
    result.texel.position = hit.position;
    result.previous_point = previous_position(previous, path.ids, hit, vec3(0));
    result.motion.w += path.distance;
    if (path.distance == 0) result.motion.xyz = vec3(motion_vector(previous, view, path.ids, hit), path.result.depth);
}

// Traces the pixel's path, or the second one that takes a weaker branch through glass.
void trace_path(Tracing tracing, View view, uvec2 pixel, bool is_second_path, inout PathSplit split, inout PixelSample result) {
    // The paths of one tile in four train the cache, so that no thread waits for a neighbour's longer path.
    uvec2 tile = pixel / 8 & 1;
    bool trains = (tile.x + 2 * tile.y + tracing.sample_index) % 4 == 0;
    Training training = Training(NONE, vec3(0), vec3(0));
    // What the signals get of the light that the ray from the G-buffer's surface brings back.
    mat2x3 weights = mat2x3(0);
    vec3 direct = vec3(0), gathered = vec3(0);
    float alpha = 0, see_through = 1;
    uint primary_bounce = NONE;
    bool is_following = true;

    Path path;
    bool is_alive = begin_path(tracing, view, pixel, morton_sampler(pixel, tracing.sample_index, tracing.seed), path);
    while (is_alive) {
        RayHit ray_hit = load_path_hit(path);
        if (is_following && !is_second_path) record_motion(view, path, ray_hit.hit, result);
        is_alive = add_emission(tracing, path, ray_hit);
        if (!is_following && path.bounces == primary_bounce) {
            direct += take_radiance(path);
            result.specular_distance = alpha < 1 ? path.distance : 0;
        }
        if (!is_alive) break;

        Vertex vertex = make_vertex(tracing, path, ray_hit);
        BsdfSample sampled = straight_through(path);
        if (!vertex.boundary.is_false) {
            vec2 choices = next_2d(path.rng);
            bool is_delta = vertex.bsdf.base.is_mirror && vertex.bsdf.lobe_probabilities.y > 0.9999;
            bool is_replaced = is_following && is_delta && path.bounces < MAX_REPLACEMENTS;
            bool is_primary = is_following && !is_replaced;
            is_following = is_replaced && !(is_second_path && path.bounces == split.bounce);
            uint kinds = is_delta ? 0 : light_kinds(tracing);
            if (is_replaced) {
                choices.x = choose_branch(path, vertex.bsdf, is_second_path, split);
                // The first path has gathered all that lies before the split.
                if (is_second_path) take_radiance(path);
            } else if (is_primary) {
                shade_primary(tracing, view, pixel, path, vertex, result);
                kinds &= LIGHTS_SUN;
            } else if (!visit_cache(tracing, view, path, vertex, alpha, trains, training, gathered)) {
                break;
            }
            sample_lights_nee(tracing, path, vertex, kinds);

            if (is_primary) result.unfiltered.rgb += take_radiance(path);
            sampled = scatter(tracing, path, vertex, choices.x);
            alpha = sampled.alpha;
            if (is_primary) {
                // The path goes on with a throughput of 1, since each signal weighs its light in its own way.
                see_through = min_component(path.throughput);
                path.throughput = vec3(1);
                vec3 tint = take_throughput(path);
                weights = demodulate(vertex.bsdf, sampled.direction, sampled.weight * max(sampled.pdf, 1e-20));
                weights = sampled.pdf > 0 ? weights / sampled.pdf
                    : mat2x3(vec3(0), sampled.weight / specular_albedo(vertex.bsdf));
                weights = matrixCompMult(weights, mat2x3(tint, tint));
                primary_bounce = path.bounces;
                sampled.pdf /= RESAMPLING_GAIN;
                result.specular_distance = alpha < 1 ? SKY_DISTANCE : 0;
            } else if (!is_replaced && !survives_roulette(path, choices.y)) {
                break;
            }
        }
        is_alive = trace_segment(tracing, path, vertex, sampled);
        if (!is_alive && is_following && !is_second_path) {
            result.texel.position = result.previous_point = SKY_DISTANCE * path.direction;
            result.motion.w = SKY_DISTANCE;
        }
    }

    vec3 rest = take_radiance(path);
    if (training.slot != NONE) {
        if (all(greaterThanEqual(rest, vec3(0)))) train_cell(FRAME.cache, training.slot, training.albedo, rest);
        rest *= training.throughput;
    }
    result.unfiltered.a -= (1 - path.result.emission.a) * see_through;
    if (primary_bounce == NONE) {
        result.unfiltered.rgb += gathered + rest;
        return;
    }
    if (path.bounces == primary_bounce && training.slot == NONE && !is_alive) {
        direct += rest;
    } else {
        gathered += rest;
    }
    result.signals[SIGNAL_DIRECT] += weights[0] * direct;
    result.signals[SIGNAL_INDIRECT] = weights[0] * gathered;
    result.signals[SIGNAL_SPECULAR] += weights[1] * (direct + gathered);
}

// Keeps a sample that is not finite out of the history, where it would stay and spread.
vec3 finite(vec3 radiance) {
    return mix(min(radiance, 1e18), vec3(0), isnan(radiance));
}

void trace_pixel(uvec2 pixel) {
    View view = load_view(push.view);
    if (any(greaterThanEqual(pixel, view.size))) return;
    Tracing tracing = AT(tracings, push.tracing, 0);
    vec3 sky = SKY_DISTANCE * normalize(camera_ray(view, pixel).direction);
    PixelSample result = PixelSample(GBufferSample(sky, vec3(0), 0, false, false), SignalAlbedos(vec3(0), vec3(0), 0), vec4(0, 0, 0, 1),
                                     vec3[](vec3(0), vec3(0), vec3(0)), 0,
                                     vec4(background_motion(FRAME.reprojection.previous, view, pixel), BACKGROUND_DEPTH, 0), sky);
    PathSplit split = PathSplit(0, 0, 0);
    for (uint path = 0; path < (LAYERED && split.weight > 0 ? 2 : 1); path++) {
        trace_path(tracing, view, pixel, path == 1, split, result);
    }

    PathImages images = FRAME.paths;
    store_rgba32ui(images.g_buffer, pixel, pack_g_buffer(result.texel));
    store_rgba32ui(images.albedos, pixel, pack_albedos(result.albedos));
    store_rgba32f(images.unfiltered, pixel, vec4(finite(result.unfiltered.rgb), max(result.unfiltered.a, 0)));
    for (uint signal = 0; signal < SIGNALS; signal++) {
        store_rgba32f(images.signals[signal], pixel, vec4(finite(result.signals[signal]), result.specular_distance));
    }
    store_rgba32f(images.motion, pixel, result.motion);
    store_rgba32f(images.previous_points, pixel, vec4(result.previous_point, 0));
}

#endif
