// A fault-injection shim that forwards every call to the Vulkan loader at LOADER. These macros change that:
//
//   FAILING, FROM, TO, RESULT   The function of that name returns RESULT from one call until before another.
//   IS_GPU                      Every device says that it is a discrete GPU.
//   LIMIT_OFFSET, LIMIT         The word at that offset in VkPhysicalDeviceVulkan12Properties has that value.
//   TRACES                      Each wait, presentation and new image is named on standard error. A wait for
//                               the newest submission leaves the device idle, and is named a stall.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// Every function that a test names takes at most this many integers and pointers.
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
#define ARGUMENTS a, b, c, d, e, f
typedef int (*Function)(PARAMETERS);
typedef void *(*Lookup)(void *, const char *);

// Defines `hook`, which stands in for the Vulkan function in `real_hook`.
#define HOOK(hook) static Function real_##hook; static int hook(PARAMETERS)
#define INTERCEPT(function, hook) if (found && !strcmp(name, function)) return real_##hook = found, hook

typedef struct Link { uint32_t type; struct Link *next; } Link;
typedef struct { Link link; uint32_t flags, count; void *semaphores; uint64_t *values; } SemaphoreWaitInfo;

#ifdef FAILING
HOOK(failing) {
    static _Atomic unsigned calls;
    unsigned call = calls++;
    return call >= FROM && call < TO ? RESULT : real_failing(ARGUMENTS);
}
#endif

#ifdef IS_GPU
HOOK(properties) {
    real_properties(ARGUMENTS);
    return ((uint32_t *)b)[4] = 2; // deviceType, and VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU.
}
#endif

#ifdef LIMIT
HOOK(limits) {
    real_limits(ARGUMENTS);
    for (Link *link = b; link; link = link->next) {
        // VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES.
        if (link->type == 52) *(uint32_t *)((char *)link + LIMIT_OFFSET) = LIMIT;
    }
    return 0;
}
#endif

#ifdef TRACES
// Each submission signals its number on the timeline semaphore.
static _Atomic uint64_t submissions;

HOOK(submit) { return submissions++, real_submit(ARGUMENTS); }
HOOK(present) { return fputs("shim: present\n", stderr), real_present(ARGUMENTS); }
HOOK(create_image) { return fputs("shim: image\n", stderr), real_create_image(ARGUMENTS); }
HOOK(wait_idle) { return fputs("shim: stall\n", stderr), real_wait_idle(ARGUMENTS); }
HOOK(wait_timeline) {
    fputs(((SemaphoreWaitInfo *)b)->values[0] < submissions ? "shim: wait\n" : "shim: stall\n", stderr);
    return real_wait_timeline(ARGUMENTS);
}
#endif

static Lookup real_device_lookup;

static void *device_lookup(void *device, const char *name) {
    void *found = real_device_lookup(device, name);
#ifdef FAILING
    INTERCEPT(FAILING, failing);
#endif
#ifdef TRACES
    INTERCEPT("vkQueueSubmit2KHR", submit);
    INTERCEPT("vkQueuePresentKHR", present);
    INTERCEPT("vkCreateImage", create_image);
    INTERCEPT("vkQueueWaitIdle", wait_idle);
    INTERCEPT("vkWaitSemaphores", wait_timeline);
#endif
    return found;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    void *found = ((Lookup)dlsym(dlopen(LOADER, RTLD_NOW), "vkGetInstanceProcAddr"))(instance, name);
    INTERCEPT("vkGetDeviceProcAddr", device_lookup);
#ifdef IS_GPU
    INTERCEPT("vkGetPhysicalDeviceProperties", properties);
#endif
#ifdef LIMIT
    INTERCEPT("vkGetPhysicalDeviceProperties2", limits);
#endif
    return found;
}
