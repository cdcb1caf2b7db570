// A fault-injection shim that forwards every call to the Vulkan loader at LOADER, except:
//
//   FAILING, CALLS, RESULT   The function of that name returns RESULT after that many calls.
//   IS_GPU                   Every device says that it is a discrete GPU.

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

// Every function that a test names takes at most this many integers and pointers.
typedef int (*Function)(void *, void *, void *, void *, void *, void *);
typedef void *(*Lookup)(void *, const char *);

static Lookup real_device_lookup;
static Function real_failing, real_properties;

static int failing(void *a, void *b, void *c, void *d, void *e, void *f) {
    static _Atomic int calls;
    return calls++ >= CALLS ? RESULT : real_failing(a, b, c, d, e, f);
}

static void properties(void *device, uint32_t *words) {
    real_properties(device, words, 0, 0, 0, 0);
    words[4] = 2; // deviceType, and VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU.
}

static void *device_lookup(void *device, const char *name) {
    void *found = real_device_lookup(device, name);
    if (!found || strcmp(name, FAILING)) return found;
    real_failing = found;
    return failing;
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    void *found = ((Lookup)dlsym(dlopen(LOADER, RTLD_NOW), "vkGetInstanceProcAddr"))(instance, name);
    if (found && !strcmp(name, "vkGetDeviceProcAddr")) {
        real_device_lookup = found;
        return device_lookup;
    }
    if (found && IS_GPU && !strcmp(name, "vkGetPhysicalDeviceProperties")) {
        real_properties = found;
        return properties;
    }
    return found;
}
