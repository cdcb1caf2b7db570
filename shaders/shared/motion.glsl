// The frame before, as motion vectors need it, and the constants of temporal anti-aliasing (TAA).
#ifndef SHARED_MOTION_GLSL
#define SHARED_MOTION_GLSL

#include "shared/indices.glsl"

// Where an instance was in the frame before.
SHARED struct PreviousInstance {
    vec4 rows[3];     // Object space to that frame's scene space.
    uint first_chunk; // In the table of where each chunk's earlier positions start; NONE if it is rigid.
    uint padding[3];
};

// The most frames that TAA's history stands for. Each reprojection blurs it a little, so it is shorter
// where the picture moves, and shorter still while the scene changes.
SHARED const float TAA_STILL_FRAMES = 256.0;
SHARED const float TAA_MOVING_FRAMES = 24.0;
SHARED const float TAA_CHANGING_FRAMES = 12.0;
// The history is held within this many standard deviations of the mean of the new samples around it.
SHARED const float TAA_CLIP_SIGMAS = 1.5;
// Variance clipping is widened by this many of the history's own standard deviations.
SHARED const float TAA_TRUSTED_SIGMAS = 4.0;
// That widening halves where the squared change of the motion vector between frames, in pixels, is this.
SHARED const float TAA_TRUSTED_MOTION = 0.0001;
// Where the motion changes by d pixels from one frame to the next, the history is cut to this over d² frames.
SHARED const float TAA_MOTION_TOLERANCE = 0.15;

#endif
