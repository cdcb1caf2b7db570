// The declarations that differ between GLSL and Slang. user/language.glsl has GLSL's.

#define GLOBAL static

#define WRITTEN_IMAGES(name, in_set, glsl_format, format_name, Image, Texel) \
    [[vk::binding(2, in_set)]] [format(format_name)] RWTexture2D<Texel> name[]
#define READ_IMAGES WRITTEN_IMAGES

__generic<T : ITexelElement>
ivec2 size_of_image(RWTexture2D<T> image) {
    uvec2 size;
    image.GetDimensions(size.x, size.y);
    return ivec2(size);
}

#define IMAGE_SIZE(image) size_of_image(image)
#define IMAGE_LOAD(image, pixel) image[pixel]
#define IMAGE_STORE(image, pixel, value) image[pixel] = value
#define IMAGE_STORE_SCALAR(image, pixel, value) image[pixel] = value.x
#define IMAGE_ADD(image, pixel, value, before) InterlockedAdd(image[pixel], value, before)
