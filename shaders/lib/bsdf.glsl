// glTF's material, for every kind of lighting. From the top: a clear coat, sheen, a GGX lobe that
// reflects and may transmit, and a Lambertian base.
//
// Each layer gets the light that the directional albedo of those above leaves over. The spec's
// sample weights by Fresnel at the half vector instead, which gains energy at grazing angles.
#ifndef LIB_BSDF_GLSL
#define LIB_BSDF_GLSL

#include "lib/layers.glsl"
#include "lib/optics.glsl"

// Whether rays will follow the material, and so can find its mirrors and its far side.
#ifndef TRACED
#define TRACED false
#endif

// What an index of refraction of 1.5 reflects head-on: the core material's, and every coat's.
SHARED const float DIELECTRIC_F0 = 0.04;
// Below this, the fit of the fibres' masking does not hold.
const float MIN_SHEEN_ROUGHNESS = 0.07;

// Directional albedos: GGX's is f0 * red + f90 * green, and that of white sheen is blue.
SHARED struct Albedos {
    SampledIndex image;
    SamplerIndex with;
    float size;
};

vec3 albedos_at(Albedos table, float n_dot_v, float roughness) {
    vec2 entry = vec2(sqrt(clamp(n_dot_v, 0, 1)), roughness) * (table.size - 1);
    return sample_level(table.image, table.with, (entry + 0.5) / table.size, 0).rgb;
}

// The material as seen from one direction. Every weight includes what the layers above let through.
struct Bsdf {
    vec3 to_eye;
    vec3 side;        // The triangle's normal, towards the eye.
    vec3 normal;
    vec3 diffuse;

    Ggx base;
    vec3 f0, f90;
    vec3 transmitted;
    float glass;      // The weight of a volume's boundary, which follows Fresnel's equations.
    vec3 glass_f0, glass_f90;
    float eta;

    vec3 sheen;
    float sheen_alpha;
    Ggx coat;
    float coat_weight;

    vec3 base_albedo, transmitted_albedo, sheen_albedo;
    float coat_albedo;
    vec3 chances;     // Of sampling the diffuse and sheen lobes, the base's facets, and the coat's.
};

struct Split {
    vec3 reflected;
    vec3 transmitted;
};

Split glass_split(Bsdf bsdf, float cosine) {
    if (!LAYERED || bsdf.glass == 0) return Split(vec3(0), bsdf.transmitted);
    float exact = exact_reflectance(cosine, bsdf.eta);
    // The exact curve, stretched between the material's own ends.
    float head_on = head_on_reflectance(bsdf.eta);
    float share = clamp((exact - head_on) / max(1 - head_on, 1e-6), 0, 1);
    vec3 reflectance = exact >= 1 ? vec3(1) : mix(bsdf.glass_f0, bsdf.glass_f90, share);
    return Split(bsdf.glass * reflectance, bsdf.transmitted * (1 - greatest(reflectance)));
}

// What one of the base's facets does with light that meets it at this cosine.
Split split_at(Bsdf bsdf, float cosine) {
    Split split = glass_split(bsdf, cosine);
    split.reflected += mix(bsdf.f0, bsdf.f90, grazing_share(cosine));
    return split;
}

float chance_of_reflection(Split split) {
    float passing = LAYERED ? greatest(split.transmitted) : 0;
    return passing > 0 ? greatest(split.reflected) / (greatest(split.reflected) + passing) : 1;
}

// A shading normal can send the mirror direction into the surface, where a ray would be lost.
vec3 mirror_normal(vec3 normal, vec3 side, vec3 to_eye) {
    if (!TRACED) return normal;
    vec3 mirrored = reflect(-to_eye, normal);
    float lack = min(0.5 * dot(side, to_eye), 0.01) - dot(mirrored, side);
    if (lack <= 0 && dot(normal, to_eye) > 0) return normal;
    return unit_or(to_eye + unit_or(mirrored + side * max(lack, 0), side), side);
}

// Returns the share of light that reaches what lies under the coat and the sheen.
float add_top_layers(inout Bsdf bsdf, Layers layers, Albedos table) {
    LayerFactors of = layers.of;
    bsdf.coat = bsdf.base;
    bsdf.coat_weight = of.coat;
    bsdf.coat_albedo = 0;
    if (of.coat > 0) {
        mat3 frame = frame_around(mirror_normal(layers.coat_normal, bsdf.side, bsdf.to_eye));
        bsdf.coat = ggx_of(frame, vec2(of.coat_roughness * of.coat_roughness), bsdf.to_eye);
        bsdf.coat_albedo = of.coat * dot(albedos_at(table, bsdf.coat.view.z, of.coat_roughness).xy, vec2(DIELECTRIC_F0, 1));
    }
    float left = 1 - bsdf.coat_albedo, roughness = max(of.sheen_roughness, MIN_SHEEN_ROUGHNESS);
    bsdf.sheen = bsdf.sheen_albedo = vec3(0);
    bsdf.sheen_alpha = roughness * roughness;
    if (greatest(of.sheen_color) > 0) {
        float albedo = albedos_at(table, dot(bsdf.normal, bsdf.to_eye), roughness).z;
        // Smooth fibres seen edge-on would return more than they get.
        bsdf.sheen = left * of.sheen_color / max(albedo, 1);
        bsdf.sheen_albedo = bsdf.sheen * albedo;
    }
    return left - greatest(bsdf.sheen_albedo);
}

Bsdf bsdf_of(Hit hit, Surface surface, Layers layers, Albedos table) {
    LayerFactors of = layers.of;
    Bsdf bsdf;
    bsdf.to_eye = hit.to_eye;
    bsdf.side = hit.is_behind ? -hit.face_normal : hit.face_normal;
    bsdf.normal = surface.normal;

    mat3 frame = frame_around(mirror_normal(surface.normal, bsdf.side, hit.to_eye));
    vec2 alpha = vec2(surface.roughness * surface.roughness);
    if (of.anisotropy > 0) {
        frame[1] = unit_or(cross(frame[2], layers.grain), frame[1]);
        frame[0] = cross(frame[1], frame[2]);
        alpha.x = mix(alpha.x, 1, of.anisotropy * of.anisotropy);
    }
    bsdf.base = ggx_of(frame, alpha, hit.to_eye);
    float n_dot_v = bsdf.base.view.z;
    // The table is isotropic. The smoother axis reflects the most, so the base never gets too much.
    vec2 albedo = albedos_at(table, n_dot_v, surface.roughness).xy;

    float left = add_top_layers(bsdf, layers, table);
    float metal = left * surface.metallic, dielectric = left - metal;
    vec3 f0 = min(head_on_reflectance(of.ior) * of.specular_color, 1) * of.specular, f90 = vec3(of.specular);
    vec3 metal_f0 = surface.base_color, metal_f90 = vec3(1);
    float filmed = of.film_thickness > 0 ? of.iridescence : 0;
    if (filmed > 0) {
        vec3 film = filmed * film_reflectance(n_dot_v, of.film_ior, of.film_thickness, f0);
        vec3 metal_film = filmed * film_reflectance(n_dot_v, of.film_ior, of.film_thickness, metal_f0);
        f0 = f0 * (1 - filmed) + film;
        f90 = f90 * (1 - filmed) + film;
        metal_f0 = metal_f0 * (1 - filmed) + metal_film;
        metal_f90 = metal_f90 * (1 - filmed) + metal_film;
    }
    float entering = dielectric * (1 - greatest(f0 * albedo.x + f90 * albedo.y));

    bsdf.glass = layers.bounds_volume ? dielectric * of.transmission : 0;
    bsdf.glass_f0 = f0;
    bsdf.glass_f90 = f90;
    // Refraction by an index of exactly 1 has no half vector.
    bsdf.eta = hit.is_behind ? 1 / max(of.ior, 1.001) : max(of.ior, 1.001);
    bsdf.f0 = metal * metal_f0 + (dielectric - bsdf.glass) * f0;
    bsdf.f90 = metal * metal_f90 + (dielectric - bsdf.glass) * f90;
    bsdf.diffuse = surface.base_color * entering * (1 - of.transmission);
    bsdf.transmitted = surface.base_color * (layers.bounds_volume ? bsdf.glass : entering * of.transmission);

    Split glass = glass_split(bsdf, n_dot_v);
    bsdf.base_albedo = bsdf.f0 * albedo.x + bsdf.f90 * albedo.y + glass.reflected * (albedo.x + albedo.y);
    bsdf.transmitted_albedo = glass.transmitted;
    vec3 shares = vec3(greatest(bsdf.diffuse + bsdf.sheen_albedo),
                       greatest(bsdf.base_albedo + bsdf.transmitted_albedo), bsdf.coat_albedo);
    bsdf.chances = shares / max(shares.x + shares.y + shares.z, 1e-20);
    return bsdf;
}

// The BSDF times the cosine, and the density with which `sample_bsdf` picks that direction.
struct Scatter {
    vec3 value;
    float density;
};

Scatter base_facets(Bsdf bsdf, vec3 to_light, bool reflects) {
    vec3 light = to_light * bsdf.base.frame, view = bsdf.to_eye * bsdf.base.frame;
    if ((TRACED && bsdf.base.is_mirror) || (reflects ? light.z <= 0 : light.z >= 0)) return Scatter(vec3(0), 0);
    // A thin wall transmits the mirror image of what it reflects. A volume refracts (Walter et al. 2007).
    bool refracts = !reflects && bsdf.glass > 0;
    vec3 facet = unit_or(view + (refracts ? light * bsdf.eta : vec3(light.xy, abs(light.z))), vec3(0, 0, 1));
    if (refracts && facet.z < 0) facet = -facet;
    vec2 cosines = vec2(dot(view, facet), dot(light, facet)), lobe = ggx_lobe(bsdf.base, facet, light);
    if (refracts) {
        float spread = cosines.y + cosines.x / bsdf.eta;
        bool crosses = cosines.x > 0 && cosines.y < 0;
        lobe *= crosses ? -4 * cosines.x * cosines.y / max(spread * spread, 1e-12) : 0;
        lobe.x /= bsdf.eta * bsdf.eta;
    }
    Split split = split_at(bsdf, cosines.x);
    float chance = chance_of_reflection(split);
    return Scatter((reflects ? split.reflected : split.transmitted) * lobe.x,
                   bsdf.chances.y * (reflects ? chance : 1 - chance) * lobe.y);
}

// Mirrors are left out where rays are traced: only sampling can find them.
Scatter scatter(Bsdf bsdf, vec3 to_light) {
    bool is_thin_wall = LAYERED && bsdf.glass == 0 && greatest(bsdf.transmitted) > 0;
    bool reflects = TRACED ? dot(bsdf.side, to_light) > 0 : !is_thin_wall || dot(bsdf.normal, to_light) > 0;
    if (!LAYERED && !reflects) return Scatter(vec3(0), 0);
    Scatter sum = base_facets(bsdf, to_light, reflects);
    if (!reflects) return sum;

    float cosine = max(dot(bsdf.normal, to_light), 0);
    sum.value += bsdf.diffuse * (cosine / PI);
    sum.density += bsdf.chances.x * cosine / PI;
    if (!LAYERED) return sum;

    vec3 halfway = unit_or(to_light + bsdf.to_eye, bsdf.normal);
    if (greatest(bsdf.sheen) > 0 && cosine > 0) {
        float n_dot_v = clamp(dot(bsdf.normal, bsdf.to_eye), MIN_COSINE, 1);
        sum.value += bsdf.sheen * fibre_lobe(bsdf.sheen_alpha, n_dot_v, min(cosine, 1), dot(bsdf.normal, halfway));
    }
    vec3 light = to_light * bsdf.coat.frame;
    if (bsdf.coat_weight > 0 && light.z > 0 && !(TRACED && bsdf.coat.is_mirror)) {
        vec2 lobe = ggx_lobe(bsdf.coat, halfway * bsdf.coat.frame, light);
        sum.value += bsdf.coat_weight * mix(DIELECTRIC_F0, 1, grazing_share(dot(halfway, bsdf.to_eye))) * lobe.x;
        sum.density += bsdf.chances.z * lobe.y;
    }
    return sum;
}

#endif
