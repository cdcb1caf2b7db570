// The declarations that differ between GLSL and Slang. user/language.slang has Slang's.
#ifndef USER_LANGUAGE_GLSL
#define USER_LANGUAGE_GLSL

#define GLOBAL

#define WRITTEN_IMAGES(name, in_set, format, format_name, Image, Texel) \
    layout(set = in_set, binding = BINDING_STORAGE, format) uniform Image name[]
#define READ_IMAGES(name, in_set, format, format_name, Image, Texel) \
    layout(set = in_set, binding = BINDING_STORAGE, format) readonly uniform Image name[]

#define IMAGE_SIZE(image) imageSize(image)
#define IMAGE_LOAD(image, pixel) imageLoad(image, pixel)
#define IMAGE_STORE(image, pixel, value) imageStore(image, pixel, value)
#define IMAGE_STORE_SCALAR IMAGE_STORE
#define IMAGE_ADD(image, pixel, value, before) before = imageAtomicAdd(image, pixel, value)

#endif
