// A low-discrepancy sampler: the first two dimensions of the Sobol sequence, shuffled and
// Owen-scrambled anew for each pixel and each use (Burley, "Practical Hash-based Owen Scrambling",
// 2020).
#ifndef PATH_SAMPLER_GLSL
#define PATH_SAMPLER_GLSL

struct Sampler {
    uint index; // Which of the pixel's samples this is.
    uint state;
};

uint hash(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

// Maps random bits to [0, 1).
float to_unit_float(uint bits) {
    return float(bits >> 8) / (1 << 24);
}

// A Laine-Karras permutation: each bit is flipped by a hash of those below it, which is Owen
// scrambling of the reversed bits.
uint laine_karras_permutation(uint x, uint seed) {
    x ^= x * 0x3d20adeau;
    x = (x + seed) * (seed >> 16 | 1);
    x ^= x * 0x05526c56u;
    return x ^ x * 0x53a22864u;
}

Sampler sampler_for(uvec2 pixel, uint index, uint seed) {
    return Sampler(index, hash(hash(seed) + (pixel.y << 16 | pixel.x)));
}

vec2 next_2d(inout Sampler rng) {
    rng.state += 0x9e3779b9u;
    uint seed = hash(rng.state);
    uint x = bitfieldReverse(laine_karras_permutation(bitfieldReverse(rng.index), seed));
    // The second dimension's matrix is Pascal's triangle modulo 2, which factors into five steps.
    uint y = x ^ (x >> 1 & 0x55555555u);
    y ^= y >> 2 & 0x33333333u;
    y ^= y >> 4 & 0x0f0f0f0fu;
    y ^= y >> 8 & 0x00ff00ffu;
    y ^= y >> 16;
    return vec2(to_unit_float(bitfieldReverse(laine_karras_permutation(x, hash(seed + 1)))),
                to_unit_float(bitfieldReverse(laine_karras_permutation(y, hash(seed + 2)))));
}

// Returns white noise, uncorrelated with every other number of every sample.
uint next_bits(inout Sampler rng) {
    rng.state += 0x9e3779b9u;
    return hash(hash(rng.state) + rng.index);
}

#endif
