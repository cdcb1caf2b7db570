// The AOVs (arbitrary output variables) that are attributes of a surface.
#ifndef SHARED_AOV_GLSL
#define SHARED_AOV_GLSL

#include "shared/indices.glsl"

SHARED const uint AOV_DEPTH = 0;
SHARED const uint AOV_BASE_COLOR = 1;
SHARED const uint AOV_NORMAL = 2;
SHARED const uint AOV_UV = 3;
SHARED const uint AOV_BARYCENTRIC = 4;
SHARED const uint AOV_MIP = 5;
SHARED const uint AOV_MOTION = 6;
SHARED const uint AOV_POSITION = 7;
SHARED const uint AOV_CAMERA_NORMAL = 8;

#endif
