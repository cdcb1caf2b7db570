// Direct light by ReSTIR: Bitterli et al., "Spatiotemporal Reservoir Resampling for Real-Time Ray Tracing
// with Dynamic Direct Lighting" (2020).
//
// A pixel resamples one light sample from new candidates and from reservoirs of the frame before: its own,
// and those of pixels nearby. Taking both from that frame fuses temporal and spatial reuse into one pass
// (Wyman and Panteleev, "Rearchitecting Spatiotemporal Resampling for Production", 2021). The weights are
// the balance heuristic of Lin et al., "Generalized Resampled Importance Sampling" (2022). The target
// function leaves out visibility, so reuse darkens no shadow's edge.
#ifndef REALTIME_RESTIR_GLSL
#define REALTIME_RESTIR_GLSL

#include "path/vertex.glsl"
#include "realtime/parameters.glsl"

// The new candidates of each kind of light.
const uint CANDIDATES = 2;
// The reservoirs that are reused: the pixel's own, and then its neighbours'.
const uint REUSED = 3;
const float REUSE_RADIUS = 12;
// MIS against BSDF sampling takes a resampled light sample to be worth this many plain ones.
const float RESAMPLING_GAIN = 4;

// A sample of a light, in a form that holds while the light moves.
struct LightPoint {
    uint kind; // One of the `LIGHTS_` bits, or 0 for no sample.
    EmitterPoint at; // For a punctual light only the index counts, and for the environment map only the coordinates.
};

// A reservoir counts for one frame's candidates, so it has no confidence weight. More would lower one frame's
// noise, but keep a sample for longer, which leaves the denoiser fewer to average.
struct Reservoir {
    LightPoint point;
    float weight; // The unbiased contribution weight, W.
};

uvec4 pack_reservoir(Reservoir reservoir) {
    EmitterPoint at = reservoir.point.at;
    return uvec4(at.emitter << 3 | reservoir.point.kind, at.triangle,
                 packUnorm2x16(at.barycentrics), floatBitsToUint(reservoir.weight));
}

Reservoir load_reservoir(uvec2 pixel) {
    uvec4 bits = load_rgba32ui(FRAME.previous_reservoirs, pixel);
    return Reservoir(LightPoint(bits.x & 7, EmitterPoint(bits.x >> 3, bits.y, unpackUnorm2x16(bits.z))), uintBitsToFloat(bits.w));
}

// A new candidate. Its weight is one over its pdf, in the measure that `evaluate_light` uses.
Reservoir sample_candidate(Tracing tracing, uint kind, Receiver receiver, inout Sampler rng) {
    vec2 random = next_2d(rng);
    EmitterPoint at = EmitterPoint(0, 0, vec2(0));
    float pdf;
    if (kind == LIGHTS_SKY) {
        at.barycentrics = sample_sky_uv(tracing.sky_distribution, random);
        pdf = sky_pdf(tracing.sky_distribution, at.barycentrics);
    } else if (kind == LIGHTS_EMITTERS) {
        at = sample_emitter_point(receiver, next_2d(rng), random, pdf);
    } else {
        at.emitter = pick_light(push.light_bvh, receiver, random.x, pdf);
    }
    return Reservoir(LightPoint(kind, at), pdf > 0 ? 1 / (CANDIDATES * pdf) : 0);
}

// A light point as a point light, from which its irradiance follows at any receiver.
struct PointSource {
    Light light;
    vec3 normal;    // An emitter's, on the side that shines; otherwise zero.
    float distance; // The shadow ray's length, from the receiver that it was evaluated for.
    float jacobian; // For an emitter, the solid-angle pdf there over the pdf by area.
};

// Looks a light point up in the scene as it is now. It is black if its light is gone.
PointSource evaluate_light(Tracing tracing, LightPoint point, vec3 from) {
    PointSource source = PointSource(Light(vec3(0, 1, 0), 0, vec3(0), 1, vec3(0), 0), vec3(0), FAR, 0);
    EmitterPoint at = point.at;
    if (point.kind == LIGHTS_SKY) {
        source.light.position = sky_direction(tracing.sky, at.barycentrics);
        source.light.intensity = sky_at(tracing.sky, at.barycentrics);
    } else if (point.kind == LIGHTS_PUNCTUAL && at.emitter < push.light_bvh.light_count) {
        source.light = AT(lights, push.lights, at.emitter);
        source.distance = min(incident_light(source.light, from).distance * (1 - 1e-5), FAR);
    } else if (point.kind == LIGHTS_EMITTERS && at.emitter < push.emitters.bvh.light_count
               && at.triangle < AT(emitters, push.emitters.table, at.emitter).triangle_count) {
        RayHit ray_hit;
        source.light.intensity = load_emitter_point(at, from, ray_hit);
        source.light.intensity /= max(ray_hit.object_area_per_area, 1e-30);
        source.light.position = ray_hit.hit.position;
        source.light.is_local = 1;
        source.normal = ray_hit.hit.is_back_face ? -ray_hit.hit.face_normal : ray_hit.hit.face_normal;
        source.distance = shadow_distance(ray_hit, distance(from, ray_hit.hit.position));
        source.jacobian = solid_angle_pdf(1, ray_hit, distance(from, ray_hit.hit.position));
    }
    return source;
}

IncidentLight incident_light(PointSource source, vec3 position) {
    IncidentLight light = incident_light(source.light, position);
    if (source.normal != vec3(0)) light.irradiance *= max(-dot(source.normal, light.direction), 0);
    return light;
}

// The cosine at the vertex, kept above 0 wherever the BSDF may be.
float target_cosine(Vertex vertex, vec3 wi) {
    float cosine = dot(vertex.bsdf.normal, wi);
    if (vertex.receiver.normal == vec3(0)) return abs(cosine) + 0.02;
    return dot(vertex.receiver.normal, wi) > 0 ? max(cosine, 0) + 0.02 : 0;
}

// The target function, per unit of irradiance. BSDF sampling finds the sharp highlights of all but
// punctual lights, so for those the specular lobe is widened.
float target_reflectance(Vertex vertex, vec3 wi, bool is_punctual) {
    Ggx ggx = vertex.bsdf.base;
    ggx.alpha = max(ggx.alpha, is_punctual && !ggx.is_mirror ? 0.02 : 0.3);
    vec3 wi_local = wi * ggx.frame;
    float specular = wi_local.z > 0 ? eval_ggx(ggx, normalize(wi_local + ggx.wo), wi_local).x : 0;
    return (brightness(total_albedo(vertex.bsdf) - vertex.bsdf.base_albedo) + 0.02) * target_cosine(vertex, wi) / PI
         + brightness(vertex.bsdf.base_albedo) * specular;
}

// A pixel of the frame before whose reservoir is reused.
struct Neighbour {
    uvec2 pixel;
    vec3 position; // In this frame's scene space.
    vec3 normal;
    bool is_usable;
};

// Finds the neighbour at a position in this frame's picture, if it lies on the surface of `centre`.
Neighbour find_neighbour(View view, GBufferSample centre, float footprint, vec2 position, float pixels) {
    Reprojection reprojection = FRAME.reprojection;
    ivec2 pixel = ivec2(round(history_position(position, view.size, reprojection.history_size)));
    if (FRAME.previous_reservoirs == NONE || !is_inside(pixel, reprojection.history_size)) {
        return Neighbour(uvec2(0), vec3(0), vec3(0), false);
    }
    GBufferSample texel = load_g_buffer(FRAME.previous_g_buffer, pixel);
    texel.position = (texel.position - reprojection.previous_from_scene.xyz) / reprojection.previous_from_scene.w;
    return Neighbour(pixel, texel.position, texel.normal, surface_weight(centre, footprint, texel, pixels) > 0.8);
}

// Resamples a light for a vertex, and stores the pixel's reservoir. `centre` is the vertex's texel, and
// `previous` is where it lay in the picture of the frame before. The sample's weight has no MIS weight yet.
LightSample resample_lights(Tracing tracing, View view, uvec2 pixel, Vertex vertex, GBufferSample centre, float footprint,
                            vec2 previous, inout Sampler rng) {
    Neighbour neighbours[REUSED];
    vec2 turn = next_2d(rng);
    for (uint i = 0; i < REUSED; i++) {
        float angle = 2 * PI * (turn.x + float(i) / (REUSED - 1)), radius = i == 0 ? 0 : REUSE_RADIUS * sqrt(fract(turn.y + 0.618 * i));
        neighbours[i] = find_neighbour(view, centre, footprint, previous + radius * vec2(cos(angle), sin(angle)), radius);
    }

    uint kinds = light_kinds(tracing) & ~LIGHTS_SUN, candidates = CANDIDATES * bitCount(kinds);
    LightPoint picked = LightPoint(0, EmitterPoint(0, 0, vec2(0)));
    LightSample light = NO_LIGHT;
    float total = 0, picked_target = 1, choice = next_2d(rng).x;
    for (uint i = 0; i < (candidates > 0 ? candidates + REUSED : 0); i++) {
        Reservoir reservoir = Reservoir(picked, 0);
        if (i < candidates) {
            reservoir = sample_candidate(tracing, kinds & -kinds, vertex.receiver, rng);
            if (i % CANDIDATES == CANDIDATES - 1) kinds &= kinds - 1;
        } else if (neighbours[i - candidates].is_usable) {
            reservoir = load_reservoir(neighbours[i - candidates].pixel);
        }
        if (!(reservoir.weight > 0)) continue;

        PointSource source = evaluate_light(tracing, reservoir.point, vertex.receiver.position);
        IncidentLight incident = incident_light(source, vertex.receiver.position);
        float irradiance = brightness(incident.irradiance);
        float target = irradiance * target_reflectance(vertex, incident.direction, reservoir.point.kind == LIGHTS_PUNCTUAL);
        // The balance heuristic, with irradiance in the place of each pixel's own target function.
        float own = irradiance * target_cosine(vertex, incident.direction), sum = own;
        for (uint j = 0; j < REUSED; j++) {
            IncidentLight there = incident_light(source, neighbours[j].position);
            float share = float(neighbours[j].is_usable) * brightness(there.irradiance) * max(dot(neighbours[j].normal, there.direction), 0);
            sum += share;
            own = i == candidates + j ? share : own;
        }
        float weight = own / max(sum, 1e-37) * target * reservoir.weight;
        if (!(weight > 0)) continue;

        total += weight;
        float share = weight / total;
        if (choice < share) {
            picked = reservoir.point;
            picked_target = target;
            light = LightSample(incident.direction, source.distance, incident.irradiance, source.jacobian);
        }
        choice = min(choice < share ? choice / share : (choice - share) / (1 - share), 0.99999994);
    }
    store_rgba32ui(FRAME.reservoirs, pixel, pack_reservoir(Reservoir(picked, total / picked_target)));

    light.weight *= total / picked_target;
    if (picked.kind == LIGHTS_EMITTERS) {
        light.pdf *= emitter_area_pdf(AT(emitters, push.emitters.table, picked.at.emitter), vertex.receiver);
    } else if (picked.kind == LIGHTS_SKY) {
        light.pdf = sky_pdf(tracing.sky_distribution, picked.at.barycentrics);
        light.weight *= 1 - ground_shadow(tracing.environment, tracing.sky, Ray(vertex.receiver.position, light.direction));
    }
    // Only a punctual light may have a pdf of 0. Any other such sample is left to BSDF sampling.
    if (picked.kind != LIGHTS_PUNCTUAL && !(light.pdf > 0)) return NO_LIGHT;
    light.pdf *= RESAMPLING_GAIN;
    return light;
}

#endif
