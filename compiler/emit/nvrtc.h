/* NVIDIA's compiler library. It is loaded when first needed, so onnxcc builds and runs without it. */
#pragma once

#include "base/arena.h"

/* Ends in a NUL, which the size includes for PTX. */
typedef struct Image {
    const char *bytes;
    size_t size;
} Image;

/* PTX or machine code, for an architecture such as 80. Refuses if NVRTC is missing or fails. */
Image nvrtc_compile(const char *source, int architecture, bool is_machine_code);
