// The constants of the tone curves in tonemap/curves.glsl.
#ifndef SHARED_CURVES_GLSL
#define SHARED_CURVES_GLSL

#include "shared/indices.glsl"

SHARED const uint CURVE_NONE = 0;
SHARED const uint CURVE_NEUTRAL = 1;
SHARED const uint CURVE_ACES = 2;
SHARED const uint CURVE_AGX = 3;

SHARED const float NEUTRAL_FRESNEL = 0.04;
SHARED const float NEUTRAL_KNEE = 0.8 - NEUTRAL_FRESNEL;
SHARED const float NEUTRAL_DESATURATION = 0.15;

// The matrices are written by row, and polynomials from the constant term up.
SHARED const mat3 ACES_INPUT = mat3(0.59719, 0.35458, 0.04823, 0.076, 0.90834, 0.01566, 0.0284, 0.13383, 0.83777);
SHARED const mat3 ACES_OUTPUT = mat3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);
SHARED const float ACES_NUMERATOR[3] = float[](-0.000090537, 0.0245786, 1.0);
SHARED const float ACES_DENOMINATOR[3] = float[](0.238081, 0.432951, 0.983729);

SHARED const mat3 AGX_INSET = mat3(0.8424791, 0.0423282, 0.0423757, 0.0784336, 0.8784686, 0.0784336, 0.0792237, 0.0791661, 0.879143);
SHARED const float AGX_DARKEST = -12.47393;
SHARED const float AGX_BRIGHTEST = 4.026069;
SHARED const float AGX_CONTRAST[7] = float[](-0.00232, 0.1191, 0.4298, -6.868, 31.96, -40.14, 15.5);
SHARED const float AGX_GAMMA = 2.2;

#endif
