// Does with Embree what crates/cpu/examples/ray_benchmark.rs does, on the files that it writes into
// the current folder, and prints the same four figures.

#include <embree4/rtcore.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static float *read_floats(const char *name, size_t *count) {
    FILE *file = fopen(name, "rb");
    if (!file || fseek(file, 0, SEEK_END)) perror(name), exit(2);
    *count = ftell(file) / sizeof(float);
    rewind(file);
    float *floats = malloc(*count * sizeof(float));
    if (!floats || fread(floats, sizeof(float), *count, file) != *count) perror(name), exit(2);
    fclose(file);
    return floats;
}

static struct RTCRay ray_of(const float *ray) {
    return (struct RTCRay){.org_x = ray[0], .org_y = ray[1], .org_z = ray[2], .dir_x = ray[3],
                           .dir_y = ray[4], .dir_z = ray[5], .tfar = FLT_MAX, .mask = -1};
}

int main(void) {
    size_t coordinates, ray_floats, hits = 0;
    float *corners = read_floats("triangles", &coordinates), *rays = read_floats("rays", &ray_floats);
    RTCDevice device = rtcNewDevice("start_threads=1");
    RTCScene scene = rtcNewScene(device);
    RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    memcpy(rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, coordinates / 3),
           corners, coordinates * sizeof(float));
    unsigned *indices = rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, coordinates / 9);
    for (size_t i = 0; i < coordinates / 3; i++) indices[i] = i;
    rtcCommitGeometry(mesh);
    rtcAttachGeometry(scene, mesh);

    double start = seconds();
    rtcCommitScene(scene);
    double built = seconds();
    for (size_t i = 0; i < ray_floats; i += 6) {
        struct RTCRayHit query = {.ray = ray_of(rays + i), .hit.geomID = RTC_INVALID_GEOMETRY_ID};
        rtcIntersect1(scene, &query, NULL);
        hits += query.hit.geomID != RTC_INVALID_GEOMETRY_ID;
    }
    double intersected = seconds();
    for (size_t i = 0; i < ray_floats; i += 6) {
        struct RTCRay ray = ray_of(rays + i);
        rtcOccluded1(scene, &ray, NULL);
    }
    double millions = ray_floats / 6e6;
    printf("%f %f %f %zu\n", (built - start) * 1e3, millions / (intersected - built),
           millions / (seconds() - intersected), hits);
}
