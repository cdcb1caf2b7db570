// BSDF importance sampling: picks the direction in which a path leaves a surface.
#ifndef PATH_BOUNCE_GLSL
#define PATH_BOUNCE_GLSL

#include "lib/bsdf.glsl"
#include "shared/lights.glsl"

struct BsdfSample {
    vec3 direction;
    vec3 weight; // The BSDF times the cosine, over the pdf. Black ends the path.
    float pdf;   // 0 for a mirror (delta) lobe, which takes no part in MIS.
    float alpha; // The GGX alpha of the sampled lobe; 1 for diffuse.
    bool is_diffuse;
    bool transmits;
};

// Samples one lobe, and weights the direction by the pdf of them all: one-sample MIS with the
// balance heuristic (Veach 1997). Diffuse is cosine-weighted, and GGX uses VNDF sampling.
BsdfSample sample_bsdf(Bsdf bsdf, float choice, vec2 random) {
    bool is_translucent = LAYERED && bsdf.lobe_probabilities.w > 0 && choice >= 1 - bsdf.lobe_probabilities.w;
    BsdfSample sampled = BsdfSample(bsdf.geometric_normal, vec3(0), 0, 1,
                                    is_translucent || choice < bsdf.lobe_probabilities.x, is_translucent);
    bool is_lost = false, is_mirror = false;
    if (sampled.is_diffuse) {
        vec2 disc = vec2(cos(2 * PI * random.x), sin(2 * PI * random.x)) * sqrt(random.y);
        sampled.direction = orthonormal_basis(bsdf.normal) * vec3(disc, sqrt(1 - random.y) * (is_translucent ? -1 : 1));
    } else {
        bool is_coat = LAYERED && bsdf.lobe_probabilities.z > 0
            && choice >= bsdf.lobe_probabilities.x + bsdf.lobe_probabilities.y;
        Ggx ggx = bsdf.base;
        if (is_coat) ggx = bsdf.coat;
        is_mirror = ggx.is_mirror;
        vec3 wm = is_mirror ? vec3(0, 0, 1) : sample_ggx_vndf(ggx, random);
        float cosine = dot(ggx.wo, wm);
        float p_lobe = max(is_coat ? bsdf.lobe_probabilities.z : bsdf.lobe_probabilities.y, 1e-20);
        Fresnel fresnel = base_fresnel(bsdf, cosine);
        if (is_coat) fresnel = Fresnel(vec3(bsdf.coat_weight * mix(DIELECTRIC_F0, 1, schlick_weight(cosine))), vec3(0));

        // The rest of `choice` decides between reflection and transmission.
        float p_reflect = reflection_probability(fresnel);
        sampled.transmits = LAYERED && p_reflect < 1 && (choice - bsdf.lobe_probabilities.x) / p_lobe >= p_reflect;
        bool refracts = sampled.transmits && bsdf.glass > 0;
        vec3 wi_local = reflect(-ggx.wo, wm);
        if (sampled.transmits) {
            wi_local = refracts ? refract(-ggx.wo, wm, 1 / bsdf.eta) : vec3(wi_local.xy, -wi_local.z);
        }
        is_lost = sampled.transmits ? wi_local.z >= 0 : wi_local.z <= 0;

        sampled.direction = normalize_or(ggx.frame * wi_local, bsdf.geometric_normal);
        sampled.alpha = is_mirror ? 0 : ggx.alpha.y;
        sampled.weight = sampled.transmits
            ? fresnel.transmitted / (1 - p_reflect) : fresnel.reflected / max(p_reflect, 1e-20);
        sampled.weight /= p_lobe * (refracts ? bsdf.eta * bsdf.eta : 1);
    }

    if (is_lost || (dot(bsdf.geometric_normal, sampled.direction) > 0) == sampled.transmits) {
        sampled.weight = vec3(0);
    } else if (!is_mirror) {
        BsdfEval evaluated = eval_bsdf(bsdf, sampled.direction);
        sampled.pdf = evaluated.pdf;
        sampled.weight = evaluated.pdf > 0 ? evaluated.value / evaluated.pdf : vec3(0);
    }
    return sampled;
}

// Samples the BSDF of a path's vertex. Inside rough glass, the multiple-scattering compensation of
// many bounces multiplies up to fireflies. So there, resampled importance sampling (Talbot et al.
// 2005) picks one of several stratified candidates by `selector`, which brings the weight close to 1.
BsdfSample resample_bsdf(Bsdf bsdf, float choice, vec2 random, float selector) {
    uint count = LAYERED && bsdf.glass > 0 && !bsdf.base.is_mirror ? GLASS_CANDIDATES : 1;
    // A variable with no first value, and a return from a loop, would each hold registers all round the path's loop.
    BsdfSample chosen = BsdfSample(vec3(0), vec3(0), 0, 0, false, false);
    float sum = 0, chosen_target = 0;
    for (uint index = 0; index < count; index++) {
        vec3 shifted = fract(vec3(choice, random) + vec3(5, 3, 1) * index / GLASS_CANDIDATES);
        BsdfSample candidate = sample_bsdf(bsdf, shifted.x, shifted.yz);
        bool refracts = candidate.transmits && !candidate.is_diffuse;
        float target = max(max_component(candidate.weight) * (refracts ? bsdf.eta * bsdf.eta : 1), 1e-20);
        sum += target;
        float p_replace = target / sum;
        if (index == 0 || selector < p_replace) {
            chosen = candidate;
            chosen_target = target;
            selector /= p_replace;
        } else {
            selector = (selector - p_replace) / max(1 - p_replace, 1e-20);
        }
    }
    if (count > 1) chosen.weight *= sum / (count * chosen_target);
    return chosen;
}

#endif
