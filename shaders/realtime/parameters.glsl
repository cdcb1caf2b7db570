// What the pass that traces real-time lighting is given, beside the path tracer's parameters.
#ifndef REALTIME_PARAMETERS_GLSL
#define REALTIME_PARAMETERS_GLSL

#include "realtime/cache.glsl"
#include "realtime/frame.glsl"

SHARED struct RealtimeFrame {
    Reprojection reprojection;
    RadianceCache cache;
    PathImages paths;
    StorageIndex reservoirs;
    StorageIndex previous_reservoirs; // NONE if there is no history.
    StorageIndex previous_g_buffer;
    uint padding;
};

READS(RealtimeFrame, realtime_frames);

#define FRAME AT(realtime_frames, push.outputs, 0)

#endif
