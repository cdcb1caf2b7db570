// The BSDF of glTF's material, for every lighting model. From the top: a clear coat, sheen, a GGX
// lobe that reflects and may transmit, and a Lambertian base that may transmit too.
//
// Each layer gets the light that the directional albedo of those above leaves over. The spec's
// sample weights by Fresnel at the half vector instead, which gains energy at grazing angles.
//
// Metal and glass have no layer below them to take what single-scattering GGX loses, so their lobes
// are scaled up to return it: Turquin, "Practical Multiple Scattering Compensation for Microfacet
// Models" (2019).
//
// crates/cpu/src/bsdf/ is the same BSDF in Rust.
#ifndef LIB_BSDF_GLSL
#define LIB_BSDF_GLSL

#include "lib/layers.glsl"
#include "lib/optics.glsl"

// Whether the BSDF serves the path tracer, which can sample mirror lobes and transmission.
#ifndef TRACED
#define TRACED false
#endif

// The look-up table of directional albedos (the split sum's DFG table). GGX's albedo is f0 * red +
// f90 * green, and that of white sheen is blue.
SHARED struct Albedos {
    SampledIndex image;
    SampledIndex glass; // What rough glass loses on the way in (red) and out (green), in slices by eta.
    SamplerIndex with;
    float size;
};

vec3 albedos_at(Albedos table, float n_dot_v, float roughness) {
    vec2 entry = vec2(sqrt(clamp(n_dot_v, 0, 1)), roughness) * (table.size - 1);
    return sample_level(table.image, table.with, (entry + 0.5) / table.size, 0).rgb;
}

// The directional albedo of a volume's boundary under single scattering, reflected and refracted.
float glass_albedo_at(Albedos table, float n_dot_v, float roughness, float eta) {
    float slice = sqrt(abs(eta - 1) / (eta + 1)) * (GLASS_SLICES - 1), first = min(floor(slice), GLASS_SLICES - 2);
    vec2 entry = vec2(sqrt(clamp(n_dot_v, 0, 1)), roughness) * (table.size - 1);
    vec2 uv = ((entry + 0.5) / table.size + vec2(0, first)) / vec2(1, GLASS_SLICES);
    vec2 loss = mix(sample_level(table.glass, table.with, uv, 0).rg,
                    sample_level(table.glass, table.with, uv + vec2(0, 1.0 / GLASS_SLICES), 0).rg, slice - first);
    return 1 - (eta > 1 ? loss.r : loss.g);
}

// The BSDF at one point, for one `wo`. Every weight includes what the layers above let through.
struct Bsdf {
    vec3 wo;
    vec3 geometric_normal;   // The triangle's normal, on the side of `wo`.
    vec3 normal;
    vec3 diffuse, diffuse_transmitted;

    Ggx base;
    vec3 f0, f90;
    vec3 transmitted;
    float glass;             // The weight of a volume's boundary, which uses the exact Fresnel term.
    vec3 glass_f0, glass_f90;
    float eta;
    float multiscatter;      // The multiple-scattering compensation of `transmitted` and `glass`.

    vec3 sheen;
    float sheen_alpha;
    Ggx coat;
    float coat_weight;

    vec3 base_albedo, transmitted_albedo, sheen_albedo;
    float coat_albedo;
    vec4 lobe_probabilities; // Of sampling each of: diffuse and sheen, the base GGX, the coat, diffuse transmission.
};

// How a microfacet divides light between reflection and transmission.
struct Fresnel {
    vec3 reflected;
    vec3 transmitted;
};

Fresnel glass_fresnel(Bsdf bsdf, float cosine) {
    if (!LAYERED || bsdf.glass == 0) return Fresnel(vec3(0), bsdf.transmitted);
    float exact = fresnel_dielectric(cosine, bsdf.eta);
    // The exact Fresnel curve, remapped to run from the material's own F0 to its F90.
    float f0 = fresnel_f0(bsdf.eta);
    float weight = clamp((exact - f0) / max(1 - f0, 1e-6), 0, 1);
    vec3 reflectance = exact >= 1 ? vec3(1) : mix(bsdf.glass_f0, bsdf.glass_f90, weight);
    return Fresnel(bsdf.glass * reflectance, bsdf.transmitted * (1 - max_component(reflectance)));
}

// The Fresnel term of the base layer, for light that meets a microfacet at this cosine.
Fresnel base_fresnel(Bsdf bsdf, float cosine) {
    Fresnel fresnel = glass_fresnel(bsdf, cosine);
    return Fresnel(bsdf.multiscatter * fresnel.reflected + mix(bsdf.f0, bsdf.f90, schlick_weight(cosine)),
                   bsdf.multiscatter * fresnel.transmitted);
}

float reflection_probability(Fresnel fresnel) {
    float transmitted_max = LAYERED ? max_component(fresnel.transmitted) : 0;
    return transmitted_max > 0
        ? max_component(fresnel.reflected) / (max_component(fresnel.reflected) + transmitted_max) : 1;
}

// Adjusts a shading normal that would reflect `wo` into the surface, where the ray would be lost.
vec3 ensure_valid_reflection(vec3 normal, vec3 geometric_normal, vec3 wo) {
    if (!TRACED) return normal;
    vec3 mirrored = reflect(-wo, normal);
    float deficit = min(0.5 * dot(geometric_normal, wo), 0.01) - dot(mirrored, geometric_normal);
    if (deficit <= 0 && dot(normal, wo) > 0) return normal;
    return normalize_or(wo + normalize_or(mirrored + geometric_normal * max(deficit, 0), geometric_normal),
                        geometric_normal);
}

// Sets up the coat and the sheen. Returns the fraction of light that reaches the base.
float add_top_layers(inout Bsdf bsdf, Layers layers, Albedos table) {
    LayerFactors factors = layers.factors;
    bsdf.coat = bsdf.base;
    bsdf.coat_weight = factors.coat;
    bsdf.coat_albedo = 0;
    if (factors.coat > 0) {
        mat3 frame = orthonormal_basis(ensure_valid_reflection(layers.coat_normal, bsdf.geometric_normal, bsdf.wo));
        bsdf.coat = make_ggx(frame, vec2(factors.coat_roughness * factors.coat_roughness), bsdf.wo);
        bsdf.coat_albedo = factors.coat
            * dot(albedos_at(table, bsdf.coat.wo.z, factors.coat_roughness).xy, vec2(DIELECTRIC_F0, 1));
    }
    float remaining = 1 - bsdf.coat_albedo, roughness = max(factors.sheen_roughness, MIN_SHEEN_ROUGHNESS);
    bsdf.sheen = bsdf.sheen_albedo = vec3(0);
    bsdf.sheen_alpha = roughness * roughness;
    if (max_component(factors.sheen_color) > 0) {
        float albedo = albedos_at(table, dot(bsdf.normal, bsdf.wo), roughness).z;
        // Smooth sheen at grazing angles would reflect more energy than it receives.
        bsdf.sheen = remaining * factors.sheen_color / max(albedo, 1);
        bsdf.sheen_albedo = bsdf.sheen * albedo;
    }
    return remaining - max_component(bsdf.sheen_albedo);
}

// For a volume, the `ior` of `layers` is relative to what is outside it.
Bsdf make_bsdf(Hit hit, Surface surface, Layers layers, Albedos table) {
    LayerFactors factors = layers.factors;
    Bsdf bsdf;
    bsdf.wo = hit.wo;
    bsdf.geometric_normal = hit.is_back_face ? -hit.face_normal : hit.face_normal;
    bsdf.normal = surface.normal;

    mat3 frame = orthonormal_basis(ensure_valid_reflection(surface.normal, bsdf.geometric_normal, hit.wo));
    vec2 alpha = vec2(surface.roughness * surface.roughness);
    if (factors.anisotropy > 0) {
        frame[1] = normalize_or(cross(frame[2], layers.anisotropy_direction), frame[1]);
        frame[0] = cross(frame[1], frame[2]);
        alpha.x = mix(alpha.x, 1, factors.anisotropy * factors.anisotropy);
    }
    bsdf.base = make_ggx(frame, alpha, hit.wo);
    float n_dot_v = bsdf.base.wo.z;
    // The table is isotropic. The smoother axis reflects the most, so the base never gets too much.
    vec2 albedo = albedos_at(table, n_dot_v, surface.roughness).xy;

    float remaining = add_top_layers(bsdf, layers, table);
    float metal = remaining * surface.metallic, dielectric = remaining - metal;
    vec3 f0 = min(fresnel_f0(factors.ior) * factors.specular_color, 1) * factors.specular, f90 = vec3(factors.specular);
    vec3 metal_f0 = surface.base_color, metal_f90 = vec3(1);
    float iridescence = factors.film_thickness > 0 ? factors.iridescence : 0;
    if (iridescence > 0) {
        vec3 film = iridescence * fresnel_iridescence(n_dot_v, factors.film_ior, factors.film_thickness, f0);
        vec3 metal_film = iridescence
            * fresnel_iridescence(n_dot_v, factors.film_ior, factors.film_thickness, metal_f0);
        f0 = f0 * (1 - iridescence) + film;
        f90 = f90 * (1 - iridescence) + film;
        metal_f0 = metal_f0 * (1 - iridescence) + metal_film;
        metal_f90 = metal_f90 * (1 - iridescence) + metal_film;
    }
    float entering = dielectric * (1 - max_component(f0 * albedo.x + f90 * albedo.y));

    bsdf.glass = layers.bounds_volume ? dielectric * factors.transmission : 0;
    bsdf.glass_f0 = f0;
    bsdf.glass_f90 = f90;
    // Refraction by an index of exactly 1 has no half vector.
    float ior = abs(factors.ior - 1) < 0.001 ? 1.001 : factors.ior;
    bsdf.eta = hit.is_back_face ? 1 / ior : ior;

    bool is_delta = TRACED && bsdf.base.is_mirror;
    bsdf.multiscatter = is_delta ? 1 : 1 / (albedo.x + albedo.y);
    vec3 metal_weight = metal * (1 + metal_f0 * (bsdf.multiscatter - 1));
    if (bsdf.glass > 0 && !is_delta) bsdf.multiscatter = 1 / glass_albedo_at(table, n_dot_v, surface.roughness, bsdf.eta);
    bsdf.f0 = metal_weight * metal_f0 + (dielectric - bsdf.glass) * f0;
    bsdf.f90 = metal_weight * metal_f90 + (dielectric - bsdf.glass) * f90;

    float scattered = entering * (1 - factors.transmission);
    bsdf.diffuse = surface.base_color * (scattered * (1 - factors.diffuse_transmission));
    bsdf.diffuse_transmitted = factors.diffuse_transmission_color * (scattered * factors.diffuse_transmission);
    bsdf.transmitted = surface.base_color * (layers.bounds_volume ? bsdf.glass : entering * factors.transmission);

    Fresnel glass = glass_fresnel(bsdf, n_dot_v);
    bsdf.base_albedo = bsdf.f0 * albedo.x + bsdf.f90 * albedo.y + glass.reflected;
    bsdf.transmitted_albedo = glass.transmitted;
    vec4 lobe_weights = vec4(max_component(bsdf.diffuse + bsdf.sheen_albedo),
                             max_component(bsdf.base_albedo + bsdf.transmitted_albedo), bsdf.coat_albedo,
                             max_component(bsdf.diffuse_transmitted));
    bsdf.lobe_probabilities = lobe_weights / max(dot(lobe_weights, vec4(1)), 1e-20);
    return bsdf;
}

// The directional albedo of all lobes together.
vec3 total_albedo(Bsdf bsdf) {
    return bsdf.diffuse + bsdf.diffuse_transmitted + bsdf.base_albedo + bsdf.transmitted_albedo
         + bsdf.sheen_albedo + bsdf.coat_albedo;
}

// The BSDF times the cosine, and the pdf with which `sample_bsdf` picks that direction.
struct BsdfEval {
    vec3 value;
    float pdf;
};

// Evaluates the base layer's microfacet BRDF or BTDF.
BsdfEval eval_base_lobe(Bsdf bsdf, vec3 wi, bool reflects) {
    vec3 wi_local = wi * bsdf.base.frame, wo_local = bsdf.wo * bsdf.base.frame;
    if ((TRACED && bsdf.base.is_mirror) || (reflects ? wi_local.z <= 0 : wi_local.z >= 0)) return BsdfEval(vec3(0), 0);
    // A thin wall transmits the mirror image of what it reflects. A volume refracts (Walter et al. 2007).
    bool refracts = !reflects && bsdf.glass > 0;
    vec3 wm = normalize_or(wo_local + (refracts ? wi_local * bsdf.eta : vec3(wi_local.xy, abs(wi_local.z))),
                           vec3(0, 0, 1));
    if (refracts && wm.z < 0) wm = -wm;
    vec2 cosines = vec2(dot(wo_local, wm), dot(wi_local, wm)), lobe = eval_ggx(bsdf.base, wm, wi_local);
    if (refracts) {
        float denominator = cosines.y + cosines.x / bsdf.eta;
        bool crosses = cosines.x > 0 && cosines.y < 0;
        lobe *= crosses ? -4 * cosines.x * cosines.y / max(denominator * denominator, 1e-12) : 0;
        lobe.x /= bsdf.eta * bsdf.eta;
    }
    Fresnel fresnel = base_fresnel(bsdf, cosines.x);
    float p_reflect = reflection_probability(fresnel);
    return BsdfEval((reflects ? fresnel.reflected : fresnel.transmitted) * lobe.x,
                    bsdf.lobe_probabilities.y * (reflects ? p_reflect : 1 - p_reflect) * lobe.y);
}

// Evaluates the BSDF and its pdf. When TRACED, mirror (delta) lobes are left out: only sampling can
// find them.
BsdfEval eval_bsdf(Bsdf bsdf, vec3 wi) {
    bool is_thin_wall = LAYERED && bsdf.glass == 0 && max_component(bsdf.transmitted + bsdf.diffuse_transmitted) > 0;
    bool reflects = TRACED ? dot(bsdf.geometric_normal, wi) > 0 : !is_thin_wall || dot(bsdf.normal, wi) > 0;
    if (!LAYERED && !reflects) return BsdfEval(vec3(0), 0);
    BsdfEval sum = eval_base_lobe(bsdf, wi, reflects);
    if (!reflects) {
        float lambert = max(-dot(bsdf.normal, wi), 0) / PI;
        return BsdfEval(sum.value + bsdf.diffuse_transmitted * lambert, sum.pdf + bsdf.lobe_probabilities.w * lambert);
    }

    float n_dot_l = max(dot(bsdf.normal, wi), 0);
    sum.value += bsdf.diffuse * (n_dot_l / PI);
    sum.pdf += bsdf.lobe_probabilities.x * n_dot_l / PI;
    if (!LAYERED) return sum;

    vec3 wm = normalize_or(wi + bsdf.wo, bsdf.normal);
    if (max_component(bsdf.sheen) > 0 && n_dot_l > 0) {
        float n_dot_v = clamp(dot(bsdf.normal, bsdf.wo), MIN_COSINE, 1);
        sum.value += bsdf.sheen * sheen_brdf(bsdf.sheen_alpha, n_dot_v, min(n_dot_l, 1), dot(bsdf.normal, wm));
    }
    vec3 wi_local = wi * bsdf.coat.frame;
    if (bsdf.coat_weight > 0 && wi_local.z > 0 && !(TRACED && bsdf.coat.is_mirror)) {
        vec2 lobe = eval_ggx(bsdf.coat, wm * bsdf.coat.frame, wi_local);
        sum.value += bsdf.coat_weight * mix(DIELECTRIC_F0, 1, schlick_weight(dot(wm, bsdf.wo))) * lobe.x;
        sum.pdf += bsdf.lobe_probabilities.z * lobe.y;
    }
    return sum;
}

#endif
