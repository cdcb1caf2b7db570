// Gaussian splats, after Kerbl et al., "3D Gaussian Splatting for Real-Time Radiance Field Rendering" (2023).
#ifndef SHARED_SPLATS_GLSL
#define SHARED_SPLATS_GLSL

#include "shared/indices.glsl"

// The variance, in square pixels, of the low-pass filter that is added to each projected Gaussian.
SHARED const float SPLAT_LOW_PASS = 0.3;
// A splat adds nothing where its alpha is below 1/255, and is never wholly opaque.
SHARED const float MIN_SPLAT_ALPHA = 0.003921569;
SHARED const float MAX_SPLAT_ALPHA = 0.99;
// A pixel takes no more splats once its transmittance is below this.
SHARED const float MIN_SPLAT_TRANSMITTANCE = 0.0001;
// The projection is linearised no farther outside the picture than this share of its size.
SHARED const float SPLAT_GUARD_BAND = 0.15;

// The depth of a pixel that has no surface to hide splats.
SHARED const float NO_SURFACE = 1e30;

SHARED struct Gaussian {
    float color[3];      // The display value of the constant spherical harmonic, with its offset of 0.5.
    float opacity;
    float covariance[6]; // In object space: xx, xy, xz, yy, yz and zz.
};

#endif
