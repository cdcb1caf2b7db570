// Random numbers that fill the square evenly: the first two dimensions of Sobol's sequence, shuffled
// and scrambled anew for each pixel and each use (Burley, "Practical Hash-based Owen Scrambling", 2020).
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

// In [0, 1).
float fraction_of(uint bits) {
    return float(bits >> 8) / (1 << 24);
}

// Each bit is flipped by a hash of those below it, which is Owen's scrambling read backwards.
uint scramble_upwards(uint x, uint seed) {
    x ^= x * 0x3d20adeau;
    x = (x + seed) * (seed >> 16 | 1);
    x ^= x * 0x05526c56u;
    return x ^ x * 0x53a22864u;
}

Sampler sampler_for(uvec2 pixel, uint index, uint seed) {
    return Sampler(index, hash(hash(seed) + (pixel.y << 16 | pixel.x)));
}

vec2 next_pair(inout Sampler from) {
    from.state += 0x9e3779b9u;
    uint seed = hash(from.state);
    uint x = bitfieldReverse(scramble_upwards(bitfieldReverse(from.index), seed));
    // The second dimension's matrix is Pascal's triangle modulo 2, which factors into five steps.
    uint y = x ^ (x >> 1 & 0x55555555u);
    y ^= y >> 2 & 0x33333333u;
    y ^= y >> 4 & 0x0f0f0f0fu;
    y ^= y >> 8 & 0x00ff00ffu;
    y ^= y >> 16;
    return vec2(fraction_of(bitfieldReverse(scramble_upwards(x, hash(seed + 1)))),
                fraction_of(bitfieldReverse(scramble_upwards(y, hash(seed + 2)))));
}

// Unrelated to every other number of every sample.
uint next_bits(inout Sampler from) {
    from.state += 0x9e3779b9u;
    return hash(hash(from.state) + from.index);
}

#endif
