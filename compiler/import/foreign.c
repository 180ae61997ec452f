/* Recognises the files that people mistake for an ONNX model. */
#include "import/file.h"

#include <string.h>

enum { SAMPLE_SIZE = 512, IR_VERSION_TAG = 0x08 };

static const struct {
    size_t offset;
    const char *mark, *description;
} signatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to fetch the model"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch .pt or Keras file; export the model to ONNX"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch .pt file; export the model to ONNX"},
    {0, "\x80\x03", "a Python pickle; export the model to ONNX"},
    {0, "\x80\x04", "a Python pickle; export the model to ONNX"},
    {0, "\x80\x05", "a Python pickle; export the model to ONNX"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras .h5 model; convert it with tf2onnx"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "GGUF", "a GGUF model"},
    {4, "TFL3", "a TensorFlow Lite model; convert it with tf2onnx"},
    {4, "ORTM", "an ONNX Runtime .ort model; use the .onnx file that it was made from"},
    {8, "{\"", "a safetensors file, which holds weights but no graph"},
    {257, "ustar", "a tar archive; unpack it first"},
};

static const char *describe_text(Bytes bytes) {
    size_t size = MIN(bytes.size, SAMPLE_SIZE);
    for (size_t i = 0; i < size; i++)
        if (g_ascii_iscntrl(bytes.data[i]) && !g_ascii_isspace(bytes.data[i]))
            return NULL;
    char *sample = g_ascii_strdown((const char *)bytes.data, (gssize)size);
    bool is_page = strstr(sample, "<!doctype html") || strstr(sample, "<html");
    g_free(sample);
    return is_page ? "a saved web page (HTML); download the raw file instead" : "text";
}

const char *describe_foreign_file(Bytes bytes) {
    if (bytes.size == 0)
        return "is empty, not an ONNX model";
    const char *description = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(signatures) && !description; i++) {
        size_t offset = signatures[i].offset, length = strlen(signatures[i].mark);
        if (bytes.size >= offset + length && memcmp(bytes.data + offset, signatures[i].mark, length) == 0)
            description = signatures[i].description;
    }
    if (!description && bytes.data[0] == IR_VERSION_TAG)
        return "starts like an ONNX model, but is cut off or damaged; download or export it again";
    description = description ? description : describe_text(bytes);
    return description ? arena_format("is not an ONNX model: it appears to be %s", description)
                       : "is not an ONNX model";
}
