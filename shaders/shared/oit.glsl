// The fragments of order-independent transparency (OIT).
#ifndef SHARED_OIT_GLSL
#define SHARED_OIT_GLSL

#include "shared/indices.glsl"

SHARED struct Fragment {
    uint instance;
    uint triangle;
    float alpha;
    float depth; // Known once the list is sorted.
    uint next;
};

// A fragment that the CPU pipeline has gathered, with its pixel.
SHARED struct OitFragment {
    uvec2 pixel;
    Fragment fragment;
    uint padding;
};

// Depths within this relative difference coincide: rounding alone would decide between them.
SHARED const float COINCIDENT_DEPTH = 2e-6;

#endif
