// The constants of the denoiser.
#ifndef SHARED_DENOISE_GLSL
#define SHARED_DENOISE_GLSL

// The number of iterations of the à-trous filter. Each doubles the distance between taps.
SHARED const uint DENOISE_ITERATIONS = 4;

// The edge-stopping scales: the difference at which a neighbour's weight falls to 1/e.
SHARED const float SIGMA_COLOR = 2.0;
SHARED const float SIGMA_NORMAL = 0.2;
SHARED const float SIGMA_ALBEDO = 0.4;
SHARED const float SIGMA_DEPTH = 0.01;

// A pixel on an edge has a mean normal and depth that no neighbour shares, and would be left as a
// speck. So its scales widen by this factor times the spread of its own samples.
SHARED const float EDGE_TOLERANCE = 4.0;

// How nearly alike opposite taps count, so that a gradient that ends at an edge is not flattened.
SHARED const float SYMMETRY = 0.9;

#endif
