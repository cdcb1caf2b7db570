// Picks the direction in which a path leaves a surface.
#ifndef PATH_BOUNCE_GLSL
#define PATH_BOUNCE_GLSL

#include "lib/bsdf.glsl"

struct Bounce {
    vec3 direction;
    vec3 weight;     // The BSDF times the cosine, over the density. Black ends the path.
    float density;   // 0 from a mirror, which no light sample competes with.
    float alpha;     // How rough the lobe is that was sampled.
    bool is_diffuse;
    bool transmits;
};

// One lobe is sampled, and the direction is weighted by the density of them all (Veach 1997).
Bounce sample_bsdf(Bsdf bsdf, float choice, vec2 random) {
    Bounce bounce = Bounce(bsdf.side, vec3(0), 0, 1, choice < bsdf.chances.x, false);
    bool is_lost = false, is_mirror = false;
    if (bounce.is_diffuse) {
        vec2 disc = vec2(cos(2 * PI * random.x), sin(2 * PI * random.x)) * sqrt(random.y);
        bounce.direction = frame_around(bsdf.normal) * vec3(disc, sqrt(1 - random.y));
    } else {
        bool is_coat = LAYERED && bsdf.chances.z > 0 && choice >= bsdf.chances.x + bsdf.chances.y;
        Ggx ggx = bsdf.base;
        if (is_coat) ggx = bsdf.coat;
        is_mirror = ggx.is_mirror;
        vec3 facet = is_mirror ? vec3(0, 0, 1) : visible_facet(ggx, random);
        float cosine = dot(ggx.view, facet), chance = max(is_coat ? bsdf.chances.z : bsdf.chances.y, 1e-20);
        Split split = split_at(bsdf, cosine);
        if (is_coat) split = Split(vec3(bsdf.coat_weight * mix(DIELECTRIC_F0, 1, grazing_share(cosine))), vec3(0));

        // What is left of the choice decides between the two sides.
        float reflection = chance_of_reflection(split);
        bounce.transmits = LAYERED && reflection < 1 && (choice - bsdf.chances.x) / chance >= reflection;
        bool refracts = bounce.transmits && bsdf.glass > 0;
        vec3 light = reflect(-ggx.view, facet);
        if (bounce.transmits) light = refracts ? refract(-ggx.view, facet, 1 / bsdf.eta) : vec3(light.xy, -light.z);
        is_lost = bounce.transmits ? light.z >= 0 : light.z <= 0;

        bounce.direction = unit_or(ggx.frame * light, bsdf.side);
        bounce.alpha = is_mirror ? 0 : ggx.alpha.y;
        bounce.weight = bounce.transmits ? split.transmitted / (1 - reflection) : split.reflected / max(reflection, 1e-20);
        bounce.weight /= chance * (refracts ? bsdf.eta * bsdf.eta : 1);
    }

    if (is_lost || (dot(bsdf.side, bounce.direction) > 0) == bounce.transmits) {
        bounce.weight = vec3(0);
    } else if (!is_mirror) {
        Scatter found = scatter(bsdf, bounce.direction);
        bounce.density = found.density;
        bounce.weight = found.density > 0 ? found.value / found.density : vec3(0);
    }
    return bounce;
}

#endif
